"""From two scores for each photo to one order."""

from collections.abc import Sequence

import numpy as np

from fieldsearch.base.arrays import Array

_LEAST_RANGE = 1e-4


def blend(
    first: Sequence[float], second: Sequence[float | None], weight: float
) -> tuple[list[int], list[float]]:
    """The new order of photos given best first, as their old places, and a score for each place.

    Each stage's scores are standardised, and `weight` is the first's share. A photo without a
    second score keeps its place. The new scores span the range of the old, so that they go on
    falling into the results that were not reranked.
    """
    old, order = np.array(first, float), np.arange(len(first))
    scored = np.array([at for at, score in enumerate(second) if score is not None], int)
    if len(scored) < 2:
        return order.tolist(), old.tolist()
    theirs = np.array([second[at] for at in scored], float)
    mixed = weight * _standardised(old[scored]) + (1 - weight) * _standardised(theirs)
    best_first = np.argsort(-mixed, kind="stable")
    order[scored] = scored[best_first]
    low, span = old[scored].min(), max(np.ptp(old[scored]), _LEAST_RANGE)
    new = low + span * (mixed[best_first] - mixed.min()) / (np.ptp(mixed) or 1)
    between = np.arange(scored[0], scored[-1] + 1)
    old[between] = np.interp(between, scored, new)
    return order.tolist(), old.tolist()


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1) * (np.ptp(values) > 0))
