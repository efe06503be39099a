"""List the tables that a file holds: itself, a workbook's sheets, or the tables in a zip."""

from collections.abc import Sequence

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.headers import HeadedTable, HeadingCounter, find_header
from fieldsearch.base.tables.input_files import (
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
    InputFile,
    members_of,
)
from fieldsearch.base.tables.rows import RowSource, TableOptions
from fieldsearch.base.tables.text_rows import text_rows
from fieldsearch.base.tables.workbook_rows import is_workbook, sheets_of

MAX_TABLES = 200
_NAMES_SHOWN = 20


def find_tables(
    file: InputFile, count_headings: HeadingCounter, options: TableOptions | None
) -> list[HeadedTable]:
    """Find the header of each table in a file, or of the one that `options.sheet` names.

    Args:
        file: A text table, a workbook, or a zip of those.
        count_headings: Counts the headings in a row that the caller knows.
        options: None where the user has no way to name an encoding or a sheet.

    Raises:
        InputError: There is no table in it, or one that cannot be read.
    """
    wanted = options.sheet if options else None
    tables = []
    for ways in _sheets(file, wanted, options):
        if table := find_header(ways, count_headings):
            tables.append(table)
    if not tables:
        raise InputError(f"{file} is empty. Choose another file.")
    return tables


def only_table(
    file: InputFile, tables: Sequence[HeadedTable], options: TableOptions | None
) -> HeadedTable:
    """Return the one table of a file that fits, or raise InputError if several do."""
    if len(tables) == 1:
        return tables[0]
    names = _listed([table.rows.name for table in tables])
    remedy = "Say which to read (--sheet NAME)." if options else "Save one as a file of its own."
    raise InputError(f"{file} has several sheets or tables that fit: {names}. {remedy}")


def sheet_names(file: InputFile) -> list[str]:
    """List what `TableOptions.sheet` may name in a file. A text table has nothing."""
    members = members_of(file)
    if members is not None:
        return [table.member or table.name for table in tables_among(members)]
    if is_workbook(file):
        return [sheet.name for sheet in sheets_of(file)]
    return []


def tables_among(files: Sequence[InputFile]) -> list[InputFile]:
    """Return the files whose names are those of text tables or workbooks."""
    return [file for file in files if file.suffix in TEXT_SUFFIXES + WORKBOOK_SUFFIXES]


def is_named(file: InputFile, wanted: str) -> bool:
    """Say whether `wanted` is a file's name, with or without its folders in a zip or its ending."""
    names = (file.member or file.name, file.name, file.name.rpartition(".")[0])
    return wanted.strip().casefold() in [name.casefold() for name in names]


def _sheets(
    file: InputFile, wanted: str | None, options: TableOptions | None
) -> list[Sequence[RowSource]]:
    """List, for each table, the ways to read it."""
    members = members_of(file)
    if members is not None:
        return _sheets_in_zip(file, members, wanted, options)
    if not is_workbook(file):
        return [text_rows(file, options)]
    sheets = sheets_of(file)
    if not wanted:
        return [[sheet] for sheet in sheets if not sheet.is_hidden]
    for sheet in sheets:
        if sheet.name.strip().casefold() == wanted.strip().casefold():
            return [[sheet]]
    names = _listed([sheet.name for sheet in sheets])
    raise InputError(f"{file} has no sheet “{wanted}”. It has: {names}.")


def _sheets_in_zip(
    file: InputFile, members: list[InputFile], wanted: str | None, options: TableOptions | None
) -> list[Sequence[RowSource]]:
    tables = tables_among(members)
    if not tables and any(member.suffix == ".zip" for member in members):
        raise InputError(f"{file} holds another zip. Unpack it, and choose the one inside.")
    if not tables:
        raise InputError(f"{file} holds no CSV file or workbook. Choose another file.")
    if wanted:
        named = [table for table in tables if is_named(table, wanted)]
        workbooks = [table for table in tables if table.suffix in WORKBOOK_SUFFIXES]
        if not named and len(workbooks) == 1:
            return _sheets(workbooks[0], wanted, options)
        if not named:
            names = _listed([table.member or "" for table in tables])
            raise InputError(f"{file} has no table “{wanted}”. It has: {names}.")
        tables = named
    if len(tables) > MAX_TABLES:
        raise InputError(f"{file} holds over {MAX_TABLES} tables. Unpack it, and choose one.")
    # A text file beside real tables is a "read me".
    tables = [table for table in tables if table.suffix != ".txt"] or tables
    return [ways for table in tables for ways in _sheets(table, None, options)]


def _listed(names: list[str]) -> str:
    shown = ", ".join(f"“{name}”" for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and more"
