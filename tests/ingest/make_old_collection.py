"""Write misread_0c9d1ab.tar.xz: a collection in which the release misread files and edits.

Never make it again with later code. It uses the model pack of tests/released:

    git worktree add ../released 0c9d1ab
    PYTHONPATH=../released python -P tests/ingest/make_old_collection.py PACK OUTPUT.tar.xz

It works in /tmp/fieldsearch-misread, which must not exist, and removes that folder afterwards.
"""

import os
import runpy
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image

from fieldsearch import Collection, load_model, review
from tests.support import making

ROOT = Path("/tmp/fieldsearch-misread")
PHOTOS = ROOT / "photos"
IMPOSSIBLE_ZONE = "2023:06:01 10:00:00+24:00"
# The release has no such module among its own tests.
SCENES = runpy.run_path(str(Path(__file__).parents[1] / "support" / "scenes.py"))


def thermal(path, left):
    """A warm animal, in hundredths of a kelvin. All of it falls within one of 256 greys."""
    values = np.full((48, 64), 29_250, np.uint16)
    values[20:30, left : left + 15] += 100
    Image.fromarray(values).save(path)


def draw_photos():
    making.photo(PHOTOS / "tags/pair.jpg", "green", taken=IMPOSSIBLE_ZONE)
    making.raw(PHOTOS / "tags/pair.dng", "green", taken=IMPOSSIBLE_ZONE)
    making.photo(PHOTOS / "tags/box_20220517_053012.jpg")
    making.photo(PHOTOS / "tags/puffin.jpg", "blue")
    (PHOTOS / "tags/puffin.jpg.json").write_text(
        '{"photoTakenTime": {"timestamp": "1624182070"}, '
        '"geoData": {"latitude": 48.1, "longitude": 11.6}}'
    )
    endless = making.photo(PHOTOS / "tags/endless.jpg")
    endless.write_bytes(endless.read_bytes()[:-2])
    (PHOTOS / "tags/empty.jpg").touch()
    thermal(PHOTOS / "tags/heat1.tif", 5)
    thermal(PHOTOS / "tags/heat2.tif", 40)
    for number in (1, 2, 3):
        SCENES["frame"](PHOTOS / f"burst/{number}.jpg", number, noise=number)
    SCENES["frame"](PHOTOS / "burst/edited.jpg", 9, taken="2024:05:02 03:00:00")
    SCENES["frame"](PHOTOS / "burst/overwritten.jpg", 9, taken="2024:05:03 03:00:00")
    making.photo(PHOTOS / "burst/undated.jpg", "red")


def change_photos():
    (PHOTOS / "burst/2.jpg").replace(PHOTOS / "burst/1.jpg")
    (PHOTOS / "burst/3.jpg").replace(PHOTOS / "burst/2.jpg")
    SCENES["brighten"](PHOTOS / "burst/edited.jpg")
    SCENES["frame"](PHOTOS / "burst/overwritten.jpg", 10, taken="2024:05:03 03:00:00", noise=1)
    making.photo(PHOTOS / "burst/undated.jpg", "blue", seed=1)


def date_files(seconds):
    """Tar keeps whole seconds exactly."""
    for path in PHOTOS.rglob("*.*"):
        os.utime(path, (seconds, seconds))


def main(pack, output):
    ROOT.mkdir()
    try:
        os.environ["FIELDSEARCH_HOME"] = str(ROOT / "home")
        load_model(pack)
        draw_photos()
        date_files(1_700_000_000)
        with Collection(ROOT / "collection") as collection:
            collection.add(PHOTOS, model="released", precision="fp32")
            study = review.Study(collection, "s", create=True, reviewer="first")
            names = ["tags/pair.jpg", "tags/heat1.tif", "burst/1.jpg"]
            names += ["burst/edited.jpg", "burst/overwritten.jpg", "burst/undated.jpg"]
            for name in names:
                study.judge(PHOTOS / name, "yes", note=name)
            rows = [[name, "fox"] for name in names]
            collection.import_labels(making.table(ROOT / "labels.csv", ["file", "species"], rows))
            change_photos()
            date_files(1_700_100_000)
            collection.refresh(precision="fp32")
        with tarfile.open(output, "w:xz") as archive:
            for name in ("collection", "photos"):
                archive.add(ROOT / name, name, filter=without_owner)
    finally:
        shutil.rmtree(ROOT)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
