"""The tags inside files and in sidecars, as cameras and photo managers write them."""

import io
import json
import struct
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL.TiffImagePlugin import IFDRational

from fieldsearch.media import decode
from fieldsearch.media.metadata import Metadata, describe_file
from fieldsearch.media.sidecar_names import sidecars_among
from fieldsearch.media.sidecars import read_sidecar
from fieldsearch.media.tags.embedded import read_tags
from fieldsearch.media.tags.maker_notes import read_reconyx
from fieldsearch.media.tags.xmp import parse_xmp
from tests.support import camera_files
from tests.support.camera_files import bag, encoded, exif, with_iptc, with_segment, xmp

WHEN = "2023:05:28 04:55:00"
TAKEN = "2023-05-28T04:55:00"
RESET = "2015-01-01T00:42:00"
CAIRNGORMS = {1: "N", 2: (57, 6, 0), 3: "W", 4: (3, 42, 0)}
FULL_EXIF = exif({"Make": "Acme", "Model": "One"}, CAIRNGORMS, DateTimeOriginal=WHEN)
FULL = Metadata(TAKEN, (57.1, -3.7), "Acme One")
WIDE_TIME = struct.pack("<6H", 9, 43, 20, 4, 11, 2021)
NARROW_TIME = struct.pack("<5BH", 9, 43, 20, 11, 4, 2021)
WIDE_SERIAL = "H5".encode("utf-16-le")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_each_picture_format_gives_its_exif(kind):
    decode.decode(encoded(), Path("a.jpg"))  # This tells Pillow about HEIF.
    assert read_tags(encoded(kind, exif=FULL_EXIF)) == FULL


