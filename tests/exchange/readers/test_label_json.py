"""Labels in JSON and in Camtrap DP packages, and the limits on JSON."""

import io
import json

import pytest

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.exchange import json_records
from tests.support.label_files import facts, read, write, zipped

FOX = "1;mammalia;carnivora;canidae;vulpes;vulpes;red fox"
DEER_FAMILY = "2;mammalia;artiodactyla;cervidae;;;cervidae family"
HUMAN = "3;mammalia;primates;hominidae;homo;sapiens;human"
BLANK = "4;;;;;;blank"
NO_RESULT = "5;" + ";".join(["no cv result"] * 6)


def box(label, confidence, final=None):
    category = {"animal": "1", "human": "2", "vehicle": "3"}[label]
    found = {"category": category, "label": label, "conf": confidence}
    if final:
        found["processed_classification"] = {"class": final, "score": 0.9}
    return found


@pytest.mark.parametrize(
    ("record", "species", "subjects"),
    [
        ({"prediction": DEER_FAMILY}, ["Cervidae"], ["animal"]),
        ({"prediction": HUMAN}, [], ["person"]),
        ({"prediction": BLANK, "detections": [box("animal", 0.3)]}, [], ["blank"]),
        ({"prediction": NO_RESULT, "detections": []}, [], []),
        ({"prediction": NO_RESULT, "detections": [box("animal", 0.4)]}, [], ["animal"]),
        (
            {"prediction": FOX, "detections": [box("human", 0.8), box("vehicle", 0.3)]},
            ["Vulpes vulpes"],
            ["animal", "person"],
        ),
        ({"classifications": {"classes": [FOX], "scores": [0.2]}}, [], []),
        ({"failures": ["DETECTOR"]}, [], []),
        (
            {"detections": [box("animal", 0.9, FOX), box("animal", 0.8, DEER_FAMILY)]},
            ["Vulpes vulpes", "Cervidae"],
            ["animal"],
        ),
        ({"detections": [box("animal", 0.5, BLANK), box("human", 0.8)]}, [], ["person"]),
        ({"detections": [box("vehicle", 0.4, HUMAN)]}, [], ["person"]),
        ({"detections": [box("animal", 0.05, FOX)]}, [], ["blank"]),
    ],
)
def test_speciesnets_two_layouts(tmp_path, record, species, subjects):
    path = write(tmp_path / "p.json", {"predictions": [{"filepath": "1.jpg", **record}]})
    [statement] = read(path).items
    assert (statement.species, statement.subjects, statement.machine) == (species, subjects, True)


def test_megadetectors_categories_may_follow_many_photos(tmp_path):
    detection = {"category": "1", "conf": 0.9, "classifications": [["0", 0.1], ["1", 0.8]]}
    images = [{"file": f"{number}.jpg", "detections": [detection]} for number in range(4500)]
    images[-1]["manually_checked"] = True
    content = {"images": images, "classification_categories": {"0": "fox", "1": "human"}}
    found = facts(zipped(tmp_path / "r.zip", {"r.json": json.dumps(content), "README.txt": "Hi"}))
    assert list(found) == [image["file"] for image in images]
    assert found["0.jpg"] == {"subjects": ["person"], "machine": True}
    assert found["4499.jpg"] == {"subjects": ["person"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_json_in_any_unicode_under_any_name(tmp_path, encoding):
    text = '{"images": [{"id": 1, "file_name": "é.jpg", "location": "Černé", "latitude": NaN}]}'
    assert facts(write(tmp_path / "r.txt", text, encoding)) == {"é.jpg": {"site": "Černé"}}


@pytest.mark.parametrize(
    "filling",
    ['"' + "," * 300_000 + '"', " " * 300_000 + "1", "[" + "1," * 150_000 + "1]"],
    ids=len,
)
def test_nothing_gets_past_the_limit_on_a_record(tmp_path, monkeypatch, filling):
    monkeypatch.setattr(json_records, "MAX_RECORD_BYTES", 200_000)
    path = write(tmp_path / "r.json", '{"images": [{"note": ' + filling + "}]}")
    with pytest.raises(InputError, match="a record of over"):
        list(json_records.items(InputFile.at(path)))
    with pytest.raises(InputError, match="a record of over"):
        list(json_records.records(io.BytesIO(path.read_bytes()), "r.json"))


def test_the_limit_is_on_each_record_and_not_on_all(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_RECORD_BYTES", 200_000)
    path = write(tmp_path / "r.json", {"images": [{"note": "é" * 1000}] * 100})
    assert len(list(json_records.items(InputFile.at(path)))) == 100
    assert len(list(json_records.records(io.BytesIO(path.read_bytes()), "r.json"))) == 100


def test_a_zipped_package_keeps_utc_and_tells_a_machines_observations(tmp_path):
    members = {
        "p/deployments.csv": "deploymentID,latitude,longitude\nd,51.5,4.7\n",
        "p/media.csv": "mediaID,deploymentID,timestamp,filePath\n"
        "a,d,2023-06-01T10:00:00Z,1.jpg\nb,d,2023-06-01T10:30:00Z,2.jpg\n"
        "c,d,2023-06-01T12:00:00Z,3.jpg\n",
        "p/observations.csv": "deploymentID,mediaID,eventStart,eventEnd,observationType,"
        "scientificName,classificationMethod\n"
        "d,,2023-06-01T09:00:00Z,2023-06-01T11:00:00Z,animal,Bos taurus,human\n"
        "d,,2023-06-01T09:50:00Z,2023-06-01T10:00:00Z,animal,Pica pica,human\n"
        "d,c,,,blank,,machine\nd,gone,,,blank,,machine\n",
    }
    statements = read(zipped(tmp_path / "p.zip", members))
    first, second, third = statements.items
    assert first.taken_at == "2023-06-01T10:00:00+00:00"
    assert (first.species, second.species) == (["Bos taurus", "Pica pica"], ["Bos taurus"])
    assert (first.machine, third.machine, third.subjects) == (False, True, ["blank"])
    assert statements.notes == ["Observations that fit none of its photos: 1."]
