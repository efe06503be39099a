"""Seeded faults during real work, and the count of verdicts that they lose or move.

    python -m benchmarks.faults --seeds 0:1000 [--disk FOLDER]

Each seed starts from the same small, judged collection. A process of its own indexes, judges,
imports, backs up or relinks, and meets one fault at a seeded step:

    kill          it dies within two milliseconds of that step, often inside a commit
    full disk     the disk at --disk is filled; without one, the system refuses to grow its files
    drive pulled  the photos' drive, or the collection's, is taken away with its open files
    file cut      it is killed, and one file is then cut short

Another process then does what the messages tell a user to: check, restore, and do the work again.
Every verdict that was acknowledged must then be on the pixels that it was given to.

`studies.db` is cut only after its program has ended normally. Its copies are two seconds behind
it, so a kill and a cut together can cost the last two seconds. No search index is built, as that
starts a process and touches no verdict. It needs `fork`, and so does not run on Windows.
"""

import argparse
import importlib
import json
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from benchmarks.fault_scene import OPERATIONS, Scene, Verdicts, install_tiny_model, verdicts_in
from fieldsearch.base.errors import explain
from fieldsearch.index.upkeep import Upkeep

FAULTS = ("kill", "full disk", "drive pulled", "file cut")
# A step is a call of one of these. Half of the seeds choose among those that wait for the disk.
_STEPS = {
    "any": {"execute", "executemany", "commit", "backup", "fsync", "rename", "replace", "open"},
    "disk": {"commit", "backup", "fsync", "rename", "replace"},
}
_STEP_MODULES = ("posix", "io", "_io", "sqlite3")
_LONGEST_KILL_DELAY_SECONDS = 0.002
_LARGEST_ALLOWED_FILE_BYTES = 40_000
_LARGEST_SMALL_DISK_BYTES = 200_000_000
_CUT_FILES = (
    "collection drive/collection/studies.db",
    "collection drive/collection/collection.db",
    "collection drive/collection/collection.db-wal",
    "collection drive/collection/thumbnails.db",
    "collection drive/collection/vectors/*/*.f16",
    "collection drive/collection/backups/studies/*.db",
)
# The vectors of these few photos take up only the start of their file.
_USED_VECTOR_BYTES = 1000
# Imported once here, and not again by each process.
_WARM_MODULES = ("sqlite_utils", "onnxruntime", "wakepy")

Send = Callable[[Any], object]


