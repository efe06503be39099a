"""Which of a study's photos are listed, and the vector that its queries and verdicts make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Floats, Mask, unit
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.selection import Selection
from fieldsearch.reports.own_photos import without_benchmark_photos
from fieldsearch.review.study_record import StudyRecord
from fieldsearch.review.verdicts import NO, UNSEEN, VERDICTS, YES, Verdict, only_seen
from fieldsearch.search.query import Query
from fieldsearch.search.searcher import Searcher
from fieldsearch.store.vectors import Snapshot

ALL = "all"
# The frames that have their event's verdict, and that nobody has looked at.
EVENT_ONLY = "event-only"
SHOWS = (UNSEEN, ALL, *VERDICTS, EVENT_ONLY)


@dataclass(frozen=True)
class Listing:
    """The photos to list. Those in `last`, a mask by photo id, come after all the others."""

    selection: Selection
    last: Mask | None = None

    @property
    def notes(self) -> list[str]:
        """What the user should know about the order."""
        if self.last is None:
            return []
        frames = wording.count(int(self.last.sum()), "frame")
        return [f"Listed last: {frames} that nobody has looked at, of events already judged."]


def listing(
    record: StudyRecord, filters: Filters | None, show: str, collapse: str | None, job: Job
) -> Listing:
    """Return the photos that pass the filters, or the study's own, and that `show` names.

    Frames that only have their event's verdict are unseen. They are listed last, so that a review
    moves on to other events. A collapsed list is reviewed by groups, and leaves them out.

    Raises:
        QueryError: If `show` is not one of `SHOWS`.
    """
    if show not in SHOWS:
        raise QueryError(f"“{show}” cannot be shown. Choose: {', '.join(SHOWS)}.")
    if filters is None:
        passing = record.selection(job)
    else:
        passing = record.engine.selector.select(filters, job)
        passing = without_benchmark_photos(record.engine, passing, job)
    if show == ALL:
        return Listing(passing)
    if show in VERDICTS:
        counted = record.counted_within(passing.passing, job)
        wanted = [photo_id for photo_id, verdict in counted.items() if verdict.verdict == show]
        return Listing(passing.narrowed(wanted, keep=True))

    verdicts = record.verdicts_within(passing.passing)
    not_seen = [photo_id for photo_id, verdict in verdicts.items() if not verdict.seen]
    if show == EVENT_ONLY:
        return Listing(passing.narrowed(not_seen, keep=True))
    if collapse or not not_seen:
        return Listing(passing.narrowed(list(verdicts), keep=False))
    unseen = passing.narrowed(list(only_seen(verdicts)), keep=False)
    return Listing(unseen, last=passing.narrowed(not_seen, keep=True).passing)


def query_vector(
    searcher: Searcher,
    snapshot: Snapshot,
    queries: Sequence[Query],
    verdicts: Mapping[int, Verdict],
) -> tuple[Floats, int]:
    """Return the vector to rank by, and how many verdicts taught it.

    An unsure verdict teaches nothing, and nor does a frame that nobody looked at.

    Raises:
        QueryError: If there is neither a query nor a match.
    """
    vectors = [searcher.queries.vector(query, snapshot) for query in queries]
    start = None
    if len(vectors) == 1:
        start = vectors[0]
    elif vectors:
        start = unit(np.sum(vectors, axis=0))

    matches = _teaching_ids(YES, verdicts, snapshot)
    rejects = _teaching_ids(NO, verdicts, snapshot)
    taught = len(matches) + len(rejects)
    if start is not None and not taught:
        return start, 0
    if start is None and not len(matches):
        raise QueryError(
            "The study has no query, and no match to learn from. Search for something."
        )
    return searcher.learner.fit(start, matches, rejects, searcher.matcher(snapshot)), taught


def _teaching_ids(kind: str, verdicts: Mapping[int, Verdict], snapshot: Snapshot) -> Array:
    seen = only_seen(verdicts)
    ids = np.array([photo_id for photo_id in seen if seen[photo_id].verdict == kind], np.int64)
    return np.asarray(ids[snapshot.has(ids)])
