"""Drives that come and go, fill up, or cannot be written to."""

import shutil

import pytest

from fieldsearch import FieldsearchError, Job
from tests.support import making


def online(collection):
    return sorted(photo.path.name for photo in collection.photos() if not photo.offline)


def move_contents(source, target):
    """The folder itself stays, as a mount point does."""
    target.mkdir(exist_ok=True)
    for path in list(source.iterdir()):
        path.rename(target / path.name)


@pytest.mark.parametrize("how", ["unplugged", "empty mount point", "emptied"])
def test_a_drive_that_is_away_leaves_its_photos_searchable(collection, folder, tmp_path, how):
    collection.add(folder)
    away = tmp_path / "away"
    if how == "emptied":
        move_contents(folder, away)
    else:
        folder.rename(away)
    if how == "empty mount point":
        folder.mkdir()
    for look in (collection.status, collection.refresh, collection.status):
        assert look().offline == 12
    if how != "unplugged":
        assert collection.add(folder).offline == 12
    hit = collection.search("red")[0]
    assert hit.offline
    assert "red" in hit.path.name
    assert collection.thumbnail(hit)
    move_contents(away, folder)
    report = collection.refresh()
    assert (report.encoded, report.offline, len(online(collection))) == (0, 0, 12)
    assert len(list(collection.photos())) == 12


def test_a_drive_that_is_back_needs_no_refresh(collection, folder, tmp_path):
    collection.add(folder)
    folder.rename(tmp_path / "away")
    assert collection.refresh().offline == 12
    assert collection.status().offline_folders == [folder]
    (tmp_path / "away").rename(folder)
    assert collection.status().offline == 0


def test_unplugging_during_indexing_skips_nothing(collection, tmp_path, monkeypatch):
    making.photos(folder := tmp_path / "many", each=30)
    monkeypatch.setattr("fieldsearch.base.jobs._REPORT_SECONDS", 0)

    def unplug(progress):
        if (progress.stage, progress.done) == ("Indexing", 3) and folder.exists():
            folder.rename(tmp_path / "away")

    job = Job(unplug)
    with pytest.raises(FieldsearchError, match="vanished"):
        collection.add(folder, job=job)
    assert 3 <= len(collection) < 90
    assert not collection.status().skipped
    (tmp_path / "away").rename(folder)
    collection.refresh()
    assert len(collection) == 90


@pytest.mark.parametrize("same_volume", [False, True])
@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_two_drives_that_take_turns_stay_apart(collection, tmp_path, same_volume, suffix):
    """Their files have the same names and no dates, and as BMP the same sizes too."""
    slot = tmp_path / "E"
    swap = move_contents if same_volume else shutil.move
    for colour in ("red", "blue"):
        for number in range(3):
            making.photo(tmp_path / colour / f"DCIM/{number}{suffix}", colour)
    encoded = []
    for colour in ("red", "blue", "red", "blue"):
        swap(tmp_path / colour, slot)
        encoded.append((collection.refresh() if len(encoded) > 1 else collection.add(slot)).encoded)
        hits = list(collection.search(colour))
        assert [hit.offline for hit in hits] == [False] * 3 + [True] * (len(hits) - 3)
        swap(slot, tmp_path / colour)
    assert encoded == [3, 3, 0, 0]
    assert len(collection) == len(list(collection.photos())) == 6


def test_retagging_every_photo_does_not_look_like_another_drive(collection, folder):
    collection.add(folder)
    for path in folder.iterdir():
        making.retag(path)
    assert collection.status().offline == 0
    report = collection.refresh()
    assert (report.encoded, report.offline, len(list(collection.photos()))) == (0, 0, 12)


@pytest.mark.parametrize("case", ["root", "parent", "indexed already", "subfolder"])
def test_relinking_costs_no_encoding(cli, tmp_path, case):
    making.photos(old := tmp_path / "old/survey/site")
    cli("index", old.parent)
    before = {each["id"] for each in cli("list", "--json")}
    shutil.copytree(tmp_path / "old", tmp_path / "new", copy_function=shutil.copy)
    shutil.rmtree(old if case == "subfolder" else tmp_path / "old")
    if case == "indexed already":
        cli("index", tmp_path / "new")
    part = {"parent": "", "subfolder": "survey/site"}.get(case, "survey")
    report = cli("relink", tmp_path / "old" / part, tmp_path / "new" / part, "--json")
    listed = cli("list", "--json")
    assert (report["encoded"], report["offline"], len(listed)) == (0, 0, 12)
    assert {each["id"] for each in listed if str(tmp_path / "new") in each["path"]} == before


def test_relinking_to_other_photos_is_refused(cli, folder, tmp_path):
    cli("index", folder)
    for path in folder.iterdir():
        making.photo(tmp_path / "other" / path.name, seed=len(path.name))
    assert "Nothing was changed" in cli("relink", folder, tmp_path / "other", status=1).output
    assert cli("status", "--json")["folders"] == [str(folder)]


def test_offline_photos_go_only_when_forgetting_is_confirmed(cli, folder):
    cli("index", folder)
    (folder / "red0.jpg").unlink()
    assert cli("refresh", "--json")["offline"] == 1
    cli("forget", "--offline", status=1)
    assert cli("forget", "--offline", "--yes", "--json") == {"forgotten": 1}
    assert [cli("status", "--json")[key] for key in ("photos", "offline")] == [11, 0]
