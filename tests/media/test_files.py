"""Every kind of file is accounted for, and none harms another."""

import csv
import os
import shutil
import struct
import sys

import numpy as np
import pytest
from PIL import Image

from fieldsearch import Cancelled, Job
from fieldsearch.base.times import iso_time
from fieldsearch.media import decode, isolation, pictures
from fieldsearch.media.metadata import valid_position
from tests.support import making, sabotage

WHEN = "2023:11:02 04:42:00"
# Where fieldsearch knows more than the columns of expected.csv: ExifTool keeps a GPS stamp, and
# the upper levels of a tree of keywords, in other tags.
TIMES_FROM_GPS = {"dates/gps-datetime.jpg": "2023:11:15 04:30:00"}
UPPER_KEYWORDS = {
    "camera-traps/StationA__2009-05-07__17-11-00(1).JPG": {"Species"},
    "camera-traps/StationB__2009-04-28__17-49-00(1).JPG": {"Species"},
    "camera-traps/StationC__2009-05-02__03-35-00(1).JPG": {"Species"},
    "keywords/digikam.jpg": {"Test"},
    "keywords/prairie_falcon.jpg": {"Other Keywords"},
}


def reasons(collection):
    return {each.path.name: each.reason for each in collection.status().skipped}


def ids(collection):
    return {photo.path.name: photo.id for photo in collection.photos()}


