"""The table of photos, in which "no" and "unseen" differ, and the table of every verdict given."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.tables import workbook_writer
from fieldsearch.review.exports import photo_rows
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.search.csv_export import write_with_coverage
from fieldsearch.store import files


class _HistoryRow(NamedTuple):
    id: int | None
    path_then: str
    verdict: str
    labels: str
    note: str
    reviewer: str
    judged_at: str
    judged_as: str
    action: int
    undone: bool
    seen: bool


def write_photos(snapshot: StudySnapshot, path: Path) -> int:
    """Write a row for each photo that is judged or in the study, and return their number."""
    photo_ids = snapshot.ranks.best_first([*snapshot.every_verdict, *_unjudged_to_list(snapshot)])
    if len(photo_ids) > workbook_writer.MOST_ROWS:
        snapshot.note("That is more than Excel can open. R can, or export fewer unseen.")
    maker = photo_rows.PhotoRows(snapshot)
    rows = (maker.row(photo) for photo in snapshot.photos(photo_ids, "Exporting"))
    write_with_coverage(path, photo_rows.COLUMNS, rows, snapshot.not_indexed)
    return len(photo_ids)


def write_history(snapshot: StudySnapshot, path: Path) -> int:
    """Write every verdict ever given, and return their number.

    They include the undone, the second reviewers', and those whose photos are gone.
    """
    rows = list(_history(snapshot))
    write_with_coverage(path, _HistoryRow._fields, rows, snapshot.not_indexed)
    return len(rows)


def _unjudged_to_list(snapshot: StudySnapshot) -> list[int]:
    unjudged = snapshot.scope.copy()
    unjudged[list(snapshot.every_verdict)] = False
    ranked = snapshot.ranks.best_first(np.flatnonzero(unjudged))
    if snapshot.options.unseen is None:
        return ranked
    kept = ranked[: max(0, snapshot.options.unseen)]
    if len(kept) < len(ranked):
        left_out = wording.count(len(ranked) - len(kept), "photo")
        snapshot.note(f"Left out, being unseen and lower down: {left_out}.")
    return kept


def _history(snapshot: StudySnapshot) -> Iterator[_HistoryRow]:
    log = snapshot.study.record.log
    entries = list(log.entries())
    paths = {} if snapshot.hider else log.paths_of([entry.subject for entry in entries])
    for entry in entries:
        verdict = snapshot.public_verdict(entry.verdict)
        yield _HistoryRow(
            id=entry.photo_id,
            path_then=files.unpack(paths.get(entry.subject) or b""),
            verdict=verdict.verdict,
            labels="; ".join(verdict.labels),
            note=verdict.note,
            reviewer=verdict.reviewer,
            judged_at=verdict.time,
            judged_as=verdict.via,
            action=verdict.action,
            undone=not entry.stands,
            seen=verdict.seen,
        )
