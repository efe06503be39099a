"""Each photo's best rank under any of a study's queries, by exact search and without learning."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import Cancelled, FieldsearchError
from fieldsearch.base.jobs import Job
from fieldsearch.review.study import ALL, Study
from fieldsearch.search.query import Query
from fieldsearch.search.results import Results
from fieldsearch.store.views import View

# The rank of a photo that no query found. It sorts after every real rank.
UNRANKED = np.iinfo(np.int32).max


@dataclass(frozen=True)
class StudyRanks:
    """The best rank that any of a study's queries gives each photo, in arrays by photo id.

    Attributes:
        queries: The study's queries.
        rank: The best rank, from 1, or `UNRANKED`.
        score: The score that went with it.
        query_number: The place in `queries` of the query that gave it.
        failures: The queries that could not be run, each with its error.
        results: What each query that ran found, by its place in `queries`.
        study: The study.
    """

    queries: list[Query]
    rank: Array
    score: Array
    query_number: Array
    failures: list[tuple[Query, Exception]]
    results: dict[int, Results]
    study: Study

    @classmethod
    def of(cls, study: Study, id_limit: int, job: Job) -> "StudyRanks":
        """Run the study's queries, and rank the photos whose ids are below `id_limit`."""
        ranks = cls(
            queries=study.queries,
            rank=np.full(id_limit, UNRANKED, np.int32),
            score=np.zeros(id_limit, np.float32),
            query_number=np.zeros(id_limit, np.int16),
            failures=[],
            results={},
            study=study,
        )
        for number, query in enumerate(ranks.queries):
            job.begin("Ranking the photos", len(ranks.queries), "queries", number)
            try:
                results = _search(study, query, job)
                photo_ids, scores = results.scored_ids(len(results))
            except Cancelled:
                raise
            except (FieldsearchError, OSError) as error:
                # A query that fails must not keep the verdicts from being written out.
                ranks.failures.append((query, error))
                continue
            ranks.results[number] = results
            # A place in the results counts from 0, and a rank from 1.
            places = np.flatnonzero(photo_ids < id_limit)
            beats_earlier_queries = places + 1 < ranks.rank[photo_ids[places]]
            places = places[beats_earlier_queries]
            improved = photo_ids[places]
            ranks.rank[improved] = places + 1
            ranks.score[improved] = scores[places]
            ranks.query_number[improved] = number
        return ranks

    def best_first(self, photo_ids: Sequence[int] | Array) -> list[int]:
        """Return the ids by rank, with the unranked last. Equal ranks go by id."""
        ids = np.asarray(photo_ids, np.int64)
        return list(ids[np.lexsort((ids, self.rank[ids]))].tolist())

    def views_of(self, photo_ids: Sequence[int]) -> dict[int, View]:
        """Return the view that gave each photo its rank, or else that of its likeliest animal."""
        by_query = defaultdict(list)
        unranked = []
        for photo_id in photo_ids:
            if self.rank[photo_id] == UNRANKED:
                unranked.append(photo_id)
            else:
                by_query[int(self.query_number[photo_id])].append(photo_id)
        views = dict.fromkeys(unranked, View())
        if unranked:
            # If the views cannot be read, the export goes on with whole photos.
            with suppress(FieldsearchError, OSError):
                likeliest = self.study.collection.engine.likeliest_views(unranked)
                views.update(zip(unranked, likeliest, strict=True))
        for number, ids in by_query.items():
            views.update(zip(ids, self.results[number].views_of(ids), strict=True))
        return views


def _search(study: Study, query: Query, job: Job) -> Results:
    return study.search(
        query.text,
        like=query.like,
        without=query.without,
        learn=False,
        show=ALL,
        index="exact",
        job=job,
    )
