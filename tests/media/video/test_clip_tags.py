"""A clip's time, place and Live Photo."""

import csv
import struct
from dataclasses import replace
from datetime import datetime

import pytest

from fieldsearch.base.times import TimeClues, TimeSource, settle_time
from fieldsearch.media.metadata import Metadata, describe_file
from fieldsearch.media.tags.maker_notes import read_apple
from fieldsearch.media.video import clips
from fieldsearch.media.video.clip_tags import read_clip_tags
from tests.support.clips import write_clip

STAMP = {"creation_time": "2023-06-14T22:30:05.000000Z"}
ANDROID = STAMP | {"com.android.version": "14"}


def described(name, tags, head=b"", packet=b""):
    return describe_file(name, read_clip_tags(tags, {}, head, packet))


@pytest.mark.parametrize(
    ("name", "tags", "taken_at", "source"),
    [
        ("0001.MP4", STAMP, "2023-06-14T22:30:05", TimeSource.CAMERA),
        ("converted.mp4", STAMP, "2023-06-14", TimeSource.UTC_DATE),
        ("0001.MP4", ANDROID, "2023-06-14", TimeSource.UTC_DATE),
        ("C0001.MP4", STAMP | {"major_brand": "XAVC"}, "2023-06-14", TimeSource.UTC_DATE),
        ("20230615_003001.MP4", STAMP, "2023-06-15T00:30:05+02:00", TimeSource.FILE_NAME),
        ("20230615_002001.MP4", STAMP, "2023-06-15T00:20:01", TimeSource.FILE_NAME),
        ("20230614_223005.mp4", STAMP, "2023-06-14T22:30:05", TimeSource.CAMERA),
        ("VID_20230615_003001.mp4", ANDROID, "2023-06-15T00:30:01", TimeSource.FILE_NAME),
        ("PXL_20230614_223005123.MP4", STAMP, "2023-06-14", TimeSource.UTC_DATE),
        (
            "a.MP4",
            STAMP | {"location": "+52.0833+005.8333/"},
            "2023-06-15T00:30:05+02:00",
            TimeSource.UTC_AND_POSITION,
        ),
        (
            "a.mp4",
            ANDROID | {"com.samsung.android.utc_offset": "-0330"},
            "2023-06-14T19:00:05-03:30",
            TimeSource.CAMERA,
        ),
        (
            "a.mov",
            STAMP | {"com.apple.quicktime.creationdate": "2023-01-02T03:04:05+0000"},
            "2023-01-02T03:04:05+00:00",
            TimeSource.CAMERA,
        ),
        (
            "a.avi",
            {"creation_time": "2011-05-08 02:24:52"},
            "2011-05-08T02:24:52",
            TimeSource.CAMERA,
        ),
        ("a.MP4", {"creation_time": "1970-01-01T00:00:00.000000Z"}, None, None),
        ("a.MP4", {"creation_time": "1904-01-01T00:00:00.000000Z"}, None, None),
    ],
)
def test_utc_is_never_shown_as_the_local_hour(name, tags, taken_at, source):
    time = described(name, tags).settled_time()
    assert (time.taken_at, time.source) == (taken_at, source)


@pytest.mark.parametrize(
    ("written", "position"),
    [
        ("-34.8624-056.1546+012.000/", (-34.8624, -56.1546)),
        ("+5205.0+00550.0/", (52.083333, 5.833333)),
        ("+520500-0055000/", (52.083333, -5.833333)),
        ("+1.25+36.5/", (1.25, 36.5)),
        ("+00.0000+000.0000/", None),
        ("somewhere", None),
    ],
)
def test_positions(written, position):
    assert described("a.mp4", {"location": written}).position == pytest.approx(position)


def test_the_dates_of_camcorders_and_of_asf(tmp_path):
    signature = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
    records = bytes.fromhex("02 18 02 2014 09 19 21 0000 03 03")
    assert described("00001.MTS", {}, packet=signature + records).taken_at == "2014-09-21T00:00:03"
    tags = {"creation_time": "2015-03-04T05:06:07Z"}
    path = write_clip(tmp_path / "PICT0001.ASF", codec="wmv2", tags=tags)
    assert describe_file(path.name, clips.probe(path).metadata).taken_at == "2015-03-04T05:06:07"


def test_neighbours_give_the_hour_only_where_nothing_else_does():
    clues = TimeClues(neighbours="2023-06-15T00:30:00", utc="2023-06-14T22:30:05+00:00")
    time = settle_time(clues, correction_seconds=60)
    assert (time.taken_at, time.source) == ("2023-06-15T00:31:00", TimeSource.NEIGHBOURS)
    assert settle_time(clues, (52.0, 5.8)).source == TimeSource.UTC_AND_POSITION
    assert settle_time(replace(clues, file_name="2023-06-15")).source == TimeSource.NEIGHBOURS
    assert settle_time(replace(clues, camera="2020-01-01T10:00:00")).source == TimeSource.CAMERA
    stored = TimeClues.from_stored(clues.neighbours, "neighbouring photos", clues.utc, None)
    assert stored == clues


def test_a_live_photo_is_told_by_its_identifier_and_never_by_name_alone(tmp_path):
    note = b"Apple iOS\0\0\1MM" + struct.pack(">HHHII4x", 1, 0x11, 2, 4, 32) + b"A-1\0"
    photo = read_apple(note)
    tags = {"com.apple.quicktime.content.identifier": "A-1"}
    clip = clips.probe(write_clip(tmp_path / "IMG_1.MOV", tags=tags))
    assert clips.may_be_live(clip)
    assert clips.is_live_pair("renamed.MOV", clip.metadata, "IMG_1.HEIC", photo)
    assert clips.is_live_pair("IMG_1.MOV", clip.metadata, "img_1.jpg", Metadata())
    other = Metadata(live_photo_id="B-2")
    assert not clips.is_live_pair("IMG_1.MOV", clip.metadata, "IMG_1.HEIC", other)
    assert not clips.is_live_pair("IMG_1.MOV", Metadata(), "IMG_1.JPG", Metadata())


def test_the_sample_clips_give_what_is_expected(data, cli):
    root = (data / "videos").resolve()
    cli("index", root)
    listed = {photo["path"]: photo for photo in cli("list", "--json")}
    with open(root / "expected.csv", encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    assert len(listed) == sum(row["should_skip"] == "no" for row in rows) == 23
    for row in rows:
        photo = listed.get(str(root / row["path"]))
        assert (photo is None) == (row["should_skip"] == "yes"), row["path"]
        if photo is None:
            continue
        assert photo["kind"] == "video"
        for key in ("width", "height", "duration_s", "latitude", "longitude"):
            expected = float(row[key]) if row[key] else None
            assert photo[key] == pytest.approx(expected, abs=0.011), (row["path"], key)
        if row["time_basis"] != "utc":
            assert photo["taken_at"] == (row["taken_at"] or None), row["path"]
        elif "T" in photo["taken_at"]:
            moment = datetime.fromisoformat(photo["taken_at"])
            assert moment == datetime.fromisoformat(row["taken_at"]), row["path"]
        else:
            assert photo["taken_at"] == row["taken_at"][:10], row["path"]
