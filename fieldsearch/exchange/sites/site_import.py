"""Importing a table of sites, all of it or none."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.label_report import PREVIEW_ROWS, LabelReport, Unmatched
from fieldsearch.exchange.matches.paths import require_photos_in
from fieldsearch.exchange.sites import site_table
from fieldsearch.store import photos
from fieldsearch.store.database import Database
from fieldsearch.store.imports import folder_contents, history, publication
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import SITE_IDS, SITES, Facts, ImportRecord, new_import
from fieldsearch.store.imports.site_placement import PlacedRow, SitePlan, SitesFile, plan_sites

_NO_FOLDER = "No folder of the collection has this name. It applies to any that is added later."
_NAMED_IN_A_NOTE = 3


def import_sites(
    db: Database, path: Path, options: ImportOptions, preview: bool, job: Job
) -> LabelReport:
    """Give the photos of each folder or station a site, a position and a corrected clock.

    Args:
        db: The collection.
        path: The table.
        options: How to read it, and the folder to keep to.
        preview: Only report what would happen.
        job: For progress and cancelling. A cancelled import changes nothing.

    Returns:
        The report. It has no id after a preview, or if the table has no rows.

    Raises:
        InputError: The table cannot be read, or `options.inside` has no photos.
        CollectionError: The collection cannot be written.
    """
    job.begin(f"Reading {path.name}")
    require_photos_in(db, options.inside)
    read = site_table.read(path, options.date_order, options.table)
    table = SitesFile(path, read.rows, options.inside)
    if preview or not read.rows:
        ledger = history.read_ledger(db)
        plan = plan_sites(db, ledger, table, ledger.next_import_id())
        return _report(db, plan, [*read.notes, *_notes_on_stations(ledger, plan)])
    with publication.changing_imports(db, job) as ledger:
        plan = plan_sites(db, ledger, table, ledger.next_import_id())
        report = _report(db, plan, read.notes)
        report.notes += _notes_on_stations(ledger, plan)
        record = _record(ledger, path, plan, report)
        statements = ((photo, json.dumps({SITE_IDS: ids})) for photo, ids in plan.site_ids.items())
        history.add_statements(db, record.entry.id, statements)
        out_of_period = publication.publish(db, ledger, record, job)
    report.id = record.entry.id
    if out_of_period:
        count = wording.count(out_of_period, "photo")
        report.notes.append(f"Given no site, being outside its dates: {count}.")
    return report


def _record(ledger: Ledger, path: Path, plan: SitePlan, report: LabelReport) -> ImportRecord:
    return ImportRecord(
        new_import(ledger.next_import_id(), path, SITES, report.photos, plan.replaces),
        site_names=tuple(dict.fromkeys(site.name for site in plan.sites)),
        sites=plan.sites,
        withdrawn_sites=plan.withdrawn,
    )


def _report(db: Database, plan: SitePlan, notes: Sequence[str]) -> LabelReport:
    by_name = folder_contents.photos_at_sites(
        db, {name for site in plan.sites for name in site.known_as}
    )
    photo_count = len(set(plan.site_ids).union(*by_name.values()))
    found = {placed.row.written for placed in plan.rows if _is_matched(placed, by_name)}
    missing = {placed.row.written: placed for placed in plan.rows}
    return LabelReport(
        SITES,
        matched=len(found),
        unmatched=[
            Unmatched(written, _reason(placed))
            for written, placed in missing.items()
            if written not in found
        ],
        photos=photo_count,
        unmentioned=max(0, photos.count(db) - photo_count),
        notes=[*notes, *_notes_on(plan)],
        preview=[
            _previewed(placed, placed.row.written in found) for placed in plan.rows[:PREVIEW_ROWS]
        ],
    )


def _is_matched(placed: PlacedRow, photos_by_site: Mapping[str, set[int]]) -> bool:
    return bool(placed.folders) or any(name in photos_by_site for name in placed.row.site.known_as)


def _reason(placed: PlacedRow) -> str:
    if not placed.passed_over:
        return _NO_FOLDER
    return (
        f"A folder of this name may be another project's: {_some_of(placed.passed_over)}. Give "
        "more of its path in the table, or keep to the project's folder (--in FOLDER)."
    )


def _previewed(placed: PlacedRow, matched: bool) -> Facts:
    site = placed.row.site
    outages = [f"{outage.start or ''} to {outage.end or ''}".strip() for outage in site.outages]
    values = {
        "name": placed.row.written,
        "matched": matched,
        "site": site.name,
        "latitude": site.latitude,
        "longitude": site.longitude,
        "start": site.period.start,
        "end": site.period.end,
        "correction_seconds": site.correction_seconds,
        "out_of_order": outages or None,
    }
    return {name: value for name, value in values.items() if value is not None}


def _notes_on(plan: SitePlan) -> list[str]:
    notes = []
    if plan.replaces:
        notes.append("It replaces the earlier import of the same file.")
    elif plan.rows_replaced:
        notes.append(f"It replaces {wording.count(plan.rows_replaced, 'row')} of earlier tables.")
    if plan.rows_kept:
        rows = wording.count(plan.rows_kept, "row")
        notes.append(f"Kept from earlier imports of this file, for other folders or dates: {rows}.")

    given = {folder for placed in plan.rows for folder in placed.folders}
    left = [path for placed in plan.rows if placed.folders for path in placed.passed_over]
    left = [path for path in left if path not in given]
    if left:
        notes.append(
            f"Folders of the same names, left to another season or project: {_some_of(left)}. To "
            "apply the table to one, keep to that folder (--in FOLDER)."
        )
    shared = next((placed for placed in plan.rows if len(placed.folders) > 1), None)
    if shared:
        notes.append(
            f"Some rows apply to several folders, such as “{shared.row.written}” to "
            f"{_some_of(shared.folders)}."
        )
    mistyped = [site.name for site in plan.sites if site.period.looks_mistyped()]
    if mistyped:
        notes.append(f"Check the years of the start and the end of {_some_of(mistyped)}.")
    return notes


def _notes_on_stations(ledger: Ledger, plan: SitePlan) -> list[str]:
    displaced = [site.name for site in plan.sites if ledger.is_displaced(site)]
    if not displaced:
        return []
    return [
        f"Your own stations win over the rows for {_some_of(displaced)}. Edit those stations, or "
        "remove them to let the table apply."
    ]


def _some_of(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(map(wording.printable, distinct[:_NAMED_IN_A_NOTE]))
    others = len(distinct) - _NAMED_IN_A_NOTE
    return f"{shown} and {others:,} more" if others > 0 else shown
