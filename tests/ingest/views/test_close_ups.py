"""Which photos get close-ups, when, and at what cost."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from fieldsearch import Cancelled, Collection, Job
from fieldsearch.base.errors import InputError
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.ingest import pipeline
from fieldsearch.store.inventory import close_up_folders, frames
from fieldsearch.store.views import ViewReader
from tests.support import making, scenes
from tests.support.traps import detector_results, trap_frames, views_by_name

CORNER = (0.8, 0.8, 0.1, 0.1)


@pytest.fixture
def trap(tmp_path):
    trap_frames(tmp_path / "in" / "trap")
    return tmp_path / "in" / "trap"


@pytest.fixture
def with_probe(monkeypatch):
    """Give the tiny model a probe that sees an animal in the top left corner of every frame."""
    encode = ImageEncoder.encode_frames
    odds = np.full((14, 14), -20, np.float32)
    odds[1:3, 1:3] = 20
    monkeypatch.setattr(
        ImageEncoder,
        "encode_frames",
        lambda self, prepared: [replace(each, probe_map=odds) for each in encode(self, prepared)],
    )
    monkeypatch.setattr("fieldsearch.encoders.probe.load_probe", lambda spec: object())
    monkeypatch.setattr("fieldsearch.encoders.probe.trap_likeness", lambda _, v: [None] * len(v))


def backlog(collection):
    return close_up_folders.backlog(
        collection.engine.store.db, collection.engine.searcher().space.id
    )


def looked_at(collection):
    return {name for name, views in views_by_name(collection).items() if views is not None}


def test_only_a_fixed_cameras_frames_get_close_ups_and_scores(collection, trap, encoded):
    making.photos(trap.parent / "walk", each=1)
    report = collection.add(trap.parent)
    views = views_by_name(collection)
    scores = {photo.path.name: photo.animal_score for photo in collection.photos()}

    assert looked_at(collection) == {path.name for path in trap.iterdir()}
    assert {name for name, score in scores.items() if score is not None} == looked_at(collection)
    assert scores["IMG_0001.JPG"] > scores["IMG_0002.JPG"]
    box = views["IMG_0001.JPG"][0].box
    assert box.x < 82 / 320 < box.x + box.width
    assert box.y < 113 / 240 < box.y + box.height
    assert len(encoded) == report.encoded + report.close_ups
    assert backlog(collection) == close_up_folders.CloseUpBacklog(0, 0)

    encoded.clear()
    assert (collection.refresh().unchanged, encoded) == (9, [])


def test_the_probe_map_comes_from_the_pass_that_made_the_vector(
    collection, trap, with_probe, encoded
):
    making.photos(trap.parent / "walk", each=1)
    report = collection.add(trap.parent)
    assert len(encoded) == report.encoded + report.close_ups
    assert views_by_name(collection)["IMG_0000.JPG"][0].box.x < 0.1
    space = collection.engine.searcher().space
    assert not frames.photos_with_probe_maps(space.store.db, space.id)


def test_photos_indexed_without_close_ups_gain_them_and_keep_their_vectors(
    collection, trap, with_probe
):
    collection.add(trap, close_ups="off")
    space = collection.engine.searcher().space
    collection.refresh()
    assert not looked_at(collection)

    collection.set_close_ups(trap, "auto")
    report = collection.refresh()
    assert (report.encoded, space.snapshot().rows) == (0, 6)
    assert views_by_name(collection)["IMG_0000.JPG"][0].box.x < 0.1


def test_a_switch_is_remembered_and_passes_to_new_folders(collection, tmp_path):
    top = tmp_path / "in"
    making.photos(top / "first", each=1)
    collection.add(top, close_ups="on")
    collection.forget(offline_only=True)
    making.photo(top / "second" / "later.jpg")
    collection.refresh()
    assert len(looked_at(collection)) == 4
    assert {folder.choice for folder in collection.close_up_folders()} == {"on"}

    collection.refresh(close_ups="auto")
    assert not looked_at(collection)


def test_a_wrong_switch_is_refused(collection, trap, tmp_path):
    with pytest.raises(InputError, match="auto, on or off"):
        collection.add(trap, close_ups="yes")
    with pytest.raises(InputError, match="no photos from"):
        collection.set_close_ups(tmp_path / "elsewhere", "on")


def test_a_folder_that_grows_until_it_qualifies(collection, tmp_path):
    trap_frames(tmp_path / "trap", [1])
    collection.add(tmp_path / "trap")
    assert not looked_at(collection)
    trap_frames(tmp_path / "trap", range(2, 7))
    collection.refresh()
    assert views_by_name(collection)["IMG_0001.JPG"]


def test_a_copy_among_hand_held_photos_keeps_its_close_ups(collection, trap, encoded):
    making.photos(trap.parent / "best", each=2)
    shutil.copy(trap / "IMG_0001.JPG", trap.parent / "best" / "copy.jpg")
    collection.add(trap.parent)
    encoded.clear()
    collection.refresh()
    assert views_by_name(collection)["copy.jpg"]
    assert not encoded


@pytest.mark.parametrize("indexed_first", ["auto", "off"])
def test_a_detectors_boxes_replace_ours_until_the_import_is_undone(
    collection, trap, tmp_path, indexed_first
):
    with Collection(tmp_path / "plain") as plain:
        plain.add(trap)
        own = views_by_name(plain)
    collection.add(trap, close_ups=indexed_first)
    collection.import_labels(
        detector_results(tmp_path / "md.json", {trap / "IMG_0001.JPG": CORNER})
    )
    if indexed_first == "off":
        collection.refresh(close_ups="auto")
    views = views_by_name(collection)
    [close_up] = views["IMG_0001.JPG"]
    assert min(close_up.box.x, close_up.box.y) > 0.6
    assert views["IMG_0003.JPG"] == own["IMG_0003.JPG"]

    collection.undo_import(collection.imports()[0].id)
    assert views_by_name(collection) == own


def test_a_detectors_boxes_count_among_hand_held_photos_too(collection, folder, tmp_path):
    collection.add(folder)
    collection.import_labels(detector_results(tmp_path / "md.json", {folder / "red0.jpg": CORNER}))
    assert looked_at(collection) == {"red0.jpg"}
    assert all(photo.animal_score is None for photo in collection.photos())
    collection.undo_import(collection.imports()[0].id)
    assert not looked_at(collection)


def test_a_cancelled_run_says_what_is_to_come_and_the_next_completes_it(collection, trap):
    job = Job(lambda progress: progress.stage == "Making close-ups" and job.cancel())
    with pytest.raises(Cancelled):
        collection.add(trap, job=job)
    results = collection.search("red")
    assert (len(results), backlog(collection).photos) == (6, 6)
    assert any("close-ups" in note for note in results.notes)
    collection.refresh()
    assert (len(looked_at(collection)), backlog(collection).photos) == (6, 0)


def test_an_offline_photo_waits_for_its_close_ups(collection, trap, tmp_path):
    collection.add(trap, close_ups="off")
    (trap / "IMG_0001.JPG").rename(tmp_path / "away.jpg")
    collection.refresh(close_ups="auto")
    assert (len(looked_at(collection)), backlog(collection).photos) == (5, 1)
    (tmp_path / "away.jpg").rename(trap / "IMG_0001.JPG")
    collection.refresh()
    assert (len(looked_at(collection)), backlog(collection).photos) == (6, 0)


def test_no_close_up_is_cut_from_a_file_that_has_changed_meanwhile(collection, trap):
    def swap(progress):
        if (progress.stage, progress.done) == ("Making close-ups", 0):
            shutil.copy(trap / "IMG_0003.JPG", trap / "IMG_0001.JPG")

    report = collection.add(trap, job=Job(swap))
    assert (report.close_ups_failed, views_by_name(collection)["IMG_0001.JPG"]) == (1, None)


def test_an_edited_photo_gets_close_ups_of_its_own(collection, trap):
    collection.add(trap)
    scenes.brighten(trap / "IMG_0001.JPG")
    assert collection.refresh().edited == 1
    assert views_by_name(collection)["IMG_0001.JPG"]


def test_whole_frames_only_is_not_remembered(collection, trap):
    searcher = collection.engine.searcher()
    pipeline.index_folders(
        searcher.space, searcher.model, [trap], "auto", Job(), whole_frames_only=True
    )
    assert not looked_at(collection)
    collection.refresh()
    assert len(looked_at(collection)) == 6


def test_a_check_makes_damaged_close_ups_again(collection, trap):
    collection.add(trap)
    before = views_by_name(collection)
    space = collection.engine.searcher().space
    space.companion.files.write(0, np.zeros((1, space.dimension), np.float16))
    report = collection.check()
    assert (len(report.repaired), report.problems) == (1, [])
    assert "close-ups" in report.repaired[0]
    assert views_by_name(collection) == before
    assert not len(ViewReader(space).lost())


def test_a_backup_has_the_close_ups_of_all_but_forgotten_photos(collection, trap, tmp_path):
    trap_frames(trap.parent / "secret", range(10, 16), scene=1)
    collection.add(trap.parent)
    collection.forget(trap.parent / "secret")
    with Collection(collection.backup(tmp_path / "copy")) as copy:
        kept = views_by_name(copy)
        assert kept == views_by_name(collection)
        db = copy.engine.store.db
        assert db.value("SELECT count(*) FROM view_sets") == 6
        assert db.value("SELECT count(animal_score) FROM photos") == 6
        stored = copy.engine.searcher().space.companion
        rows = stored.files.read(0, stored.snapshot().rows)
        assert rows.any(axis=1).sum() == sum(map(len, kept.values()))
