"""Collections that fill their disk or cannot be written to, checks and backups."""

import shutil
import sqlite3

import pytest

from fieldsearch import Collection, FieldsearchError, Job
from fieldsearch.base import disk
from fieldsearch.search.engine import SearchEngine
from fieldsearch.store import schema
from tests.support import making


def test_a_full_disk_is_named_and_loses_nothing(collection, folder, tmp_path):
    collection.add(folder)
    making.photos(tmp_path / "more", each=40)
    db = collection.engine.store.db
    db.value(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
    with pytest.raises(FieldsearchError, match="disk is full"):
        collection.add(tmp_path / "more")
    assert "red" in collection.search("red")[0].path.name
    db.value("PRAGMA max_page_count = 1000000")
    collection.add(tmp_path / "more")
    assert len(collection) == 120
    assert not collection.check().problems


def test_a_read_only_collection_searches_and_is_left_untouched(cli, folder, tmp_path, monkeypatch):
    cli("-c", place := tmp_path / "what? 100%", "index", folder)
    before = {path: path.read_bytes() for path in place.rglob("*.db*")}
    monkeypatch.setattr(disk, "is_writable", lambda _: False)  # Permissions do not bind root.
    assert "red" in cli("-c", place, "search", "red", "--json")[0]["path"]
    for command in (["index", folder], ["refresh"], ["check"], ["forget", folder, "-y"]):
        assert "read-only" in cli("-c", place, *command, status=1).output
    assert {path: path.read_bytes() for path in place.rglob("*.db*")} == before


def test_on_a_network_share_there_is_no_write_ahead_log(folder, tmp_path, monkeypatch):
    Collection(place := tmp_path / "shared").close()
    monkeypatch.setattr(disk, "is_on_network", lambda _: True)
    # The graph's helper process would see that the share is none.
    monkeypatch.setattr(SearchEngine, "update_indexes", lambda *_, **__: None)
    with Collection(place) as collection:
        assert collection.add(folder).encoded == 12
        assert not list(place.glob("*-wal"))
        assert len(collection.search("red")) == 12


def test_check_repairs_vectors_thumbnails_and_caches(cli, folder, tmp_path):
    cli("-c", place := tmp_path / "checked", "index", folder)
    expected = cli("-c", place, "search", "red", "--json")
    assert cli("-c", place, "check", "--json") == {"repaired": [], "problems": []}
    for pattern in ("vectors/*/*.f16", "thumbnails.db", "cache/*/hnsw-*.bin"):
        with open(next(place.glob(pattern)), "r+b") as file:
            file.write(b"rot" * 20)
    report = cli("-c", place, "check", "--json")
    assert len(report["repaired"]) == 3
    assert not report["problems"]
    assert (
        cli("-c", place, "search", "red", "--index", "hnsw", "--json")[0]["id"] == expected[0]["id"]
    )
    assert cli("-c", place, "check", "--json") == {"repaired": [], "problems": []}


def test_check_says_what_it_cannot_repair(cli, folder, tmp_path):
    cli("-c", place := tmp_path / "checked", "index", folder)
    next(place.glob("vectors/*/*.f16")).write_bytes(b"")
    shutil.rmtree(folder)
    for _ in range(2):
        assert "12 photos had damaged vectors" in cli("-c", place, "check", status=1).output


def test_a_backup_made_during_indexing_is_whole(collection, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("fieldsearch.ingest.indexer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("fieldsearch.base.jobs._REPORT_SECONDS", 0)
    copy = tmp_path / "copy"
    job = Job(
        lambda p: (
            (p.stage, p.done) == ("Indexing", 5) and not copy.exists() and collection.backup(copy)
        )
    )
    collection.add(folder, job=job)
    with Collection(copy) as backup:
        assert len(backup.search("red")) == 5
        assert backup.check().describe().endswith("is sound.")
        assert backup.refresh().encoded == 7
    with pytest.raises(FieldsearchError, match="not empty"):
        collection.backup(folder)


def test_a_migration_is_preceded_by_a_backup(collection, folder, monkeypatch):
    def m999_later(db):
        db.table("photos").add_column("later", str)

    collection.add(folder)
    version = schema.FORMAT
    monkeypatch.setattr(schema, "_STEPS", (*schema._STEPS, m999_later))
    monkeypatch.setattr(schema, "FORMAT", version + 1)
    with Collection(collection.folder) as upgraded:
        assert len(upgraded) == 12
    saved = sqlite3.connect(collection.folder / f"backups/format-{version}/collection.db")
    sql = "SELECT user_version, count(*) FROM pragma_user_version, photos"
    assert saved.execute(sql).fetchone() == (version, 12)
    saved.close()
