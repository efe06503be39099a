"""Write a table as an Excel workbook, in which text is never taken for a formula or a date."""

import math
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.own_files import EXPORT_MARK

SUFFIX = ".xlsx"
# Excel's limits. The rows are those below the header.
MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_NARROWEST_COLUMN = 12


def write_workbook(
    scratch: Path, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Write one sheet, holding only a row at a time in memory.

    Args:
        scratch: The file to write.
        name: What the user calls the file, for messages.
        header: The headings.
        rows: The values. None is an empty cell.

    Raises:
        InputError: The table is larger than Excel can open.
    """
    import xlsxwriter  # Few commands need it.

    if len(header) > _MOST_COLUMNS:
        raise _too_large(name, f"{_MOST_COLUMNS:,} columns")
    with tempfile.TemporaryDirectory() as spool, open(scratch, "wb") as file:
        options = {"constant_memory": True, "tmpdir": spool, "use_zip64": True}
        workbook = xlsxwriter.Workbook(file, options)
        try:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, workbook.add_format({"bold": True}))
            for column, heading in enumerate(header):
                sheet.set_column(column, column, max(_NARROWEST_COLUMN, len(heading) + 2))
            _write_row(sheet, 0, header, name)
            for number, row in enumerate(rows, 1):
                if number > MOST_ROWS:
                    raise _too_large(name, f"{MOST_ROWS:,} rows")
                _write_row(sheet, number, row, name)
        finally:
            _close(workbook)
    # Excel drops this comment when it saves, so a workbook that was worked on is never replaced.
    with zipfile.ZipFile(scratch, "a") as archive:
        archive.comment = EXPORT_MARK.encode()


def _close(workbook: Any) -> None:
    """Finish the file, and let a full disk show as the `OSError` that it is."""
    import xlsxwriter

    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_row(sheet: Any, number: int, row: Sequence[object], name: str) -> None:
    for column, value in enumerate(row):
        if value is None or value == "":
            continue
        if isinstance(value, bool):
            sheet.write_boolean(number, column, value)
        elif isinstance(value, Real) and math.isfinite(value):
            sheet.write_number(number, column, float(value))
        else:
            _write_text(sheet, number, column, wording.printable(str(value)), name)


def _write_text(sheet: Any, number: int, column: int, text: str, name: str) -> None:
    if len(text) > _LONGEST_TEXT:
        raise _too_large(name, f"{_LONGEST_TEXT:,} characters in a cell")
    if text.startswith("<r>"):
        # XlsxWriter would take it for its own markup. In pieces, it is escaped like other text.
        sheet.write_rich_string(number, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(number, column, text)


def _too_large(name: str, limit: str) -> InputError:
    return InputError(f"{name} would have over {limit}, which Excel cannot open. Save it as .csv.")