def test_real_camera_files_agree_with_exiftool(collection, data):
    collection.add(root := data / "formats")
    found = {each.path: each for each in collection.photos()}
    with open(root / "expected.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert sum(not photo.is_clip for photo in found.values()) == len(rows)
    for row in rows:
        photo = found[(root / row["path"]).resolve()]
        row |= {n[8:]: value for n, value in row.items() if n.startswith("sidecar_") and value}
        row["taken_at"] = TIMES_FROM_GPS.get(row["path"], row["taken_at"])
        size = (768, 512) if row["file_type"] == "KDC" else (int(row["width"]), int(row["height"]))
        assert (photo.width, photo.height) == size, row["path"]
        # ExifTool keeps EXIF's offset in a tag of its own.
        assert (photo.taken_at or "").startswith(iso_time(row["taken_at"]) or ""), row["path"]
        assert bool(photo.taken_at) == bool(iso_time(row["taken_at"])), row["path"]
        position = valid_position(row["latitude"], row["longitude"]) or (None, None)
        assert (photo.latitude, photo.longitude) == pytest.approx(position, abs=1e-5), row["path"]
        # It also lists one sidecar's keywords a second time, joined into one.
        words = {word for word in row["keywords"].split("|") if word and ", " not in word}
        assert set(photo.keywords) == words | UPPER_KEYWORDS.get(row["path"], set()), row["path"]
    accounts = collection.accounts()
    assert sum(accounts.values()) == sum(path.is_file() for path in root.rglob("*"))
    assert accounts["sidecars"] == 4
    assert sum(photo.is_clip for photo in collection.photos()) == len(list(root.glob("video/*")))


def test_a_sidecar_wins_and_its_changes_cost_no_encoding(collection, tmp_path):
    path = making.photo(tmp_path / "in/A.JPG", taken=WHEN)
    collection.add(path.parent)
    for name, write, expected in (
        ("a.XMP", lambda p: making.sidecar(p, "2020-01-01T10:00", ["otter"]), ("2020", ("otter",))),
        ("A.JPG.xmp", lambda p: making.sidecar(p, "", ["mink"]), ("2023", ("mink",))),
        ("A.JPG.xmp", lambda p: p.write_text("<cut"), ("2023", ())),
    ):
        write(path.with_name(name))
        assert collection.refresh().encoded == 0
        [photo] = collection.photos()
        assert (photo.taken_at[:4], photo.keywords) == expected
    assert "sidecar cannot be read" in reasons(collection)["A.JPG.xmp"]


def test_a_copy_with_other_keywords_adds_to_them(collection, tmp_path):
    shutil.copy(making.photo(tmp_path / "in/a.jpg"), tmp_path / "in/b.jpg")
    making.sidecar(tmp_path / "in/a.xmp", keywords=["otter"])
    making.sidecar(tmp_path / "in/b.xmp", keywords=["river"])
    collection.add(tmp_path / "in")
    assert collection.photo(1).keywords == ("otter", "river")
    assert collection.accounts()["duplicates"] == 1


@pytest.mark.parametrize("taken", [WHEN, None])
@pytest.mark.parametrize("first", [None, "a.dng", "A.JPG"])
def test_raw_and_jpeg_are_one_photo_whichever_comes_first(collection, tmp_path, taken, first):
    raw = making.raw(tmp_path / "card/a.dng", taken=taken)
    exif = Image.Exif()
    exif.update({36867: taken} if taken else {})
    decode.load(raw).picture.save(raw.with_name("A.JPG"), exif=exif)
    (folder := tmp_path / "in").mkdir()
    encoded = 0
    for names in ([first] if first else [], ["a.dng", "A.JPG"]):
        for name in names:
            shutil.copy2(raw.with_name(name), folder)
        encoded += collection.add(folder).encoded
    assert (encoded, len(collection), len(ids(collection))) == (1, 1, 2)
    assert [hit.path.name for hit in collection.search("red")] == ["A.JPG"]


def test_a_raw_follows_its_edited_jpeg(collection, tmp_path):
    making.raw(tmp_path / "in/a.dng", taken=WHEN)
    for colour in ("red", "blue"):
        making.photo(tmp_path / "in/a.jpg", colour, taken=WHEN)
        assert collection.add(tmp_path / "in").encoded == 1
    assert len(collection) == len(set(ids(collection).values())) == 1
    assert collection.search("blue")[0].score > 0.8


@pytest.mark.parametrize("times", [(WHEN, "2024:01:01 00:00:00"), (None, None)])
def test_two_shots_that_share_a_name_stay_two(collection, tmp_path, times):
    making.raw(tmp_path / "in/a.dng", taken=times[0])
    making.photo(tmp_path / "in/a.jpg", "blue", taken=times[1])
    assert collection.add(tmp_path / "in").encoded == len(collection) == 2


@pytest.mark.parametrize("name", ["a.jpg", "a.TIF", "a"])
def test_a_raw_is_known_by_its_content(tmp_path, name):
    red, green, blue = np.asarray(decode.load(making.raw(tmp_path / name)).picture).mean((0, 1))
    assert red > 40 + max(green, blue)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_files_neither_stop_the_job_nor_shift_a_vector(collection, folder):
    whole = making.photo(folder / "whole.jpg", size=(640, 480)).read_bytes()
    (folder / "whole.jpg").unlink()
    odd = {"empty.jpg": b"", "cut.jpg": whole[:2000], "clip.jpg": b"RIFF\0\0\0\0AVI LIST"}
    odd |= {"copying.jpg": whole[:1000].ljust(len(whole), b"\0"), "lone.xmp": b"<a/>"}
    for name, content in (odd | {"._red0.jpg": b"x", "@eaDir/a.jpg": whole}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    for name in ("green\udce9.jpg", "blu\u00e9.jpg", "blue\u0301.jpg", ".hidden/red.jpg"):
        making.photo(folder / name, "green" if "green" in name else "blue")
    (folder / "loop").symlink_to(folder)
    (folder / "broken.jpg").symlink_to("nowhere")
    assert collection.add(folder).encoded == 15
    expected = {
        "empty.jpg": "empty",
        "cut.jpg": "cut off",
        "clip.jpg": "video",
        "lone.xmp": "sidecar",
    }
    expected |= {
        "copying.jpg": "still being copied",
        "broken.jpg": "cannot be read",
        ".hidden": "hidden",
    }
    assert {n: expected[n] in reason for n, reason in reasons(collection).items()} == dict.fromkeys(
        expected, True
    )
    photos, snapshot = list(collection.photos()), collection.engine.searcher().space.snapshot()
    stored = snapshot.take(snapshot.rows_of([photo.id for photo in photos]))
    assert (stored * making.encode([photo.path for photo in photos])).sum(axis=1).min() > 0.999
    before = (folder / "copying.jpg").stat()
    (folder / "copying.jpg").write_bytes(whole)
    os.utime(folder / "copying.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert collection.refresh().encoded == collection.add(folder / ".hidden").encoded == 1
    assert collection.refresh().offline == 0


def test_too_many_pixels_are_refused_before_they_are_decoded(tmp_path):
    data = bytearray(making.photo(tmp_path / "a.bmp").read_bytes())
    data[18:26] = struct.pack("<2i", 30_000, 20_000)
    (tmp_path / "a.bmp").write_bytes(data)
    with pytest.raises(decode.UnreadablePhoto, match="over 500 megapixels"):
        pictures.picture(tmp_path / "a.bmp")


def test_a_decoder_that_crashes_or_hangs_costs_one_file(collection, folder, monkeypatch):
    for name in ("crash.jpg", "hang.jpg"):
        making.photo(folder / name)
    with monkeypatch.context() as patch:
        patch.setattr("fieldsearch.ingest.file_reader.examine", sabotage.examine)
        patch.setattr(isolation, "PATIENCE_SECONDS", 8)
        assert collection.add(folder).encoded == 12
    assert "crashed" in reasons(collection)["crash.jpg"]
    assert "took over" in reasons(collection)["hang.jpg"]
    assert collection.refresh().encoded == 2


def test_cancelling_does_not_wait_for_a_hung_decoder(collection, folder, monkeypatch):
    making.photo(folder / "hang.jpg")
    monkeypatch.setattr("fieldsearch.ingest.file_reader.examine", sabotage.examine)
    monkeypatch.setattr(isolation, "PATIENCE_SECONDS", 10**6)
    job = Job(lambda progress: progress.stage == "Indexing" and progress.done == 8 and job.cancel())
    with pytest.raises(Cancelled):
        collection.add(folder, job=job)
    assert len(collection) == 8
