"""One bad thing, or one interruption, costs only itself."""

import json
import os
import sys

import numpy as np
import pytest

from fieldsearch import Cancelled, Collection, Filters, Job
from fieldsearch.base.errors import CollectionBusy, ModelError
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.ingest import recorder
from fieldsearch.media.metadata import Metadata
from fieldsearch.review import Study
from fieldsearch.store import photos
from fieldsearch.store.studies_file import StudiesFile
from tests.support import making

pytestmark = pytest.mark.usefixtures("no_search_indexes")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need privileges there")


def listed(collection, top):
    return sorted(photo.path.relative_to(top).as_posix() for photo in collection.photos())


def codes(collection):
    return {skipped.path.name: skipped.code for skipped in collection.status().skipped}


@needs_links
def test_folders_that_link_to_each_other_list_each_file_once(collection, tmp_path):
    top = tmp_path / "top"
    making.photo(tmp_path / "outside/far.jpg")
    for name in "abcdef":
        making.photo(top / name / f"{name}.jpg")
        (top / name / "out").symlink_to(tmp_path / "outside")
        for other in "abcdef":
            (top / name / f"to {other}").symlink_to(top / other)
    expected = sorted(["a/out/far.jpg", *(f"{name}/{name}.jpg" for name in "abcdef")])
    for folder in (top, top / "a", top):
        collection.add(folder)
        assert listed(collection, top) == expected
    assert set(codes(collection).values()) == {SkipCode.REPEATED_FOLDER}


@pytest.mark.parametrize("is_real", [False, True])
def test_a_collection_db_hides_no_photo(tmp_path, is_real):
    top = tmp_path / "top"
    names = ["a.db.jpg", "backups/2020/b.jpg", "cache/c.jpg", "vectors/d.jpg"]
    for name in names:
        if is_real or "vectors" not in name:
            making.photo(top / name)
    if not is_real:
        names.pop()
        (top / "collection.db").write_text("another program's")
    with Collection(top if is_real else tmp_path / "collection") as collection:
        collection.add(top)
        assert (collection.refresh().skipped, listed(collection, top)) == (0, names)


def spoil_vectors(monkeypatch, is_spoilt):
    encode = ImageEncoder.encode_frames

    def spoilt(self, prepared):
        frames = encode(self, prepared)
        for frame, pixels in zip(frames, prepared, strict=True):
            if is_spoilt(pixels):
                frame.vector[:] = np.nan
        return frames

    monkeypatch.setattr(ImageEncoder, "encode_frames", spoilt)


def test_one_nan_vector_costs_only_its_files_until_the_next_run(collection, tmp_path, monkeypatch):
    making.photos(tmp_path / "in", each=1)
    (tmp_path / "in/copy.jpg").write_bytes((tmp_path / "in/blue0.jpg").read_bytes())
    with monkeypatch.context() as patch:
        spoil_vectors(patch, lambda pixels: pixels[..., 2].mean() > 200)
        assert collection.add(tmp_path / "in").encoded == len(collection) == 2
    assert codes(collection) == dict.fromkeys(["blue0.jpg", "copy.jpg"], SkipCode.NO_VECTOR)
    assert (collection.refresh().encoded, codes(collection)) == (1, {})


def test_a_model_that_makes_only_nan_is_blamed_and_not_the_photos(collection, folder, monkeypatch):
    spoil_vectors(monkeypatch, lambda _: True)
    with pytest.raises(ModelError, match="no usable result"):
        collection.add(folder)
    assert codes(collection) == {}


def test_a_fact_that_cannot_be_stored_costs_no_other():
    tags = Metadata("2024-05-01T03:00:00", camera="Trap \ud83d", keywords=("fox",))
    assert recorder.storable(tags) == Metadata("2024-05-01T03:00:00", keywords=("fox",))


