"""Logs that crashes leave, formats, and databases that cannot be written to."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from fieldsearch import Collection, FieldsearchError
from fieldsearch.base import disk
from fieldsearch.review import Study
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.sqlite import private_copy
from fieldsearch.store.sqlite.formats import Format
from tests.released import archive
from tests.support import making
from tests.support.damage import JUDGED, as_after_a_crash, contents, crash_after, verdicts_by_name


def notes_table(connection):
    connection.execute("CREATE TABLE IF NOT EXISTS notes (text TEXT)")
    connection.execute("CREATE TABLE IF NOT EXISTS others (text TEXT)")


def opened(path, *, version=1, **choices):
    db = Database(path, **choices)
    db.upgrade(Format(version, notes_table, oldest=0))
    return closing(db)


def write(db, *texts):
    for text in texts:
        db.run_many("INSERT INTO notes (text) VALUES (?)", [(text,)])


def notes(path, **choices):
    with opened(path, **choices) as db:
        assert db.damage() is None
        return db.column("SELECT text FROM notes")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "live").mkdir()
    return tmp_path / "live" / "notes.db"


def test_numpy_numbers_are_numbers_to_sqlite(path):
    with opened(path) as db:
        assert db.value("SELECT ? = 3 AND ? = 0.5 AND ?", np.uint32(3), np.float32(0.5), np.True_)
        for values in (np.array([2, 5]), [np.int64(2), np.int16(5)], {np.uint8(2): 0, 5: 0}):
            assert db.column(f"SELECT * FROM {LISTED}", listed(values)) == [2, 5]


@pytest.mark.parametrize("checkpoint", [None, "PASSIVE", "RESTART"])
@pytest.mark.parametrize("writable", [True, False])
def test_a_files_own_log_is_replayed(path, tmp_path, monkeypatch, checkpoint, writable):
    with opened(path) as db:
        write(db, "a", "b")
        if checkpoint:
            db.value(f"PRAGMA wal_checkpoint({checkpoint})")
        write(db, "c")
        crashed = as_after_a_crash(path.parent, tmp_path / "crashed")
    before = contents(crashed)
    monkeypatch.setattr(disk, "is_writable", lambda _: writable)
    assert notes(crashed / path.name) == ["a", "b", "c"]
    assert writable or contents(crashed) == before


@pytest.mark.parametrize("made_by", ["a backup", "a backup since opened", "a plain copy"])
@pytest.mark.parametrize("writable", [True, False])
def test_a_copy_put_back_is_not_mixed_with_the_log(path, tmp_path, monkeypatch, made_by, writable):
    copy = tmp_path / "copy.db"
    with opened(path) as db:
        write(db, "a")
        if made_by != "a plain copy":
            db.copy_to(copy)
    if made_by == "a plain copy":
        shutil.copy(path, copy)
    if made_by == "a backup since opened":
        notes(copy)
    with opened(path) as db:
        write(db, "b")
    with opened(path) as db:
        write(db, "c")
        crashed = as_after_a_crash(path.parent, tmp_path / "crashed")
    shutil.copy(copy, crashed / path.name)
    monkeypatch.setattr(disk, "is_writable", lambda _: writable)
    assert notes(crashed / path.name) == ["a"]


@pytest.mark.parametrize(("put_back", "expected"), [(False, ["a", "b"]), (True, ["a"])])
def test_a_journal_is_rolled_back_only_into_its_own_file(path, tmp_path, put_back, expected):
    with opened(path, precious=True) as db:
        write(db, "a")
        db.copy_to(tmp_path / "copy.db")
        write(db, "b")
    flood = "INSERT INTO notes SELECT hex(zeroblob(400000))"
    crash_after(path, "PRAGMA cache_size = 5", "BEGIN", "UPDATE notes SET text = 'torn'", flood)
    assert path.with_name("notes.db-journal").stat().st_size
    if put_back:
        shutil.copy(tmp_path / "copy.db", path)
    assert notes(path, precious=True) == expected


@pytest.mark.parametrize("later", ["'b'", "hex(zeroblob(9000))"])
def test_a_backup_of_the_first_release_is_not_mixed_with_its_log(path, tmp_path, later):
    with closing(sqlite3.connect(path, isolation_level=None)) as live:
        live.execute("PRAGMA journal_mode = wal")
        notes_table(live)
        live.execute("PRAGMA user_version = 1")
        live.execute("INSERT INTO notes VALUES ('a')")
        with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
            live.backup(copy)
    crash_after(path, f"INSERT INTO notes VALUES ({later})")
    assert len(notes(as_after_a_crash(path.parent, tmp_path / "own") / path.name)) == 2
    shutil.copy(tmp_path / "copy.db", path)
    assert notes(path) == ["a"]


def test_a_backups_databases_can_be_put_back_after_a_crash(judged, tmp_path, without_graph):
    with Collection(judged) as collection:
        backup = collection.backup(tmp_path / "backup")
        making.photo(tmp_path / "more" / "new.jpg")
        collection.add(tmp_path / "more")
        Study(collection, "s").judge(tmp_path / "more" / "new.jpg", "yes")
        crashed = as_after_a_crash(judged, tmp_path / "crashed")
    for name in ("collection.db", "studies.db"):
        shutil.copy(backup / name, crashed)
    assert verdicts_by_name(crashed) == JUDGED
    with Collection(crashed) as collection:
        assert len(collection.search("red")) == 12
        assert collection.check().problems == []


def test_a_plain_copy_of_open_studies_has_the_newest_verdict(judged, folder, tmp_path):
    crash_after(
        judged / "studies.db", "PRAGMA journal_mode = wal", "UPDATE verdicts SET note = 'x'"
    )
    with Collection(judged) as collection:
        shutil.copy(judged / "studies.db", tmp_path / "at once.db")
        Study(collection, "s").judge(folder / "green0.jpg", "yes")
        shutil.copy(judged / "studies.db", tmp_path / "later.db")
    for name, count in (("at once.db", 3), ("later.db", 4)):
        with closing(sqlite3.connect(tmp_path / name)) as copy:
            sql = "SELECT count(*), total(note = 'x') FROM verdicts"
            assert copy.execute(sql).fetchone() == (count, 3)


@pytest.mark.parametrize("memory_bytes", [0, private_copy.MEMORY_BYTES])
def test_a_read_only_file_is_upgraded_privately(path, monkeypatch, memory_bytes):
    with opened(path) as db:
        write(db, "a")
    before = contents(path.parent)
    monkeypatch.setattr(private_copy, "MEMORY_BYTES", memory_bytes)
    with opened(path, version=2, read_only=True) as db:
        assert db.rows("SELECT user_version, text FROM pragma_user_version, notes") == [(2, "a")]
        with pytest.raises(FieldsearchError, match="read-only"):
            write(db, "b")
    assert contents(path.parent) == before


def test_without_room_to_upgrade_the_verdicts_can_still_be_read(tmp_path, monkeypatch):
    folder = archive.unpack(tmp_path / "release").collection
    monkeypatch.setattr(disk, "free_space", lambda _: 0)
    with Collection(folder) as collection:
        study = Study(collection, "foxes")
        [photo_id, *_] = study.verdicts()
        with pytest.raises(FieldsearchError, match="disk is full"):
            study.judge(photo_id, "unsure")


def test_studies_are_copied_before_their_upgrade(tmp_path):
    folder = archive.unpack(tmp_path / "release").collection
    with Collection(folder) as collection:
        verdicts = collection.engine.store.studies.db.value("SELECT count(*) FROM verdicts")
    with closing(sqlite3.connect(folder / "backups/format-1/studies.db")) as copy:
        sql = "SELECT user_version, count(*) FROM pragma_user_version, verdicts"
        assert copy.execute(sql).fetchone() == (1, verdicts)


def test_a_format_from_before_the_first_release_is_refused_unchanged(collection):
    collection.close()
    with closing(sqlite3.connect(collection.folder / "collection.db")) as db:
        db.execute("PRAGMA user_version = 4")
    before = contents(collection.folder)
    with pytest.raises(FieldsearchError, match="before the first release"):
        Collection(collection.folder)
    assert contents(collection.folder) == before
