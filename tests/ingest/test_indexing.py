import os
import shutil
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from fieldsearch import Cancelled, Collection, Job
from fieldsearch.base.errors import CollectionBusy, CollectionError, InputError, QueryError
from tests.support import making, scenes


def names(photos):
    return sorted(photo.path.name for photo in photos)


def test_date_position_size_and_thumbnail_are_taken(collection, tmp_path):
    making.photo(
        tmp_path / "p/a.jpg", taken="2021:06:05 14:03:09", position=(-33.5, 18.25), orientation=6
    )
    collection.add(tmp_path / "p")
    [photo] = collection.photos()
    assert (photo.taken_at, photo.latitude, photo.longitude) == (
        "2021-06-05T14:03:09",
        -33.5,
        18.25,
    )
    assert (photo.width, photo.height, photo.path) == (48, 64, tmp_path / "p/a.jpg")
    photo.path.unlink()
    assert collection.thumbnail(photo)[8:12] == b"WEBP"


def test_a_second_run_encodes_only_what_is_new(collection, folder):
    assert collection.add(folder).encoded == 12
    making.photo(folder / "new/extra.jpg")
    report = collection.add(folder)
    assert (report.encoded, report.unchanged, len(collection)) == (1, 12, 13)


def test_renames_copies_and_new_tags_cost_no_encoding(collection, folder):
    collection.add(folder)
    ids = {photo.path.name: photo.id for photo in collection.photos()}
    (folder / "red0.jpg").rename(folder / "moved.jpg")
    shutil.copy(folder / "red1.jpg", folder / "copy.jpg")
    making.photo(folder / "red2.jpg", position=(1, 2))
    assert collection.refresh().encoded == 0
    now = {photo.path.name: photo for photo in collection.photos()}
    assert [now[name].id for name in ("moved.jpg", "copy.jpg", "red2.jpg")] == [
        ids[f"red{n}.jpg"] for n in range(3)
    ]
    assert now["red2.jpg"].latitude == 1
    assert "red0.jpg" not in now
    assert len(collection.search("red")) == 12


def test_an_edited_picture_is_encoded_again(collection, folder):
    collection.add(folder)
    scenes.brighten(folder / "red0.jpg")
    assert collection.refresh().encoded == 1
    assert len(collection) == 12


def test_another_picture_under_an_old_name_is_encoded_and_the_old_one_is_kept(collection, folder):
    collection.add(folder)
    making.photo(folder / "red0.jpg", "blue")
    assert collection.refresh().encoded == 1
    assert "red0.jpg" in names(collection.search("blue")[:5])
    assert (len(collection), collection.status().offline) == (13, 1)


def test_the_same_frame_on_two_nights_is_two_photos(collection, tmp_path):
    for day in (1, 2):
        making.photo(tmp_path / f"p/{day}.jpg", seed=0, taken=f"2021:06:0{day} 01:00:00")
    collection.add(tmp_path / "p")
    assert len(collection) == 2


