"""Whatever befalls an archive, in whatever order, no photo is lost, confused or encoded twice.

The plain model is a dict from each file to the shot that it shows, and the version of that. A
verdict's note and an imported species both spell their shot, so each shows when it has strayed.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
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
from fieldsearch.review import Study
from tests.support import making, scenes

PLACES = st.sampled_from([f"{folder}{name}.jpg" for folder in ("", "a/", "a/b/") for name in "xyz"])
TIMES = st.sampled_from(["shared", "missing", "own"])
ANY = st.integers(0, 100)
has_files = precondition(lambda archive: archive.files)


class Version(NamedTuple):
    shot: int
    number: int


class Crash(BaseException):
    """Unlike a cancellation, it leaves no chance to commit."""


class Archive(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp()).resolve()
        self.root = self.scratch / "drive"
        self.drive = self.root
        self.collection = Collection(self.scratch / "collection")
        self.versions_made = 0
        self.files = {}
        self.photo_ids = {}
        self.judged = set()

    def teardown(self):
        self.collection.close()
        shutil.rmtree(self.scratch)

    def pick(self, number):
        return sorted(self.files)[number % len(self.files)]

    def move(self, source, target, how=shutil.move):
        (self.drive / target).parent.mkdir(parents=True, exist_ok=True)
        how(self.drive / source, self.drive / target)
        self.files[target] = self.files[source]
        if how is shutil.move:
            del self.files[source]

    @initialize(time=TIMES)
    def start(self, time):
        for place in ("x.jpg", "y.jpg", "z.jpg"):
            self.save_frame(place, time)
        self.judge(0)

    @rule(place=PLACES, time=TIMES)
    def save_frame(self, place, time):
        """A frame of the one burst, or of another scene. It replaces any file of its name."""
        self.versions_made += 1
        shot = self.versions_made
        own_time = f"{datetime(2024, 1, 1) + timedelta(hours=shot):%Y:%m:%d %H:%M:%S}"
        taken = {"shared": scenes.SECOND, "missing": None, "own": own_time}[time]
        scene = shot if time == "own" else 0
        path = scenes.frame(self.drive / place, shot, taken=taken, scene=scene, noise=shot)
        # A camera gives a burst's files one time. Each still has a size of its own.
        making.retag(path, bytes(shot))
        if place not in self.files:
            os.utime(path, (1e9, 1e9))
        self.files[place] = Version(shot, shot)

    @has_files
    @rule(number=ANY, place=PLACES, how=st.sampled_from([shutil.move, shutil.copy, shutil.copy2]))
    def rename_or_copy(self, number, place, how):
        if self.pick(number) != place:
            self.move(self.pick(number), place, how)

    @has_files
    @rule(drop_first=st.booleans())
    def renumber(self, drop_first):
        """Each file takes the name before its own. The first is deleted, or becomes the last."""
        places = sorted(self.files)
        self.move(places[0], "aside.jpg")
        for earlier, later in pairwise(places):
            self.move(later, earlier)
        if drop_first:
            self.delete("aside.jpg")
        else:
            self.move("aside.jpg", places[-1])

    def delete(self, place):
        (self.drive / place).unlink()
        del self.files[place]

    @has_files
    @rule(number=ANY, change=st.sampled_from(["edit", "retag", "delete"]))
    def change(self, number, change):
        place = self.pick(number)
        if change == "edit":
            self.versions_made += 1
            lift = 3 + self.versions_made / 4
            scenes.edit(self.drive / place, lambda image: image.point(lambda level: level + lift))
            making.retag(self.drive / place, bytes(self.versions_made))
            self.files[place] = Version(self.files[place].shot, self.versions_made)
        elif change == "retag":
            making.retag(self.drive / place)
        else:
            self.delete(place)

    @precondition(lambda self: self.files and self.drive == self.root)
    @rule(number=ANY)
    def judge(self, number):
        self.refresh()
        path = self.root / self.pick(number)
        version = self.files[self.pick(number)]
        Study(self.collection, "s", create=True).judge(path, "yes", note=str(version.shot))
        table = self.scratch / f"labels {version.number}.csv"
        making.table(table, ["file", "species"], [[path, f"Species {version.shot}"]])
        self.collection.import_labels(table)
        self.judged.add(version)

    @rule()
    def unplug_or_plug_in(self):
        is_plugged_in = self.drive == self.root
        self.drive = self.drive.rename(self.scratch / "away" if is_plugged_in else self.root)

    @rule(after=st.integers(0, 8))
    def crash(self, after):
        def count(progress):
            nonlocal after
            after -= 1
            if after < 0:
                raise Crash

        with suppress(Crash):
            self.collection.refresh(job=Job(count))
        self.collection.close()
        self.collection = Collection(self.collection.folder)

    @rule()
    def refresh(self):
        is_plugged_in = self.drive == self.root
        originals = self.contents()
        report = self.collection.add(self.root) if is_plugged_in else self.collection.refresh()
        assert self.contents() == originals
        online = {
            photo.path.relative_to(self.root).as_posix(): photo
            for photo in self.collection.photos()
            if not photo.offline
        }
        assert online.keys() == (self.files.keys() if is_plugged_in else set())
        assert report.encoded <= len(set(self.files.values()) - self.photo_ids.keys())
        self.check_photos(online)
        if self.judged:
            self.check_verdicts_and_labels(online)

    def contents(self):
        paths = self.drive.rglob("*.jpg")
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}

    def check_photos(self, online):
        snapshot = self.collection.engine.searcher().space.snapshot()
        for place, photo in online.items():
            assert self.photo_ids.setdefault(self.files[place], photo.id) == photo.id
        if online:
            stored = snapshot.vectors_of([photo.id for photo in online.values()])
            encoded = making.encode([photo.path for photo in online.values()])
            assert (stored * encoded).sum(axis=1).min() > 0.999
        assert len(set(self.photo_ids.values())) == len(self.photo_ids)

    def check_verdicts_and_labels(self, online):
        verdicts = Study(self.collection, "s").verdicts()
        shot_of = {photo_id: version.shot for version, photo_id in self.photo_ids.items()}
        hits = list(self.collection.search("red"))
        for hit in (hit for hit in hits if hit.id in shot_of):
            assert set(hit.species) <= {f"Species {shot_of[hit.id]}"}
            if hit.id in verdicts:
                assert verdicts[hit.id].note == str(shot_of[hit.id])
        for place, photo in online.items():
            if self.files[place] in self.judged:
                assert photo.id in verdicts
                assert photo.species
        # Every judged shot can still be found with its verdict, in one version or another.
        notes = {verdicts[hit.id].note for hit in hits if hit.id in verdicts and hit.species}
        assert notes == {str(version.shot) for version in self.judged}
        # So can every shot that was ever indexed, though perhaps in a version that only a run
        # which crashed has seen.
        unknown = [hit for hit in hits if hit.id not in shot_of]
        found = {shot_of[hit.id] for hit in hits if hit.id in shot_of}
        assert len(set(shot_of.values()) - found) <= len(unknown)


@pytest.mark.usefixtures("no_search_indexes", "each_file_committed")
def test_an_archives_life():
    quick = settings(
        max_examples=25, stateful_step_count=25, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(Archive, settings=quick)
