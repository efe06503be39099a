"""The order of the sources of time, and the times in files' names."""

import pytest

from fieldsearch.base.times import (
    TimeClues,
    TimeSource,
    iso_time,
    local_time,
    settle_time,
    time_from_utc,
)
from fieldsearch.media.name_times import time_in_name

MEXICO = (19.5, -99.1)
CAMERA = "2020-03-08T21:40:12"
IN_UTC = "2020-03-09T03:40:12+00:00"
LOCAL = "2020-03-08T21:40:12-06:00"
RESET = "2015-01-01T00:42:00"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2023:11:02 04:42:00", "2023-11-02T04:42:00"),
        ("2023-11-02 04:42:00+00:00", "2023-11-02T04:42:00+00:00"),
        ("2023-11-02T04:42:00.123-0530", "2023-11-02T04:42:00-05:30"),
        ("2023-11-02T04:42Z", "2023-11-02T04:42:00+00:00"),
        ("2023-11-02 04:42:00-00:00", "2023-11-02T04:42:00+00:00"),
        ("2023-11-02 04:42:00 UTC+2", "2023-11-02T04:42:00+02:00"),
        ("2023/11/2 4:42 PM", "2023-11-02T16:42:00"),
        ("2023/11/2 12:05 AM", "2023-11-02T00:05:00"),
        ("2023-11-02", "2023-11-02"),
        ("2023:11:02 04:42:00+24:00", "2023-11-02T04:42:00"),
        ("2023:11:02 04:42:00+01:75", "2023-11-02T04:42:00"),
        ("2023:11:02 25:61:00", "2023-11-02"),
        ("2023-02-30 04:42:00", None),
        ("0000:00:00 00:00:00", None),
        ("", None),
    ],
)
def test_a_time_keeps_what_is_possible_of_what_was_written(written, expected):
    assert iso_time(written) == expected


@pytest.mark.parametrize(
    ("clues", "position", "expected", "source"),
    [
        ({}, MEXICO, None, None),
        ({"camera": CAMERA, "file_name": RESET, "file_created": RESET}, None, CAMERA, "camera"),
        ({"file_name": CAMERA, "file_created": RESET}, None, CAMERA, "file name"),
        ({"file_created": CAMERA}, None, CAMERA, "file created"),
        ({"camera": RESET, "sidecar": CAMERA}, None, CAMERA, "sidecar"),
        ({"sidecar": RESET, "imported": (RESET, CAMERA)}, None, CAMERA, "import"),
        ({"camera": CAMERA, "imported": (LOCAL,)}, None, LOCAL, "camera"),
        # UTC never replaces the camera's hour.
        ({"camera": CAMERA, "sidecar": IN_UTC}, MEXICO, CAMERA, "camera"),
        ({"camera": CAMERA, "sidecar": IN_UTC}, None, CAMERA, "camera"),
        ({"camera": CAMERA, "imported": (IN_UTC,)}, None, CAMERA, "camera"),
        ({"camera": RESET, "imported": (IN_UTC,)}, None, RESET, "camera"),
        ({"camera": RESET, "utc": IN_UTC}, MEXICO, RESET, "camera"),
        ({"camera": RESET, "sidecar": CAMERA, "imported": (IN_UTC,)}, None, CAMERA, "sidecar"),
        ({"camera": RESET, "imported": (IN_UTC,)}, MEXICO, LOCAL, "import"),
        # Nor does the same moment, told in the zone of the computer at home.
        ({"camera": CAMERA, "sidecar": "2020-03-09T04:40:12+01:00"}, MEXICO, CAMERA, "camera"),
        ({"camera": LOCAL, "sidecar": "2020-03-09T04:40:12+01:00"}, None, LOCAL, "camera"),
        ({"camera": "2020-03-09T04:40:12+01:00", "sidecar": LOCAL}, MEXICO, LOCAL, "sidecar"),
        # Where UTC is all there is.
        ({"utc": IN_UTC, "file_created": RESET}, MEXICO, LOCAL, "utc and position"),
        ({"sidecar": IN_UTC}, MEXICO, LOCAL, "utc and position"),
        ({"imported": (IN_UTC,)}, None, "2020-03-09", "utc date"),
        # A bare date erases no hour, unless it is another day's.
        ({"camera": CAMERA, "imported": ("2020-03-08",)}, None, CAMERA, "camera"),
        ({"camera": CAMERA, "sidecar": "2020-03-09"}, None, CAMERA, "camera"),
        ({"camera": RESET, "imported": ("2020-03-08",)}, None, "2020-03-08", "import"),
        ({"file_name": "2020-03-08", "utc": IN_UTC}, MEXICO, LOCAL, "utc and position"),
    ],
)
def test_the_order_of_the_sources(clues, position, expected, source):
    settled = settle_time(TimeClues(**clues), position)
    assert (settled.taken_at, settled.source) == (expected, source)