def test_bad_files_are_skipped_with_a_reason_and_shift_no_vector(collection, folder):
    (folder / "empty.jpg").touch()
    (folder / "field notes.txt").write_text("not a photo")
    (folder / "half.jpg").write_bytes(
        making.photo(folder / "half.jpg", size=(900, 900)).read_bytes()[:3000]
    )
    (folder / "clip.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    (folder / "._red0.jpg").write_bytes(b"fork")
    assert collection.add(folder).skipped == 4
    reasons = {each.path.name: each.reason for each in collection.status().skipped}
    causes = {
        "empty.jpg": "empty",
        "field notes.txt": "not a photo",
        "half.jpg": "cut off",
        "clip.mp4": "video",
    }
    assert reasons.keys() == causes.keys()
    assert all(causes[name] in reasons[name] for name in causes)
    for colour in ("red", "green", "blue"):
        assert names(collection.search(colour)[:4]) == [f"{colour}{n}.jpg" for n in range(4)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_link_loops_and_names_that_are_not_utf8(collection, folder):
    odd = making.photo(folder / os.fsdecode(b"caf\xe9.jpg"))
    (folder / "loop").symlink_to(folder)
    assert collection.add(folder).encoded == 13
    assert odd in [photo.path for photo in collection.photos()]


def test_originals_are_left_as_they_were(collection, folder):
    def state():
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}

    before = state()
    collection.add(folder)
    assert state() == before


def test_an_unplugged_drive_stays_searchable(collection, folder):
    collection.add(folder)
    folder.rename(away := folder.with_name("away"))
    collection.refresh()
    assert collection.status().offline == 12
    assert all(hit.offline for hit in collection.search("red")[:4])
    away.rename(folder)
    assert collection.refresh().encoded == 0
    assert collection.status().offline == 0


def test_forgotten_photos_leave_the_results_and_come_back_free(collection, folder):
    making.photo(folder / "site/extra.jpg")
    collection.add(folder)
    assert collection.forget(folder / "site") == 1
    assert len(collection) == 12
    assert "extra.jpg" not in names(collection.search("red"))
    assert collection.add(folder).encoded == 0
    assert "extra.jpg" in names(collection.search("red"))


def at_file(number, act, monkeypatch):
    """A job that acts once this many files are committed."""
    monkeypatch.setattr("fieldsearch.ingest.indexer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("fieldsearch.base.jobs._REPORT_SECONDS", 0)
    return Job(lambda progress: (progress.stage, progress.done) == ("Indexing", number) and act())


def test_searching_during_indexing_says_how_much_is_covered(collection, folder, monkeypatch):
    seen = []
    collection.add(
        folder, job=at_file(3, lambda: seen.append(collection.search("red")), monkeypatch)
    )
    assert len(seen[0][:]) == 3
    assert seen[0].coverage.describe().startswith("Searched 3 of 12 photos (25%)")


def test_a_cancelled_job_keeps_its_work_and_resumes(collection, folder, monkeypatch):
    job = at_file(5, lambda: job.cancel(), monkeypatch)
    with pytest.raises(Cancelled):
        collection.add(folder, job=job)
    assert (len(collection), collection.status().waiting) == (5, 7)
    assert collection.add(folder).encoded == 7


def test_a_paused_job_holds_its_place_against_a_second_one(collection, folder, monkeypatch):
    paused = threading.Event()
    job = at_file(2, lambda: paused.is_set() or (job.pause(), paused.set()), monkeypatch)
    thread = threading.Thread(target=collection.add, args=[folder], kwargs={"job": job})
    thread.start()
    try:
        assert paused.wait(30)
        with (
            Collection(collection.folder) as second,
            pytest.raises(CollectionBusy, match="Another job"),
        ):
            second.add(folder)
        assert len(collection) == 2
    finally:
        job.resume()
        thread.join()
    assert len(collection) == 12


def test_two_models_keep_their_vectors_apart(collection, folder):
    collection.add(folder)
    with pytest.raises(QueryError, match="Search with tiny"):
        collection.search("red", model="other")
    assert collection.add(folder, model="other").encoded == 12
    assert collection.status().searchable == {"tiny": 12, "other": 12}
    for model in ("tiny", "other"):
        assert names(collection.search("blue", model=model)[:4]) == [
            f"blue{n}.jpg" for n in range(4)
        ]


def test_a_missing_folder_and_a_file_are_named(collection, folder):
    with pytest.raises(InputError, match=r"nowhere does not exist"):
        collection.add(folder / "nowhere")
    with pytest.raises(InputError, match=r"red0\.jpg is a file"):
        collection.add(folder / "red0.jpg")


def test_a_copied_collection_opens_whole(collection, folder, tmp_path):
    collection.add(folder)
    expected = collection.search("red")[:]
    collection.close()
    shutil.copytree(collection.folder, tmp_path / "copy ü", ignore=shutil.ignore_patterns("cache"))
    with Collection(tmp_path / "copy ü") as copy:
        assert copy.search("red")[:] == copy.search("red", index="hnsw")[:] == expected


def test_a_newer_or_damaged_collection_is_refused_untouched(collection):
    collection.close()
    database = collection.folder / "collection.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(CollectionError, match="newer fieldsearch"):
        Collection(collection.folder)
    database.write_bytes(b"rubbish" * 1000)
    with pytest.raises(CollectionError, match="damaged"):
        Collection(collection.folder)
    assert database.read_bytes() == b"rubbish" * 1000
