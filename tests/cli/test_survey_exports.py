import pytest

from fieldsearch.cli import survey_exports
from tests.support import survey as trap_files
from tests.support.exports import rows_of


@pytest.fixture
def run(cli, collection, tmp_path):
    traps = trap_files.Survey(collection, tmp_path / "traps")
    traps.index({"a/1.jpg": "2024-05-01 20:00:00", "a/2.jpg": "2024-05-01 20:40:00"})
    traps.sites("s.csv", "folder,site,lat,lon,start,end", "a,Ford,60,11,2024-05-01,2024-05-11")
    traps.labels("labels.csv", "file,species", "a/1.jpg,fox", "a/2.jpg,fox")
    return lambda *words, **options: cli(*words, "-c", collection.folder, **options)


def test_records_detections_and_the_summary(run, tmp_path):
    records = tmp_path / "records.csv"
    assert run("export", "records", records, "--json")["count"] == 2
    run("independence", "--minutes", 60)
    assert run("export", "records", records, "--json")["count"] == 1
    assert run("export", "records", records, "--minutes", 40, "--json")["count"] == 2

    run("export", "detections", tmp_path / "fox.csv", "--species", "fox", "--days", 6)
    assert [*rows_of(tmp_path / "fox.csv")[0].values()] == ["Ford", "1", "0"]
    assert "--species" in run("export", "detections", tmp_path / "fox.csv", status=2).output

    assert run("summary", "--json")["species"][0]["per_100_nights"] == 10
    assert "1.00 (1 of 1 site)" in run("summary", "--save", tmp_path / "report.html").stdout
    assert "Naive occupancy" in (tmp_path / "report.html").read_text("utf-8")


def test_a_package_s_facts_come_from_flags_or_questions_and_are_remembered(
    run, tmp_path, monkeypatch
):
    refusal = run("export", "camtrap-dp", tmp_path / "a", "--title", "Foxes", status=1).output
    assert "--contact" in refusal
    assert "--title" not in refusal

    answers = iter(["AB", "targeted", "+01:00"])
    with monkeypatch.context() as patch:
        patch.setattr(survey_exports, "_is_at_a_terminal", lambda: True)
        patch.setattr("click.prompt", lambda *_, **__: next(answers))
        run("export", "camtrap-dp", tmp_path / "a")
    run("export", "camtrap-dp", tmp_path / "b")
    assert rows_of(tmp_path / "b" / "media.csv")[0]["timestamp"] == "2024-05-01T20:00:00+01:00"
