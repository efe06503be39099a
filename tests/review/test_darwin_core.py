"""Darwin Core, as GBIF takes it."""

import pytest

from fieldsearch import FieldsearchError, review
from fieldsearch.review import Study
from tests.support import making
from tests.support.exports import burst, exported, rows_of, table_of


def labelled_study(collection, tmp_path, column, labels):
    """A study in which each label has a match, whose day of May is its place from 1."""
    paths = [burst(tmp_path / "p", day)[0] for day in range(1, len(labels) + 1)]
    collection.add(tmp_path / "p")
    rows = [(path.name, label) for path, label in zip(paths, labels, strict=True) if label]
    collection.import_labels(making.table(tmp_path / "l.csv", ("file", column), rows))
    study = Study(collection, "s", create=True, reviewer="@me")
    study.judge(paths, "yes")
    return study, paths


def by_label(rows, labels, term):
    return {labels[int(row["eventDate"][8:10]) - 1]: row[term] for row in rows}


def test_a_photo_labelled_as_another_species_is_not_given_the_studys(collection, tmp_path):
    wanted = {
        "": "Vulpes vulpes",
        "red fox": "Vulpes vulpes",
        "Foxes": "Vulpes vulpes",
        "Mammalia": "Vulpes vulpes",
        "Meles meles": "Meles meles",
        "arctic fox": "Vulpes lagopus",
        "Aves": "Aves",
    }
    labels = [*wanted, "badger", "human", "Fuchs", "my otters 2023!"]
    study, paths = labelled_study(collection, tmp_path, "species", labels)
    done = review.export(study, "darwin-core", tmp_path / "a.csv", scientific_name="Vulpes vulpes")
    assert by_label(rows_of(done.path), labels, "scientificName") == wanted
    assert "Matches left out (4)" in done.describe()
    study.change(question="Ist es ein Fuchs, or a badger?")
    study.judge(paths[0], "yes", labels=["Lutra lutra"])
    rows = table_of(study, "darwin-core", tmp_path, scientific_name="Vulpes vulpes")
    wanted |= {"Fuchs": "Vulpes vulpes", "": "Lutra lutra"}
    assert by_label(rows, labels, "scientificName") == wanted
    with pytest.raises(FieldsearchError, match=r"needs a scientific name.*my otters 2023!"):
        exported(study, "darwin-core", tmp_path)
    with pytest.raises(
        FieldsearchError, match=r"not a scientific name.*Did you mean Vulpes vulpes"
    ):
        exported(study, "darwin-core", tmp_path, scientific_name="Red fox")


def test_the_file_is_plain_text_that_gbif_can_map(collection, tmp_path):
    cameras = ["", "RECONYX HC600", "Apple iPhone 12"]
    study, paths = labelled_study(collection, tmp_path, "camera", cameras)
    study.judge(paths, "yes", note="-5 °C\nand snow")
    path = exported(study, "darwin-core", tmp_path, scientific_name="Lutra lutra (Linnaeus, 1758)")
    assert path.read_bytes().startswith(b"occurrenceID,")
    assert len(path.read_bytes().splitlines()) == 4
    rows = rows_of(path)
    assert by_label(rows, cameras, "basisOfRecord") == {
        "": "MachineObservation",
        "RECONYX HC600": "MachineObservation",
        "Apple iPhone 12": "HumanObservation",
    }
    wanted = {
        "scientificName": "Lutra lutra",
        "scientificNameAuthorship": "(Linnaeus, 1758)",
        "taxonRank": "species",
        "kingdom": "Animalia",
        "genus": "Lutra",
        "identifiedBy": "@me",
        "occurrenceRemarks": "-5 °C and snow",
        "associatedMedia": "",
    }
    assert rows[0].items() >= wanted.items()