def in_child(work: Callable[[Send], object]) -> list[Any]:
    """Run `work` in a forked process, and return what it sent before it ended or died."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            work(lambda message: os.write(writing, f"{json.dumps(message)}\n".encode()))
        except BaseException:
            os.write(writing, f"{json.dumps({'error': traceback.format_exc()})}\n".encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        messages = [json.loads(line) for line in pipe]
    _, status = os.waitpid(child, 0)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) != signal.SIGALRM:
        messages.append({"error": f"It died of {signal.strsignal(os.WTERMSIG(status))}."})
    return messages


def answer_of(work: Callable[[], object]) -> Any:
    """Return what `work` returns in a forked process. Raises `RuntimeError` if it fails."""
    message = in_child(lambda send: send({"answer": work()}))[-1]
    if "error" in message:
        raise RuntimeError(message["error"])
    return message["answer"]


def follow_steps(names: set[str], on_step: Callable[[], object]) -> None:
    """Call `on_step` before each step that this thread takes from now on."""

    def profile(_frame: object, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ in names:
            owner = type(function.__self__).__name__
            if function.__module__ in _STEP_MODULES or owner.endswith("Connection"):
                on_step()

    sys.setprofile(profile)


@dataclass
class Outcome:
    """What one fault did."""

    lost: int = 0
    moved: int = 0
    checked: int = 0
    # Whether the work was stopped, or a file was cut. Some work gets by without a drive.
    harmful: bool = False
    # Tracebacks, and recoveries that failed.
    errors: list[str] = field(default_factory=list)

    def compare(self, found: Verdicts, truth: Verdicts, in_flight: Verdicts) -> None:
        """Count the verdicts of `truth` that are missing, and those found on other pixels."""
        owners = {verdict: picture for picture, verdict in [*truth.items(), *in_flight.items()]}
        moved = {
            verdict for picture, verdict in found.items() if owners.get(verdict, picture) != picture
        }
        self.checked += len(truth)
        self.moved += len(moved)
        for picture, verdict in truth.items():
            acceptable = (verdict, in_flight.get(picture, verdict))
            if found.get(picture) not in acceptable and verdict not in moved:
                self.lost += 1


class FaultBench:
    """Makes the collection once, and then runs seeds against copies of it."""

    def __init__(self, folder: Path, small_disk: Path | None) -> None:
        self._scene = Scene((small_disk or folder) / "scene")
        self._ballast = small_disk / "ballast" if small_disk else None
        self._saved = folder / "saved"
        os.environ["FIELDSEARCH_HOME"] = str(folder / "home")
        answer_of(lambda: install_tiny_model(folder / "home"))
        answer_of(self._scene.make)
        shutil.copytree(self._scene.root, self._saved)
        self._truth: Verdicts = answer_of(lambda: verdicts_in(self._scene.collection))
        self._step_counts: dict[tuple[str, str], int] = {}

    def run(self, seed: int) -> Outcome:
        """Run the work and the fault that this seed stands for, and then the recovery."""
        operation, fault = case_of(seed)
        scene = self._scene
        draw = random.Random(seed)
        step_kind = draw.choice(sorted(_STEPS))
        step = draw.randrange(self._count_steps(operation, step_kind))
        cut = draw.choice(_CUT_FILES) if fault == "file cut" else None
        if cut and cut.endswith("/studies.db"):
            step = -1
        self._reset(operation)
        messages = in_child(lambda send: self._work(operation, fault, step_kind, step, draw, send))
        self._end_fault()

        outcome = Outcome(harmful={"finished": True} not in messages)
        outcome.errors = [message["error"] for message in messages if "error" in message]
        if cut:
            outcome.harmful |= self._cut(cut, draw)
        truth = dict(self._truth)
        in_flight: Verdicts = {}
        for message in messages:
            if message.get("acknowledged"):
                truth.update(message["verdict"])
            elif "verdict" in message:
                in_flight.update(message["verdict"])
        for found in self._recover(operation, outcome):
            outcome.compare(found, truth, in_flight)
        shutil.rmtree(scene.backup, ignore_errors=True)
        return outcome

    def _reset(self, operation: str) -> None:
        self._scene.reset_from(self._saved)
        self._scene.prepare(operation)

    def _count_steps(self, operation: str, step_kind: str) -> int:
        def count() -> int:
            steps: list[None] = []
            follow_steps(_STEPS[step_kind], lambda: steps.append(None))
            self._scene.work(operation, lambda *_: None)
            sys.setprofile(None)
            return len(steps)

        if (operation, step_kind) not in self._step_counts:
            self._reset(operation)
            self._step_counts[operation, step_kind] = answer_of(count)
        return self._step_counts[operation, step_kind]

    def _work(
        self, operation: str, fault: str, step_kind: str, step: int, draw: random.Random, send: Send
    ) -> None:
        steps_taken = 0

        def on_step() -> None:
            nonlocal steps_taken
            if steps_taken == step:
                sys.setprofile(None)
                self._strike(fault, draw)
            steps_taken += 1

        def witness(picture: str, verdict: str, acknowledged: bool) -> None:
            send({"verdict": {picture: verdict}, "acknowledged": acknowledged})

        follow_steps(_STEPS[step_kind], on_step)
        try:
            self._scene.work(operation, witness)
        except Exception as error:
            if explain(error) is None:
                raise
        else:
            send({"finished": True})

    def _strike(self, fault: str, draw: random.Random) -> None:
        if fault == "full disk":
            self._fill_disk(draw)
        elif fault == "drive pulled":
            _pull(draw.choice([self._scene.photo_drive, self._scene.collection_drive]))
        else:
            # Nothing handles this signal, so it ends the process at once, as SIGKILL would.
            signal.setitimer(signal.ITIMER_REAL, draw.uniform(1e-6, _LONGEST_KILL_DELAY_SECONDS))

    def _fill_disk(self, draw: random.Random) -> None:
        if self._ballast is None:
            limit = draw.randrange(_LARGEST_ALLOWED_FILE_BYTES)
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            return
        with suppress(OSError), open(self._ballast, "wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1_000_000))

    def _end_fault(self) -> None:
        if self._ballast:
            self._ballast.unlink(missing_ok=True)
        for drive in (self._scene.photo_drive, self._scene.collection_drive):
            if _away(drive).exists():
                drive.unlink()
                _away(drive).rename(drive)

    def _cut(self, pattern: str, draw: random.Random) -> bool:
        path = max(self._scene.root.glob(pattern), default=None)
        if path is None or not path.stat().st_size:
            return False
        size = _USED_VECTOR_BYTES if path.suffix == ".f16" else path.stat().st_size
        os.truncate(path, draw.choice([0, draw.randrange(size), draw.randrange(size)]))
        return True

    def _recover(self, operation: str, outcome: Outcome) -> list[Verdicts]:
        """Return the verdicts of the collection, and of its backup if one was to be made."""
        scene = self._scene

        def recover() -> list[Verdicts]:
            scene.recover(operation)
            folders = (
                [scene.collection, scene.backup] if operation == "backup" else [scene.collection]
            )
            return [verdicts_in(folder) for folder in folders]

        try:
            found: list[Verdicts] = answer_of(recover)
        except RuntimeError as error:
            outcome.errors.append(str(error))
            return [{}]
        return found


def _away(drive: Path) -> Path:
    return drive.with_name(f"{drive.name}, unplugged")


def _pull(drive: Path) -> None:
    """Make a folder vanish, and every read and write of its open files fail."""
    broken = os.open(drive.parent, os.O_RDONLY)
    for file in psutil.Process().open_files():
        if Path(file.path).is_relative_to(drive):
            os.dup2(broken, file.fd)
    drive.rename(_away(drive))
    drive.touch()  # So that no folder can be made in its place.


def case_of(seed: int) -> tuple[str, str]:
    """Return a seed's work and fault. Any twenty seeds in a row hold every pair once."""
    return OPERATIONS[seed % len(OPERATIONS)], FAULTS[seed // len(OPERATIONS) % len(FAULTS)]


def _seed_range(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end))


