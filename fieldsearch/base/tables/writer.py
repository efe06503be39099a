"""Write a table as CSV or as a workbook, whole or not at all."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import exporting
from fieldsearch.base.locations import StrPath
from fieldsearch.base.tables import workbook_writer

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(
    path: StrPath,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    for_spreadsheet: bool = True,
    imported: Iterable[StrPath] = (),
) -> None:
    """Write a CSV file in UTF-8, or a workbook if the name ends in .xlsx.

    It replaces nothing but an earlier export.

    Args:
        path: The name as the user gave it.
        header: The headings.
        rows: The values. None is an empty cell.
        for_spreadsheet: Begin with the mark that tells Excel the encoding, and put an apostrophe
            before text that would be run as a formula. Turn it off for other programs.
        imported: Files that were imported, and so must not be replaced.

    Raises:
        InputError: The name is empty, or a folder's, or that of a file that would be lost. Or
            the table is too large for a workbook.
    """
    with exporting(path, columns=header, imported=imported) as scratch:
        write_rows(scratch, Path(path).name, header, rows, for_spreadsheet=for_spreadsheet)


def write_rows(
    scratch: Path,
    name: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    for_spreadsheet: bool = True,
) -> None:
    """Write a table as `write_table` does, but to a scratch file that will become `name`."""
    if name.lower().endswith(workbook_writer.SUFFIX):
        workbook_writer.write_workbook(scratch, name, header, rows)
        return
    encoding = "utf-8-sig" if for_spreadsheet else "utf-8"
    with open(scratch, "w", encoding=encoding, newline="") as file:
        writer = csv.writer(file)
        writer.writerow([_cell(heading, for_spreadsheet) for heading in header])
        for row in rows:
            writer.writerow([_cell(value, for_spreadsheet) for value in row])


def _cell(value: object, for_spreadsheet: bool) -> object:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if not isinstance(value, str):
        return value
    text = wording.printable(value)
    if for_spreadsheet and text.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text
