"""Whatever befalls an archive, in whatever order, no photo is lost, confused or encoded twice."""

import shutil
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from fieldsearch import Collection, Job
from fieldsearch.search.engine import SearchEngine
from tests.support import making

PLACES = st.sampled_from([f"{folder}{name}.jpg" for folder in ("", "a/", "a/b/") for name in "xyz"])
ANY = st.integers(0, 100)


class Crash(BaseException):
    """Unlike a cancellation, it leaves no chance to commit."""


class Archive(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.drive = self.root = self.scratch / "drive"
        self.collection = Collection(self.scratch / "collection")
        # Each file's shot and version, each such picture's photo id, and a count of pictures made.
        self.files, self.ids, self.made = {}, {}, 0

    def teardown(self):
        self.collection.close()
        shutil.rmtree(self.scratch)

    def write(self, place, shot):
        self.made += 1
        taken = datetime(2024, 1, 1) + timedelta(hours=shot)
        making.photo(self.drive / place, seed=self.made, taken=f"{taken:%Y:%m:%d %H:%M:%S}")
        making.retag(self.drive / place, bytes(self.made))  # So that each version has its own size.
        self.files[place] = (shot, self.made)

    def pick(self, number):
        return sorted(self.files)[number % len(self.files)]

    @initialize()
    def start(self):
        self.write("x.jpg", 0)
        self.collection.add(self.root)
        self.refresh()

    @rule(place=PLACES)
    def add(self, place):
        self.write(place, self.made + 1)

    @precondition(lambda self: self.files)
    @rule(number=ANY, place=PLACES, keep=st.booleans())
    def rename_or_copy(self, number, place, keep):
        if place not in self.files:
            (self.drive / place).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy if keep else shutil.move)(
                self.drive / (old := self.pick(number)), self.drive / place
            )
            self.files[place] = self.files[old] if keep else self.files.pop(old)

    @precondition(lambda self: self.files)
    @rule(number=ANY, change=st.sampled_from(["edit", "retag", "delete"]))
    def change(self, number, change):
        place = self.pick(number)
        if change == "edit":
            self.write(place, self.files[place][0])
        elif change == "retag":
            making.retag(self.drive / place)
        else:
            (self.drive / place).unlink()
            del self.files[place]

    @rule()
    def unplug_or_plug_in(self):
        self.drive = self.drive.rename(
            self.scratch / "away" if self.drive == self.root else self.root
        )

    @rule(after=st.integers(0, 8))
    def crash(self, after):
        def count(progress):
            nonlocal after
            if (after := after - 1) < 0:
                raise Crash

        with suppress(Crash):
            self.collection.refresh(job=Job(count))
        self.collection.close()
        self.collection = Collection(self.collection.folder)

    @rule()
    def refresh(self):
        originals = {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in self.drive.rglob("*.jpg")}
        report = (
            self.collection.add(self.root) if self.drive == self.root else self.collection.refresh()
        )
        assert originals == {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in originals}
        photos, snapshot = (
            list(self.collection.photos()),
            self.collection.engine.searcher().space.snapshot(),
        )
        online = {p.path.relative_to(self.root).as_posix(): p.id for p in photos if not p.offline}
        assert online.keys() == (self.files.keys() if self.drive == self.root else set())
        assert report.encoded <= len(set(self.files.values()) - self.ids.keys())
        for place, number in online.items():
            assert self.ids.setdefault(self.files[place], number) == number
            [stored] = snapshot.take(snapshot.rows_of([number]))
            assert stored @ making.encode([self.root / place])[0] > 0.9995
        assert len(set(self.ids.values())) == len(self.ids)
        # Every shot that was ever indexed can still be found, in one version or another.
        times = {hit.taken_at for hit in self.collection.search("red")}
        for shot, _ in self.ids:
            assert (datetime(2024, 1, 1) + timedelta(hours=shot)).isoformat() in times


def test_an_archives_life(monkeypatch):
    monkeypatch.setattr("fieldsearch.ingest.indexer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("fieldsearch.base.jobs._REPORT_SECONDS", 0)
    monkeypatch.setattr(
        SearchEngine, "update_indexes", lambda *_, **__: None
    )  # It starts a process.
    quick = settings(
        max_examples=40, stateful_step_count=25, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(Archive, settings=quick)