@pytest.mark.parametrize(
    "container",
    [
        lambda tiff: tiff,
        lambda tiff: b"MMOR" + tiff[4:],
        lambda tiff: b"MM\0U" + tiff[4:],
        lambda tiff: camera_files.raf(encoded(exif=b"Exif\0\0" + tiff)),
    ],
    ids=["NEF, ARW and DNG", "ORF", "RW2", "RAF"],
)
def test_each_raw_container_gives_its_exif(container):
    assert read_tags(container(FULL_EXIF.removeprefix(b"Exif\0\0"))) == FULL


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's zone")
def test_a_crws_clock_does_not_depend_on_the_computers_zone(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        taken_at = read_tags(camera_files.crw(1685249700)).taken_at
    time.tzset()
    assert taken_at == TAKEN


@pytest.mark.parametrize(
    ("camera", "packet", "expected"),
    [({"Make": "Acme"}, b"", TAKEN), ({"Make": "Acme"}, xmp(), None), ({}, b"", None)],
)
def test_the_date_of_last_change_counts_only_from_a_camera(camera, packet, expected):
    jpeg = encoded(exif=exif(camera | {"DateTime": WHEN}), xmp=packet)
    assert read_tags(jpeg).settled_time().taken_at == expected


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_stack_of_bands_gives_its_tags(bigtiff):
    packet = xmp(dc_subject=bag("reed"), exif_DateTimeOriginal=TAKEN)
    tifffile.imwrite(
        buffer := io.BytesIO(),
        np.zeros((5, 8, 8), np.uint16),
        photometric="minisblack",
        planarconfig="separate",
        bigtiff=bigtiff,
        extratags=[(700, "B", len(packet), packet), (271, "s", 0, "Acme")],
    )
    assert read_tags(buffer.getvalue()) == Metadata(TAKEN, None, "Acme", ("reed",))


@pytest.mark.parametrize(
    ("start", "time_at", "clock", "serial_at", "serial"),
    [
        (b"\x01\xf1", 0x16, WIDE_TIME, 0x2A, WIDE_SERIAL),
        (b"\x01\xf1", 0x16, struct.pack(">6H", 9, 43, 20, 4, 11, 2021), 0x2A, WIDE_SERIAL),
        (b"RECONYXUF\0", 0x3B, NARROW_TIME, 0x4B, b"H5"),
        (b"RECONYXH2\0", 0x3E, WIDE_TIME, 0x7E, WIDE_SERIAL),
        (b"RECONYXMF\0", 0x4E, WIDE_TIME, 0x8C, WIDE_SERIAL),
        (b"RECONYXHF4K\0", 0x2F, NARROW_TIME, 0x84, b"H5"),
    ],
)
def test_each_reconyx_note_gives_the_time_and_serial(start, time_at, clock, serial_at, serial):
    note = bytearray(start.ljust(200, b"\0"))
    note[time_at : time_at + len(clock)] = clock
    note[serial_at : serial_at + len(serial)] = serial
    tags = read_tags(encoded(exif=exif(MakerNote=bytes(note))))
    assert tags == Metadata("2021-04-11T20:43:09", camera="RECONYX", serial="H5")
    assert read_reconyx(bytes(note[:time_at])) == Metadata()


@pytest.mark.parametrize(
    ("order", "minutes_west", "expected"),
    [
        ("<", -60, "2023-05-28T05:55:00+01:00"),
        (">", 210, "2023-05-28T01:25:00-03:30"),
        ("<", 0, TAKEN),
    ],
)
def test_flirs_block_gives_the_cameras_hour_across_segments(order, minutes_west, expected):
    block = camera_files.flir(1685249700, minutes_west, order)
    jpeg = with_segment(encoded(), 0xE1, b"FLIR\0\1\1\1" + block[500:])
    tags = read_tags(with_segment(jpeg, 0xE1, b"FLIR\0\1\0\1" + block[:500]))
    assert (tags.taken_at, tags.serial) == (expected, "4711")


@pytest.mark.parametrize(
    ("camera", "clock", "expected"),
    [
        (WHEN, b"045500+0000", TAKEN),
        (WHEN, b"045500+0800", f"{TAKEN}+08:00"),
        ("", b"045500+0000", TAKEN),
        ("", b"045500", TAKEN),
        ("", b"", "2023-05-28"),
    ],
)
def test_iptcs_zone_counts_unless_it_is_zero(camera, clock, expected):
    data_sets = [(2, 55, b"20230528"), (2, 60, clock)] if clock else [(2, 55, b"20230528")]
    jpeg = with_iptc(encoded(exif=exif(DateTimeOriginal=camera)), data_sets)
    assert read_tags(jpeg).taken_at == expected


@pytest.mark.parametrize(
    "jpeg",
    [
        encoded(exif=exif(gps=CAIRNGORMS | {7: (3, 55, 0), 29: "2023:05:28"})),
        encoded(exif=exif(gps=CAIRNGORMS), xmp=xmp(exif_DateTimeOriginal="2023-05-28T03:55:00Z")),
    ],
    ids=["GPS stamp", "XMP"],
)
def test_utc_inside_a_file_becomes_local_time(jpeg):
    assert read_tags(jpeg).settled_time().taken_at == f"{TAKEN}+01:00"


@pytest.mark.parametrize(
    ("photo", "gps", "expected"),
    [
        ({"OffsetTimeOriginal": "+24:00"}, {}, FULL),
        ({"OffsetTimeOriginal": "   :  "}, {}, FULL),
        ({"DateTimeOriginal": "2023:13:45 99:00:00", "DateTimeDigitized": WHEN}, {}, FULL),
        ({}, {2: (57, 6, IFDRational(0, 0))}, FULL),
        ({}, {7: (99, 0, 0), 29: "2023:05:28"}, FULL),
        ({}, {2: (IFDRational(1, 0), 0, 0)}, Metadata(TAKEN, None, "Acme One")),
        ({}, {2: (91, 0, 0)}, Metadata(TAKEN, None, "Acme One")),
        ({}, {2: (57, 600, 0)}, Metadata(TAKEN, None, "Acme One")),
    ],
)
def test_an_impossible_value_costs_only_itself(photo, gps, expected):
    camera = {"Make": "Acme", "Model": "One"}
    tags = exif(camera, CAIRNGORMS | gps, **{"DateTimeOriginal": WHEN} | photo)
    assert read_tags(encoded(exif=tags)) == expected


@pytest.mark.parametrize(
    ("marker", "content"),
    [
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0<cut"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xE0, b"JFIF"),
        (0xED, b"Photoshop 3.0\08BIM\4\4\0\0\xff\xff\xff\xff\x1c"),
        (0xE1, b"FLIR\0\1\0\0FFF"),
    ],
)
def test_a_broken_block_costs_neither_the_others_nor_the_picture(marker, content):
    whole = encoded(exif=FULL_EXIF)
    decoded = decode.decode(with_segment(whole, marker, content), Path("a.jpg"))
    assert decoded.metadata == FULL
    assert decoded.digest == decode.decode(whole, Path("a.jpg")).digest


@pytest.mark.parametrize(
    ("declared", "keyword", "codec"),
    [
        (b"\x1b%G", "tetřev", "utf-8"),
        (b"\x1b-B", "tetřev", "iso8859-2"),
        (b"\x1b.L", "котка", "iso8859-5"),
        (b"\x1b-A", "héron", "latin-1"),
        (None, "猞猁", "utf-8"),
        (None, "héron", "cp1252"),
    ],
)
def test_iptc_is_read_in_its_character_set(declared, keyword, codec):
    data_sets = [(1, 90, declared)] if declared else []
    jpeg = with_iptc(encoded(), [*data_sets, (2, 25, keyword.encode(codec))])
    assert read_tags(jpeg).keywords == (keyword,)


def test_xmps_keywords_stand_for_iptcs_in_an_unknown_character_set():
    jpeg = encoded(xmp=xmp(dc_subject=bag("котка")))
    assert read_tags(with_iptc(jpeg, [(2, 25, "котка".encode("cp1251"))])).keywords == ("котка",)


def test_windows_keywords_are_utf_16():
    tags = exif({"XPKeywords": "medvěd; 猞猁\0".encode("utf-16-le")})
    assert read_tags(encoded(exif=tags)).keywords == ("medvěd", "猞猁")


@pytest.mark.parametrize(
    "tree",
    [
        {"other_hierarchicalSubject": bag("Species|Pine marten", "darktable|format|jpg")},
        {"other_TagsList": bag("Species/Pine marten")},
        {"other_LastKeywordXMP": bag("Species/Pine marten")},
        {"other_CatalogSets": bag("Species|Pine marten")},
        {"dc_subject": bag("Species|Pine marten")},
        {"other_categories": "&lt;Category>Species&lt;Category a='1'>Pine marten&lt;/Category>"},
        {
            "other_Keywords": "<other:Hierarchy><other:Keyword>Species</other:Keyword>"
            '<other:Children><rdf:li other:Keyword="Pine marten"/></other:Children>'
            "</other:Hierarchy>"
        },
    ],
    ids=lambda tree: next(iter(tree)),
)
def test_each_level_of_each_programs_tree_is_a_keyword(tree):
    assert set(parse_xmp(xmp(**tree)).keywords) == {"Species", "Pine marten"}


@pytest.mark.parametrize(
    ("latitude", "reference", "expected"),
    [
        ("34,36.75S", "", -34.6125),
        ("34,36,45N", "", 34.6125),
        ("-34.6125", "", -34.6125),
        ("+34.6125", "", 34.6125),
        ("34.6125", "South", -34.6125),
        ("-34.6125", "S", -34.6125),
        ("34.6125 S", "", -34.6125),
        ("34,6125", "S", -34.6125),
        ("34 deg 36' 45.00\" S", "", -34.6125),
        ("34/1 36/1 4500/100", "S", -34.6125),
        ("34,99.0N", "", None),
        ("NaN", "", None),
    ],
)
def test_each_spelling_of_a_position_in_xmp(latitude, reference, expected):
    packet = xmp(exif_GPSLatitude=latitude, exif_GPSLatitudeRef=reference, exif_GPSLongitude="8.5")
    assert parse_xmp(packet).position == (expected and (expected, 8.5))


def test_what_xmp_says_of_other_things_is_not_the_photos():
    other = '<rdf:Description exif:DateTimeOriginal="2001-01-01" exif:GPSLatitude="1,0N" '
    other += 'exif:GPSLongitude="2,0E"/>'
    tags = parse_xmp(xmp(other_Pantry=bag(other)))
    assert (tags.shot_times, tags.position) == ((), None)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("dates", "own", "expected"),
    [
        (
            {"photoshop_DateCreated": TAKEN, "xmp_CreateDate": "2015-01-01T00:42"},
            "2015-01-01",
            TAKEN,
        ),
        ({"xmp_CreateDate": "2024-02-10T20:01:33"}, TAKEN, TAKEN),
        ({"exif_DateTimeOriginal": RESET, "photoshop_DateCreated": TAKEN}, RESET, TAKEN),
        ({"exif_DateTimeOriginal": TAKEN, "photoshop_DateCreated": RESET}, RESET, TAKEN),
        ({"xmp_CreateDate": TAKEN}, None, TAKEN),
        ({"exif_DateTimeOriginal": "2023-05-28T10:55:00Z"}, TAKEN, TAKEN),
    ],
)
def test_only_a_sidecars_date_of_the_shot_corrects_the_camera(
    tmp_path, codec, dates, own, expected
):
    path = tmp_path / "a.xmp"
    path.write_text(xmp(dc_subject=bag("tetřev"), **dates).decode(), codec)
    tags = describe_file("a.jpg", Metadata(own), [read_sidecar(path)])
    assert (tags.settled_time().taken_at, tags.keywords) == (expected, ("tetřev",))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"geoData": {"latitude": 57.1, "longitude": -3.7}}, f"{TAKEN}+01:00"),
        ({"geoDataExif": {"latitude": 57.1, "longitude": -3.7}}, f"{TAKEN}+01:00"),
        ({"geoData": {"latitude": 0.0, "longitude": 0.0}}, "2023-05-28"),
        ({"photoTakenTime": {"timestamp": "1e999"}}, None),
        ({"photoTakenTime": [], "creationTime": {"timestamp": "1685246100"}}, None),
    ],
)
def test_takeouts_json_is_in_utc(tmp_path, record, expected):
    path = tmp_path / "a.jpg.json"
    path.write_text(json.dumps({"photoTakenTime": {"timestamp": "1685246100"}} | record))
    assert read_sidecar(path).settled_time().taken_at == expected


def test_sidecars_are_found_under_all_their_names():
    long_stem = "a_very_long_name_for_a_photo_of_a_puffin_on_a_cliff"
    expected = {
        "a.jpg": ("A.JPG.xmp", "a.jpg.json"),
        "b.CR3": ("b.XMP",),
        "c.jpg": ("c.jpg.supplemental-metadata.json",),
        "c(1).jpg": ("c.jpg.supplemental-metadata(1).json",),
        "c-edited.jpg": ("c.jpg.supplemental-metadata.json",),
        "a(2).jpg": ("a.jpg(2).json",),
        "d (1).jpg": ("d (1).jpg.json",),
        "e.jpg": ("e.json",),
        "PXL_20220517_053012345.MP.jpg": ("PXL_20220517_053012345.MP.jpg.supplemental-met.json",),
        f"{long_stem}.jpg": (f"{long_stem[:46]}.json",),
    }
    sidecars = {name for names in expected.values() for name in names}
    assert sidecars_among([*expected, *sidecars, "c(2).jpg", "metadata.json"]) == expected
