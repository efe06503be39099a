"""What imports say about photos, laid over what the photos say about themselves.

A photo's columns always hold the outcome, so that filters read nothing else. Its own value of each
column that an import has set is kept beside them, and comes back when the import is undone.
"""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from fieldsearch.store import files
from fieldsearch.store.database import LISTED, Database, listed

Facts = dict[str, Any]
# A site, a start and an end.
Deployment = tuple[str, str | None, str | None]
# A later import wins in these columns, while in the lists every import adds to the others.
_VALUES = ("taken_at", "latitude", "longitude", "uncertainty", "camera", "site", "sequence")
_LISTS = ("keywords", "species", "subjects")
_COLUMNS = (*_VALUES, *_LISTS)


@dataclass(frozen=True)
class Site:
    """A camera's place for a period. It applies to the photos below a folder."""

    # The last names of the folder's path, as `folded` spells them, joined by slashes.
    folder: str
    name: str
    latitude: float | None = None
    longitude: float | None = None
    start: str | None = None
    end: str | None = None
    # Added to the camera's clock.
    correction_seconds: int = 0

    def corrected(self, time: str | None) -> str | None:
        if not (time and "T" in time and self.correction_seconds):
            return time
        try:
            return (
                datetime.fromisoformat(time) + timedelta(0, self.correction_seconds)
            ).isoformat()
        except OverflowError:
            return None

    def covers(self, time: str) -> bool:
        """Times are compared as written. A last day counts to its end."""
        start, end = (self.start or "")[:19], (self.end or "9999")[:19]
        return time[:19] >= start[: len(time)] and time[: len(end)] <= end


@dataclass(frozen=True)
class Import:
    id: int
    path: Path
    kind: str
    imported_at: str
    photos: int


def folded(text: str) -> str:
    """One spelling for a path, whatever its slashes, letter case and Unicode form."""
    return unicodedata.normalize("NFC", text.replace("\\", "/")).casefold()


def imports(db: Database) -> list[Import]:
    rows = db.rows("SELECT * FROM imports ORDER BY id")
    return [Import(number, Path(files.unpack(path)), *rest) for number, path, *rest in rows]


def add_import(
    db: Database, path: Path, kind: str, facts: Mapping[int, Facts], sites: Sequence[Site]
) -> int:
    """Record it, within the caller's transaction. The photos are still to be settled."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    sql = "INSERT INTO imports VALUES (NULL, ?, ?, ?, ?) RETURNING id"
    number = int(db.value(sql, files.pack(path), kind, now, len(facts)))
    statements = ((photo, number, json.dumps(each)) for photo, each in facts.items() if each)
    db.run_many("INSERT INTO statements VALUES (?, ?, ?)", statements)
    records = ((number, json.dumps(asdict(site))) for site in sites)
    db.run_many("INSERT INTO sites VALUES (NULL, ?, ?)", records)
    return number


def add_deployments(db: Database, import_id: int, periods: Iterable[Deployment]) -> None:
    db.run_many("INSERT INTO deployments VALUES (?, ?, ?, ?)", ((import_id, *p) for p in periods))


def deployments(db: Database) -> list[Deployment]:
    """Each period that a camera ran, from the latest import that speaks of its site."""
    rows = db.rows(
        "SELECT * FROM deployments UNION ALL SELECT import_id, json_extract(record, '$.name'), "
        "json_extract(record, '$.start'), json_extract(record, '$.end') "
        "FROM (SELECT DISTINCT import_id, record FROM sites) ORDER BY 1"
    )
    latest = {site: number for number, site, start, end in rows if start and end}
    return [row[1:] for row in rows if latest.get(row[1]) == row[0]]


def drop_import(db: Database, number: int) -> list[int]:
    """Returns the photos that then have to be settled."""
    affected = db.column("DELETE FROM statements WHERE import_id = ? RETURNING photo_id", number)
    if db.run("DELETE FROM sites WHERE import_id = ?", number):
        affected = db.column("SELECT id FROM photos WHERE overridden NOT NULL")
    db.run("DELETE FROM deployments WHERE import_id = ?", number)
    db.run("DELETE FROM imports WHERE id = ?", number)
    return affected


def uncover(db: Database, photo_id: int) -> None:
    """Put back the photo's own values, so that they can be written. Settle it afterwards."""
    if text := db.value("SELECT overridden FROM photos WHERE id = ?", photo_id):
        own = json.loads(text)
        settings = "".join(f"{name} = ?, " for name in _COLUMNS if name in own)
        values = (own[name] for name in _COLUMNS if name in own)
        db.run(f"UPDATE photos SET {settings}overridden = NULL WHERE id = ?", *values, photo_id)


