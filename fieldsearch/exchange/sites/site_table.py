"""Reading a table of sites: folders or stations, with positions, periods and clock corrections."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path, PurePosixPath

from fieldsearch.base.tables import BadCells, Record, TableOptions, read_table, sheets
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.times import Position, is_utc, local_time, without_offset
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.matches.paths import parts_of
from fieldsearch.exchange.sites import utm_positions
from fieldsearch.store.imports.records import Period, Site
from fieldsearch.store.imports.site_placement import SiteRow
from fieldsearch.store.imports.spelling import name_key, path_key

# The columns that a message names. Each may go by its own name too.
_COLUMNS = ("folder", "site", "latitude", "longitude", "start", "end", "clock correction")
# The columns that can name a site, the best first.
_NAME_COLUMNS = ("site", "site id", "place", "location", "deployment")
_CORRECTION_HEADINGS = (
    "clock correction",
    "clock offset",
    "time correction",
    "time offset",
    "correction",
    "offset",
    "clock",
)
# A correction's heading may name its unit, as in "offset hours" or "offset (h)".
_UNITS = {"seconds": "s", "minutes": "m", "hours": "h", "days": "d"}
_TOTALS = ("total", "totals", "grand total", "sum")
_MOST_OUTAGES = 30
_OUTAGE_COLUMNS = [(f"problem{n} from", f"problem{n} to") for n in range(1, _MOST_OUTAGES + 1)]
_OTHER_HEADINGS = {
    "folder": ("directory", "dir", "path", "folder name", "folder path"),
    "site": ("site name", "station", "station name"),
    "site id": ("station id", "site code", "station code"),
    "place": ("place name", "location name"),
    "location": ("location id", "name"),
    "deployment": ("deployment id", "deployment name"),
    "camera": ("camera name",),
    "camera id": (),
    "latitude": ("lat", "decimal latitude", "gps latitude"),
    "longitude": ("lon", "long", "lng", "decimal longitude", "gps longitude"),
    "easting": ("utm x", "utm e", "utm east", "utm easting", "x utm", "east"),
    "northing": ("utm y", "utm n", "utm north", "utm northing", "y utm", "north"),
    "utm zone": ("epsg",),
    "zone": (),
    "hemisphere": ("utm hemisphere",),
    "band": ("utm band", "zone letter", "latitude band"),
    "start": ("start date", "deployment start", "setup date", "date set", "from"),
    "start time": ("setup time",),
    "end": ("end date", "deployment end", "retrieval date", "date retrieved", "to"),
    "end time": ("retrieval time",),
    "clock correction": _CORRECTION_HEADINGS,
}


@dataclass(frozen=True)
class SiteTable:
    """A table of sites as it was read, with remarks on it for the user."""

    rows: list[SiteRow]
    notes: list[str]


def read(path: Path, date_order: str | None, options: TableOptions) -> SiteTable:
    """Read a table with a row for each folder or station, and for each period of a moved camera.

    Args:
        path: A CSV file, a workbook, or a zip that holds the table.
        date_order: "dmy" or "mdy", for dates that could be read either way.
        options: The user's choice of encoding and sheet.

    Raises:
        InputError: The table cannot be read, or has bad cells, of which some twenty are named.
    """
    unused: list[str] = []
    notes: list[str] = []
    records = read_table(
        path,
        [],
        _COLUMNS,
        _aliases(),
        any_of=("folder", *_NAME_COLUMNS),
        unused=unused,
        options=_with_the_deployments_chosen(path, options),
        notes=notes,
    )
    records = [_tidied(record) for record in records]
    if records and _is_a_total(records[-1]):
        notes.append(f"Line {records.pop().line} was left out, as a row of totals.")
    date_columns = ["start", "end", *itertools.chain.from_iterable(_OUTAGE_COLUMNS)]
    written = (record.text(column) for record in records for column in date_columns)
    times = cells.Times(filter(None, written), date_order)
    with BadCells() as bad_cells:
        rows = [(record, _row(record, times, bad_cells)) for record in records]
    with BadCells() as bad_cells:
        _check_overlaps(rows, bad_cells)
    if any(map(_lacks_its_zone, records)):
        notes.append(
            "No positions were taken from the eastings and northings, as their UTM zone is not "
            "given. Add a column utm_zone, with a zone such as 33 north, and import it again."
        )
    if unused:
        notes.append(f"Columns that were not used: {', '.join(unused)}.")
    return SiteTable([row for _, row in rows], notes)


def _with_the_deployments_chosen(path: Path, options: TableOptions) -> TableOptions:
    """In a zip from Wildlife Insights or of Camtrap DP, the images name their deployments too."""
    if options.sheet or path.suffix.lower() != ".zip":
        return options
    names = sheets.sheet_names(InputFile.at(path))
    found = [name for name in names if PurePosixPath(name).name.lower() == "deployments.csv"]
    return replace(options, sheet=found[0]) if len(found) == 1 else options


def _is_a_total(record: Record) -> bool:
    names = [name for name in map(record.optional, ("folder", *_NAME_COLUMNS)) if name]
    return bool(names) and all(name_key(name).rstrip(":") in _TOTALS for name in names)


def _aliases() -> dict[str, str]:
    aliases = {}
    for column, headings in _OTHER_HEADINGS.items():
        aliases.update(dict.fromkeys((column, *headings), column))
    for unit, letter in _UNITS.items():
        for heading, spelling in itertools.product(_CORRECTION_HEADINGS, (unit, unit[:3], letter)):
            aliases[f"{heading} {spelling}"] = unit
    for column in itertools.chain.from_iterable(_OUTAGE_COLUMNS):
        aliases[column] = column
    return aliases


def _tidied(record: Record) -> Record:
    """Move the cells of a column that stands in for a missing one."""
    values = dict(record.cells)
    stand_ins = {"start": "start time", "end": "end time", "camera": "camera id"}
    if "easting" in values:  # Elsewhere, a zone is a part of the study area.
        stand_ins["utm zone"] = "zone"
    for column, stand_in in stand_ins.items():
        if column not in values and stand_in in values:
            values[column] = values.pop(stand_in)
    return Record(record.source, record.line, values)


def _row(record: Record, times: cells.Times, bad_cells: BadCells) -> SiteRow:
    """Read one row. Its bad cells are noted, and count as empty."""
    written = bad_cells.attempt(_folder_as_written, record) or ""
    position = bad_cells.attempt(_position, record)
    latitude, longitude = position or (None, None)
    outages = (
        _period(record, columns, times, position, bad_cells)
        for columns in _OUTAGE_COLUMNS
        if any(map(record.optional, columns))
    )
    correction = bad_cells.attempt(cells.duration, record, "clock correction") or 0
    for unit, letter in _UNITS.items():
        correction += bad_cells.attempt(cells.duration, record, unit, letter) or 0

    folder = "/".join(parts_of(written))
    names = [name for name in map(record.optional, _NAME_COLUMNS) if name]
    names_a_folder = "folder" in record.cells
    site = Site(
        folder=folder,
        name=names[0] if names else written.replace("\\", "/").rstrip("/").rpartition("/")[2],
        latitude=latitude,
        longitude=longitude,
        period=_period(record, ("start", "end"), times, position, bad_cells),
        correction_seconds=correction,
        outages=tuple(outages),
        known_as=() if names_a_folder else tuple(dict.fromkeys(map(name_key, names))),
    )
    tails = _ends_of_path(written, folder) if names_a_folder else _folders_of_station(record, names)
    has_correction = any(column in record.cells for column in ("clock correction", *_UNITS))
    return SiteRow(site, written, tails, has_correction)


def _folder_as_written(record: Record) -> str:
    """Return the folder, or in a table without folders the most particular name of the row."""
    columns = ["folder"] if "folder" in record.cells else ["deployment", *_NAME_COLUMNS]
    present = [column for column in columns if column in record.cells]
    column = next(filter(record.optional, present), present[0])
    written = record.required(column)
    if not parts_of(written):
        raise record.error(f"the folder is “{written}”", "Write the folder's name.")
    return written


def _ends_of_path(written: str, folder: str) -> tuple[str, ...]:
    """A full path may come from another computer, so two names of its end are enough."""
    parts = folder.split("/")
    if not (written.startswith(("/", "\\", "file:")) or parts[0].endswith(":")):
        return (folder,)
    return tuple("/".join(parts[start:]) for start in range(max(1, len(parts) - 1)))


def _folders_of_station(record: Record, names: Sequence[str]) -> tuple[str, ...]:
    """Return the folders that a row without one may have, the most particular first."""
    deployment = record.optional("deployment")
    camera = record.optional("camera")
    folders = [deployment] if deployment else []
    for name in names:
        if camera:
            folders.append(f"{name}/{camera}")
        folders.append(name)
    return tuple(dict.fromkeys(map(path_key, folders)))


def _position(record: Record) -> Position | None:
    position = cells.position(record)
    if position or "utm zone" not in record.cells:
        return position
    return utm_positions.position(record)


def _lacks_its_zone(record: Record) -> bool:
    has_degrees = record.optional("latitude") is not None
    return bool(record.optional("easting")) and "utm zone" not in record.cells and not has_degrees


def _period(
    record: Record,
    columns: tuple[str, str],
    times: cells.Times,
    position: Position | None,
    bad_cells: BadCells,
) -> Period:
    ends = []
    for column in columns:
        time = bad_cells.attempt(times.read, record, column, f"{column} time")
        if time and is_utc(time):
            time = local_time(time, position) or time
        ends.append(time)
    start, end = ends
    if start and end and without_offset(start)[: len(end)] > without_offset(end):
        first, last = columns
        bad_cells.add(record.error(f"the {last} is before the {first}", "Correct one of them."))
    return Period(start, end)


def _check_overlaps(rows: Sequence[tuple[Record, SiteRow]], bad_cells: BadCells) -> None:
    """Refuse rows that give one folder two sites, positions or corrections at the same time."""
    by_camera = defaultdict(list)
    for record, row in rows:
        # Two cameras of one station have a row each.
        camera = record.text("camera") if row.site.known_as else ""
        by_camera[row.site.folder, camera].append((row.site, record))
    for periods in by_camera.values():
        periods.sort(key=lambda pair: pair[0].period.bounds())
        longest, its_record = periods[0]
        for site, record in periods[1:]:
            if _clash(longest, site):
                bad_cells.add(
                    record.error(
                        f"line {its_record.line} gives the same folder at the same time",
                        "Give each row of a folder its own start and end.",
                    )
                )
            if site.period.bounds()[1] > longest.period.bounds()[1]:
                longest = site
                its_record = record


def _clash(earlier: Site, later: Site) -> bool:
    end = earlier.period.end
    # A camera is often moved, so one period may begin on the day that the last one ends.
    ends_in_time = end is not None and without_offset(end) <= (later.period.start or "")
    if ends_in_time or earlier.period.overlap(later.period) <= timedelta():
        return False
    return (
        name_key(earlier.name) != name_key(later.name)
        or earlier.position != later.position
        or earlier.correction_seconds != later.correction_seconds
    )
