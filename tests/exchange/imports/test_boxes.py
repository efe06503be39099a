"""Animals' boxes, counts, and rows that name clips."""

import json

import pytest

from fieldsearch.store.imports import detections
from tests.support import making
from tests.support.clips import write_clip
from tests.support.label_files import read, write

# In a photo of 200 by 100 pixels.
FRACTIONS = [0.1, 0.2, 0.3, 0.4]
PERSON = {"category": "2", "conf": 0.9, "bbox": [0.5, 0.5, 0.1, 0.1]}
FAINT = {"category": "1", "conf": 0.05, "bbox": [0.7, 0.7, 0.1, 0.1]}
ANIMAL = {"category": "1", "conf": 0.8, "bbox": FRACTIONS}
FILES = {
    "batch.json": {"images": [{"file": "a.jpg", "detections": [PERSON, FAINT, ANIMAL]}]},
    "microsoft.json": [
        {
            "file": "a.jpg",
            "detections": [{"category": "animal", "confidence": 0.8, "bbox": [20, 20, 80, 60]}],
        }
    ],
    "speciesnet.json": {
        "predictions": [{"filepath": "a.jpg", "detections": [PERSON, FAINT, ANIMAL]}]
    },
    "coco.json": {
        "annotations": [
            {"image_id": "1", "category_id": 1, "bbox": [40, 40, 120, 80]},
            {"image_id": "1", "category_id": 2, "bbox": [1, 1, 9, 9]},
            {"image_id": "1", "category_id": 1, "bbox": "lost"},
        ],
        "images": [{"id": "1", "file_name": "a.jpg", "width": 400, "height": 200}],
        "categories": [{"id": 1, "name": "fox"}, {"id": 2, "name": "human"}],
    },
    "addax.csv": "absolute_path,relative_path,label,confidence,bbox_left,bbox_top,bbox_right,"
    "bbox_bottom,file_height,file_width\n/x,a.jpg,fox,0.8,40,40,160,120,200,400\n"
    "/x,a.jpg,person,0.9,1,1,9,9,200,400\n",
}


def boxes_by_name(collection):
    names = {photo.id: photo.path.name for photo in collection.photos()}
    found = detections.animal_boxes(collection.engine.store.db, names)
    return {names[photo_id]: boxes for photo_id, boxes in found.items()}


def save(path, content):
    return write(path, content if isinstance(content, str) else json.dumps(content))


def package(folder, media, observations):
    write(folder / "deployments.csv", "deploymentID,latitude,longitude\nd,52,5\n")
    write(folder / "media.csv", f"mediaID,deploymentID,timestamp,filePath,fileMediatype\n{media}")
    header = "deploymentID,mediaID,observationType,scientificName,count,sex,observationTags"
    write(folder / "observations.csv", f"{header},bboxX,bboxY,bboxWidth,bboxHeight\n{observations}")
    return write(folder / "datapackage.json", '{"resources": []}')


def test_each_format_gives_its_animals_boxes_until_it_is_undone(collection, tmp_path):
    root = making.photo(tmp_path / "in/a.jpg", size=(200, 100)).parent
    collection.add(root)
    files = [save(root / name, content) for name, content in FILES.items()]
    media = "m,d,2024-05-01T06:00:00Z,a.jpg,image/jpeg\n"
    files.append(package(root, media, "d,m,animal,Vulpes vulpes,1,,,0.1,0.2,0.3,0.4\n"))
    for file in files:
        assert not detections.any_boxes(collection.engine.store.db)
        report = collection.import_labels(file)
        assert report.preview_table()[1]
        (found,) = boxes_by_name(collection)["a.jpg"]
        assert found.box == pytest.approx(FRACTIONS), file.name
        assert detections.any_boxes(collection.engine.store.db)
        collection.undo_import(report.id)
        assert not boxes_by_name(collection)

    collection.import_labels(files[0])
    collection.import_labels(save(root / "later.csv", "file,species\na.jpg,fox\n"))
    assert len(boxes_by_name(collection)["a.jpg"]) == 1
    collection.import_labels(save(files[0], {"images": [{"file": "a.jpg", "detections": []}]}))
    assert boxes_by_name(collection) == {"a.jpg": []}


def test_rows_match_clips_and_their_frames(collection, tmp_path):
    root = tmp_path / "in"
    for seed, name in enumerate(("1.AVI", "2.AVI", "3.MP4")):
        write_clip(root / "cam" / name, seed=seed)
    making.photo(root / "cam/1.JPG")
    collection.add(root)
    images = [
        {"file": "cam/1.AVI", "frame_rate": 10, "detections": [ANIMAL | {"frame_number": 15}]},
        {"file": "cam\\2.AVI\\frame000000.jpg", "detections": []},
        {"file": "cam\\2.AVI\\frame000005.jpg", "detections": [ANIMAL]},
    ]
    report = collection.import_labels(save(root / "md.json", {"images": images}))
    assert (report.photos, report.unmatched) == (2, [])
    found = boxes_by_name(collection)
    moments = {name: list(detections.by_moment(boxes, 10)) for name, boxes in found.items()}
    assert moments == {"1.AVI": [1.5], "2.AVI": [0.5]}

    media = "m,d,2024-05-01T06:00:00+02:00,cam/3.MP4,video/mp4\n"
    collection.import_labels(package(root, media, "d,m,animal,Lutra lutra,1,,,,,,\n"))
    timelapse = "File,RelativePath,DeleteFlag,Species\n1.AVI,cam,false,fox\n"
    collection.import_labels(save(root / "timelapse.csv", timelapse))
    said = {photo.path.name: (photo.species, photo.subjects) for photo in collection.photos()}
    assert said == {
        "1.AVI": (("fox",), ("animal",)),
        "1.JPG": ((), ()),
        "2.AVI": ((), ("animal",)),
        "3.MP4": (("Lutra lutra",), ("animal",)),
    }


def test_counts_are_kept_for_each_observation(tmp_path):
    media = "m,d,2024-05-01T06:00:00Z,a.jpg,image/jpeg\n"
    observations = (
        "d,m,animal,Sus scrofa,1,male,commonName:boar,,,,\n"
        "d,m,animal,,2,,x:y|commonName:small rodent,,,,\n"
    )
    (statement,) = read(package(tmp_path, media, observations)).items
    boar = {"species": "Sus scrofa", "scientific_name": "Sus scrofa", "common_name": "boar"}
    assert statement.stored_facts()["sightings"] == [
        boar | {"count": 1, "sex": "male"},
        {"species": "small rodent", "common_name": "small rodent", "count": 2},
    ]
    table = write(tmp_path / "t/a.csv", "file,species,count\n1.jpg,fox,3\n2.jpg,fox;hare,2\n")
    counted = [item.stored_facts().get("sightings") for item in read(table).items]
    assert counted == [[{"species": "fox", "count": 3}], None]
