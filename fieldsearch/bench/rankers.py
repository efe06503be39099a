"""Ranking a benchmark's photos with one of our models, or at random."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from fieldsearch.base.arrays import Floats, Ints, Mask, widen
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets.benchmark import BenchQuery
from fieldsearch.bench.metrics import K
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.settings import Settings
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.selection import Selector
from fieldsearch.index import exact
from fieldsearch.index.exact import Ranking
from fieldsearch.search.searcher import Searcher

# One pass over the vectors serves this many queries, which are then saved.
BATCH = 64
# Below any cosine, for a candidate that has no vector.
UNSCORED = -2.0


@dataclass(frozen=True)
class Ranked:
    """A photo by its id in the collection, by the benchmark's name or path for it, or both."""

    photo_id: int
    name: str | None
    score: float


@dataclass(frozen=True)
class Answer:
    query: BenchQuery
    ranked: list[Ranked]
    # The share of exact search's top 50 that another index found.
    index_recall: float | None = None
    taxa: tuple[str, ...] = ()
    # Photos that a second stage, or a table, had no score for, and those scored only 1 or 0.
    unscored: int = 0
    from_text: int = 0


def at_random(queries: Sequence[BenchQuery], pool: Pool, seed: int) -> Iterator[list[Answer]]:
    names, answers = {place: name for name, place in pool.places.items()}, []
    for query in queries:
        random = np.random.default_rng([abs(seed), xxhash.xxh32_intdigest(query.id.encode())])
        if query.candidates:
            places = [pool.places[name] for name in query.candidates]
        else:
            size = len(pool.photo_ids)
            places = random.choice(size, min(K, size), replace=False).tolist()
        ranked = [
            Ranked(int(pool.photo_ids[at]), names.get(at) or _file_at(pool, at), random.random())
            for at in places
        ]
        answers.append(Answer(query, ranked))
    yield answers


def _file_at(pool: Pool, place: int) -> str | None:
    return str(pool.unindexed[place]) if place in pool.unindexed else None


class ModelRanker:
    """Sees vectors and the words of the query. Only the taxon filter adds metadata."""

    def __init__(
        self, searcher: Searcher, selector: Selector, pool: Pool, settings: Settings, job: Job
    ) -> None:
        self._searcher, self._selector, self._pool = searcher, selector, pool
        self._settings, self._job = settings, job
        self._depth = max(K, settings.rerank.depth if settings.rerank else 0)
        self._snapshot = snapshot = searcher.space.snapshot()
        rows = snapshot.rows_of(pool.photo_ids)
        self.allowed: Mask = np.zeros(snapshot.rows, bool)
        self.allowed[rows[rows >= 0]] = True
        self.photo_ids: Ints = snapshot.photo_ids[self.allowed].astype(np.int64)

    def has_vector(self, name: str) -> bool:
        return bool(self._snapshot.rows_of([self._pool.id_of(name)])[0] >= 0)

    def answers(self, queries: Sequence[BenchQuery]) -> Iterator[list[Answer]]:
        for first in range(0, len(queries), BATCH):
            batch, vectors = queries[first : first + BATCH], []
            self._job.begin("Encoding the queries", len(queries), "queries", first)
            for query in batch:
                vectors.append(self._searcher.model.text.encode(query.text, truncate=True))
                self._job.advance()
            if self._settings.task == "rerank":
                yield list(map(self._rerank, batch, vectors))
                continue
            self._job.begin("Ranking the photos", int(np.count_nonzero(self.allowed)))
            best = exact.search_many(
                self._snapshot, np.array(vectors), self.allowed, self._depth, self._job
            )
            yield list(map(self._fullrank, batch, vectors, best))

    def _rerank(self, query: BenchQuery, vector: Floats) -> Answer:
        ids = [self._pool.id_of(name) for name in query.candidates]
        rows, scores = self._snapshot.rows_of(ids), np.full(len(ids), UNSCORED)
        # Not a matrix product, in which equal rows may round differently and so lose their tie.
        scores[rows >= 0] = (widen(self._snapshot.take(rows[rows >= 0])) * vector).sum(axis=1)
        return Answer(query, list(map(Ranked, ids, query.candidates, scores.tolist())))

    def _fullrank(self, query: BenchQuery, vector: Floats, best: Ranking) -> Answer:
        snapshot, allowed, job = self._snapshot, self.allowed, self._job
        taxa, recall = tuple[str, ...](), None
        if self._settings.taxon_filter:
            taxa = tuple(t.unique_name for t in self._selector.taxonomy(job).named_in(query.text))
        if taxa:
            selection = self._selector.select(Filters(taxa), job)
            allowed = allowed & self._searcher.candidates(snapshot, selection).allowed
            [best] = exact.search_many(snapshot, vector[None], allowed, self._depth, Job())
        if (index := self._settings.index) != "exact":
            found = self._searcher.finder.search(snapshot, vector, allowed, self._depth, index, job)
            best, recall = found, exact.recall(found.rows[:K], best.rows[:K])
        job.check()
        ids, scores = snapshot.photo_ids[best.rows].tolist(), best.scores.tolist()
        return Answer(query, list(map(Ranked, ids, [None] * len(ids), scores)), recall, taxa)