def main() -> int:
    """Print the totals as JSON. The exit status is 1 if anything was lost, moved or broken."""
    arguments = argparse.ArgumentParser(description="Count the verdicts that seeded faults cost.")
    arguments.add_argument("--seeds", type=_seed_range, default=range(1000), metavar="FIRST:END")
    arguments.add_argument("--disk", type=Path, help="a file system of about 32 MB, to be filled")
    options = arguments.parse_args()
    if options.disk and shutil.disk_usage(options.disk).total > _LARGEST_SMALL_DISK_BYTES:
        arguments.error("--disk is filled again and again, so it must be a small file system")
    for name in _WARM_MODULES:
        importlib.import_module(name)
    Upkeep.due = lambda *_, **__: []  # type: ignore[method-assign]
    totals: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory(dir=options.disk) as on_disk,
    ):
        small_disk = Path(on_disk).resolve() if options.disk else None
        bench = FaultBench(Path(folder).resolve(), small_disk)
        for seed in options.seeds:
            outcome = bench.run(seed)
            totals.update(
                faults=1,
                stopped_or_cut=int(outcome.harmful),
                verdicts_checked=outcome.checked,
                lost=outcome.lost,
                moved=outcome.moved,
                errors=len(outcome.errors),
            )
            if outcome.lost or outcome.moved or outcome.errors:
                counts = f"{outcome.lost} lost, {outcome.moved} moved"
                print(f"Seed {seed} {case_of(seed)}: {counts}", *outcome.errors, file=sys.stderr)
    print(json.dumps(totals))
    return 1 if totals["lost"] or totals["moved"] or totals["errors"] else 0


if __name__ == "__main__":
    sys.exit(main())
