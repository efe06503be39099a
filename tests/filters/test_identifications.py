"""Identifications laid over the imported labels."""

import pytest

from fieldsearch import Filters
from fieldsearch.store import filter_columns
from fieldsearch.survey import Survey
from tests.support.made_rows import add, passing

WOLF = {"species": ["Canis lupus"], "subjects": ["animal"]}


@pytest.fixture
def survey(collection):
    """A burst of two imported wolves, a later wolf, and a burst of two with no label."""
    add(
        collection, WOLF | {"at": 0}, WOLF | {"at": 1}, WOLF | {"at": 500}, {"at": 900}, {"at": 901}
    )
    survey = Survey(collection)
    survey.species.add("wolf", "Canis lupus")
    survey.species.add("red fox", "Vulpes vulpes")
    return survey


def test_an_identification_overrides_an_import_until_it_is_undone(collection, survey):
    revisions = filter_columns.block_revisions(collection.engine.store.db)
    survey.identify("red fox", [1], event=True)
    for name in ("red fox", "Vulpes vulpes", "vulpes"):
        assert passing(collection, species=[name]) == [1, 2]
    assert passing(collection, species=["wolf"]) == passing(collection, taxa=["Canis"]) == [3]
    survey.undo()
    assert passing(collection, species=["wolf"]) == [1, 2, 3]
    assert filter_columns.block_revisions(collection.engine.store.db) == revisions


def test_identifications_feed_the_subjects_and_the_counts(collection, survey):
    survey.identify("blank", [1])
    survey.identify("person", [3])
    survey.identify(["wolf", "red fox"], [4])
    assert passing(collection, subjects=["animal"]) == [2, 4]
    labels = collection.counts().labels
    assert labels["subjects"] == {"animal": 2, "blank": 1, "person": 1}
    assert labels["species"] == {"red fox": 1, "wolf": 2}


def test_a_photo_shows_what_was_identified(collection, survey):
    survey.identify("red fox", [1])
    assert [photo.species for photo in collection.photos()][:2] == [("red fox",), ("Canis lupus",)]
    assert collection.photo(1).species == ("red fox",)


def test_the_unidentified_are_the_events_that_a_survey_has_left(collection, survey):
    assert passing(collection, unidentified=True) == [4, 5]
    survey.identify("blank", [4])
    assert passing(collection, unidentified=True) == [4, 5]
    assert collection.counts().unidentified == 2
    survey.identify("wolf", [5])
    assert passing(collection, unidentified=True) == []
    assert (
        collection.counts(Filters(unidentified=True)).passing == survey.progress().total.left == 0
    )
