"""Ranking a benchmark's photos with one of our models, or at random."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from fieldsearch.base.arrays import Floats, Ints, widen
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets.benchmark import BenchQuery
from fieldsearch.bench.metrics import K
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.settings import Settings
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.selection import Selector
from fieldsearch.index.ranking import Candidates, PhotoRanking
from fieldsearch.search.searcher import Searcher

# One pass over the vectors serves this many queries, which are then saved.
BATCH = 64
# Below any cosine, for a candidate that has no vector.
UNSCORED = -2.0


@dataclass(frozen=True)
class ScoredPhoto:
    """A photo by its id in the collection, by the benchmark's name or path for it, or both."""

    photo_id: int
    name: str | None
    score: float


@dataclass(frozen=True)
class Answer:
    """A model's scores for one query, before they are judged against the labels.

    Attributes:
        query: The query.
        photos: The scored photos, in any order.
        index_recall: The share of exact search's top 50 that an approximate index found.
        taxa: The taxa that the photos were filtered by.
        unscored: How many photos a reranker or a table of scores gave no score.
        from_text: How many a server scored only 1 or 0, from the text of its reply, because it
            gave no log-probabilities.
    """

    query: BenchQuery
    photos: list[ScoredPhoto]
    index_recall: float | None = None
    taxa: tuple[str, ...] = ()
    unscored: int = 0
    from_text: int = 0

    def best_first(self) -> list[ScoredPhoto]:
        """Return the photos by falling score. Equal scores keep their order."""
        return sorted(self.photos, key=lambda photo: -photo.score)


def at_random(queries: Sequence[BenchQuery], pool: Pool, seed: int) -> Iterator[list[Answer]]:
    """Yield the Random baseline's answers, each drawn from its query's id and the seed alone."""
    # A place is a position in `pool.photo_ids`.
    names = {place: str(path) for place, path in pool.unindexed.items()}
    names |= {place: name for name, place in pool.places.items()}
    answers = []
    for query in queries:
        random = np.random.default_rng([abs(seed), xxhash.xxh32_intdigest(query.id.encode())])
        if query.candidates:
            places = [pool.places[name] for name in query.candidates]
        else:
            size = len(pool.photo_ids)
            places = random.choice(size, min(K, size), replace=False).tolist()
        photos = [
            ScoredPhoto(int(pool.photo_ids[place]), names.get(place), random.random())
            for place in places
        ]
        answers.append(Answer(query, photos))
    yield answers


class ModelRanker:
    """Ranks a pool by whole frames' vectors and the query's words, as INQUIRE's paper does.

    Close-ups are not searched, and no metadata is used unless the taxon filter is on.

    Attributes:
        photo_ids: The pool's photos that have a vector, and so are ranked.
    """

    def __init__(
        self, searcher: Searcher, selector: Selector, pool: Pool, settings: Settings, job: Job
    ) -> None:
        self._searcher = searcher
        self._selector = selector
        self._pool = pool
        self._settings = settings
        self._job = job
        self._depth = max(K, settings.rerank.depth) if settings.rerank else K
        self._snapshot = searcher.space.snapshot()
        self._candidates = Candidates.of_photos(self._snapshot, pool.photo_ids)
        self.photo_ids: Ints = self._candidates.photo_ids.astype(np.int64)

    def count_with_vector(self, names: Iterable[str]) -> int:
        """Count the benchmark's names whose photos are ranked."""
        photo_ids = [self._pool.id_of(name) for name in names]
        return int(np.count_nonzero(self._snapshot.has(photo_ids)))

    def answers(self, queries: Sequence[BenchQuery]) -> Iterator[list[Answer]]:
        """Yield the queries' answers, a batch at a time."""
        job = self._job
        for first in range(0, len(queries), BATCH):
            batch = queries[first : first + BATCH]
            job.begin("Encoding the queries", len(queries), "queries", done=first)
            vectors = []
            for query in batch:
                vectors.append(self._searcher.model.text.encode(query.text, truncate=True))
                job.advance()
            if self._settings.task == "rerank":
                yield list(map(self._rerank, batch, vectors))
            else:
                job.begin("Ranking the photos", self._candidates.count)
                rankings = self._candidates.rank_exactly(np.array(vectors), self._depth, job)
                yield list(map(self._fullrank, batch, vectors, rankings))

    def _rerank(self, query: BenchQuery, vector: Floats) -> Answer:
        """Answer the Rerank task: score each of the query's fixed candidates."""
        photo_ids = np.array([self._pool.id_of(name) for name in query.candidates], np.int64)
        has_vector = self._snapshot.has(photo_ids)
        image_vectors = widen(self._snapshot.vectors_of(photo_ids[has_vector]))
        scores = np.full(len(photo_ids), UNSCORED)
        # Not a matrix product, in which equal rows may round differently and so lose their tie.
        scores[has_vector] = (image_vectors * vector).sum(axis=1)
        photos = map(ScoredPhoto, photo_ids.tolist(), query.candidates, scores.tolist())
        return Answer(query, list(photos))

    def _fullrank(self, query: BenchQuery, vector: Floats, exact: PhotoRanking) -> Answer:
        """Answer the Fullrank task, given the query's exact ranking of the whole pool."""
        candidates = self._candidates
        taxa = self._taxa_to_filter_by(query)
        if taxa:
            selection = self._selector.select(Filters(taxa=taxa), self._job)
            candidates = candidates.passing(selection.passing)
            [exact] = candidates.rank_exactly(vector[None], self._depth, Job())

        ranking = exact
        index_recall = None
        index = self._settings.index
        if index != "exact":
            ranking = self._searcher.finder.rank(candidates, vector, self._depth, index, self._job)
            index_recall = ranking.recall_of(exact, K)
        self._job.check()
        scored = zip(ranking.photo_ids.tolist(), ranking.scores.tolist(), strict=True)
        photos = [ScoredPhoto(photo_id, None, score) for photo_id, score in scored]
        return Answer(query, photos, index_recall, taxa)

    def _taxa_to_filter_by(self, query: BenchQuery) -> tuple[str, ...]:
        if not self._settings.taxon_filter:
            return ()
        named = self._selector.taxonomy(self._job).named_in(query.text)
        return tuple(taxon.unique_name for taxon in named)
