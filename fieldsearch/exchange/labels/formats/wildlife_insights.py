"""A download from Wildlife Insights: its images, with their sequences and deployments."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import BadCells, Record, TableOptions, read_table
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.tables.sheets import find_tables
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.formats.context import ReaderContext
from fieldsearch.exchange.labels.formats.table import TableReader
from fieldsearch.exchange.labels.formats.table_layout import Layout, guess_layout, heading_counter
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.statements import Statement, Statements

OTHER_TABLES = ("deployments.csv", "sequences.csv", "projects.csv", "cameras.csv")
# A large download has images_2001234.csv, or several such tables.
_IMAGES_TABLE = re.compile(r"images(_\w+)?\.csv", re.IGNORECASE)
_DEPLOYMENT_COLUMNS = (
    "placename",
    "latitude",
    "longitude",
    "start_date",
    "end_date",
    "camera_name",
    "fuzzed",
)


@dataclass(frozen=True)
class _Camera:
    """One deployment of a camera."""

    site: str
    name: str | None
    position: tuple[float, float] | None


@dataclass(frozen=True, slots=True)
class _SequenceLabel:
    label: str
    is_by_machine: bool


def images_tables(folder: Path) -> list[InputFile]:
    """List the tables of images in the folder of a download. Any other folder has none."""
    if not any((folder / name).is_file() for name in OTHER_TABLES):
        return []
    paths = [path for path in folder.iterdir() if _IMAGES_TABLE.fullmatch(path.name)]
    return [InputFile.at(path) for path in sorted(paths)]


def read(layouts: Sequence[Layout], context: ReaderContext) -> Iterator[Statement]:
    """Yield a statement for each image, with what the tables beside the images add to it."""
    images = layouts[0].table.rows.file
    cameras = _cameras(images.beside("deployments.csv"), context.options, context.result)
    sequences = _sequences(images.beside("sequences.csv"), context)
    for layout in layouts:
        reader = TableReader(layout, context)
        for record, statement in reader.statements():
            if camera := cameras.get(record.text("deployment")):
                if "site" not in context.options.columns:
                    statement.site = camera.site
                statement.camera = statement.camera or camera.name
                statement.position = statement.position or camera.position
            labels = sequences.get(record.text("event"))
            if labels and not reader.labels(record):
                statement.add_labels([found.label for found in labels], context.vocabulary)
                statement.machine = all(found.is_by_machine for found in labels)
            # Photos that are downloaded from there are named as in their address.
            statement.other_name = record.text("address").rpartition("/")[2] or None
            yield statement


def _cameras(
    file: InputFile | None, options: ImportOptions, result: Statements
) -> dict[str, _Camera]:
    """Read the deployments by their ids, and add their periods to `result`."""
    if file is None:
        return {}
    table_options = TableOptions(options.encoding)
    rows = read_table(file, ["deployment_id"], _DEPLOYMENT_COLUMNS, options=table_options)
    dates = [row.text(column) for row in rows for column in ("start_date", "end_date")]
    times = cells.Times(dates, options.date_order)
    cameras = {}
    with BadCells() as bad_cells:
        for row in rows:
            site = row.optional("placename") or row.text("deployment_id")
            position = None if _is_blurred(row) else bad_cells.attempt(cells.position, row)
            cameras[row.text("deployment_id")] = _Camera(
                site, row.optional("camera_name"), position
            )
            start = bad_cells.attempt(times.read, row, "start_date")
            end = bad_cells.attempt(times.read, row, "end_date")
            result.deployments.append((site, start, end))
    if blurred := sum(_is_blurred(row) for row in rows):
        result.notes.append(
            "Positions that were left out, as Wildlife Insights has blurred them: "
            f"{wording.count(blurred, 'deployment')}."
        )
    return cameras


def _is_blurred(deployment: Record) -> bool:
    return deployment.text("fuzzed").lower() in ("true", "1")


def _sequences(file: InputFile | None, context: ReaderContext) -> dict[str, list[_SequenceLabel]]:
    """Read the labels of each sequence, in a project that labels those and not single images."""
    if file is None or not file.size:
        return {}
    table = find_tables(file, heading_counter({}), TableOptions(context.options.encoding))[0]
    layout = guess_layout(table, {})
    if "event" not in layout.places:
        raise InputError(f"{file} has no column named sequence_id. Download it again.")
    reader = TableReader(layout, context)
    sequences = defaultdict(list)
    context.job.begin(f"Reading {file.name}", unit="rows")
    with BadCells() as bad_cells:
        for record in reader.records(bad_cells):
            for label in reader.labels(record):
                found = _SequenceLabel(sys.intern(label), reader.is_by_machine(record))
                sequences[record.text("event")].append(found)
            context.job.advance()
    sequences.pop("", None)
    return sequences
