"""Files that other programs wrote, each checked against a plain reading of its source."""

import csv
import json
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from tests.support import making
from tests.support.label_files import facts, label_counts, read

LABEL_FILES = {
    "wildlife-insights/images.csv": ("Wildlife Insights", 593),
    "deepfaune/deepfaune.csv": ("DeepFaune", 41),
    "speciesnet/output_classifier.json": ("SpeciesNet", 2),
    "speciesnet/output_detector.json": ("SpeciesNet", 2),
    "speciesnet/output_ensemble.json": ("SpeciesNet", 2),
    "addaxai/kenya/results_detections.csv": ("AddaxAI", 51),
    "addaxai/namibia/results_detections.csv": ("AddaxAI", 25),
    "addaxai/namibia/results_files.csv": ("AddaxAI", 25),
    "addaxai/namibia/image_recognition_file.json": ("MegaDetector", 25),
    "timelapse/TimelapseData.ddb": ("Timelapse", 4),
    "carnassial/FilesToMerge.csv": ("Carnassial", 2),
    "camtrapR/input_images.csv": ("table", 68),
    "camtrapR/recordTableSample.csv": ("table", 39),
}


@pytest.fixture
def peers(data):
    return data / "peers"


def source_rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def species_by_photo(statements):
    found = defaultdict(set)
    for item in statements.items:
        found[item.name].update(item.species)
    return found


@pytest.mark.parametrize("name", LABEL_FILES)
def test_each_is_imported_onto_a_photo_that_it_names(peers, collection, tmp_path, name):
    kind, photo_count = LABEL_FILES[name]
    items = read(peers / name).items
    first = items[0].name
    parts = PureWindowsPath(first).parts[-3:]
    making.photo(tmp_path.joinpath("photos", *parts))
    collection.add(tmp_path / "photos")
    report = collection.import_labels(peers / name)
    assert (report.kind, report.photos) == (kind, 1)
    assert report.matched + len(report.unmatched) == photo_count
    [photo] = collection.photos()
    assert set(photo.species) == species_by_photo(read(peers / name))[first]


def test_wildlife_insights(peers, tmp_path):
    rows = source_rows(peers / "wildlife-insights/images.csv")
    archive = shutil.make_archive(tmp_path / "download", "zip", peers, "wildlife-insights")
    statements = read(tmp_path / archive)
    assert statements.items == read(peers / "wildlife-insights").items
    subjects = Counter(subject for item in statements.items for subject in item.subjects)
    assert subjects == {"blank": 307, "person": 23, "animal": 263}
    animals = [row for row in rows if row["class"] and row["genus"] != "Homo"]
    expected = Counter(
        f"{row['genus']} {row['species']}".strip() or row["class"] for row in animals
    )
    assert Counter(name for item in statements.items for name in item.species) == expected
    times = [row["timestamp"].replace(" ", "T") for row in rows]
    assert [item.taken_at for item in statements.items] == times
    assert {(item.site, item.position, item.machine) for item in statements.items} == {
        ("Río Trubia 04/04/2024", (43.321849, -5.99154), False)
    }
    assert len(statements.deployments) == 1


@pytest.mark.parametrize("column", ["prediction", "predictionbase"])
def test_deepfaune(peers, column):
    path = peers / "deepfaune/deepfaune.csv"
    rows = source_rows(path)
    statements = read(path) if column == "prediction" else read(path, columns={"species": column})
    others = {"empty": ["blank"], "human": ["person"], "vehicle": ["vehicle"], "undefined": []}
    for row, item in zip(rows, statements.items, strict=True):
        label = row[column]
        assert item.species == ([] if label in others else [label])
        assert item.subjects == others.get(label, ["animal"])
        assert item.machine
    sequences = {item.sequence for item in statements.items}
    assert len(sequences) == len({row["seqnum"] for row in rows})


def test_speciesnet(peers):
    path = peers / "speciesnet/output_ensemble.json"
    expected = {}
    for record in json.loads(path.read_text("utf-8"))["predictions"]:
        *_, genus, epithet, _ = record["prediction"].split(";")
        expected[record["filepath"]] = {f"{genus.title()} {epithet}"}
    assert species_by_photo(read(path)) == expected
    assert species_by_photo(read(path.with_name("output_classifier.json"))) == expected
    assert label_counts(read(path.with_name("output_detector.json"))) == {"animal": ("animal", 2)}


def test_addaxais_table_and_json_agree_with_its_summary(peers):
    folder = peers / "addaxai/namibia"
    summary = source_rows(folder / "results_summary.csv")
    table = read(folder / "results_detections.csv")
    counts = {entry.label: entry.count for entry in table.labels}
    assert counts == {row["label"]: int(row["n_detections"]) for row in summary}
    assert species_by_photo(table) == species_by_photo(read(folder / "image_recognition_file.json"))


def test_addaxais_ranks_and_short_years(peers):
    path = peers / "addaxai/kenya/results_detections.csv"
    statements = read(path)
    expected = Counter(row["label"].partition(" ")[2] for row in source_rows(path))
    expected["unidentified animal"] = expected.pop("animal")
    assert {entry.label: entry.count for entry in statements.labels} == expected
    assert statements.items[0].taken_at == "2013-01-17T13:05:21"


def test_timelapse(peers):
    path = peers / "timelapse/TimelapseData.ddb"
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as source:
        rows = source.execute("SELECT img_species, DateTime, img_people FROM DataTable").fetchall()
    statements = read(path)
    for (species, time, people), item in zip(rows, statements.items, strict=True):
        assert (item.species, item.taken_at) == ([species], time.replace(" ", "T"))
        assert item.subjects == (["animal", "person"] if people == "true" else ["animal"])
    assert Counter(item.site for item in statements.items) == {"New York": 3, "Washington DC": 1}
    assert len(statements.deployments) == 3


def test_carnassial(peers):
    path = peers / "carnassial/FilesToMerge.csv"
    assert facts(path)["HybridVideo/06260999.JPG"] == {"taken_at": "2015-01-28T11:17:34-08:00"}
    assert read(path, columns={"species": "Choice0"}).items[0].species == ["choice b"]


@pytest.mark.parametrize("name", ["input_images.csv", "recordTableSample.csv"])
def test_camtrapr(peers, name):
    rows = source_rows(peers / "camtrapR" / name)
    statements = read(peers / "camtrapR" / name)
    counts = {entry.label: entry.count for entry in statements.labels}
    assert counts == Counter(row["Species"] for row in rows)
    assert [item.site for item in statements.items] == [row["Station"] for row in rows]
