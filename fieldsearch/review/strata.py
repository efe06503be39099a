"""A stratified sample of a ranking, and the interval for how many matches the ranking holds.

Nothing is assumed about the model. If it ranks at random, the interval is about as wide as a
uniform sample's. docs/studies.md has the method and its simulations.
"""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Ints

# This share of the sample is spread evenly, since a match may hide anywhere. The rest goes to the
# top of the ranking, where the matches are most likely.
_EVEN_SHARE = 0.87
_TOP_STRATUM, _DRAWS, _TAIL = 40, 20_000, 0.025


@dataclass(frozen=True)
class Design:
    """Each stratum's size, the best ranked first, and how many of it are drawn."""

    sizes: Ints
    drawn: Ints

    @classmethod
    def of(cls, population: int, sample: int) -> "Design":
        if sample >= population:
            return cls(np.array([population]), np.array([population]))
        each_stands_for, edges = population / (_EVEN_SHARE * sample), [population]
        while edges[-1] > _TOP_STRATUM:
            edges.append(edges[-1] // (2 if edges[-1] > 16 * each_stands_for else 4))
        sizes = np.diff([0, *edges[::-1]])
        even = np.round(sizes / each_stands_for).astype(np.int64)
        least = 1
        while np.minimum(sizes, np.maximum(least + 1, even)).sum() <= sample:
            least += 1
        drawn = np.minimum(sizes, np.maximum(least, even))
        while spare := sample - drawn.sum():
            drawn[np.argmax(sizes / drawn if spare > 0 else drawn)] += np.sign(spare)
        return cls(sizes, drawn)

    def draw(self, seed: int) -> list[Ints]:
        """For each stratum, places in the ranking."""
        random, starts = np.random.default_rng(seed), np.cumsum(self.sizes) - self.sizes
        strata = zip(starts, self.sizes, self.drawn, strict=True)
        return [start + random.choice(size, count, replace=False) for start, size, count in strata]

    def total(self, matches: Array) -> float:
        """The unbiased estimate, from each stratum's matches in the sample."""
        return float((matches * self.sizes / self.drawn).sum())

    def interval(self, sure: Array, possible: Array, draws: int = _DRAWS) -> tuple[int, int]:
        """At 95%. The low end counts only the `sure` matches, and the high end all `possible`."""
        low = self._totals(sure, draws)
        high = low if np.array_equal(sure, possible) else self._totals(possible, draws)
        return (
            int(np.quantile(low, _TAIL, method="lower")),
            int(np.quantile(high, 1 - _TAIL, method="higher")),
        )

    def _totals(self, matches: Array, draws: int) -> Array:
        """A mid-p confidence distribution, after Fay and Kim (2017), with finite strata.

        Half of it is as if one more match had been seen where that weighs most, and half as if
        one more miss had.
        """
        random, unseen = np.random.default_rng(0), self.sizes - self.drawn
        mixed = (matches > 0) & (matches < self.drawn)
        # So that each beta has the unbiased variance of its stratum's rate.
        shrink = np.where(mixed, np.maximum(self.drawn - 2, 1) / self.drawn, 1)
        hits, misses = matches * shrink, (self.drawn - matches) * shrink
        more_hits, more_misses = hits.copy(), misses.copy()
        could_hide = unseen * (1 - (2 * _TAIL) ** (1 / self.drawn))
        more_hits[np.argmax(could_hide * (misses > 0))] += 1
        more_misses[np.argmax(unseen / self.drawn * (hits > 0))] += 1
        more_misses[misses == 0] = 1
        totals = []
        for a, b in ((more_hits, misses), (hits, more_misses)):
            rates = random.beta(np.maximum(a, 1e-3), np.maximum(b, 1e-3), (draws // 2, len(a)))
            rates = np.where(a == 0, 0, np.where(b == 0, 1, rates))
            totals.append(random.binomial(unseen, rates).sum(axis=1) + matches.sum())
        return np.concatenate(totals)
