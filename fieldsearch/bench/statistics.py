"""How sure a benchmark's figures are. The queries are the sample, and every draw is seeded."""

from collections.abc import Sequence

import numpy as np

# The draws are made in batches, to bound their memory.
_BATCHES = 20
_DRAWS_A_BATCH = 500


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the 95% percentile interval of the mean."""
    random = np.random.default_rng(0)
    shape = (_DRAWS_A_BATCH, len(values))
    means = [random.choice(values, shape).mean(axis=1) for _ in range(_BATCHES)]
    low, high = np.percentile(means, (2.5, 97.5)).tolist()
    return low, high


def sign_flip_p(differences: Sequence[float]) -> float:
    """Return how often so large a mean, of either sign, arises if each sign is a coin's toss."""
    random = np.random.default_rng(0)
    # Rounding must not make an equal sum count as smaller.
    observed = abs(sum(differences)) - 1e-9
    as_large = 0
    for _ in range(_BATCHES):
        signs = random.choice((-1.0, 1.0), (_DRAWS_A_BATCH, len(differences)))
        as_large += int(np.count_nonzero(np.abs(signs @ differences) >= observed))
    return (as_large + 1) / (_BATCHES * _DRAWS_A_BATCH + 1)
