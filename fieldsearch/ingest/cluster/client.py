"""The readers of a run, as workers that come and go.

Each batch goes to one worker by name, since Dask itself would give work to those that are refused.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import Cancelled, ServerError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.ingest.cluster import tasks
from fieldsearch.ingest.cluster.tasks import Order, Refused
from fieldsearch.ingest.file_reader import Reading, Recognise
from fieldsearch.media import decode

CONNECT_SECONDS = 20.0
_LOOK_SECONDS, _POLL_SECONDS = 1.0, 0.2
_CPU_BATCH, _GPU_BATCH, _MOST_LOSSES = 4, 32, 5
_CANNOT_RUN = "It cannot run fieldsearch. Install it in the worker's environment."
_WAITING = "The scheduler has no worker now. Indexing goes on when one joins."
Task = Callable[[Order, list[Reading]], list[Reading]]


@dataclass(frozen=True)
class _Worker:
    threads: int
    has_gpu: bool


class Cluster:
    threads = 1024

    def __init__(
        self, address: str, spec: ModelSpec, precision: str, folders: list[Path], job: Job
    ) -> None:
        self._address, self._folders, self._job = address, folders, job
        self._order = Order(version("fieldsearch"), spec.key, spec.space_id, precision)
        self._workers: dict[str, _Worker] = {}
        self._refused: dict[str, str] = {}
        self._load, self._lock = Counter[str](), threading.Lock()
        self._failure: ServerError | None = None
        job.begin("Connecting to the scheduler")
        self._client = _connect(address)
        self._closing = threading.Event()
        self._watcher = threading.Thread(
            target=self._watch, name="fieldsearch-cluster", daemon=True
        )
        self._watcher.start()

    @property
    def batch(self) -> int:
        return _GPU_BATCH if any(each.has_gpu for each in self._workers.values()) else _CPU_BATCH

    @property
    def ahead(self) -> int:
        return min(self.threads, 1 + 3 * sum(each.threads for each in self._workers.values()))

    @property
    def note(self) -> str | None:
        """Which workers were refused, and why."""
        refused = dict(self._refused)
        by_reason = {reason: address for address, reason in refused.items()}
        counts = Counter(refused.values())
        lines = (
            f"Refused {wording.count(counts[reason], 'worker')}, such as {address}: {reason}"
            for reason, address in by_reason.items()
        )
        return " ".join(lines) or None

    def close(self) -> None:
        self._closing.set()
        with suppress(Exception):
            self._client.close(timeout=5)
        self._watcher.join(5)

    def read(self, readings: list[Reading], recognise: Recognise, stop: threading.Event) -> None:
        """A file that its hash does not explain is decoded by the worker that has just read it."""
        worker = self._call(tasks.hash_files, readings, None, stop)
        if unknown := [each for each in readings if not (each.problem or recognise(each))]:
            self._call(tasks.encode_files, unknown, worker, stop)

    def _call(
        self, task: Task, readings: list[Reading], preferred: str | None, stop: threading.Event
    ) -> str:
        losses = 0
        while losses < _MOST_LOSSES:
            worker = self._choose(preferred, stop)
            try:
                if (done := self._on(worker, task, readings, stop)) is not None:
                    for reading, finished in zip(readings, done, strict=True):
                        vars(reading).update(vars(finished))
                    return worker
                losses += 1
            except Refused as error:
                with self._lock:
                    self._refused[worker] = str(error)
                    self._workers = {a: each for a, each in self._workers.items() if a != worker}
            finally:
                with self._lock:
                    self._load[worker] -= 1
        raise ServerError(
            f"{losses} workers died over the same few files, such as {readings[0].path}. Give each "
            "more memory, and start again: what was finished is kept."
        )

    def _choose(self, preferred: str | None, stop: threading.Event) -> str:
        while not stop.is_set():
            if self._failure:
                raise self._failure
            with self._lock:
                if workers := self._workers:
                    idlest = min(workers, key=lambda each: self._load[each] / workers[each].threads)
                    chosen = preferred if preferred and preferred in workers else idlest
                    self._load[chosen] += 1
                    return chosen
            stop.wait(_POLL_SECONDS)
        raise Cancelled

    def _on(
        self, worker: str, task: Task, readings: list[Reading], stop: threading.Event
    ) -> list[Reading] | None:
        """None if the worker was lost."""
        from distributed import KilledWorker

        future = self._client.submit(
            task, self._order, [*map(replace, readings)], workers=[worker], pure=False
        )
        try:
            while not future.done():
                if stop.is_set() or self._failure:
                    raise self._failure or Cancelled
                if worker not in self._workers:
                    return None
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
            if future.status in ("cancelled", "lost"):
                return None
            done: list[Reading] = future.result(timeout=CONNECT_SECONDS)
        except (KilledWorker, OSError, CancelledError):
            return None
        finally:
            future.release()
        for reading in done:
            problem = reading.problem
            if (
                problem
                and problem.reason.startswith(decode.CANNOT_BE_READ)
                and _can_be_read(reading.path)
            ):
                raise Refused(f"It cannot read {reading.path}. Check its mount and permissions.")
        return done

    def _watch(self) -> None:
        while not self._closing.is_set():
            try:
                self._look()
            except Exception:  # Dask raises many kinds once its scheduler has gone.
                self._failure = self._failure or ServerError(
                    f"The scheduler at {self._address} stopped answering. Start it again, and "
                    "repeat the command: what was finished is kept."
                )
                return
            self._closing.wait(_LOOK_SECONDS)

    def _look(self) -> None:
        present = self._client.nthreads()
        admitted = {}
        for address in present.keys() - self._workers.keys() - self._refused.keys():
            with suppress(OSError, KeyError):  # It has left again.
                asked = (tasks.admit, self._order, self._folders)
                found = self._client.run(*asked, workers=[address], on_error="return")[address]
                if isinstance(found, OSError):
                    continue
                problem, has_gpu = (
                    found if isinstance(found, tuple) else (f"{_CANNOT_RUN} ({found})", False)
                )
                if problem:
                    self._refused[address] = problem
                else:
                    admitted[address] = _Worker(present[address], has_gpu)
        with self._lock:
            self._workers = {
                a: each for a, each in self._workers.items() if a in present
            } | admitted
        if present and present.keys() <= self._refused.keys():
            self._failure = ServerError(f"No worker of {self._address} can be used. {self.note}")
        count = len(self._workers)
        self._job.device = wording.count(count, "worker") if count else "waiting for a worker"
        self._job.device_note = self.note or (None if count else _WAITING)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ServerError(
            "Indexing on a cluster needs Dask, which this fieldsearch lacks. Install it from its "
            "source with the `cluster` extra."
        ) from None
    place = {"scheduler_file" if os.path.isfile(address) else "address": address}
    try:
        if not address.strip():  # Dask would start a cluster of its own.
            raise ValueError("the address is empty")
        return Client(**place, timeout=CONNECT_SECONDS, set_as_default=False, name="fieldsearch")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ServerError(
            f"No Dask scheduler answers at “{address}” ({error}). Check that it is running, and "
            "write its address as in tcp://node1:8786."
        ) from None


def _can_be_read(path: Path) -> bool:
    with suppress(decode.UnreadablePhoto):
        return bool(decode.read_bytes(path))
    return False