class Settler:
    """Brings photos' columns up to date. It reads the sites once, so keep it only briefly."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._sites: dict[str, list[Site]] = {}
        latest: dict[str, int] = {}
        for number, record in db.rows("SELECT import_id, record FROM sites ORDER BY 1 DESC, id"):
            site = Site(**json.loads(record))
            if latest.setdefault(site.folder, number) == number:
                self._sites.setdefault(site.folder, []).append(site)
        # Photos in a site's folder that were taken outside its periods.
        self.out_of_period = 0

    def sites_of(self, folder: str) -> list[Site]:
        """Those of the nearest folder, at or above this one, that has any."""
        names = folded(folder).split("/")
        for end in range(len(names), 0, -1):
            for start in range(end):
                if sites := self._sites.get("/".join(names[start:end])):
                    return sites
        return []

    def settle(self, photo_ids: Iterable[int]) -> None:
        db, ids, said = self._db, listed(photo_ids), dict[int, list[Facts]]()
        sql = (
            f"SELECT photo_id, facts FROM statements WHERE photo_id IN {LISTED} ORDER BY import_id"
        )
        for photo_id, facts in db.rows(sql, ids):
            said.setdefault(photo_id, []).append(json.loads(facts))
        sites, changes = self._sites_by_photo(ids), []
        for photo_id, camera_time, overridden, *values in db.rows(
            f"SELECT id, camera_time, overridden, {', '.join(_COLUMNS)} FROM photos "
            f"WHERE id IN {LISTED}",
            ids,
        ):
            held = dict(zip(_COLUMNS, values, strict=True))
            own = held | json.loads(overridden or "{}")
            new = own | self._from_sites(sites.get(photo_id, []), own, camera_time)
            new |= _from_statements(said.get(photo_id, []), own)
            kept = {name: own[name] for name in _COLUMNS if new[name] != own[name]}
            if new != held or bool(kept) != bool(overridden):
                changes.append((*new.values(), json.dumps(kept) if kept else None, photo_id))
        settings = "".join(f"{name} = ?, " for name in _COLUMNS)
        db.run_many(f"UPDATE photos SET {settings}overridden = ? WHERE id = ?", changes)

    def _sites_by_photo(self, ids: str) -> dict[int, list[Site]]:
        if not self._sites:
            return {}
        rows = self._db.rows(
            f"SELECT f.photo_id, r.path, d.path FROM files f {files.PLACES} "
            f"WHERE f.photo_id IN {LISTED} ORDER BY f.state = 'indexed', f.id DESC",
            ids,
        )
        places = {row[1:] for row in rows}
        sites = {place: self.sites_of(str(files.full_path(*place))) for place in places}
        return {row[0]: sites[row[1:]] for row in rows if sites[row[1:]]}

    def _from_sites(self, sites: list[Site], own: Facts, camera_time: str | None) -> Facts:
        time = own["taken_at"]
        # A time that a sidecar has changed is right already.
        times = [site.corrected(time) if time == camera_time else time for site in sites]
        for site, true in zip(sites, times, strict=True):
            if site.covers(true) if true else len(sites) == 1:
                position = {"latitude": site.latitude, "longitude": site.longitude}
                return {"site": site.name, "taken_at": true} | (
                    position if own["latitude"] is None else {}
                )
        self.out_of_period += bool(sites)
        return {"taken_at": times[0]} if len(set(times)) == 1 else {}


def _from_statements(statements: list[Facts], own: Facts) -> Facts:
    new = {name: each[name] for each in statements for name in _VALUES if name in each}
    for name in _LISTS:
        if added := [value for each in statements for value in each.get(name, ())]:
            values = dict.fromkeys([*json.loads(own[name] or "[]"), *added])
            if name == "subjects" and len(values) > 1:
                values.pop("blank", None)  # Whoever saw something is believed.
            new[name] = json.dumps([*values])
    return new
