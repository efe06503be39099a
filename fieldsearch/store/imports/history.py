"""Reading and writing the tables of imports: `imports`, `statements`, `sites` and `deployments`.

A row of `statements` counts only while its import has a row in `imports`. So statements can be
written, and later deleted, in many short transactions. One whose `facts` are NULL takes back what
earlier imports of the same file said about that photo.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from fieldsearch.base.times import iso_time
from fieldsearch.store import files, settings
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.imports import stations
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import (
    DeploymentMedia,
    DeploymentRecord,
    Import,
    ImportRecord,
    Period,
    Site,
)
from fieldsearch.store.imports.spelling import is_within, path_key
from fieldsearch.store.imports.stations import Station

# A photo's id, and the JSON of what an import says about it.
StoredStatement = tuple[int, str | None]

_WRITTEN_AT_ONCE = 5000
# The setting that holds the stations of `studies.db`, as they were last applied to the photos.
_APPLIED_STATIONS = "applied stations"


def imports(db: Database) -> list[Import]:
    """Return every import of labels or sites that has not been undone, the oldest first."""
    rows = db.rows("SELECT id, path, kind, imported_at, photos, replaces FROM imports ORDER BY id")
    return [
        Import(import_id, Path(files.unpack(path)), kind, imported_at, photos, replaces)
        for import_id, path, kind, imported_at, photos, replaces in rows
    ]


def has_imports(db: Database) -> bool:
    """Say whether any labels or sites have been imported, or any station applied."""
    return bool(db.value("SELECT 1 FROM imports LIMIT 1") or settings.get(db, _APPLIED_STATIONS))


def applied_stations(db: Database) -> list[Station]:
    """Return the stations that the photos' columns reflect."""
    return stations.from_text(settings.get(db, _APPLIED_STATIONS) or "[]")


def save_applied_stations(db: Database, applied: list[Station]) -> None:
    """Record the stations, in the transaction that settles their photos."""
    settings.put(db, _APPLIED_STATIONS, stations.to_text(applied) if applied else "")


def read_ledger(db: Database) -> Ledger:
    """Return all the imports with their sites and deployments, as they are at one moment."""
    with db.transaction(write=False):
        sites = _sites_by_import(db)
        deployments = _deployments_by_import(db)
        site_names = db.mapping("SELECT id, site_names FROM imports")
        withdrawn_sites = db.mapping("SELECT id, withdrawn_sites FROM imports")
        entries = imports(db)
        applied = applied_stations(db)
    records = (
        ImportRecord(
            entry,
            site_names=tuple(json.loads(site_names[entry.id] or "[]")),
            sites=tuple(sites[entry.id]),
            deployments=tuple(deployments[entry.id]),
            withdrawn_sites=tuple(json.loads(withdrawn_sites[entry.id] or "[]")),
        )
        for entry in entries
    )
    return Ledger(records, applied)


def add_import(db: Database, record: ImportRecord) -> None:
    """Store an import, which brings its statements into force. Its photos are still to settle."""
    entry = record.entry
    with db.transaction():
        db.run(
            "INSERT INTO imports (id, path, kind, imported_at, photos, replaces, site_names, "
            "withdrawn_sites) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            entry.id,
            files.pack(entry.path),
            entry.kind,
            entry.imported_at,
            entry.photos,
            entry.replaces,
            listed(record.site_names),
            listed(record.withdrawn_sites),
        )
        save_sites(db, record.sites)
        db.run_many(
            'INSERT INTO deployments (import_id, site, start, "end", media) VALUES (?, ?, ?, ?, ?)',
            (
                (entry.id, row.site, row.period.start, row.period.end, row.media.value)
                for row in record.deployments
            ),
        )


def remove_import(db: Database, import_id: int) -> None:
    """Take an import out of force. Its photos are still to settle, and its statements to sweep."""
    with db.transaction():
        db.run(
            "UPDATE imports SET replaces = (SELECT replaces FROM imports WHERE id = ?1) "
            "WHERE replaces = ?1",
            import_id,
        )
        db.run("DELETE FROM sites WHERE import_id = ?", import_id)
        db.run("DELETE FROM deployments WHERE import_id = ?", import_id)
        db.run("DELETE FROM imports WHERE id = ?", import_id)


def save_sites(db: Database, sites: Iterable[Site]) -> None:
    """Store sites, each in place of any that has its id."""
    db.run_many(
        "INSERT OR REPLACE INTO sites (id, import_id, record) VALUES (?, ?, ?)",
        [(site.id, site.import_id, json.dumps(asdict(site))) for site in sites],
    )


def add_statements(db: Database, import_id: int, statements: Iterable[StoredStatement]) -> None:
    """Store what an import says about photos, in short transactions unless one is open."""
    rows = ((photo_id, import_id, facts) for photo_id, facts in statements)
    sql = "INSERT OR REPLACE INTO statements (photo_id, import_id, facts) VALUES (?, ?, ?)"
    while batch := list(islice(rows, _WRITTEN_AT_ONCE)):
        db.run_many(sql, batch)


