"""Reading a file of labels or sites, matching it to photos, and recording all of it or none."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.labels import label_files, path_matcher, sites
from fieldsearch.exchange.labels.label_files import ImportOptions as ImportOptions
from fieldsearch.exchange.labels.label_files import is_table as is_table
from fieldsearch.store import files, knowledge, photos
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.knowledge import Facts, Settler, Site

_PREVIEW_ROWS = 20
_SETTLED_AT_ONCE = 5000


@dataclass(frozen=True)
class Unmatched:
    name: str
    reason: str


@dataclass
class LabelReport:
    """`matched` and `unmatched` are of the file's names. A preview has no `id`."""

    kind: str
    id: int | None = None
    matched: int = 0
    unmatched: list[Unmatched] = field(default_factory=list)
    photos: int = 0
    # The collection's photos that the file says nothing about.
    unmentioned: int = 0
    notes: list[str] = field(default_factory=list)
    # For a table: its headings, and the one that each field was read from.
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    # A few rows as they were understood, those that matched first.
    preview: list[Facts] = field(default_factory=list)

    def preview_table(self) -> tuple[list[str], list[list[str]]]:
        def text(value: object) -> str:
            if isinstance(value, bool):
                return "yes" if value else "no"
            return "; ".join(value) if isinstance(value, list) else str(value)

        names = list(dict.fromkeys(name for row in self.preview for name in row))
        rows = [[text(row.get(name, "")) for name in names] for row in self.preview]
        return [name.replace("_", " ").capitalize() for name in names], rows

    def describe(self) -> str:
        names = wording.count(
            self.matched + len(self.unmatched), "folder" if self.kind == "sites" else "name"
        )
        lines = [f"{self.matched:,} of {names} matched, for {wording.count(self.photos, 'photo')}."]
        if self.unmentioned:
            lines.append(
                f"The file says nothing of {wording.count(self.unmentioned, 'other photo')}."
            )
        return " ".join([*lines, *self.notes])


def import_labels(
    db: Database, path: Path, choices: ImportOptions, preview: bool, job: Job
) -> LabelReport:
    job.begin(f"Reading {path.name}")
    if choices.inside and not files.folders_under(db, [choices.inside]):
        raise InputError(f"The collection has no photos from {choices.inside}. Index it first.")
    opened = label_files.read_labels(path, choices, job)
    read = opened.statements
    report = LabelReport(read.kind, notes=read.notes, header=opened.header, columns=opened.columns)
    found = path_matcher.match(
        db, (each.name for each in read.items), read.base, choices.inside, job
    )
    facts: dict[int, Facts] = {}
    clashes = set()
    for each in read.items:
        if number := found.photo_ids.get(each.name):
            held = facts.setdefault(number, {})
            for name, value in each.facts().items():
                if isinstance(value, list):
                    held[name] = [*dict.fromkeys([*held.get(name, ()), *value])]
                elif held.setdefault(name, value) != value:
                    clashes.add(each.name)
    if clashes:
        report.notes.append(
            f"Photos whose rows disagree, where the first was used: {len(clashes):,}, such as "
            f"{min(clashes)}."
        )
    report.matched, report.photos = len(found.photo_ids), len(facts)
    report.unmatched = [Unmatched(*each) for each in found.reasons.items()]
    report.unmentioned = max(0, photos.count(db) - len(facts))
    report.preview = [
        {"name": each.name, "matched": each.name in found.photo_ids, **each.facts()}
        for each in nsmallest(_PREVIEW_ROWS, read.items, lambda s: s.name not in found.photo_ids)
    ]
    if facts and not preview:
        db.require_writable()
        with db.transaction():
            _record(db, opened.source, report, facts, [], job)
            knowledge.add_deployments(db, report.id or 0, read.deployments)
    return report


def import_sites(
    db: Database, path: Path, choices: ImportOptions, preview: bool, job: Job
) -> LabelReport:
    job.begin(f"Reading {path.name}")
    rows, unused = sites.read(path, choices.date_order)
    paths = {n: f"/{knowledge.folded(each)}/" for n, each in files.folder_paths(db).items()}
    report, kept, below = LabelReport("sites"), [], dict[str, list[int]]()
    keys: dict[str, str] = {}
    for written, site in rows:
        if written not in below:
            keys[written], below[written] = _locate(written, site.folder, paths)
        kept.append(replace(site, folder=keys[written]))
        if len(report.preview) < _PREVIEW_ROWS:
            facts = {"name": written, "matched": bool(below[written]), "site": site.name}
            report.preview.append(
                facts | {n: v for n, v in [*vars(site).items()][2:] if v is not None}
            )
        job.check()
    absent = "No folder of the collection has this name. It applies to any that is added later."
    report.unmatched = [Unmatched(name, absent) for name, found in below.items() if not found]
    ids = db.column(
        f"SELECT DISTINCT photo_id FROM files WHERE folder_id IN {LISTED} AND photo_id NOT NULL",
        listed(number for found in below.values() for number in found),
    )
    report.matched, report.photos = len(below) - len(report.unmatched), len(ids)
    report.unmentioned = max(0, photos.count(db) - len(ids))
    report.notes += [f"Columns that were not used: {', '.join(unused)}."] * bool(unused)
    if kept and not preview:
        _record(db, path, report, {number: {} for number in ids}, kept, job)
    return report


def undo(db: Database, number: int, job: Job) -> None:
    if number not in [each.id for each in knowledge.imports(db)]:
        raise InputError(f"There is no import {number}. List them with: fieldsearch import list")
    with db.transaction():
        _settle(db, knowledge.drop_import(db, number), job)


def _locate(written: str, folder: str, paths: dict[int, str]) -> tuple[str, list[int]]:
    """The key to keep for a site's folder, and the collection's folders at or below it."""
    parts = folder.split("/")
    # A full path may come from another computer, so only its end need be found.
    is_full = written.startswith(("/", "\\")) or parts[0].endswith(":")
    for start in range(max(1, len(parts) - 1) if is_full else 1):
        key = "/".join(parts[start:])
        if found := [number for number, path in paths.items() if f"/{key}/" in path]:
            return key, found
    return folder, []  # Its photos may be indexed later.


def _record(
    db: Database,
    path: Path,
    report: LabelReport,
    facts: dict[int, Facts],
    kept: list[Site],
    job: Job,
) -> None:
    db.require_writable()
    with db.transaction():
        affected = set(facts)
        for earlier in knowledge.imports(db):
            if earlier.path == path and (earlier.kind == "sites") == (report.kind == "sites"):
                affected.update(knowledge.drop_import(db, earlier.id))
                report.notes.append("It replaces the earlier import of the same file.")
        report.id = knowledge.add_import(db, path, report.kind, facts, kept)
        outside = _settle(db, affected, job)
    if kept and outside:
        report.notes.append(
            f"Given no site, being outside its dates: {wording.count(outside, 'photo')}."
        )


def _settle(db: Database, photo_ids: Iterable[int], job: Job) -> int:
    settler, ids = Settler(db), sorted(photo_ids)
    job.begin("Updating the photos", len(ids))
    for first in range(0, len(ids), _SETTLED_AT_ONCE):
        settler.settle(some := ids[first : first + _SETTLED_AT_ONCE])
        job.advance(len(some))
    return settler.out_of_period
