import numpy as np

from fieldsearch import Collection
from fieldsearch.encoders.text import TextEncoder
from fieldsearch.survey import Survey
from fieldsearch.survey.suggestions.species_scores import OtherEvents, event_vector, species_scores

AXES = np.eye(4, dtype=np.float32)
# Two names that the event, which is the last axis, fits equally.
NAMES = AXES[:2]


def others(vectors, identified_as, is_at_its_place):
    identified_as = np.array(identified_as, np.float32)
    ones = np.ones(len(vectors), np.float32)
    return OtherEvents(vectors, ones, ones > 0, identified_as, np.array(is_at_its_place))


def suggested(survey, photo):
    return [suggestion.species.name for suggestion in survey.suggest(photo)]


def test_an_identified_event_that_looks_alike_decides():
    scores = species_scores(AXES[3], NAMES, others(AXES[2:], [[1, 0], [0, 1]], [False, False]))
    assert scores[1] > 0.9


def test_what_a_site_has_shown_decides_but_never_buries_a_clear_name():
    seen_here = others(AXES[[2] * 500], [[0, 1], [1, 0]] * 250, [True, False] * 250)
    assert species_scores(AXES[3], NAMES, seen_here).argmax() == 1
    assert species_scores(AXES[3] + 0.2 * AXES[0], NAMES, seen_here).argmax() == 0


def test_close_ups_and_frames_with_an_animal_count_most():
    vector = event_vector(AXES[:2], AXES[2:], np.array([0.9, 0.02], np.float32))
    assert list(np.argsort(-vector)) == [2, 0, 3, 1]


def test_names_and_phrases_give_suggestions_that_are_never_stored(collection, folder, monkeypatch):
    collection.add(folder)
    survey = Survey(collection)
    assert survey.suggest(folder / "red0.jpg") == []
    for name in ("red", "green", "blue"):
        survey.species.add(f"{name} one", phrase=name)
    survey.species.add("fox")
    assert suggested(survey, folder / "blue1.jpg")[0] == "blue one"
    assert len(survey.suggest(folder / "blue1.jpg")) == 3
    assert survey.history() == []

    monkeypatch.delattr(TextEncoder, "encode")
    with Collection(collection.folder) as reopened:
        assert suggested(Survey(reopened), folder / "green1.jpg")[0] == "green one"


def test_identifications_teach_it_to_tell_like_names_apart(collection, folder):
    collection.add(folder)
    survey = Survey(collection)
    for name in ("stoat", "weasel"):
        survey.species.add(name, phrase="green")
    survey.identify("stoat", [folder / "red0.jpg", folder / "red1.jpg"])
    survey.identify("weasel", [folder / "blue0.jpg", folder / "blue1.jpg"])
    assert suggested(survey, folder / "red2.jpg")[0] == "stoat"
    assert suggested(survey, folder / "blue2.jpg")[0] == "weasel"
