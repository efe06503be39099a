"""Matches by label, taxon, site and month, each with how many were reviewed out of how many."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.tables import write_table
from fieldsearch.reports import effort
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.review.verdicts import NO, UNSURE, YES
from fieldsearch.store import datasets

COLUMNS = (
    *("by", "name", "label", "photos", "reviewed", "yes", "no", "unsure", "unseen", "events"),
    *("trap_nights", "events_per_trap_night"),
)
UNKNOWN = "(unknown)"
Groups = dict[str, Array]


def write(findings: StudySnapshot, path: Path) -> int:
    found = list(rows(findings))
    write_table(path, COLUMNS, ([*row.values()] for row in found))
    return len(found)


def rows(findings: StudySnapshot) -> Iterator[dict[str, Any]]:
    """A label's rows count as yes the matches that have it, and as no the other matches."""
    size, sites = len(findings.scope), _labelled(findings, "sites")
    nights = effort.trap_nights(
        findings.collection.engine.store.db, findings.study.filters, {*sites}
    )
    by_month = {month for months in nights.values() for month in months}
    trapped, none = np.zeros(size, bool), np.empty(0, np.int64)
    for site in nights.keys() & sites.keys():
        trapped[sites[site]] = True
    breakdowns: dict[str, Groups] = {
        "all": {"": np.flatnonzero(findings.scope)},
        "taxon": _with_unknown(findings, _taxa(findings)),
        "site": _with_unknown(findings, dict.fromkeys(nights, none) | sites),
        "month": _with_unknown(findings, dict.fromkeys(by_month, none) | _months(findings)),
    }
    if nights and not trapped[findings.matches].all():
        findings.notes.append("Rates leave out matches from sites whose trap-nights are unknown.")
    for label in ("", *findings.tally.labels):
        codes = np.zeros(size, np.int8)
        for number, said in findings.verdicts.items():
            kind = said.verdict if not label or label in said.labels else NO
            codes[number] = 1 + (YES, NO, UNSURE).index(kind)
        for by, groups in breakdowns.items():
            for name, ids in groups.items():
                unseen, yes, no, unsure = np.bincount(codes[ids], minlength=4).tolist()
                matches = ids[codes[ids] == 1]
                spent = sum(
                    count
                    for site, months in nights.items()
                    for month, count in months.items()
                    if {"site": site, "month": month}.get(by, name) == name
                )
                caught = len(np.unique(findings.events[matches[trapped[matches]]]))
                hidden = by == "site" and name != UNKNOWN
                values = (
                    *(
                        "label" if label and by == "all" else by,
                        findings.site_name(name) if hidden else name or label,
                    ),
                    *(label, len(ids), len(ids) - unseen, yes, no, unsure, unseen),
                    len(np.unique(findings.events[matches])),
                    *((round(spent, 2), round(caught / spent, 6)) if spent else (None, None)),
                )
                yield dict(zip(COLUMNS, values, strict=True))
            findings.job.check()


def _split(ids: Array, keys: Array) -> dict[int, Array]:
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return dict(zip(values.tolist(), np.split(ids[order], starts[1:]), strict=False))


def _labelled(findings: StudySnapshot, kind: str) -> Groups:
    columns = findings.columns
    inside = findings.scope[columns.labelled_photo]
    groups = _split(columns.labelled_photo[inside], columns.label[inside])
    return {columns.labels[n][1]: ids for n, ids in groups.items() if columns.labels[n][0] == kind}


def _taxa(findings: StudySnapshot) -> Groups:
    ids, groups = (
        np.flatnonzero(findings.scope & (findings.columns.taxon > 0)),
        _labelled(findings, "species"),
    )
    species = datasets.all_species(findings.collection.engine.store.db)
    for number, members in _split(ids, findings.columns.taxon[ids]).items():
        name = species[number].name
        groups[name] = np.union1d(groups[name], members) if name in groups else members
    return groups


def _months(findings: StudySnapshot) -> Groups:
    ids = np.flatnonzero(findings.scope & (findings.columns.day > 0))
    groups = _split(ids, findings.columns.day[ids] // 100)
    return {f"{month // 100:04}-{month % 100:02}": members for month, members in groups.items()}


def _with_unknown(findings: StudySnapshot, groups: Groups) -> Groups:
    """In order, and last those in none of the groups, so that the rows account for every photo."""
    rest = findings.scope.copy()
    for ids in groups.values():
        rest[ids] = False
    ordered = {name: groups[name] for name in sorted(groups, key=str.casefold)}
    return ordered | ({UNKNOWN: np.flatnonzero(rest)} if rest.any() else {})