def test_impossible_times_stop_no_commit(collection, tmp_path):
    times = ["2024:05:01 03:00:00+24:00", "9999:12:31 23:59:59", "0001:01:01 00:00:00+14:00"]
    making.photo(tmp_path / "in/cam/first.jpg")
    collection.add(tmp_path / "in")
    header = ["folder", "site", "latitude", "longitude", "clock correction"]
    table = making.table(tmp_path / "sites.csv", header, [["cam", "Ford", 51, 2, "+01:00"]])
    collection.import_sites(table)
    for number, time in enumerate(times):
        path = making.photo(tmp_path / f"in/cam/{number}.jpg", taken=time)
    os.utime(path, (1e10, 1e10))
    assert collection.refresh().encoded == 3
    assert collection.refresh().unchanged == 4
    assert [photo.site for photo in collection.photos()] == ["Ford"] * 4


def test_takeouts_json_is_a_sidecar_and_a_broken_one_is_named(collection, tmp_path):
    path = making.photo(tmp_path / "in/puffin.jpg")
    making.sidecar(path.with_suffix(".xmp"), keywords=["puffin"])
    sidecar = path.with_name("puffin.jpg.supplemental-metadata.json")
    place = {"latitude": 48.1, "longitude": 11.6}
    sidecar.write_text(
        json.dumps({"photoTakenTime": {"timestamp": "1624182070"}, "geoData": place})
    )
    collection.add(path.parent)
    photo = collection.photo(1)
    assert (photo.taken_at, photo.keywords) == ("2021-06-20T11:41:10+02:00", ("puffin",))
    assert (collection.accounts()["sidecars"], codes(collection)) == (2, {})
    sidecar.write_text("{")
    assert collection.refresh().encoded == 0
    assert codes(collection) == {sidecar.name: SkipCode.DAMAGED_SIDECAR}


@pytest.mark.parametrize("model", ["tiny", "other"])
def test_forgetting_is_refused_while_any_model_indexes(
    collection, folder, model, each_file_committed
):
    making.photo(folder / "first/a.jpg")
    collection.add(folder / "first")
    refusals = []

    def try_to_forget(progress):
        if (progress.stage, progress.done) == ("Indexing", 2) and not refusals:
            with Collection(collection.folder) as second, pytest.raises(CollectionBusy) as refusal:
                second.forget(folder)
            refusals.append(refusal)

    collection.add(folder, model=model, job=Job(try_to_forget))
    assert refusals
    assert [hit.has_file for hit in collection.search("red", model=model)] == [True] * 13


@pytest.mark.parametrize("part", ["", "cam"])
@pytest.mark.parametrize("stage", ["studies", "Looking for photos"])
@pytest.mark.parametrize("finish", ["relink", "refresh"])
def test_an_interrupted_relink_can_be_finished(
    collection, tmp_path, monkeypatch, part, stage, finish
):
    making.photos(tmp_path / "old/cam", each=1)
    making.photo(tmp_path / "old/other/a.jpg")
    collection.add(tmp_path / "old")
    collection.import_sites(making.table(tmp_path / "s.csv", ["folder", "site"], [["cam", "Ford"]]))
    study = Study(collection, "s", create=True)
    study.change(filters=Filters(folders=tmp_path / "old/cam"))
    old = tmp_path / "old" / part
    new = old.rename(tmp_path / "new")

    def stop(*_):
        raise Cancelled

    with monkeypatch.context() as patch:
        if stage == "studies":
            patch.setattr(StudiesFile, "relink", stop)
        with pytest.raises(Cancelled):
            collection.relink(old, new, job=Job(lambda p: p.stage == stage and stop()))
    report = collection.relink(old, new) if finish == "relink" else collection.refresh()
    assert (report.encoded, report.offline, len(list(collection.photos()))) == (0, 0, 4)
    assert [(photo.site, photo.offline) for photo in collection.photos(study.filters)] == [
        ("Ford", False)
    ] * 3
    assert collection.relink(old, new).offline == 0


def test_numpy_integers_are_ids_too(collection, tmp_path):
    making.photos(tmp_path / "in", each=1)
    collection.add(tmp_path / "in")
    store = collection.engine.store
    ids = np.array([1, 3], np.uint32)
    assert sorted(photos.by_id(store, ids)) == photos.visible_among(store.db, ids) == [1, 3]
    assert photos.thumbnail_of(store, ids[0]) == collection.thumbnail(collection.photo(1))
