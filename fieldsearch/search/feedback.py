"""Learning from verdicts: a linear model that starts as the query and is moved by each of them.

It is a support vector machine with a squared hinge. Its penalty is the distance from the query, as
measured by the collection's own covariance. So a direction in which all photos vary, such as day
against night, counts for less than one that sets the matches apart.
"""

import threading
from dataclasses import dataclass, replace

import numpy as np

from fieldsearch.base.arrays import Array, Floats, unit, widen
from fieldsearch.index.matches import ViewMatcher

# These four were tuned on the validation queries, as docs/performance.md describes.
# What is added to the covariance's diagonal, as a share of its mean.
_SHRINKAGE = 0.25
# The scores that a yes has to reach and a no has to stay below, in multiples of a typical score.
_YES_TARGET = 3.0
_NO_TARGET = 0.5
# How far verdicts may miss their targets. More keeps the result nearer to the query.
_SLACK = 2.0

# The typical score is the mean of this many of the best judged photos.
_BEST_PHOTOS = 10
# The latest so many of yes, and of no, are used.
_MOST_VERDICTS = 600
_COVARIANCE_SAMPLE = 4096
_MOST_NEWTON_STEPS = 20


@dataclass(frozen=True)
class _VectorStatistics:
    """How the vectors of a collection are spread, when it had `vector_count` of them."""

    vector_count: int
    mean: Array
    covariance: Array
    # The inverse of the shrunk covariance.
    precision: Array


class Learner:
    """Learns query vectors for one space. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._statistics: _VectorStatistics | None = None

    def fit(self, query: Floats | None, yes: Array, no: Array, matcher: ViewMatcher) -> Floats:
        """Return the unit vector that ranks photos as the verdicts teach.

        Args:
            query: The query's vector, or None to start from the matches, of which there must be
                one at least.
            yes: The ids of the matches, the latest last. Each must have a vector.
            no: The ids of the rejected photos, likewise.
            matcher: The vectors. A verdict teaches by the view of its photo that matches the query.
        """
        yes = yes[-_MOST_VERDICTS:]
        no = no[-_MOST_VERDICTS:]
        statistics = self._statistics_of(matcher)
        start = query
        if start is None:
            likeliest = widen(replace(matcher, query=None).matched_vectors(yes))
            start = unit((likeliest - statistics.mean).mean(axis=0))
        matched = replace(matcher, query=start).matched_vectors(np.concatenate([yes, no]))
        judged = widen(matched) - statistics.mean
        signs = np.repeat([1.0, -1.0], [len(yes), len(no)])

        scores = judged @ start
        score_spread = np.sqrt(abs(start @ statistics.covariance @ start))
        typical_score = max(np.sort(scores)[-_BEST_PHOTOS:].mean(), score_spread)
        targets = np.where(signs > 0, _YES_TARGET, _NO_TARGET) * typical_score

        # The direction in which each verdict moves the query.
        pulls = judged @ statistics.precision
        kernel = (pulls @ judged.T).astype(float)
        weights = _verdict_weights(kernel, targets - scores, signs)
        return unit(start + weights @ pulls)

    def _statistics_of(self, matcher: ViewMatcher) -> _VectorStatistics:
        vector_count = matcher.snapshot.count + int(np.count_nonzero(matcher.views.in_use))
        with self._lock:
            if self._statistics is None or self._statistics.vector_count != vector_count:
                self._statistics = _measure(matcher, vector_count)
            return self._statistics


def _measure(matcher: ViewMatcher, vector_count: int) -> _VectorStatistics:
    """Measure the likeliest views, lest verdicts teach only that close-ups differ from frames."""
    photo_ids = matcher.snapshot.sample_ids(_COVARIANCE_SAMPLE)
    sample = widen(replace(matcher, query=None).matched_vectors(photo_ids))
    mean = sample.mean(axis=0)
    centred = sample - mean
    covariance = (centred.T @ centred / len(sample)).astype(float)
    ridge = _SHRINKAGE * covariance.diagonal().mean() + 1e-12
    precision = np.linalg.inv(covariance + ridge * np.eye(len(mean)))
    return _VectorStatistics(vector_count, mean, covariance, precision.astype(np.float32))


def _verdict_weights(kernel: Array, gaps: Array, signs: Array) -> Array:
    """Solve for each verdict's weight by Newton's method.

    Each step fits the verdicts that fall short of their targets, until those stay the same.
    `gaps` holds each target less the score under the query, and `signs` 1 for yes and -1 for no.
    """
    slack = _SLACK * kernel.diagonal().mean() + 1e-9
    falls_short = signs * gaps > 0
    for _ in range(_MOST_NEWTON_STEPS):
        among_short = kernel[np.ix_(falls_short, falls_short)]
        regularised = among_short + slack * np.eye(len(among_short))
        weights = np.zeros(len(signs))
        weights[falls_short] = np.linalg.solve(regularised, gaps[falls_short])
        still_short = signs * (gaps - kernel @ weights) > 0
        if (still_short == falls_short).all():
            break
        falls_short = still_short
    return weights
