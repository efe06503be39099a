"""The table of photos, in which "no" and "unseen" differ, and the table of every verdict given."""

from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.tables import write_table
from fieldsearch.review.exports.study_snapshot import COLUMNS, StudySnapshot
from fieldsearch.store import files

_EXCEL_ROWS = 1_048_575


def write_photos(findings: StudySnapshot, path: Path) -> int:
    unseen = findings.scope.copy()
    unseen[list(findings.verdicts)] = False
    ranked = findings.best_first(np.flatnonzero(unseen))
    kept = ranked[: None if findings.unseen is None else max(0, findings.unseen)]
    ids = findings.best_first([*findings.every_verdict, *kept])
    if left := len(ranked) - len(kept):
        findings.notes.append(
            f"Left out, being unseen and lower down: {wording.count(left, 'photo')}."
        )
    if len(ids) > _EXCEL_ROWS:
        findings.notes.append("That is more than Excel can open. R can, or export fewer unseen.")
    rows = ([*findings.row(photo).values()] for photo in findings.photos(ids, "Exporting"))
    write_table(path, COLUMNS, rows)
    return len(ids)


def write_history(findings: StudySnapshot, path: Path) -> int:
    """It has the undone and the second reviewers' too, and those whose photos are gone."""
    entries = list(findings.study.record.log.entries())
    paths = (
        {} if findings.coarsen else findings.study.record.log.paths_of([e.subject for e in entries])
    )
    rows = (
        (
            *(entry.photo_id, files.unpack(paths.get(entry.subject, b"")), said.verdict),
            *("; ".join(said.labels), said.note, said.reviewer, said.time, said.via),
            *(said.action, not entry.stands),
        )
        for entry in entries
        for said in [entry.verdict]
    )
    header = "id path_then verdict labels note reviewer judged_at judged_as action undone"
    write_table(path, header.split(), rows)
    return len(entries)
