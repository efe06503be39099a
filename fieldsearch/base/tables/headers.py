"""Find a table's header among title rows, and tell the rows below it that are not data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.records import BadCells, Record
from fieldsearch.base.tables.rows import RowSource, TableRow

HEADER_WITHIN_ROWS = 50
# How many of a row's cells are headings that the caller knows.
HeadingCounter = Callable[[Sequence[str]], int]
_COMMENT_STARTS = ("#", "```")
_DATE_OR_TIME_FORM = r"(?:(?:yyyy|yy|aaaa|jjjj|mmm?|dd|tt|jj|hh|ss)[-/.:t ]*){2,}"
_CLEAR_UNIT = re.compile(
    rf"(?:{_DATE_OR_TIME_FORM}|°[nsewcf]?|(?:dec(?:imal|\.)? ?)?deg(?:rees?|s)?\.?(?: ?[nsewcf])?"
    r"|degrees_(?:north|east)|wgs ?-?84|epsg:? ?4326|iso ?-?8601|utc|gmt|met(?:er|re)s|seconds"
    r"|minutes|hours|days|units?|unitless|text|string|local time|[ ,/])+"
)
# These may also be data, such as m for male.
_SHORT_UNIT = re.compile(r"dd|[ckm]?m|k?g|s|sec|min|h|hrs?|d|%|n|-+|–|n/?a|none|name|date|time")
_LONGEST_UNIT = 30
_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_SIGN_OF_DATA = re.compile(r"\d|\w\.\w{3,4}$")


def plain_name(name: str) -> str:
    """Return a heading without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def without_unit(heading: str) -> str:
    """Return "Latitude" for "Latitude (deg)", and any heading that has no unit as it is."""
    brackets = _IN_BRACKETS.search(heading)
    if brackets and _is_unit(brackets[1]):
        return heading[: brackets.start()]
    return heading


@dataclass(frozen=True)
class HeadedTable:
    """A table whose header has been found.

    Attributes:
        rows: Where its rows come from.
        header: Its headings.
        units: The row of units under the header, or nothing.
        first_rows: Some rows of its data, each as long as the header.
        data_after: The last line that is not data.
    """

    rows: RowSource
    header: list[str]
    units: list[str]
    first_rows: list[list[str]]
    data_after: int

    def first_cells(self, column: int) -> list[str]:
        """Return the cells of a column in `first_rows` that are not empty."""
        return [row[column] for row in self.first_rows if row[column]]

    def records(
        self, columns: Mapping[str, int], required: Sequence[str], bad_cells: BadCells
    ) -> Iterator[Record]:
        """Yield each row of data, leaving out comments and repeats of the header.

        Args:
            columns: The place of each column, by the name that the records give it.
            required: A row that has all of these is data, even if it begins with #.
            bad_cells: Is told of each row that has more cells than the header.
        """
        width = len(self.header)
        source = self.rows.source
        for line, cells in self.rows.rows():
            if line <= self.data_after:
                continue
            cells.extend([""] * (width - len(cells)))
            if cells in (self.header, self.units):
                continue
            record = Record(source, line, {name: cells[at] for name, at in columns.items()})
            if cells[0].startswith(_COMMENT_STARTS) and not _is_data(cells, record, required):
                continue
            if any(cells[width:]):
                remedy = "Put quotation marks around text that holds the separator."
                bad_cells.add(record.error("the row has more cells than the header", remedy))
            else:
                yield record


def find_header(ways: Sequence[RowSource], count_headings: HeadingCounter) -> HeadedTable | None:
    """Find the first row with the most known headings, or with none known, the most cells.

    Args:
        ways: The ways to read one table, such as with each separator.
        count_headings: Counts the known headings in a row.

    Returns:
        None if the table is empty.
    """
    best: HeadedTable | None = None
    best_merit = (0, 0)
    errors: list[InputError] = []
    for way in ways:
        rows, error = _first_rows(way)
        if error:
            errors.append(error)
        for place, row in enumerate(rows[:HEADER_WITHIN_ROWS]):
            known = count_headings(row.cells)
            # A row of data may be fuller than the header, so that decides only as a last resort.
            merit = (known, 0 if known else sum(map(bool, row.cells)))
            if merit > best_merit:
                best_merit = merit
                best = _headed(way, row, rows[place + 1 :])
    headings_known, _ = best_merit
    if errors and not headings_known and len(errors) == len(ways):
        raise errors[0]
    return best


def _first_rows(way: RowSource) -> tuple[list[TableRow], InputError | None]:
    """Read the first rows. An error is only returned, since it may be the wrong separator's."""
    rows = []
    try:
        for row in islice(way.rows(), 2 * HEADER_WITHIN_ROWS):
            rows.append(row)
    except InputError as error:
        return rows, error
    return rows, None


def _headed(way: RowSource, header: TableRow, below: list[TableRow]) -> HeadedTable:
    width = len(header.cells)
    first_rows = [(row.cells + [""] * width)[:width] for row in below]
    if first_rows and _is_row_of_units(first_rows[0]):
        return HeadedTable(way, header.cells, first_rows[0], first_rows[1:], below[0].line)
    return HeadedTable(way, header.cells, [], first_rows, header.line)


def _is_data(cells: list[str], record: Record, required: Sequence[str]) -> bool:
    """Tell a row whose first cell is a name or an error that begins with # from a comment."""
    is_lone_remark = len(cells) > 1 and not any(cells[1:])
    return not is_lone_remark and all(record.text(name) for name in required)


def _is_unit(text: str) -> bool:
    text = text.strip().casefold()
    return bool(_is_clear_unit(text) or _SHORT_UNIT.fullmatch(text))


def _is_clear_unit(text: str) -> bool:
    return len(text) <= _LONGEST_UNIT and bool(_CLEAR_UNIT.fullmatch(text.casefold()))


def _is_row_of_units(cells: list[str]) -> bool:
    """Say whether a row holds only units, or some clear ones and otherwise only plain words."""
    filled = [cell for cell in cells if cell]
    others = [cell for cell in filled if not _is_unit(cell) and not _IN_BRACKETS.fullmatch(cell)]
    if not others:
        return True
    has_clear_unit = any(_is_clear_unit(cell.strip("()[]")) for cell in filled)
    return has_clear_unit and not any(_SIGN_OF_DATA.search(cell) for cell in others)
