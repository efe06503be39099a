"""Read the named columns of a table, whatever its kind of file, separator and title rows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.headers import HeadedTable, plain_name, without_unit
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.tables.records import BadCells, Record
from fieldsearch.base.tables.rows import TableOptions
from fieldsearch.base.tables.sheets import find_tables, only_table


def read_table(
    path: Path | InputFile,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    any_of: Sequence[str] = (),
    unused: list[str] | None = None,
    options: TableOptions | None = None,
    notes: list[str] | None = None,
) -> list[Record]:
    """Read all the rows of a CSV file, of a workbook, or of a table in a zip.

    Of several sheets or tables, the one that has the columns is read.

    Args:
        path: The file.
        required: The columns that it must have, in any letter case and punctuation.
        optional: The columns that it may have.
        aliases: Other headings, each with the column that it stands for.
        any_of: It must also have one of these optional columns, and a second column.
        unused: A list to add the other headings to.
        options: The user's choice of encoding and sheet. Give None where there is no way to
            choose, and the errors will advise saving the file differently.
        notes: A list to add remarks to, on how the file was read.

    Raises:
        InputError: The file cannot be read, or lacks a column.
    """
    with BadCells() as bad_cells:
        records = stream_table(
            path,
            required,
            optional,
            aliases,
            bad_cells=bad_cells,
            any_of=any_of,
            unused=unused,
            options=options,
            notes=notes,
        )
        return list(records)


def stream_table(
    path: Path | InputFile,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    bad_cells: BadCells,
    any_of: Sequence[str] = (),
    unused: list[str] | None = None,
    options: TableOptions | None = None,
    notes: list[str] | None = None,
) -> Iterator[Record]:
    """Read a table as `read_table` does, one row at a time. `bad_cells` is told of bad rows."""
    file = path if isinstance(path, InputFile) else InputFile.at(path)
    wanted = _WantedColumns(required, optional, aliases or {}, any_of)
    tables = find_tables(file, wanted.count, options)
    fitting = [table for table in tables if wanted.fit(table.header)]
    if not fitting:
        raise wanted.error(max(tables, key=lambda table: wanted.count(table.header)))
    table = only_table(file, fitting, options)
    columns = wanted.places(table.header)
    if unused is not None:
        for place, heading in enumerate(table.header):
            if heading and place not in columns.values():
                unused.append(heading)
    if notes is not None:
        notes.extend(table.rows.notes)
        if len(tables) > 1:
            notes.append(f"Read from “{table.rows.name}”.")
    keys = [name for name in any_of if name in columns]
    return table.records(columns, [*required, *keys[:1]], bad_cells)


class _WantedColumns:
    """The columns that a caller asks for, and how a header meets them."""

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str],
        aliases: Mapping[str, str],
        any_of: Sequence[str],
    ) -> None:
        self._required = required
        self._optional = optional
        self._any_of = any_of
        self._names = {plain_name(name): name for name in (*required, *optional)}
        self._aliases = {plain_name(alias): name for alias, name in aliases.items()}

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """Return each wanted column's place. One that stands twice counts as absent."""
        whole = [plain_name(heading) for heading in header]
        bare = [plain_name(without_unit(heading)) for heading in header]
        found: dict[str, int] = {}
        # Later finds win: a name over an alias, and a whole heading over one less its unit.
        for headings in (bare, whole):
            for known in (self._aliases, self._names):
                for place, heading in enumerate(headings):
                    is_its_own_column = headings is bare and self._is_known(whole[place])
                    if heading in known and not is_its_own_column:
                        found[known[heading]] = place
        return {name: place for name, place in found.items() if whole.count(whole[place]) == 1}

    def count(self, header: Sequence[str]) -> int:
        """Count the wanted columns in a row. One that fits outranks any that does not."""
        places = self.places(header)
        bonus = len(self._names) if self._are_enough(places) else 0
        return len(places) + bonus

    def fit(self, header: Sequence[str]) -> bool:
        """Say whether a header has all that is needed."""
        return self._are_enough(self.places(header))

    def error(self, nearest: HeadedTable) -> InputError:
        """Make the error that says what the nearest table lacks."""
        places = self.places(nearest.header)
        lacking = [name for name in self._required if name not in places]
        if lacking:
            return InputError(
                f"{nearest.rows.source} has no column named {', '.join(lacking)}. Give it a "
                f"header row that has, once each: {', '.join(self._required)}."
            )
        return InputError(
            f"{nearest.rows.source} needs a column named {' or '.join(self._any_of)}, and another "
            f"of: {', '.join(self._optional)}. Give it such a header row."
        )

    def _is_known(self, heading: str) -> bool:
        return heading in self._names or heading in self._aliases

    def _are_enough(self, places: Mapping[str, int]) -> bool:
        if not all(name in places for name in self._required):
            return False
        if not self._any_of:
            return True
        return len(places) > 1 and any(name in places for name in self._any_of)
