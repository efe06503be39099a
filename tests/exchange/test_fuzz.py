"""Mangled input gives our own error or a result, and never any other exception."""

import json
import os
import random
import struct
from contextlib import suppress
from datetime import datetime

import pytest

from fieldsearch import FieldsearchError
from fieldsearch.media import decode
from fieldsearch.media.metadata import describe_file
from fieldsearch.media.sidecars import read_sidecar
from fieldsearch.media.tags.embedded import read_tags
from fieldsearch.media.tags.maker_notes import read_reconyx
from tests.support import camera_files, making

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
SPLINTERS = [
    *(bytes([c]) for c in b'\0\xff",;\n\\/[]{}:-+.0%e '),
    b"null",
    b"NaN",
    b"1e999",
    b"9" * 30,
]
SPLINTERS += [
    b"[" * 5000,
    b"\\ud800",
    b"\\u0000",
    "é°−".encode(),
    b"../",
    b"true",
    b'""',
    b"0001-01-01 00:00",
]
IMAGE = {
    "id": 1,
    "file_name": "red0.jpg",
    "datetime": "2022-12-31 09:52:50",
    "location": 7,
    "seq_id": "s",
}
DETECTION = {"category": "1", "conf": 0.9, "classifications": [["0", 0.9]]}
SAMPLES = {
    "table.csv": "file,species,date,time,lat,lon,event\nred0.jpg,"
    "fox,25/11/2023,2:30 PM,2°30'S,34.7,1\n",
    "sites.csv": "folder,site,lat,lon,start,end,clock correction\n"
    "photos,A,1,2,2 Nov 2023,2024-01-01,-1 h\n",
    "coco.json": json.dumps(
        {
            "images": [IMAGE | {"latitude": 1, "longitude": 2}],
            "annotations": [{"image_id": 1, "category_id": 2}],
            "categories": [{"id": 2, "name": "fox"}],
        }
    ),
    "detector.json": json.dumps(
        {
            "info": {"detector_metadata": {"typical_detection_threshold": 0.2}},
            "classification_categories": {"0": "fox"},
            "images": [{"file": "red0.jpg", "detections": [DETECTION]}],
        }
    ),
    "dp/datapackage.json": json.dumps({"resources": [{"name": "media", "path": "media.csv"}]}),
    "dp/deployments.csv": "deploymentID,latitude,longitude,coordinateUncertainty\nd,1,2,30\n",
    "dp/media.csv": "mediaID,deploymentID,timestamp,filePath\n"
    "a,d,2023-06-01T23:30:00+02:00,red0.jpg\n",
    "dp/observations.csv": "deploymentID,eventStart,eventEnd,observationType\n"
    "d,2023-06-01T21:29:00Z,2023-06-02,animal\n",
}


def mangled(content):
    chance = random.Random(0)
    for _ in range(ROUNDS):
        changed = content
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(changed) + 1)
            splinter = chance.choice(
                [b"", chance.randbytes(1), chance.choice(SPLINTERS), chance.choice(SPLINTERS)]
            )
            changed = changed[:at] + splinter + changed[at + chance.choice((0, 1, 3, 10)) :]
        yield changed


@pytest.mark.parametrize("name", SAMPLES)
def test_importers(collection, folder, tmp_path, name):
    making.photo(folder / "red0.jpg", taken="2023:12:01 10:00:00")
    collection.add(folder)
    (tmp_path / "dp").mkdir()
    for each, content in SAMPLES.items():
        (tmp_path / each).write_text(content, "utf-8")
    read = collection.import_sites if name == "sites.csv" else collection.import_labels
    assert read(tmp_path / name).matched == 1
    for content in mangled(SAMPLES[name].encode()):
        (tmp_path / name).write_bytes(content)
        with suppress(FieldsearchError):
            read(tmp_path / name).preview_table()
        assert collection.counts().passing == 12


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sidecars_maker_notes_and_tags(tmp_path):
    making.sidecar(path := tmp_path / "a.xmp", "2020-01-01T10:00:00+01:00", ["otter"])
    for content in mangled(path.read_bytes()):
        path.write_bytes(content)
        with suppress(ValueError):
            assert len(read_sidecar(path).keywords) < 5
    note = (b"\x01\xf1".ljust(0x16, b"\1") + struct.pack("<6H", 9, 43, 20, 4, 11, 2021)).ljust(80)
    assert all(read_reconyx(each).camera in ("RECONYX", None) for each in mangled(note))
    photo = making.photo(
        tmp_path / "a.jpg", taken="2023:12:01 10:00:00", position=(1, 2), orientation=6
    )
    head, rest = (data := photo.read_bytes())[:260], data[260:]
    for content in mangled(head):
        with suppress(decode.UnreadablePhoto):
            assert decode.decode(content + rest, photo).picture.mode == "RGB"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_whatever_tags_say_gives_a_possible_time(tmp_path):
    exif = camera_files.exif(
        {"Make": "Acme", "XPKeywords": b"a\0"},
        {1: "N", 2: (57, 6, 0), 3: "W", 4: (3, 42, 0), 7: (3, 55, 0), 29: "2023:05:28"},
        DateTimeOriginal="2023:05:28 04:55:00",
        OffsetTimeOriginal="+01:00",
    )
    xmp = camera_files.xmp(exif_DateTimeOriginal="2023-05-28T03:55:00Z", exif_GPSLatitude="1,2.5N")
    iptc = [(1, 90, b"\x1b%G"), (2, 25, b"otter"), (2, 55, b"20230528"), (2, 60, b"045500+0100")]
    jpeg = camera_files.encoded(size=(8, 8))
    files = [camera_files.with_segment(jpeg, 0xE1, content) for content in mangled(exif)]
    for content in mangled(xmp):
        files.append(camera_files.encoded(size=(8, 8), xmp=content))
    for content in mangled(b"FLIR\0\1\0\0" + camera_files.flir(1685249700, -60, "<")):
        files.append(camera_files.with_segment(jpeg, 0xE1, content))
    files += mangled(camera_files.with_iptc(jpeg[:2], iptc) + jpeg[-2:])
    files += mangled(exif.removeprefix(b"Exif\0\0"))
    described = [describe_file("a.jpg", read_tags(content)) for content in files]
    path = tmp_path / "a.json"
    takeout = (
        b'{"photoTakenTime":{"timestamp":"1685246100"},"geoData":{"latitude":1,"longitude":2}}'
    )
    for content in mangled(takeout):
        path.write_bytes(content)
        with suppress(ValueError):
            described.append(read_sidecar(path))
    times = [tags.settled_time().taken_at for tags in described]
    assert sum(map(bool, times)) > ROUNDS
    assert all(datetime.fromisoformat(time) for time in times if time)
