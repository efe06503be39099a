"""Scoring species for one event, from their names, from like events and from its place.

The weights were chosen on three fifths of the sites of a set of labelled trap frames.
`benchmarks/suggestions.py` measures them.
"""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Mask, unit

_CLOSE_UP_WEIGHT = 0.7
_LEAST_FRAME_WEIGHT = 0.01
# What turns a cosine between a text and a picture into log odds, as in the models' training.
_LOGIT_SCALE = 100
# How much an event that is not identified counts, by what the names make of it.
_GUESS_WEIGHT = 0.4
# How fast another event's say falls off as it looks less alike.
_LIKENESS_SHARPNESS = 8
_LIKENESS_WEIGHT = 1.5
_PLACE_WEIGHT = 2
# What every species starts from, so that one without an example can still come first.
_LIKENESS_FLOOR = 0.03
_PLACE_FLOOR = 0.5
# A place's past counts as no more than this many events, lest it bury a newcomer.
_MOST_PLACE_EVENTS = 20
# The three kinds of evidence overlap, so their sum is too sure of itself.
_TEMPERATURE = 2


@dataclass(frozen=True)
class OtherEvents:
    """The events that one is compared with. Each array has a row for each.

    Attributes:
        vectors: Their unit vectors.
        animal_scores: How likely each is to show an animal at all, from 0 to 1.
        is_identified: Whether the user has identified it, if only as blank.
        identified_as: A column for each species, with 1 where it was identified.
        is_at_its_place: Whether it is from the same site, or else the same folder.
    """

    vectors: Floats
    animal_scores: Floats
    is_identified: Mask
    identified_as: Floats
    is_at_its_place: Mask


def species_scores(event: Floats, names: Floats, others: OtherEvents) -> Floats:
    """Return a score for each species. They add up to 1.

    Args:
        event: The event's unit vector.
        names: A unit vector for each species' name or phrase.
        others: Other events, which may be none.
    """
    log_odds = _LOGIT_SCALE * (names @ event)
    if len(others.vectors):
        guesses = _softmax(_LOGIT_SCALE * (others.vectors @ names.T))
        guesses *= _GUESS_WEIGHT * others.animal_scores[:, None]
        beliefs = np.where(others.is_identified[:, None], others.identified_as, guesses)

        # What all trap frames share says nothing of the species.
        centre = others.vectors.mean(axis=0)
        likeness = _direction(others.vectors - centre) @ _direction(event - centre)
        alike = np.exp(_LIKENESS_SHARPNESS * (likeness - 1)) @ beliefs
        log_odds += _LIKENESS_WEIGHT * np.log(_LIKENESS_FLOOR + alike)
        log_odds += _PLACE_WEIGHT * _place_odds(beliefs, others.is_at_its_place)
    return _softmax(log_odds / _TEMPERATURE)


def event_vector(whole: Floats, close_ups: Floats, animal_scores: Floats) -> Floats:
    """Join an event's frames into one unit vector, in which likely blanks count for little.

    Args:
        whole: Each frame's vector.
        close_ups: That of each frame's surest close-up, or its own again if it has none.
        animal_scores: How likely each frame is to show an animal.
    """
    frames = unit((1 - _CLOSE_UP_WEIGHT) * whole + _CLOSE_UP_WEIGHT * close_ups)
    return unit((animal_scores + _LEAST_FRAME_WEIGHT) @ frames)


def _place_odds(beliefs: Floats, is_at_its_place: Mask) -> Floats:
    """Return the log of how much more of each species a place has shown than the survey has.

    What holds everywhere is left out, or a name that the model favours would only gain by it.
    """
    here = beliefs[is_at_its_place].sum(axis=0)
    if not here.any():
        return np.asarray(here)
    here /= max(1, here.sum() / _MOST_PLACE_EVENTS)
    expected = beliefs.sum(axis=0) * here.sum() / beliefs.sum()
    return np.asarray(np.log((_PLACE_FLOOR + here) / (_PLACE_FLOOR + expected)))


def _direction(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, np.finfo(np.float32).eps))


def _softmax(log_odds: Array) -> Floats:
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
