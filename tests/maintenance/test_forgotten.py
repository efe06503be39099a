"""A forgotten photo leaves no trace in a backup, and loses nothing in the collection."""

import shutil
import struct

import pytest

from fieldsearch import Collection
from fieldsearch.review import Study
from tests.support import making
from tests.support.damage import contents, verdicts_by_name

LATITUDE, LONGITUDE = 61.375, 23.625


@pytest.fixture
def traces(collection, tmp_path, without_graph):
    """Forget a judged, labelled and placed photo from among others. Return what would betray it."""
    for name in ("before/a.jpg", "then/b.jpg"):
        making.photo(tmp_path / "photos" / name, "blue")
    secret = tmp_path / "photos" / "eyrie" / "goshawk.jpg"
    making.photo(secret, position=(LATITUDE, LONGITUDE), taken="2024:05:01 10:00:00")
    collection.add(tmp_path / "photos")
    making.table(
        tmp_path / "l.csv", ("file", "species"), [(secret.name, "Astur"), ("a.jpg", "Jay")]
    )
    making.table(tmp_path / "s.csv", ("folder", "site"), [("eyrie", "Hidden crag")])
    collection.import_labels(tmp_path / "l.csv")
    collection.import_sites(tmp_path / "s.csv")
    study = Study(collection, "s", create=True)
    study.judge(secret, "unsure", note="an undone remark")
    study.undo()
    study.judge(secret, "yes", note="third ledge")
    study.judge(tmp_path / "photos/before/a.jpg", "no", note="a plain jay")
    [photo] = [photo for photo in collection.photos() if photo.path == secret]
    vector = collection.engine.searcher().space.snapshot().vectors_of([photo.id])
    found = [collection.thumbnail(photo)[:200], vector.tobytes(), struct.pack(">d", LATITUDE)]
    words = ("eyrie", "goshawk", "Astur", "Hidden crag", "third ledge", "undone remark")
    collection.forget(secret.parent)
    return found + [word.encode() for word in words]


def test_a_backup_holds_no_trace_of_a_forgotten_photo(collection, traces, tmp_path):
    backup = b"".join(contents(collection.backup(tmp_path / "backup")).values())
    collection.close()
    live = b"".join(contents(collection.folder).values())
    assert [trace for trace in traces if trace not in live] == []
    assert [trace for trace in [*traces, str(LATITUDE).encode()] if trace in backup] == []
    assert b"a plain jay" in backup


def test_it_comes_back_with_its_verdict_in_both(collection, traces, tmp_path):
    with Collection(collection.backup(tmp_path / "backup")) as backup:
        assert backup.check().describe() == "The collection is sound."
        assert [photo.species for photo in backup.photos()] == [("Jay",), ()]
        assert backup.add(tmp_path / "photos").encoded == 1
    assert verdicts_by_name(backup.folder) == {"goshawk.jpg": "yes", "a.jpg": "no"}
    assert collection.add(tmp_path / "photos").encoded == 0
    notes = {verdict.note for verdict in Study(collection, "s").verdicts().values()}
    assert notes == {"third ledge", "a plain jay"}


def test_the_backups_database_still_fits_the_collections_vectors(collection, traces, tmp_path):
    backup = collection.backup(tmp_path / "backup")
    collection.close()
    shutil.copy(backup / "collection.db", collection.folder)
    with Collection(collection.folder) as put_back:
        assert put_back.search("blue").coverage.searched == 2


def test_an_edited_photo_keeps_its_verdict_and_note(collection, tmp_path, without_graph):
    path = tmp_path / "photos" / "a.jpg"
    making.photo(path, taken="2024:05:01 10:00:00")
    collection.add(path.parent)
    Study(collection, "s", create=True).judge(path, "yes", note="kept")
    making.photo(path, taken="2024:05:01 10:00:00", size=(128, 96))
    assert collection.refresh().encoded == 1
    assert len(Study(collection, "s").verdicts()) == 1
    with Collection(collection.backup(tmp_path / "backup")) as backup:
        assert [verdict.note for verdict in Study(backup, "s").verdicts().values()] == ["kept"]
    with Collection(tmp_path / "afresh") as afresh:
        shutil.copy(collection.folder / "studies.db", afresh.folder)
        afresh.add(path.parent)
        afresh.forget(path.parent)
        assert b"kept" not in (afresh.backup(tmp_path / "second") / "studies.db").read_bytes()
