"""Each photo's best rank under any of a study's queries, by exact search and without learning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import Cancelled, FieldsearchError
from fieldsearch.base.jobs import Job
from fieldsearch.review.study import ALL, Study
from fieldsearch.search.query import Query

UNRANKED = np.iinfo(np.int32).max


@dataclass(frozen=True)
class StudyRanks:
    """The arrays are indexed by photo id.

    Attributes:
        queries: The study's queries.
        rank: The best rank, from 1, or `UNRANKED`.
        score: The score that went with it.
        query_number: The place in `queries` of the query that gave it.
        failures: The queries that could not be run, each with its error.
    """

    queries: list[Query]
    rank: Array
    score: Array
    query_number: Array
    failures: list[tuple[Query, Exception]]

    @classmethod
    def of(cls, study: Study, id_limit: int, job: Job) -> "StudyRanks":
        """Run the study's queries, and rank the photos whose ids are below `id_limit`."""
        ranks = cls(
            queries=study.queries,
            rank=np.full(id_limit, UNRANKED, np.int32),
            score=np.zeros(id_limit, np.float32),
            query_number=np.zeros(id_limit, np.int16),
            failures=[],
        )
        for number, query in enumerate(ranks.queries):
            job.begin("Ranking the photos", len(ranks.queries), "queries", number)
            try:
                photo_ids, scores = _search(study, query, job)
            except Cancelled:
                raise
            except (FieldsearchError, OSError) as error:  # The verdicts must get out all the same.
                ranks.failures.append((query, error))
                continue
            places = np.flatnonzero(photo_ids < id_limit)
            places = places[places + 1 < ranks.rank[photo_ids[places]]]
            improved = photo_ids[places]
            ranks.rank[improved] = places + 1
            ranks.score[improved] = scores[places]
            ranks.query_number[improved] = number
        return ranks

    def best_first(self, photo_ids: Sequence[int] | Array) -> list[int]:
        """Return the ids by rank, with the unranked last."""
        ids = np.asarray(photo_ids, np.int64)
        return list(ids[np.lexsort((ids, self.rank[ids]))].tolist())


def _search(study: Study, query: Query, job: Job) -> tuple[Array, Array]:
    results = study.search(
        query.text,
        like=query.like,
        without=query.without,
        learn=False,
        show=ALL,
        index="exact",
        job=job,
    )
    return results.scored_ids(len(results))
