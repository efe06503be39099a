"""What a station has to be before it is saved."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from fieldsearch.base.arguments import whole_number
from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import absolute
from fieldsearch.base.times import Position, has_hour, iso_time, without_offset
from fieldsearch.review.definition import tidy_name
from fieldsearch.store.imports.records import Period
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.imports.station_rows import StationRows
from fieldsearch.store.imports.stations import Station, StationPeriod

_MOST_CORRECTION = timedelta(days=100 * 366)


def tidied(station: Station) -> Station:
    """Return a station with full paths, ISO times, and its periods in order.

    Raises:
        QueryError: Its name, position, a date or a correction is impossible.
    """
    name = tidy_name(station.name, "station")
    periods = [_tidy_period(name, period) for period in station.periods]
    periods.sort(key=lambda period: period.start or "")
    named = [station.folders] if isinstance(station.folders, str | Path) else station.folders
    folders = tuple(dict.fromkeys(absolute(folder) for folder in named))
    position = _position(name, station.latitude, station.longitude)
    for period in periods:
        if period.folder and period.folder not in folders:
            raise QueryError(
                f"A period of “{name}” is about {period.folder}, which is not among its folders. "
                "Add the folder, or remove that period."
            )
    return replace(
        station,
        name=name,
        folders=folders,
        latitude=position[0] if position else None,
        longitude=position[1] if position else None,
        periods=tuple(dict.fromkeys(periods)),
        outages=_outages(name, station.outages),
        correction_seconds=_correction(name, station.correction_seconds),
    )


def with_former_name(station: Station, earlier: Station | None) -> Station:
    """Let a renamed station go on standing for the site that imports call by its old name."""
    former = (earlier.name, *earlier.imported_as) if earlier else ()
    others = {name_key(name): name for name in (*former, *station.imported_as)}
    others.pop(name_key(station.name), None)
    return replace(station, imported_as=tuple(others.values()))


def require_no_conflict(station: Station, others: Iterable[Station]) -> None:
    """Raise `QueryError` if another station has its name, or one of its folders at one time."""
    rows = StationRows(station)
    for other in others:
        if name_key(other.name) == name_key(station.name):
            raise QueryError(
                f"There is a station “{other.name}” already. Edit that, or choose another name."
            )
        if set(other.folders).isdisjoint(station.folders):
            continue
        for theirs in StationRows(other).sites:
            for ours in rows.sites:
                if ours.place == theirs.place and ours.period.overlap(theirs.period) > timedelta():
                    raise QueryError(
                        f"“{station.name}” and “{other.name}” would have the same folder at the "
                        "same time. Give each its own folder, or periods that do not overlap."
                    )


def _tidy_period(name: str, period: StationPeriod) -> StationPeriod:
    span = _span(name, period.start, period.end)
    correction = period.correction_seconds
    return StationPeriod(
        start=span.start,
        end=span.end,
        folder=period.folder and absolute(period.folder),
        correction_seconds=None if correction is None else _correction(name, correction),
        position=period.position and _position(name, *period.position),
        outages=_outages(name, period.outages),
    )


def _outages(name: str, outages: Iterable[Period]) -> tuple[Period, ...]:
    spans = [_span(name, outage.start, outage.end) for outage in outages]
    if not all(span.is_dated for span in spans):
        raise QueryError(f"A spell out of order of “{name}” has no dates. Give it a start.")
    return tuple(sorted(set(spans), key=lambda span: (span.start or "", span.end or "")))


def _span(name: str, start: str | date | None, end: str | date | None) -> Period:
    span = Period(_time(name, start), _time(name, end))
    if span.start and span.end and span.end < span.start[: len(span.end)]:
        raise QueryError(
            f"“{name}” has a period that ends on {span.end}, before its start on {span.start}. "
            "Correct one of them."
        )
    return span


def _time(name: str, given: str | date | None) -> str | None:
    written = str(given or "").strip()
    if not written:
        return None
    time = iso_time(written)
    # An impossible hour is read as a bare date.
    if time is None or (":" in written and not has_hour(time)):
        raise QueryError(
            f"“{name}” has the date “{written}”. Write it as 2024-05-31 or 2024-05-31 18:30."
        )
    return without_offset(time)


def _position(name: str, latitude: float | None, longitude: float | None) -> Position | None:
    if latitude is None and longitude is None:
        return None
    if latitude is None or longitude is None:
        raise QueryError(f"“{name}” needs both a latitude and a longitude, or neither.")
    if not (-90 <= latitude <= 90 and -180 <= longitude <= 180):
        raise QueryError(
            f"“{name}” is at {latitude}, {longitude}. Give a latitude from -90 to 90 and a "
            "longitude from -180 to 180, in decimal degrees."
        )
    return float(latitude), float(longitude)


def _correction(name: str, given: int) -> int:
    seconds = whole_number(given, "clock correction in seconds")
    if abs(seconds) > _MOST_CORRECTION.total_seconds():
        raise QueryError(f"The clock correction of “{name}” is over a hundred years. Check it.")
    return seconds
