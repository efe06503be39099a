"""What an installed program relies on: its own model, its log, and older collections."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from fieldsearch import Collection, FieldsearchError, Rerank, __main__, install_model, review
from fieldsearch.base import disk, logs
from fieldsearch.encoders import pack
from fieldsearch.store import schema
from tests.support.tiny_model import KEY, OTHER_KEY


@pytest.fixture
def shipped(home, tmp_path, monkeypatch):
    (packs := tmp_path / "installed" / "packs").mkdir(parents=True)
    shutil.move(home / "models" / KEY, packs)
    shutil.rmtree(home / "models")
    monkeypatch.setattr(pack, "bundled", lambda name: packs.parent / name)
    return packs / KEY


def test_the_installers_model_needs_no_download_and_is_not_written_to(shipped, cli, folder):
    before = {path: path.stat().st_mtime_ns for path in shipped.parent.rglob("*")}
    assert "red" in cli("search", "red", "--in", folder, "--json")[0]["path"]
    assert cli("models", "install", "--json")["folder"] == str(shipped)
    assert "came with the installer" in cli("models", "remove", KEY, status=1).output
    assert before == {path: path.stat().st_mtime_ns for path in shipped.parent.rglob("*")}


def test_a_damaged_one_is_repaired_in_the_users_own_folder(shipped, server, home, cli, folder):
    max(shipped.iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"rot")
    assert "models install" in cli("index", folder, status=1).output
    assert install_model(KEY) == home / "models" / KEY
    assert cli("index", folder, "--json")["encoded"] == 12


def test_the_log_rotates_and_holds_no_key(monkeypatch):
    monkeypatch.setattr(logs, "MAX_BYTES", 1000)
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    for number in range(100):
        assert "sesame" not in logs.report(ValueError(f"fault {number} with sesame in \udcff"))
    texts = [path.read_text("utf-8") for path in sorted(logs.path().parent.iterdir())]
    assert len(texts) == 1 + logs.KEPT and max(map(len, texts)) <= 1000
    assert "fault 99" in texts[0] and "sesame" not in "".join(texts)


def test_a_commands_unexpected_error_goes_to_the_log(monkeypatch, folder):
    monkeypatch.setattr(Collection, "add", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("sys.argv", ["fieldsearch", "index", str(folder)])
    with pytest.raises(SystemExit) as ended:
        __main__.main()
    assert str(logs.path()) in ended.value.code and "Traceback" not in ended.value.code
    assert "Traceback" in logs.path().read_text("utf-8")


@pytest.fixture
def format_4(collection, folder, tmp_path):
    """The same rows in a file that only the first four steps have made, and its search."""
    collection.add(folder)
    expected = collection.search("red")[:]
    collection.close()
    (path := collection.folder / "collection.db").rename(newer := tmp_path / "newer.db")
    (collection.folder / "studies.db").unlink(missing_ok=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(schema, "_STEPS", schema._STEPS[:4])
            schema.migrate(db)
        db.execute("ATTACH ? AS newer", [str(newer)])
        tables = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
        for [name] in db.execute(tables).fetchall():
            if not name.startswith(("sqlite_", "_sqlite_")):
                db.execute(f"INSERT OR REPLACE INTO main.{name} SELECT * FROM newer.{name}")
        db.execute("PRAGMA user_version = 4")
    return collection.folder, expected


def test_format_4_is_migrated_whole(format_4):
    folder, expected = format_4
    with Collection(folder) as opened:
        assert opened.search("red")[:] == expected and not opened.check().problems
        assert opened.refresh().encoded == 0
        assert opened.refine(opened.search("red"), Rerank(OTHER_KEY))[0].rerank_score
        assert review.Study(opened, "red", create=True).judge(expected[0], "yes")
    assert (folder / "backups" / "format-4" / "collection.db").exists()


def test_format_4_opens_on_a_read_only_drive(format_4, monkeypatch):
    folder, expected = format_4
    before = (folder / "collection.db").read_bytes()
    monkeypatch.setattr(disk, "is_writable", lambda path: not path.is_relative_to(folder))
    with Collection(folder) as opened:
        assert opened.search("red")[:] == expected and review.studies(opened) == []
        with pytest.raises(FieldsearchError, match="read-only"):
            opened.refresh()
    assert (folder / "collection.db").read_bytes() == before
