"""Learning from verdicts: a linear model that starts as the query and is moved by each of them.

It is a support vector machine with a squared hinge. Its penalty is the distance from the query, as
measured by the collection's own covariance. So a direction in which all photos vary, such as day
against night, counts for less than one that sets the matches apart.
"""

import threading

import numpy as np

from fieldsearch.base.arrays import Array, Floats, unit, widen
from fieldsearch.store.vectors import Snapshot

# Tuned on the validation queries. The targets are multiples of the best judged photos' scores.
_SHRINKAGE, _YES_TARGET, _NO_TARGET, _SLACK = 0.25, 3.0, 0.5, 2.0
_SAMPLE, _MOST_OF_EACH, _BEST, _ROUNDS = 4096, 600, 10, 20


class Learner:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shape: tuple[int, Array, Array, Array] | None = None

    def vector(self, query: Floats | None, yes: Array, no: Array, snapshot: Snapshot) -> Floats:
        """`yes` and `no` are rows, the latest last. Without a query there has to be a yes."""
        yes, no = yes[-_MOST_OF_EACH:], no[-_MOST_OF_EACH:]
        mean, covariance, metric = self._shape_of(snapshot)
        judged = np.nan_to_num(widen(snapshot.take(np.concatenate([yes, no])))) - mean
        start = unit(judged[: len(yes)].mean(axis=0)) if query is None else query
        signs, scores = np.repeat([1.0, -1.0], [len(yes), len(no)]), judged @ start
        scale = max(np.sort(scores)[-_BEST:].mean(), np.sqrt(abs(start @ covariance @ start)))
        gaps = np.where(signs > 0, _YES_TARGET, _NO_TARGET) * scale - scores
        pulls = judged @ metric
        kernel = (pulls @ judged.T).astype(float)
        slack, short = _SLACK * kernel.diagonal().mean() + 1e-9, signs * gaps > 0
        for _ in range(_ROUNDS):  # Newton's method: fit those that fall short of their target.
            among, weights = kernel[np.ix_(short, short)], np.zeros(len(signs))
            weights[short] = np.linalg.solve(among + slack * np.eye(len(among)), gaps[short])
            before, short = short, signs * (gaps - kernel @ weights) > 0
            if (before == short).all():
                break
        return unit(start + weights @ pulls)

    def _shape_of(self, snapshot: Snapshot) -> tuple[Array, Array, Array]:
        with self._lock:
            if self._shape is None or self._shape[0] != snapshot.count:
                sample = np.nan_to_num(widen(snapshot.sample(_SAMPLE)))
                centred = sample - (mean := sample.mean(axis=0))
                covariance = (centred.T @ centred / len(sample)).astype(float)
                ridge = _SHRINKAGE * covariance.diagonal().mean() + 1e-12
                metric = np.linalg.inv(covariance + ridge * np.eye(len(mean)))
                self._shape = (snapshot.count, mean, covariance, metric.astype(np.float32))
            return self._shape[1:]
