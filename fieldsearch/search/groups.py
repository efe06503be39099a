"""Collapsing an event, or near-duplicates, into the one photo of it that ranks best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Ints
from fieldsearch.filters.collapse import COLLAPSES
from fieldsearch.index.exact import Ranking


@dataclass(frozen=True)
class Groups:
    """`of` gives each photo id's group. `members` are the ids of the photos in the list."""

    kind: str
    of: Array
    members: Array

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.of[self.members])

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.sizes))

    def describe(self) -> str:
        groups = wording.count(self.count, COLLAPSES[self.kind])
        return f"{wording.count(len(self.members), 'photo')} are shown as {groups}."

    def firsts(self, photo_ids: Array) -> Ints:
        """The places at which a group first appears."""
        return np.sort(np.unique(self.of[photo_ids], return_index=True)[1])

    def rank(self, rank: Callable[[int], Ranking], photo_ids: Array, wanted: int) -> Ranking:
        """Ranks deeper until there are enough groups, however large the first ones are."""
        depth = wanted
        while True:
            depth = min(4 * depth, len(self.members)) or 1
            found = rank(depth)
            kept = self.firsts(photo_ids[found.rows])
            if len(kept) >= wanted or depth >= len(self.members):
                return Ranking(found.rows[kept], found.scores[kept], found.finder)
