"""How sure a benchmark's figures are. The queries are the sample, and every draw is seeded."""

from collections.abc import Sequence

import numpy as np

_DRAWS, _DRAWS_AT_ONCE = 10_000, 500


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile interval of the mean."""
    random, shape = np.random.default_rng(0), (_DRAWS_AT_ONCE, len(values))
    means = [random.choice(values, shape).mean(axis=1) for _ in range(_DRAWS // _DRAWS_AT_ONCE)]
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high


def sign_flip_p(differences: Sequence[float]) -> float:
    """Two-sided: how often so large a mean arises if each difference could as well be negated."""
    random, shape = np.random.default_rng(0), (_DRAWS_AT_ONCE, len(differences))
    observed = abs(sum(differences)) - 1e-9
    as_large = sum(
        int(np.count_nonzero(np.abs(random.choice((-1.0, 1.0), shape) @ differences) >= observed))
        for _ in range(_DRAWS // _DRAWS_AT_ONCE)
    )
    return (as_large + 1) / (_DRAWS + 1)
