"""The rows of a workbook's sheets (.xlsx, .xls, .ods), with each cell as a CSV would have it."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import ZIP_START, InputFile, zip_errors_explained
from fieldsearch.base.tables.rows import CELL_PADDING, MAX_TABLE_BYTES, TableRow

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_WORKBOOK_BYTES = 100_000_000
_XLS_START = b"\xd0\xcf\x11\xe0"
_HALF_SECOND = timedelta(milliseconds=500)
# A spreadsheet keeps this many digits. Any more are noise from binary fractions.
_SIGNIFICANT_DIGITS = 15


@dataclass(frozen=True)
class SheetRows:
    """One sheet of an open workbook. It is in memory only while it is being read."""

    file: InputFile
    workbook: "CalamineWorkbook"
    name: str
    is_hidden: bool
    notes: Sequence[str] = ()

    @property
    def source(self) -> str:
        """Where the rows are, for messages."""
        return f"{self.file}, sheet “{self.name}”"

    def rows(self) -> Iterator[TableRow]:
        """Yield each row that is not empty. A cell merged over several rows stands in each."""
        with _errors_explained(self.file):
            sheet = self.workbook.get_sheet_by_name(self.name)
            merges = _merges_by_first_row(sheet)
            # For each column with a merged cell: its last row, and its text.
            merged: dict[int, tuple[int, str]] = {}
            for number, values in enumerate(sheet.iter_rows()):
                cells = [_as_text(value) for value in values]
                for column, (last_row, text) in merged.items():
                    if number <= last_row and any(cells):
                        cells[column] = text
                for column, last_row in merges.get(number, ()):
                    if 0 <= column < len(cells):
                        merged[column] = (last_row, cells[column])
                if any(cells):
                    yield TableRow(number + 1, cells)


def is_workbook(file: InputFile) -> bool:
    """Say whether a file that is no ordinary zip begins as a workbook does, whatever its name."""
    return file.start(len(ZIP_START)) in (ZIP_START, _XLS_START)


def sheets_of(file: InputFile) -> list[SheetRows]:
    """Open a workbook and list its sheets of cells. No macro or formula is run.

    Raises:
        InputError: It is too large, damaged, or has a password.
    """
    import python_calamine as calamine

    file.require_at_most(MAX_WORKBOOK_BYTES)
    with file.open() as stream:
        content = stream.read()
    if content.startswith(ZIP_START):
        _require_small_unpacked(file, content)
    with _errors_explained(file):
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [
        SheetRows(file, workbook, sheet.name, sheet.visible != calamine.SheetVisibleEnum.Visible)
        for sheet in workbook.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


def _require_small_unpacked(file: InputFile, content: bytes) -> None:
    with zip_errors_explained(file), zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MAX_TABLE_BYTES:
        raise InputError(
            f"{file} unpacks to over {wording.size(MAX_TABLE_BYTES)}. Save the one sheet that you "
            "need as “CSV UTF-8”."
        )


@contextmanager
def _errors_explained(file: InputFile) -> Iterator[None]:
    import python_calamine as calamine

    try:
        yield
    except calamine.PasswordError:
        raise InputError(f"{file} has a password. Save a copy without one.") from None
    except BaseException as error:
        # On some damage the library panics, with an error that cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, calamine.CalamineError | ValueError | OSError):
            raise
        raise InputError(
            f"{file} cannot be read as a workbook ({str(error)[:100]}). Copy the table into a new "
            "one, or save it as “CSV UTF-8”."
        ) from None


def _merges_by_first_row(sheet: "CalamineSheet") -> dict[int, list[tuple[int, int]]]:
    """Map a row to the column and last row of each cell that is merged downward from it."""
    _, first_column = sheet.start or (0, 0)
    merges = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top:
            merges[top].append((left - first_column, bottom))
    return merges


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip(CELL_PADDING)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.{_SIGNIFICANT_DIGITS}g}"
    if isinstance(value, datetime):
        rounded = min(value, datetime.max - _HALF_SECOND) + _HALF_SECOND
        return rounded.isoformat(" ", "seconds")
    if isinstance(value, time):
        return value.isoformat("seconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        hours, minutes = divmod(minutes, 60)
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{hours}:{minutes:02}:{seconds:02}"
    return str(value)
