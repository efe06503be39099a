"""What an installed program relies on: its own model, its log, and older collections."""

import shutil

import pytest

from fieldsearch import Collection, __main__, install_model
from fieldsearch.base import logs
from fieldsearch.encoders import pack
from tests.support.tiny_model import KEY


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
    assert len(texts) == 1 + logs.KEPT
    assert max(map(len, texts)) <= 1000
    assert "fault 99" in texts[0]
    assert "sesame" not in "".join(texts)


def test_a_commands_unexpected_error_goes_to_the_log(monkeypatch, folder):
    monkeypatch.setattr(Collection, "add", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("sys.argv", ["fieldsearch", "index", str(folder)])
    with pytest.raises(SystemExit) as ended:
        __main__.main()
    assert str(logs.path()) in ended.value.code
    assert "Traceback" not in ended.value.code
    assert "Traceback" in logs.path().read_text("utf-8")