def sweep_statements(db: Database) -> None:
    """Delete the statements of imports that were undone or never finished.

    Only the holder of the imports' lock may call it, or it would sweep an import under way.
    """
    kept = set(db.column("SELECT id FROM imports"))
    import_id = 0
    following = "SELECT min(import_id) FROM statements WHERE import_id > ?"
    delete_some = (
        "DELETE FROM statements WHERE rowid IN "
        "(SELECT rowid FROM statements WHERE import_id = ? LIMIT ?)"
    )
    while (import_id := db.value(following, import_id)) is not None:
        remaining = import_id not in kept
        while remaining:
            remaining = db.run(delete_some, import_id, _WRITTEN_AT_ONCE) == _WRITTEN_AT_ONCE


def photos_named_by(db: Database, import_id: int) -> set[int]:
    """Return the photos that an import's file had a row for."""
    sql = "SELECT photo_id FROM statements WHERE import_id = ? AND facts NOT NULL"
    return {photo_id for rows in db.stream(sql, import_id) for (photo_id,) in rows}


def photos_touched_by(db: Database, import_id: int) -> set[int]:
    """Return the photos that an import speaks of, or takes earlier labels back from."""
    sql = "SELECT photo_id FROM statements WHERE import_id = ?"
    return {photo_id for rows in db.stream(sql, import_id) for (photo_id,) in rows}


def copy_statements(db: Database, old_photo_id: int, new_photo_id: int) -> None:
    """Give an edited picture all that was imported about the version before it."""
    db.run(
        "INSERT OR IGNORE INTO statements (photo_id, import_id, facts) "
        "SELECT ?, import_id, facts FROM statements WHERE photo_id = ?",
        new_photo_id,
        old_photo_id,
    )


def drop_copied_statements(db: Database, old_photo_id: int, new_photo_id: int) -> None:
    """Take back statements that format 5 copied to a picture that was no edit of the old one.

    An import wrote its own rows first, so a copy comes after as many rows as it had photos. What
    may be the import's own is left.
    """
    db.run(
        "DELETE FROM statements AS copy WHERE photo_id = ?2 AND EXISTS (SELECT 1 FROM statements "
        "WHERE photo_id = ?1 AND import_id = copy.import_id AND facts = copy.facts) "
        "AND (SELECT count(*) FROM statements WHERE import_id = copy.import_id "
        "AND rowid < copy.rowid) >= (SELECT photos FROM imports WHERE id = copy.import_id)",
        old_photo_id,
        new_photo_id,
    )


def forget_photos(db: Database, photo_ids: Iterable[int]) -> None:
    """Erase what was imported about some photos. The caller settles or clears their columns."""
    db.run(f"DELETE FROM statements WHERE photo_id IN {LISTED}", listed(photo_ids))


def follow_folder(db: Database, old: Path, new: Path) -> None:
    """Let the sites, and the imported files, at or below a folder follow it to its new path.

    Call it before the folder is indexed at its new path. Calling it again changes nothing.
    """
    move = _FolderMove(path_key(old), path_key(new))
    with db.transaction():
        ledger = read_ledger(db)
        save_sites(db, map(move.site, ledger.all_sites))
        for record in ledger.records.values():
            path = record.entry.path
            if move.takes(path_key(path)) and path.is_relative_to(old):
                moved = files.pack(new / path.relative_to(old))
                db.run("UPDATE imports SET path = ? WHERE id = ?", moved, record.entry.id)


class _FolderMove:
    """Rewrites path keys from a folder's old path to its new one."""

    def __init__(self, old: str, new: str) -> None:
        self._old = old
        self._new = new

    def takes(self, key: str) -> bool:
        """Say whether a path moves with the folder, and has not been moved already."""
        moved_already = is_within(self._new, self._old) and is_within(key, self._new)
        return is_within(key, self._old) and not moved_already

    def site(self, site: Site) -> Site:
        """Return a site with its folders at their new paths."""
        place = site.place and self._path(site.place)
        reach = self._path(site.reach)
        if place and not is_within(place, reach):
            reach = self._new
        passed_over = tuple(map(self._path, site.passed_over))
        return replace(site, place=place, reach=reach, passed_over=passed_over)

    def _path(self, key: str) -> str:
        return path_key(f"{self._new}/{key[len(self._old) :]}") if self.takes(key) else key


def _sites_by_import(db: Database) -> dict[int, list[Site]]:
    sites = defaultdict(list)
    for site_id, import_id, record in db.rows(
        "SELECT id, import_id, record FROM sites ORDER BY id"
    ):
        fields = json.loads(record)
        fields["id"] = site_id
        fields["import_id"] = import_id
        fields["period"] = Period(**fields["period"])
        fields["outages"] = tuple(Period(**outage) for outage in fields.get("outages", ()))
        fields["known_as"] = tuple(fields.get("known_as", ()))
        fields["passed_over"] = tuple(fields.get("passed_over", ()))
        sites[import_id].append(Site(**fields))
    return sites


def _deployments_by_import(db: Database) -> dict[int, list[DeploymentRecord]]:
    deployments = defaultdict(list)
    sql = 'SELECT import_id, site, start, "end", media FROM deployments ORDER BY rowid'
    for import_id, site, start, end, media in db.rows(sql):
        period = Period(iso_time(start), iso_time(end))
        deployments[import_id].append(DeploymentRecord(site, period, DeploymentMedia(media)))
    return deployments
