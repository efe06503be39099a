"""Write collection_0c9d1ab.tar.xz: a collection, its photos and its model pack, as released.

The archive stands for what users already have on disk, so never make it again with later code.
A later release gets an archive of its own. To see how this one was made, run from the repository:

    git worktree add ../released 0c9d1ab
    PYTHONPATH=../released python tests/released/make_collection.py OUTPUT.tar.xz

It works in /tmp/fieldsearch-release, which must not exist, and removes that folder afterwards.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from fieldsearch import Collection, Filters, bench, install_model, review, save_model
from tests.support import making, tiny_model
from tests.support.server import Server

ROOT = Path("/tmp/fieldsearch-release")
PHOTOS = ROOT / "photos"
TABLES = ROOT / "tables"
# The tests' own tiny model comes from NumPy's random numbers and a trained tokenizer, which may
# change with those libraries. So this copy travels in the archive, under a key of its own.
MODEL = "released"
# In nanoseconds since 1970, and a whole number of seconds, which tar keeps exactly.
FIRST_WRITTEN = 1_700_000_000 * 10**9
EDITED = 1_700_100_000 * 10**9


def make_pack():
    home = ROOT / "home"
    tiny_model.KEY = MODEL
    hub = Server()
    hub.files = tiny_model.publish(home)
    os.environ["FIELDSEARCH_HOME"] = str(home)
    os.environ["HF_ENDPOINT"] = hub.address
    os.environ["NO_PROXY"] = "127.0.0.1"
    install_model(MODEL)
    hub.close()
    save_model(MODEL, ROOT / "released.fieldsearch-model")


def draw_photos():
    making.photo(PHOTOS / "north/burst1.jpg", "red", taken="2023:06:01 10:00:00")
    making.photo(PHOTOS / "north/burst2.jpg", "red", taken="2023:06:01 10:00:02")
    # It belongs to the burst only once the event gap has been widened.
    making.photo(PHOTOS / "north/burst3.jpg", "red", taken="2023:06:01 10:01:40")
    making.photo(PHOTOS / "north/moved.jpg", "green", taken="2023:07:10 22:00:00")
    making.photo(PHOTOS / "south/blank.jpg", "green", taken="2023:06:05 06:00:00")
    making.photo(PHOTOS / "south/edited.jpg", "blue", taken="2023:06:06 07:00:00")
    making.photo(PHOTOS / "south/gone.jpg", "blue", taken="2023:06:07 08:00:00")
    making.photo(PHOTOS / "east/heron1.jpg", "blue", taken="2023:08:01 05:00:00")
    making.photo(PHOTOS / "east/heron2.jpg", "green", taken="2023:08:01 05:10:00")
    making.photo(
        PHOTOS / "walk/tagged.jpg",
        "red",
        taken="2022:12:24 15:30:00",
        position=(-33.5, 151.25),
        orientation=6,
    )
    making.sidecar(PHOTOS / "walk/tagged.jpg.xmp", keywords=["nest", "Rødstrupe"])
    making.photo(PHOTOS / "walk/undated.png", "green")
    shutil.copy(PHOTOS / "walk/undated.png", PHOTOS / "walk/undated_copy.png")
    (PHOTOS / "walk/broken.jpg").write_bytes(b"This is no picture.")
    relevant = {
        "red": ["north/burst1.jpg", "north/burst2.jpg", "north/burst3.jpg", "walk/tagged.jpg"],
        "blue": ["east/heron1.jpg", "south/blank.jpg"],
    }
    making.fullrank_tables(PHOTOS, relevant)
    for path in PHOTOS.rglob("*.*"):
        os.utime(path, ns=(FIRST_WRITTEN, FIRST_WRITTEN))


def write_table(name, *lines):
    path = TABLES / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def import_labels(collection):
    sightings = write_table(
        "sightings.csv",
        "file,species,keywords",
        "north/burst1.jpg,Vulpes vulpes,adult",
        "south/edited.jpg,Lutra lutra,",
    )
    collection.import_labels(sightings)

    animal = {"category": "1", "conf": 0.9, "bbox": [0.1, 0.1, 0.5, 0.5]}
    person = {"category": "2", "conf": 0.8, "bbox": [0.1, 0.1, 0.5, 0.5]}
    detections = {
        "detection_categories": {"1": "animal", "2": "person", "3": "vehicle"},
        "images": [
            {"file": "north/burst2.jpg", "detections": [animal]},
            {"file": "south/blank.jpg", "detections": []},
            {"file": "south/gone.jpg", "detections": [person]},
        ],
    }
    collection.import_labels(write_table("megadetector.json", json.dumps(detections)))

    write_table(
        "camtrap/deployments.csv",
        "deploymentID,locationName,latitude,longitude,deploymentStart,deploymentEnd,cameraModel",
        "d1,Marsh,51.5,4.75,2023-07-30T12:00:00+02:00,2023-08-03T12:00:00+02:00,Trapcam",
    )
    write_table(
        "camtrap/media.csv",
        "mediaID,deploymentID,timestamp,filePath",
        "m1,d1,2023-08-01T05:00:00+02:00,east/heron1.jpg",
        "m2,d1,2023-08-01T05:10:00+02:00,east/heron2.jpg",
    )
    write_table(
        "camtrap/observations.csv",
        "deploymentID,mediaID,eventID,eventStart,eventEnd,observationType,scientificName",
        "d1,,e1,2023-08-01T04:59:00+02:00,2023-08-01T05:11:00+02:00,animal,Ardea cinerea",
    )
    collection.import_labels(TABLES / "camtrap")


def import_sites(collection):
    sites = write_table(
        "sites.csv",
        "folder,site,latitude,longitude,start,end,clock correction",
        "north,Ford,-2.5,34.75,2023-05-25,2023-06-04,+1 h",
        "north,Ridge,-2.25,34.5,2023-07-01,2023-07-21,",
        "south,Hill,1.5,30,2023-06-01,2023-06-11,",
    )
    collection.import_sites(sites)


def review_foxes(collection):
    study = review.Study(collection, "foxes", create=True, reviewer="first")
    study.change(question="Is there a fox?", queries=["red"], labels=["adult", "cub"])
    study.judge(PHOTOS / "north/burst1.jpg", "yes", event=True, among=study.search())
    study.judge(PHOTOS / "north/burst2.jpg", "yes", labels=["cub"], note="Left ear is torn")
    study.judge([PHOTOS / "south/edited.jpg", PHOTOS / "south/gone.jpg"], "no")
    study.judge(PHOTOS / "walk/undated.png", "unsure", note="Too dark – ask Åse")

    handed = ROOT / "handed"
    review.hand_over(study, handed, 100, seed=1)
    rows = []
    for number, copy in enumerate(sorted((handed / "photos").iterdir())):
        rows.append(f"{copy.name},{'yes' if number < 4 else 'no'}")
    review.take_back(study, write_table("second.csv", "photo,verdict", *rows), reviewer="second")

    study.judge(PHOTOS / "walk/tagged.jpg", "yes", labels=["adult"])
    study.undo()


def review_herons(collection):
    study = review.Study(collection, "herons", create=True, reviewer="first")
    study.change(queries=["blue"], filters=Filters(sites=["Marsh", "Ford"], months=[6, 8]))
    study.judge(PHOTOS / "east/heron1.jpg", "yes", among=study.search())
    for photo in review.draw_sample(study, 100, seed=7):
        study.judge(photo.id, "yes" if "heron" in str(photo.path) else "no")


def edit_and_lose_photos(collection):
    edited = making.photo(PHOTOS / "south/edited.jpg", "blue", seed=1, taken="2023:06:06 07:00:00")
    os.utime(edited, ns=(EDITED, EDITED))
    (PHOTOS / "south/gone.jpg").unlink()
    collection.refresh(precision="fp32")


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(output):
    ROOT.mkdir()
    try:
        make_pack()
        draw_photos()
        with Collection(ROOT / "collection") as collection:
            collection.add(PHOTOS, precision="fp32")
            collection.event_gap = 120
            import_labels(collection)
            import_sites(collection)
            review_foxes(collection)
            review_herons(collection)
            edit_and_lose_photos(collection)
            bench.run(collection, bench.Settings("fullrank", PHOTOS, split="val"))
        with tarfile.open(output, "w:xz") as archive:
            for name in ("collection", "photos", "released.fieldsearch-model"):
                archive.add(ROOT / name, name, filter=without_owner)
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(sys.argv[1])