@pytest.mark.parametrize(
    ("clues", "expected", "source"),
    [
        ({}, "2020-03-08T22:40:12", "corrected camera"),
        ({"imported": (CAMERA,)}, "2020-03-08T22:40:12", "corrected camera"),
        ({"imported": ("2020-03-08T21:40:00",)}, "2020-03-08T22:40:12", "corrected camera"),
        ({"sidecar": LOCAL}, "2020-03-08T22:40:12", "corrected camera"),
        ({"sidecar": RESET}, RESET, "sidecar"),
    ],
)
def test_a_sites_correction_is_for_the_cameras_clock_and_its_copies(clues, expected, source):
    settled = settle_time(TimeClues(camera=CAMERA, **clues), correction_seconds=3600)
    assert (settled.taken_at, settled.source) == (expected, source)


def test_a_stored_impossible_offset_does_not_stop_a_correction():
    stored = f"{CAMERA}+24:00"
    clues = TimeClues.from_stored(stored, None, None, stored)
    assert settle_time(clues, correction_seconds=60).taken_at == "2020-03-08T21:41:12"


def test_a_position_learnt_later_gives_the_hour():
    first = settle_time(TimeClues(sidecar=IN_UTC))
    clues = TimeClues.from_stored(first.taken_at, first.source, first.utc_time, None)
    assert settle_time(clues, MEXICO).taken_at == LOCAL


@pytest.mark.parametrize("position", [MEXICO, None])
def test_the_quick_way_for_utc_agrees_with_the_rule(position):
    assert time_from_utc(IN_UTC, position) == settle_time(TimeClues(utc=IN_UTC), position)


@pytest.mark.parametrize(
    ("moment", "position", "expected"),
    [
        ("2023-07-01T12:00:00+00:00", (57.1, -3.7), "2023-07-01T13:00:00+01:00"),
        ("2023-01-01T12:00:00+00:00", (57.1, -3.7), "2023-01-01T12:00:00+00:00"),
        ("2023-01-01T20:00:00+00:00", (27.7, 85.3), "2023-01-02T01:45:00+05:45"),
        ("2023-01-01T12:00:00+00:00", (30, -40), "2023-01-01T09:00:00-03:00"),
        ("0001-01-01T00:00:00+00:00", MEXICO, None),
    ],
)
def test_local_time_knows_summer_time_odd_zones_and_the_sea(moment, position, expected):
    assert local_time(moment, position) == expected


def test_every_source_has_its_own_words():
    assert len({source.description for source in TimeSource}) == len(TimeSource)


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (
            "2022-05-17T05:30:12",
            [
                "IMG_20220517_053012.jpg",
                "IMG20220517053012.jpg",
                "20220517_053012_001.jpg",
                "DJI_20220517053012_0001_T.JPG",
                "Screenshot_20220517-053012_Maps.png",
                "WIN_20220517_05_30_12_Pro.jpg",
                "2022-05-17 05.30.12.jpg",
                "StationA__2022-05-17__05-30-12(1).JPG",
                "cam7_2022-05-17T05-30-12.jpg",
                "signal-2022-05-17-053012.jpg",
                "photo_2022-05-17_05-30-12.jpg",
                "photo_12@17-05-2022_05-30-12.jpg",
                "WhatsApp Image 2022-05-17 at 5.30.12 AM.jpeg",
                "WhatsApp Bild 2022-05-17 um 05.30.12.jpg",
                "Falle 3 17.05.2022 05-30-12.jpg",
                "20220517_053012_UTC-5.jpg",
                "KakaoTalk_20220517_053012345.jpg",
            ],
        ),
        ("2022-05-17T17:30:12", ["Screenshot 2022-05-17 at 5.30.12\u202fPM.png"]),
        ("2022-05-17T05:30:12+02:00", ["Bebop_2022-05-17T053012+0200.jpg"]),
        (
            "2022-05-17T05:30:12+00:00",
            [
                "PXL_20220517_053012345.MP.jpg",
                "20220517_053012345_iOS.heic",
                "2022-05-17_05-30-12_UTC.jpg",
                "20220517T053012Z.jpg",
                "FB_IMG_1652765412345.jpg",
            ],
        ),
        (
            "2022-05-17",
            ["IMG-20220517-WA0001.jpg", "2022-05-17 heron.jpg", "IMG_20220517_0012.jpg"],
        ),
        (
            None,
            [
                "20220517.jpg",
                "10000317.jpg",
                "1652765412345.jpg",
                "05170012.JPG",
                "IMG_20221317_053012.jpg",
                "IMG_20990517_053012.jpg",
                "52022051705301234_o.jpg",
                "9f20220517ab.jpg",
                "3a20220517053012f9c04e7b8d1a6c55.jpg",
            ],
        ),
    ],
)
def test_times_in_names(expected, names):
    assert {name: time_in_name(name) for name in names} == dict.fromkeys(names, expected)
