"""An import shows whole or not at all, and others can write meanwhile."""

import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fieldsearch import FieldsearchError, Job
from fieldsearch.base.errors import Cancelled
from fieldsearch.store.imports.settler import Settler
from tests.support import making

NAMES = [f"cam/{number}.jpg" for number in range(6)]
KILLED_IMPORT = """
import os, sys
from fieldsearch import Collection
from fieldsearch.store.imports import history

history.add_import = lambda *arguments: os._exit(9)
Collection(sys.argv[1]).import_labels(sys.argv[2])
"""


@pytest.fixture
def corrected(survey):
    """A table that would turn every wolf into a dog, and take the last one's label back."""
    survey.index(dict.fromkeys(NAMES, "2023-06-01 12:00:00"))
    survey.labels("labels.csv", "file,species", *(f"{name},wolf" for name in NAMES))
    return survey.write("labels.csv", "file,species", *(f"{name},dog" for name in NAMES[:-1]))


def assert_nothing_changed_and_it_can_be_run_again(survey, table):
    assert set(survey.column("species").values()) == {("wolf",)}
    assert len(survey.collection.imports()) == 1
    # What an unfinished import left behind must not pass to the next one, which takes its id.
    survey.labels("other.csv", "file,tags", f"{NAMES[0]},night")
    assert set(survey.column("species").values()) == {("wolf",)}
    survey.collection.import_labels(table)
    assert set(survey.column("species").values()) == {("dog",), ()}


def test_others_can_write_at_every_stage_and_see_nothing_of_it(survey, corrected):
    stages = set()

    def write_from_another_connection(progress):
        with closing(sqlite3.connect(survey.collection.folder / "collection.db", timeout=0)) as db:
            db.execute("BEGIN IMMEDIATE")
            assert db.execute("SELECT DISTINCT species FROM photos").fetchall() == [('["wolf"]',)]
        stages.add(progress.stage)

    survey.collection.import_labels(corrected, job=Job(write_from_another_connection))
    assert {"Matching the names to photos", "Updating the photos", "Saving"} <= stages


def test_photos_indexed_during_an_import_come_under_it(survey, corrected):
    def index_meanwhile(progress):
        if progress.stage == "Saving":
            survey.draw({"cam/new.jpg": "2023-06-02 12:00:00"})
            making.sidecar(survey.folder / "cam/0.xmp", keywords=["cub"])
            with ThreadPoolExecutor() as other_thread:
                other_thread.submit(survey.collection.refresh).result()

    table = survey.write("sites.csv", "folder,site", "cam,Ford")
    survey.collection.import_sites(table, job=Job(index_meanwhile))
    assert survey.column("site") == dict.fromkeys([*NAMES, "cam/new.jpg"], "Ford")
    assert survey.column("keywords")["cam/0.jpg"] == ("cub",)


@pytest.mark.parametrize("stage", ["Matching the names to photos", "Updating the photos", "Saving"])
def test_a_cancelled_import_changes_nothing(survey, corrected, stage):
    job = Job(lambda progress: progress.stage == stage and job.cancel())
    with pytest.raises(Cancelled):
        survey.collection.import_labels(corrected, job=job)
    assert_nothing_changed_and_it_can_be_run_again(survey, corrected)


def test_an_import_killed_in_its_last_transaction_changes_nothing(survey, corrected):
    command = [sys.executable, "-c", KILLED_IMPORT, survey.collection.folder, corrected]
    assert subprocess.run(command, check=False).returncode == 9
    assert_nothing_changed_and_it_can_be_run_again(survey, corrected)


def test_an_import_that_fills_the_disk_changes_nothing(survey, corrected):
    db = survey.collection.engine.store.db
    long_rows = (f"{name},dog,{'x' * 9000}" for name in NAMES)
    too_large = survey.write("large.csv", "file,species,tags", *long_rows)

    def fill_the_disk(progress):
        if progress.stage == "Saving":
            db.run("PRAGMA max_page_count = 1")

    with pytest.raises(FieldsearchError, match="full"):
        survey.collection.import_labels(too_large, job=Job(fill_the_disk))
    db.run("PRAGMA max_page_count = 1000000")
    assert_nothing_changed_and_it_can_be_run_again(survey, corrected)


def test_any_run_of_imports_and_undos_leaves_no_photo_behind(survey):
    """After each change, settling every photo afresh must find nothing to do."""
    chance = random.Random(3)
    folders = ["2023/cam1", "2023/cam2", "2024/cam1"]
    names = [f"{folder}/{number}.jpg" for folder in folders for number in range(2)]
    survey.index({name: f"{name[:4]}-06-01 12:00:00" for name in names})
    collection = survey.collection
    own = list(collection.photos())
    sites = ["Ford", "ford", "Hill", "cam1"]
    periods = [",", "2023-05-01,2023-07-01", "2024-05-01,2024-07-01"]

    def import_labels():
        rows = [
            f"{name},{chance.choice(['wolf', 'dog', 'blank', ''])},{chance.choice([*sites, ''])}"
            for name in chance.sample(names, chance.randint(1, 4))
        ]
        survey.labels(chance.choice(["a.csv", "b.csv"]), "file,species,site", *rows)

    def import_sites():
        column = chance.choice(["folder", "deployment"])
        rows = [
            f"{folder},{chance.choice(sites)},{chance.choice(periods)},{chance.randint(0, 2)} h"
            for folder in chance.sample([*folders, "cam1", "cam2", "2023", "Ford"], 2)
        ]
        survey.sites(chance.choice(["c.csv", "d.csv"]), f"{column},site,start,end,offset", *rows)

    def undo():
        if collection.imports():
            collection.undo_import(chance.choice(collection.imports()).id)

    for _ in range(80):
        chance.choice([import_labels, import_sites, undo, undo])()
        updates = Settler(collection.engine.store.db).updates([photo.id for photo in own])
        assert not any(update.changes_anything for update in updates)
    while collection.imports():
        undo()
    assert list(collection.photos()) == own
