"""A ranking that deepens as it is read."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, overload

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array
from fieldsearch.index.exact import Ranking
from fieldsearch.search.groups import Groups
from fieldsearch.search.query import Query
from fieldsearch.store.photos import Photo

_PAGE = 1000


@dataclass(frozen=True)
class Hit(Photo):
    """A photo in a ranking. `rank` counts from 1, and `score` is a cosine, not a probability."""

    rank: int
    score: float


@dataclass(frozen=True)
class Coverage:
    """`searched` photos were ranked. `waiting` more would have been, had they been indexed."""

    searched: int
    waiting: int

    def describe(self) -> str:
        if not self.waiting:
            return f"Searched {wording.count(self.searched, 'photo')}."
        total = self.searched + self.waiting
        return (
            f"Searched {self.searched:,} of {wording.count(total, 'photo')} "
            f"({100 * self.searched // total}%). The rest are not indexed yet."
        )


class Results:
    """Every photo searched, best first. A place, once read, keeps its photo as you read deeper.

    Photos indexed after the search are not in it. Any thread may read it.
    """

    def __init__(
        self,
        rank: Callable[[int], Ranking],
        photo_ids: Array,
        describe: Callable[[list[int]], dict[int, Photo]],
        *,
        depth: int,
        query: Query,
        model: str,
        coverage: Coverage,
        notes: Sequence[str],
        groups: Groups | None = None,
    ) -> None:
        if groups:
            rank, notes = partial(groups.rank, rank, photo_ids), [*notes, groups.describe()]
        self._groups = groups
        self.asked, self.query = query, query.describe()
        self.model, self.coverage, self.notes = model, coverage, list(notes)
        # What reranked the first places, if anything did.
        self.reranker: str | None = None
        # How many of a study's verdicts shaped the ranking.
        self.verdicts_learned = 0
        self.head: Sequence[Hit] = ()
        self._rank, self._photo_ids, self._describe = rank, photo_ids, describe
        self._lock = threading.Lock()
        self._ranking = rank(min(depth, len(self)) or 1)
        # The finder that answered: "exact", "scan" or "hnsw".
        self.index = self._ranking.finder

    def __len__(self) -> int:
        return self._groups.count if self._groups else self.coverage.searched

    @overload
    def __getitem__(self, place: int) -> Hit: ...
    @overload
    def __getitem__(self, place: slice) -> list[Hit]: ...
    def __getitem__(self, place: int | slice) -> Hit | list[Hit]:
        chosen = range(len(self))[place]
        places = [chosen] if isinstance(chosen, int) else chosen
        ranking = self._deepened(max(places, default=-1) + 1)
        ids = self._photo_ids[ranking.rows[places]].tolist()
        photos = self._describe(ids)
        if groups := self._groups:
            sizes = groups.sizes[groups.of[ids]].tolist()
            photos = {
                n: replace(photos[n], group_size=size) for n, size in zip(ids, sizes, strict=True)
            }
        hits = [
            Hit(**vars(photos[number]), rank=at + 1, score=round(float(ranking.scores[at]), 6))
            for at, number in zip(places, ids, strict=True)
        ]
        hits = [self.head[hit.rank - 1] if hit.rank <= len(self.head) else hit for hit in hits]
        return hits[0] if isinstance(chosen, int) else hits

    def __iter__(self) -> Iterator[Hit]:
        first, size = 0, max(1, min(_PAGE, len(self._ranking.rows)))
        while first < len(self):
            yield from self[first : first + size]
            first, size = first + size, _PAGE

    def to_json(self, k: int) -> list[dict[str, Any]]:
        return [hit.to_json() | {"index": self.index} for hit in self[:k]]

    def scored_ids(self, count: int) -> tuple[Array, Array]:
        """The ids and scores of the best, without reading anything else about them."""
        ranking, head = self._deepened(min(count, len(self))), self.head[:count]
        ids, scores = self._photo_ids[ranking.rows[:count]], ranking.scores[:count].copy()
        ids[: len(head)], scores[: len(head)] = [h.id for h in head], [h.score for h in head]
        return ids, scores

    def with_head(self, head: Sequence[Hit], notes: Sequence[str], reranker: str) -> "Results":
        """A copy in which the photos of the first places stand in another order."""
        other = copy.copy(self)
        other.head, other.notes, other.reranker = head, [*self.notes, *notes], reranker
        return other

    def _deepened(self, depth: int) -> Ranking:
        with self._lock:
            held = self._ranking
            if depth > len(held.rows):
                deeper = self._rank(min(len(self), max(1000, 4 * depth)))
                keys = [each.rows for each in (deeper, held)]
                if self._groups:
                    keys = [self._groups.of[self._photo_ids[rows]] for rows in keys]
                new = ~np.isin(keys[0], keys[1], kind="table")
                self._ranking = Ranking(
                    np.concatenate([held.rows, deeper.rows[new]]),
                    np.concatenate([held.scores, deeper.scores[new]]),
                )
            return self._ranking
