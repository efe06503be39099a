"""Simulated reviews: how often the interval for the matches left holds, and how wide it is.

python -m benchmarks.estimate_coverage

A match scores higher than other photos by a separation, in standard deviations. A "hidden" subject
has a fifth of its matches score like any other photo. The reviewer judges the top of the ranking,
stops somewhere, and then judges a sample. The baselines are uniform samples of the same size, with
the exact hypergeometric interval and with its mid-p form.
"""

import json
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from benchmarks.meters import parser
from fieldsearch.base.arrays import Mask
from fieldsearch.review.missed_matches import USUAL_SIZE
from fieldsearch.review.strata import Design

# The least and most matches, for each size of collection.
SUBJECTS = {
    "common": {3000: (100, 600), 500_000: (10_000, 100_000)},
    "rare": {3000: (5, 30), 500_000: (20, 1000)},
}
MODELS = {"finds it": ((2.5, 4.5), 0), "hidden": ((2.5, 4.5), 0.2), "blind": ((0, 0), 0)}
_SAMPLES_EACH = 5


def reviews(
    size: int, subject: str, model: str, count: int, random: np.random.Generator
) -> Iterator[Mask]:
    """For each, which of the unseen photos match, in the order of the ranking."""
    separations, hidden = MODELS[model]
    for _ in range(count):
        matches = int(np.exp(random.uniform(*np.log(SUBJECTS[subject][size]))))
        scores = random.standard_normal(size, np.float32)
        scores[int(hidden * matches) : matches] += random.uniform(*separations)
        reviewed = int(max(20, min(matches, 2000) * random.uniform(0.2, 1.5)))
        yield (np.argsort(-scores) < matches)[reviewed:]


@cache
def _log_factorials() -> np.ndarray:
    return np.concatenate([[0], np.cumsum(np.log(np.arange(1, 500_001)))])


def uniform_widths(size: int, sample: int, seen: int) -> list[int]:
    """Of the exact interval and the mid-p one, by inverting the hypergeometric tails."""
    log, unsampled = _log_factorials(), size - sample

    def edge(extra_hit: int) -> np.ndarray:
        """The distribution of the matches outside the sample whose quantile is one exact bound."""
        a, b, more = seen + extra_hit, sample - seen + 1 - extra_hit, np.arange(unsampled + 1)
        if not (a and b):
            return (more >= (unsampled if a else 0)).astype(float)
        rest = unsampled - more
        mass = log[more + a - 1] - log[more] + log[rest + b - 1] - log[rest]
        mass = np.exp(mass - mass.max())
        return np.cumsum(mass / mass.sum())

    low, high = edge(0), edge(1)
    pairs = ((low, high), ((low + high) / 2,) * 2)
    return [int(np.searchsorted(b, 0.975) - np.searchsorted(a, 0.025)) for a, b in pairs]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--reviews", type=int, default=500, help="for each line")
    arguments.add_argument("--sample", type=int, default=USUAL_SIZE)
    options, random = arguments.parse_args(), np.random.default_rng(2)
    for size, subject, model in product((3000, 500_000), SUBJECTS, MODELS):
        outcomes = []
        for unseen in reviews(size, subject, model, options.reviews // _SAMPLES_EACH, random):
            design, truth = Design.of(len(unseen), options.sample), int(unseen.sum())
            for seed in random.integers(2**31, size=_SAMPLES_EACH).tolist():
                found = np.array([unseen[places].sum() for places in design.draw(seed)])
                low, high = design.interval(found, found)
                seen = int(random.hypergeometric(truth, len(unseen) - truth, options.sample))
                widths = uniform_widths(len(unseen), options.sample, seen)
                outcomes.append((low <= truth <= high, high - low, *widths))
        covered, width, exact, mid_p = np.mean(outcomes, axis=0).tolist()
        line = {"photos": size, "subject": subject, "model": model, "reviews": len(outcomes)}
        ratios = {
            "against exact": round(width / exact, 3),
            "against mid-p": round(width / mid_p, 3),
        }
        print(json.dumps(line | {"covered": covered, "width": round(width)} | ratios), flush=True)


if __name__ == "__main__":
    main()
