"""What an export may replace, and folders that appear whole or not at all."""

import os
import threading

import pytest

from fieldsearch.base import disk, own_files
from fieldsearch.base.errors import InputError
from tests.support import making


def export(path, text="a,b\n1,2\n", **choices):
    with disk.exporting(path, columns=["a", "b"], **choices) as scratch:
        scratch.write_text(text)


@pytest.mark.parametrize("name", ["photo", "photo.csv", "photo.jpg", "photo.txt"])
def test_a_photo_is_never_replaced_whatever_its_name(tmp_path, name):
    making.photo(tmp_path / "a.jpg")
    photo = (tmp_path / "a.jpg").rename(tmp_path / name)
    before = photo.read_bytes()
    with pytest.raises(InputError, match="would be lost"):
        export(photo)
    assert photo.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "folder,site,latitude,longitude\ncam1,Ford,1,2\n",
        "id,path,verdict\n1,a.jpg,yes\n",
        "occurrenceID,basisOfRecord,scientificName,eventDate\n",
        '{"type": "FeatureCollection", "features": [{"properties": {"site": "Ford"}}]}',
    ],
)
def test_a_table_that_another_program_wrote_is_kept(tmp_path, text):
    (tmp_path / "sites.csv").write_text(text)
    with pytest.raises(InputError, match="not a table that fieldsearch exported"):
        export(tmp_path / "sites.csv")
    assert (tmp_path / "sites.csv").read_text() == text


@pytest.mark.parametrize(
    "earlier",
    [
        "",
        "\ufeffa,b\r\n9,9\r\n",
        "id,path_then,verdict,labels,note,reviewer,judged_at,judged_as,action,undone\n",
        f'{{"generator": "{own_files.EXPORT_MARK}"}}',
    ],
)
def test_an_earlier_export_is_replaced_unless_it_was_imported(tmp_path, earlier):
    path = tmp_path / "out.csv"
    path.write_text(earlier, "utf-8")
    with pytest.raises(InputError, match="was imported"):
        export(path, imported=[tmp_path / "gone.csv", tmp_path / "." / "out.csv"])
    export(path)
    assert path.read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    "name", ["collection.db", "studies.db", "collection.db-wal", "cache/x.csv", "backups"]
)
def test_a_collections_own_names_are_refused_even_while_free(collection, name):
    with pytest.raises(InputError, match="collection's own files"):
        export(collection.folder / name)
    export(collection.folder / "results.csv")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("", "not a name"),
        (".", "is a folder"),
        ("new/", "is a folder"),
        ("nowhere/out.csv", "There is no folder"),
    ],
)
def test_a_name_that_is_no_files_is_refused_clearly(tmp_path, monkeypatch, name, words):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=words):
        export(name)


def test_a_second_job_is_refused_and_does_not_disturb_the_first(tmp_path):
    with disk.building(tmp_path / "out" / "backup") as scratch:
        (scratch / "first").write_text("1")
        with (
            pytest.raises(InputError, match="Another job"),
            disk.building(tmp_path / "out" / "backup"),
        ):
            pass
        (scratch / "second").write_text("2")
    assert sorted(os.listdir(tmp_path / "out" / "backup")) == ["first", "second"]
    assert os.listdir(tmp_path / "out") == ["backup"]


def test_of_jobs_that_start_together_exactly_one_succeeds(tmp_path):
    def build(target, name, start, succeeded):
        start.wait()
        try:
            with disk.building(target) as scratch:
                (scratch / name).touch()
        except InputError:
            return
        succeeded.append(name)

    for attempt in range(20):
        target = tmp_path / f"backup{attempt}"
        start = threading.Barrier(3)
        succeeded = []
        jobs = [threading.Thread(target=build, args=(target, n, start, succeeded)) for n in "abc"]
        for job in jobs:
            job.start()
        for job in jobs:
            job.join()
        assert len(succeeded) == 1
        assert os.listdir(target) == succeeded


def test_what_a_dead_job_left_is_cleared_away(tmp_path):
    with disk.building(tmp_path / "out" / "backup") as scratch:
        pass
    (scratch / "half").mkdir(parents=True)
    with disk.building(tmp_path / "out" / "backup"):
        pass
    assert os.listdir(tmp_path / "out") == ["backup"]
