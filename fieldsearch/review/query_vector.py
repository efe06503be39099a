"""From a study's queries and verdicts to one vector."""

from collections.abc import Mapping, Sequence

import numpy as np

from fieldsearch.base.arrays import Floats, unit
from fieldsearch.base.errors import QueryError
from fieldsearch.review.verdicts import NO, YES, Verdict
from fieldsearch.search.query import Query
from fieldsearch.search.searcher import Searcher
from fieldsearch.store.vectors import Snapshot


def vector(
    searcher: Searcher,
    snapshot: Snapshot,
    queries: Sequence[Query],
    verdicts: Mapping[int, Verdict],
) -> tuple[Floats, int]:
    """Also returns how many verdicts taught it. An unsure one teaches nothing."""
    asked = [searcher.queries.vector(query, snapshot) for query in queries]
    start = unit(np.sum(asked, axis=0)) if len(asked) > 1 else asked[0] if asked else None
    yes, no = (
        snapshot.rows_of([number for number, each in verdicts.items() if each.verdict == kind])
        for kind in (YES, NO)
    )
    yes, no = yes[yes >= 0], no[no >= 0]
    if start is not None and not len(yes) + len(no):
        return start, 0
    if start is None and not len(yes):
        raise QueryError(
            "The study has no query, and no match to learn from. Search for something."
        )
    return searcher.learner.vector(start, yes, no, snapshot), len(yes) + len(no)
