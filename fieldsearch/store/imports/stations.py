"""The `station_versions` table: each station as it was after every edit."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fieldsearch.base.times import Position
from fieldsearch.store.database import Database
from fieldsearch.store.imports.records import Period
from fieldsearch.store.studies.actions import ActionState


@dataclass(frozen=True)
class StationPeriod:
    """A time for which a station's camera was out. Its ends are ISO 8601 dates or times.

    Attributes:
        start: When the camera was set, if known.
        end: When it was fetched, if known.
        folder: The one of the station's folders that it is about. By default, all of them.
        correction_seconds: Its own clock correction, in place of the station's.
        position: Its own latitude and longitude, in place of the station's.
        outages: Spells in which its camera was out of order, besides the station's.
    """

    start: str | None = None
    end: str | None = None
    folder: Path | None = None
    correction_seconds: int | None = None
    position: Position | None = None
    outages: tuple[Period, ...] = ()


@dataclass(frozen=True)
class Station:
    """A site as the user has described it.

    Attributes:
        name: The site that its photos are given.
        folders: Its photos lie at or below these. So do any that an import gives its name.
        latitude: In decimal degrees, for the photos that have no position of their own.
        longitude: Likewise.
        periods: When a camera was out. With none, all photos of its folders are the station's.
        outages: The spells in which it was out of order.
        correction_seconds: What is added to the camera's clock.
        id: Its permanent number, or None if it is new or has only been imported.
        imported_as: Other names under which imports know it, such as that before a renaming.
    """

    name: str
    folders: tuple[Path, ...] = ()
    latitude: float | None = None
    longitude: float | None = None
    periods: tuple[StationPeriod, ...] = ()
    outages: tuple[Period, ...] = ()
    correction_seconds: int = 0
    id: int | None = None
    imported_as: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return the object that `stations list --json` prints for it."""
        return dict(json.loads(json.dumps(asdict(self), default=str)))


@dataclass(frozen=True)
class StationChange:
    """A line of the stations' history.

    Attributes:
        station: The station as it was saved, or as it was when it was removed.
        removed: Whether it was removed.
        reviewer: Who made the change.
        time: When, in ISO 8601.
        stands: False if the change was undone.
    """

    station: Station
    removed: bool
    reviewer: str
    time: str
    stands: bool


def next_id(db: Database) -> int:
    """Return the id for a new station."""
    return 1 + int(db.value("SELECT max(station_id) FROM station_versions") or 0)


def add_version(db: Database, action_id: int, station: Station, *, removed: bool) -> None:
    """Save what one action made of a station."""
    db.run(
        "INSERT INTO station_versions (action_id, station_id, record, removed) VALUES (?, ?, ?, ?)",
        action_id,
        station.id,
        json.dumps(station.to_json()),
        removed,
    )


def history(db: Database) -> list[StationChange]:
    """Return every change that was ever made, the oldest first."""
    rows = db.rows(
        "SELECT record, removed, reviewer, time, state FROM station_versions "
        "CROSS JOIN actions ON id = action_id ORDER BY id"
    )
    return [
        StationChange(_station(record), bool(removed), reviewer, time, state == ActionState.STANDS)
        for record, removed, reviewer, time, state in rows
    ]


def standing(db: Database) -> list[Station]:
    """Return each station as its last change that is not undone left it, the oldest first."""
    rows = db.rows(
        "SELECT record, removed, max(action_id) FROM station_versions CROSS JOIN actions "
        "ON id = action_id WHERE state = ? GROUP BY station_id ORDER BY station_id",
        ActionState.STANDS,
    )
    return [_station(record) for record, removed, _ in rows if not removed]


def relink_folders(db: Database, old: Path, new: Path) -> None:
    """Make every version of every station follow a folder that has moved from `old` to `new`."""

    def moved(folder: Path) -> Path:
        has_moved_already = new.is_relative_to(old) and folder.is_relative_to(new)
        if has_moved_already or not folder.is_relative_to(old):
            return folder
        return new / folder.relative_to(old)

    with db.transaction():
        for row_id, record in db.rows("SELECT rowid, record FROM station_versions"):
            station = _station(record)
            periods = tuple(
                replace(period, folder=period.folder and moved(period.folder))
                for period in station.periods
            )
            followed = replace(station, folders=tuple(map(moved, station.folders)), periods=periods)
            if followed != station:
                sql = "UPDATE station_versions SET record = ? WHERE rowid = ?"
                db.run(sql, json.dumps(followed.to_json()), row_id)


def to_text(stations: Iterable[Station]) -> str:
    """Write stations as JSON, which `from_text` reads."""
    return json.dumps([json.dumps(station.to_json()) for station in stations])


def from_text(text: str) -> list[Station]:
    """Read what `to_text` wrote."""
    return [_station(record) for record in json.loads(text)]


def _station(record: str) -> Station:
    fields = json.loads(record)
    fields["folders"] = tuple(map(Path, fields["folders"]))
    fields["periods"] = tuple(map(_period, fields["periods"]))
    fields["outages"] = _outages(fields["outages"])
    fields["imported_as"] = tuple(fields["imported_as"])
    return Station(**fields)


def _period(fields: dict[str, Any]) -> StationPeriod:
    fields["folder"] = fields["folder"] and Path(fields["folder"])
    fields["position"] = fields["position"] and tuple(fields["position"])
    fields["outages"] = _outages(fields["outages"])
    return StationPeriod(**fields)


def _outages(records: list[dict[str, Any]]) -> tuple[Period, ...]:
    return tuple(Period(**record) for record in records)
