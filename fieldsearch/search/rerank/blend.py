"""From two scores for each photo to one order."""

from collections.abc import Sequence

import numpy as np

from fieldsearch.base.arrays import Array

# The new scores span at least this, so that they still fall when the old were all equal.
_LEAST_SPAN = 1e-4


def blend(
    first: Sequence[float], second: Sequence[float | None], weight: float
) -> tuple[list[int], list[float]]:
    """Order photos by a mix of two stages' standardised scores.

    Args:
        first: The first stage's scores, best first.
        second: The reranker's scores. A photo that has None keeps its place.
        weight: The first stage's share of the mix, from 0 to 1.

    Returns:
        The photos' old places in their new order, and a score for each new place. These scores
        span the range of the first, so that they go on falling into the results below.
    """
    scores = np.array(first, float)
    order = np.arange(len(first))
    rescored = np.array([place for place, score in enumerate(second) if score is not None], int)
    if len(rescored) < 2:
        return order.tolist(), scores.tolist()

    first_scores = scores[rescored]
    second_scores = np.array([second[place] for place in rescored], float)
    mixed = weight * _standardised(first_scores) + (1 - weight) * _standardised(second_scores)
    best_first = np.argsort(-mixed, kind="stable")
    order[rescored] = rescored[best_first]

    fractions = (mixed[best_first] - mixed.min()) / (np.ptp(mixed) or 1)
    new_scores = first_scores.min() + fractions * max(np.ptp(first_scores), _LEAST_SPAN)
    # A photo that kept its place takes a score between those of its neighbours.
    places = np.arange(rescored[0], rescored[-1] + 1)
    scores[places] = np.interp(places, rescored, new_scores)
    return order.tolist(), scores.tolist()


def _standardised(values: Array) -> Array:
    if np.ptp(values) == 0:
        return np.zeros_like(values)
    return np.asarray((values - values.mean()) / (values.std() or 1))
