"""Lost and damaged databases: noticing them, the copies kept of them, and restoring."""

import shutil
import threading
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from fieldsearch import Collection, FieldsearchError, Job, review
from fieldsearch.maintenance.restore import restore
from fieldsearch.maintenance.restore_plan import plan_restore
from fieldsearch.review import Study
from fieldsearch.store import store, studies_file
from fieldsearch.store.safety import copy_timer
from fieldsearch.store.safety.rotating_copies import RotatingCopies, RotatingCopy, spare
from fieldsearch.survey import Survey
from tests.support.damage import JUDGED, contents, spoil, verdicts_by_name


@pytest.mark.parametrize("how", ["emptied", "deleted", "cut", "zeroed", "rotten"])
def test_lost_studies_are_noticed_never_backed_up_and_restored(judged, tmp_path, how):
    spoil(judged / "studies.db", how)
    spoilt = contents(judged).get(judged / "studies.db")
    copies = contents(judged / "backups" / "studies")
    with Collection(judged) as collection:
        assert "fieldsearch restore" in collection.engine.store.studies.problem()
        assert collection.check().needs_restoring
        with pytest.raises(FieldsearchError, match=r"No backup was made.*studies\.db"):
            collection.backup(tmp_path / "backup")
        assert len(collection.search("red")) == 12
    assert not (tmp_path / "backup").exists()
    assert contents(judged / "backups" / "studies") == copies
    report = restore(judged)
    assert "with 3 verdicts" in report.describe()
    assert verdicts_by_name(judged) == JUDGED
    if spoilt is not None:
        assert (report.set_aside / "studies.db").read_bytes() == spoilt


@pytest.mark.parametrize("how", ["emptied", "deleted"])
def test_lost_studies_start_afresh_only_when_asked_to(judged, how):
    spoil(judged / "studies.db", how)
    shutil.rmtree(judged / "backups")
    with Collection(judged) as collection, pytest.raises(FieldsearchError, match="restore"):
        Study(collection, "another", create=True)
    with pytest.raises(FieldsearchError, match="no good copy"):
        restore(judged)
    assert "afresh" in restore(judged, afresh=True).describe()
    with Collection(judged) as collection:
        assert review.studies(collection) == []


@pytest.mark.parametrize("how", ["emptied", "deleted"])
def test_studies_that_are_lost_while_open_are_noticed(judged, folder, how):
    with Collection(judged) as collection:
        study = Study(collection, "s")
        spoil(judged / "studies.db", how)
        with pytest.raises(FieldsearchError, match="restore"):
            study.judge(folder / "green0.jpg", "yes")
    restore(judged)
    assert verdicts_by_name(judged) == JUDGED


@pytest.mark.parametrize("how", ["emptied", "deleted", "zeroed"])
def test_a_lost_collection_db_is_refused_and_restored(cli, judged, folder, how):
    spoil(judged / "collection.db", how)
    for command in (["check"], ["status"], ["index", folder]):
        assert "fieldsearch restore" in cli("-c", judged, *command, status=1).output
    assert "12 photos" in cli("-c", judged, "restore", "--preview").output
    [restored] = cli("-c", judged, "restore", "--json")["restored"]
    assert restored["name"] == "collection.db"
    assert verdicts_by_name(judged) == JUDGED
    assert cli("-c", judged, "check", "--json") == {"repaired": [], "problems": []}


def test_a_collection_started_afresh_keeps_its_verdicts(judged, folder):
    spoil(judged / "collection.db", "emptied")
    shutil.rmtree(judged / "backups")
    restore(judged, afresh=True)
    with Collection(judged) as collection:
        assert collection.add(folder).encoded == 12
    assert verdicts_by_name(judged) == JUDGED


def test_a_copy_that_has_rotted_gives_way_to_an_older_one(judged, folder):
    with Collection(judged) as collection:
        Study(collection, "s").judge(folder / "green0.jpg", "yes")
    spoil(studies_file.copies_of(judged).listed()[0].path, "cut")
    spoil(judged / "studies.db", "emptied")
    restore(judged)
    assert verdicts_by_name(judged) == JUDGED


def test_a_sound_file_is_replaced_only_by_a_copy_that_is_named(judged, folder, tmp_path):
    with Collection(judged) as collection:
        backup = collection.backup(tmp_path / "backup")
        Study(collection, "s").judge(folder / "green0.jpg", "yes")
    assert plan_restore(judged) == plan_restore(judged, source=backup) == []
    for wrong in (folder / "red0.jpg", backup / "thumbnails.db", tmp_path / "nothing"):
        with pytest.raises(FieldsearchError, match="another backup"):
            restore(judged, source=wrong)
    before = contents(backup)
    restore(judged, source=backup / "studies.db")
    assert verdicts_by_name(judged) == JUDGED
    assert contents(backup) == before


def test_copies_are_made_apart_from_the_keypress(judged, folder, monkeypatch):
    keep = RotatingCopies.keep
    threads = []
    copied = threading.Event()

    def watched(copies, *arguments, **named):
        threads.append(threading.current_thread())
        keep(copies, *arguments, **named)
        if copies.listed()[0].amount == 4:
            copied.set()

    monkeypatch.setattr(copy_timer, "LEAST_DELAY_SECONDS", 0)
    monkeypatch.setattr(RotatingCopies, "keep", watched)
    with Collection(judged) as collection:
        Study(collection, "s").judge(folder / "green0.jpg", "yes")
        assert copied.wait(30)
        assert threading.current_thread() not in threads


def test_a_large_collection_db_is_copied_once_a_day(collection, monkeypatch):
    monkeypatch.setattr(store, "_SMALL_BYTES", 0)
    for gap in (1, 2):
        collection.event_gap = gap
        collection.engine.store.keep_daily_copy(Job())
    collection.close()
    assert len(store.copies_of(collection.folder).listed()) == 1


def test_rotation_keeps_the_newest_the_fullest_and_the_last_of_each_period():
    now = datetime(2026, 5, 9, 12, 30)
    minutes_ago = [0, 1, 2, 40, 45, 200, 1440, 1441, 2880, 4320, 9000]
    copies = [
        RotatingCopy(Path(str(age)), -age, now - timedelta(minutes=age), age == 9000, 0)
        for age in minutes_ago
    ]
    deleted = [int(copy.path.name) for copy in spare(copies, hours=2, days=3)]
    assert deleted == [2, 45, 200, 1441, 4320]
    assert spare([], hours=2, days=3) == []


def test_a_survey_without_verdicts_is_noticed_missing_and_restored(folder, tmp_path):
    with Collection(tmp_path / "survey") as collection:
        collection.add(folder)
        Survey(collection).identify("Fox", 1, new=True)
        assert not collection.check().problems
    spoil(tmp_path / "survey" / "studies.db", "deleted")
    assert "and 1 identification" in restore(tmp_path / "survey").describe()
    with Collection(tmp_path / "survey") as collection:
        assert collection.photo(1).species == ("Fox",)
