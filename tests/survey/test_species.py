import pytest

from fieldsearch import Filters
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.survey import Survey, UnknownSpecies, near_names
from tests.support.identifying import traps as traps

BUILT_IN = ["blank", "person", "vehicle", "unidentified"]


@pytest.fixture
def species(collection):
    return Survey(collection).species


def names(entries):
    return [entry.name for entry in entries]


def imported(species, tmp_path, *lines):
    path = tmp_path / "species.csv"
    path.write_text("\n".join(lines), "utf-8")
    return species.import_table(path)


def test_four_entries_are_always_there_and_reading_makes_no_file(collection, species):
    before = species.all()
    assert names(before) == BUILT_IN
    assert species.find("Empty").name == "blank"
    assert not (collection.folder / "studies.db").exists()
    species.add("otter")
    assert species.all()[:4] == before
    for change in (species.remove, lambda name: species.merge(name, "otter")):
        with pytest.raises(QueryError, match="always in the list"):
            change("person")


def test_first_letters_find_the_best_fit_first(species):
    for name in ("roe deer", "red deer", "deer mouse", "Écureuil"):
        species.add(name)
    species.add("red fox", "Vulpes vulpes")
    assert names(species.starting_with("de")) == ["deer mouse", "red deer", "roe deer"]
    assert names(species.starting_with("r f")) == ["red fox"]
    assert names(species.starting_with("vulp")) == ["red fox"]
    assert names(species.starting_with("ecu")) == ["Écureuil"]


def test_names_and_keys_are_not_used_twice(species):
    species.add("red fox", key="F")
    assert species.with_key("f").name == "red fox"
    with pytest.raises(QueryError, match="already"):
        species.add("Red_Fox")
    with pytest.raises(QueryError, match="that of red fox"):
        species.add("ferret", key="f")


def test_importing_again_updates_and_keeps_what_the_table_leaves_out(species, tmp_path):
    species.add("Vulpes vulpes")
    species.add("wolf", key="w")
    table = ("Common Name;Latin name", "red fox;Vulpes vulpes", "wolf;Canis lupus")
    report = imported(species, tmp_path, *table, "dog;Canis lupus", ";Mus sp.", "Human;")
    assert names(report.added) == ["dog", "Mus sp."]
    assert names(report.updated) == ["red fox", "wolf"]
    assert species.get("Canis lupus").key == "w"
    assert names(species.all()) == [*BUILT_IN, "dog", "Mus sp.", "red fox", "wolf"]
    assert imported(species, tmp_path, *table).unchanged == 2


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (("scientific_name", "Meles meles"), ("", "Meles meles")),
        (("species", "badger"), ("badger", "")),
        (("common name,genus,species", "badger,Meles,meles"), ("badger", "Meles meles")),
    ],
)
def test_other_layouts_of_a_species_table(species, tmp_path, lines, expected):
    [added] = imported(species, tmp_path, *lines).added
    assert (added.common_name, added.scientific_name) == expected


def test_a_table_that_contradicts_itself_imports_nothing(species, tmp_path):
    lines = ("common_name,scientific_name,key", "fox,Vulpes vulpes,f", "fox,Vulpes zerda,")
    with pytest.raises(InputError, match=r"(?s)line 3.*line 5.*line 4"):
        imported(species, tmp_path, *lines, "ferret,,f", "cat,,long")
    assert names(species.all()) == BUILT_IN


def test_renaming_merging_and_removing_lose_no_identification(traps):
    survey = traps.survey
    survey.identify("fox", traps.path("a1"))
    survey.identify("reynard", traps.path("b1"))
    survey.species.edit("fox", common_name="red fox", scientific_name="Vulpes vulpes")
    survey.species.merge("reynard", "fox")
    assert traps.passing(Filters(species=["vulpes vulpes"])) == ["a1", "b1"]
    survey.species.remove("red fox")
    assert names(survey.species.all()) == BUILT_IN
    assert traps.shown("species") == {"a1": ("red fox",), "b1": ("red fox",)}
    survey.species.add("reynard")
    assert traps.shown("species") == {"a1": ("red fox",), "b1": ("reynard",)}


def test_a_first_use_is_easy_and_a_typo_starts_no_species(traps):
    survey = traps.survey
    photo = traps.path("a1")
    assert names(survey.identify("red deer", photo).added_species) == ["red deer"]
    assert names(survey.identify("roe deer", photo).added_species) == ["roe deer"]
    with pytest.raises(UnknownSpecies, match="Did you mean red deer"):
        survey.identify("red dere", photo)
    with pytest.raises(QueryError, match="count"):
        survey.identify("moose", photo, count=0)

    survey.species.add("otter")
    with pytest.raises(UnknownSpecies):
        survey.identify("moose", photo)
    traps.labels("labels.csv", "file,species", "cam1/b1.jpg,lynx")
    assert survey.species.unlisted_labels() == ["lynx"]
    assert survey.identify("Lynx", photo).added_species
    assert survey.identify("moose", photo, new=True).added_species


@pytest.mark.parametrize("typo", ["bagder", "badgers", "bader", "white tailed der"])
def test_slips_of_the_keys_are_typos(typo):
    assert len(near_names.typos_of(typo, ["badger", "white-tailed deer", "beaver"])) == 1
