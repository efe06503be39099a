"""A table of sites, keyed by folder: coordinates, start, end and clock correction."""

import itertools
from pathlib import Path

from fieldsearch.base.tables import Record, read_table
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.path_matcher import parts_of
from fieldsearch.store.knowledge import Site

_UNITS = ("seconds", "minutes", "hours", "days")
_CORRECTIONS = ("clock correction", "clock offset", "time correction", "time offset", "correction")
_ALIASES = {
    "folder": "directory, dir, path, folder name, folder path",
    "site": "site name, site id, station, station id, location, location name, name",
    "latitude": "lat, decimal latitude",
    "longitude": "lon, long, lng, decimal longitude",
    "start": "start date, start time, deployment start, setup date, from",
    "end": "end date, end time, deployment end, retrieval date, to",
    "clock": ", ".join((*_CORRECTIONS, "offset")),
} | {
    unit: ", ".join(
        f"{name} {spelling}"
        for name in (*_CORRECTIONS, "offset")
        for spelling in (unit, unit[0], unit[:3])
    )
    for unit in _UNITS
}


def read(path: Path, date_order: str | None) -> tuple[list[tuple[str, Site]], list[str]]:
    """Each site with its folder as written, and the columns that were not used."""
    aliases = {alias: name for name, each in _ALIASES.items() for alias in each.split(", ")}
    unused: list[str] = []
    records = read_table(path, [], [*_ALIASES], aliases, any_of=("folder", "site"), unused=unused)
    times = cells.Times(
        (row.text(name) for row in records for name in ("start", "end")), date_order
    )
    sites = [(record, _site(record, times)) for record in records]
    ordered = sorted(sites, key=lambda each: (each[1].folder, each[1].start or ""))
    for (first, earlier), (record, later) in itertools.pairwise(ordered):
        # A camera is often moved, so one period may begin on the day that the last one ends.
        overlap = (earlier.end or "9999")[:19] > (later.start or "")[:19]
        if earlier.folder == later.folder and earlier != later and overlap:
            raise record.error(
                f"line {first.line} gives the same folder at the same time",
                "Give each row of a folder its own start and end.",
            )
    return [(row.optional("folder") or row.text("site"), site) for row, site in sites], unused


def _site(record: Record, times: cells.Times) -> Site:
    folder = record.required("folder" if "folder" in record.cells else "site")
    if not (parts := parts_of(folder)):
        raise record.error(f"the folder is “{folder}”", "Write the folder's name.")
    start, end = times.read(record, "start"), times.read(record, "end")
    if start and end and start[: min(19, len(end))] > end[:19]:
        raise record.error("the end is before the start", "Correct one of them.")
    correction = cells.duration(record, "clock")
    correction += sum(cells.duration(record, unit, unit[0]) for unit in _UNITS)
    name = record.optional("site") or folder.replace("\\", "/").rstrip("/").rpartition("/")[2]
    latitude, longitude = cells.position(record) or (None, None)
    return Site("/".join(parts), name, latitude, longitude, start, end, correction)
