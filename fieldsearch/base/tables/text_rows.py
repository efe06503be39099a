"""The rows of a CSV file or its like, read one at a time."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import encodings
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.tables.rows import CELL_PADDING, MAX_TABLE_BYTES, TableOptions, TableRow

MAX_ROW_CHARACTERS = 1_000_000
_SEPARATORS = (",", ";", "\t", "|")
_SAVE_AS_UNICODE = "Save it as “CSV UTF-8” or as a workbook."
_NAME_THE_ENCODING = "Say which it is (--encoding NAME), or save it as “CSV UTF-8”."
_FILE_ENDING = re.compile(r"\S\.[A-Za-z]\w{2,3}$")
# Prose seldom has so many separators in a line with no space after them.
_LEAST_TIGHT_CELLS = 3


@dataclass(frozen=True)
class TextRows:
    """A text file, split at one separator."""

    file: InputFile
    encoding: str
    separator: str
    encoding_remedy: str
    notes: Sequence[str]

    @property
    def source(self) -> str:
        """Where the rows are, for messages."""
        return str(self.file)

    @property
    def name(self) -> str:
        """The file's name, with its folders if it is in a zip."""
        return self.file.member or self.file.name

    def rows(self) -> Iterator[TableRow]:
        """Yield each row that is not empty.

        Raises:
            InputError: A quotation mark is left open, a row is too long, or the encoding is wrong.
        """
        with self.file.open() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            lines = _LineFeed(text, self.source)
            try:
                for cells in csv.reader(lines, delimiter=self.separator, skipinitialspace=True):
                    if lines.ended or (len(lines.of_row) > 1 and self._swallows(lines, cells)):
                        raise self._open_quotation(lines.row_start)
                    stripped = [cell.strip(CELL_PADDING) for cell in cells]
                    if any(stripped):
                        yield TableRow(lines.row_start, stripped)
                    lines.begin_row()
            except csv.Error:
                if len(lines.of_row) > 1:
                    raise self._open_quotation(lines.row_start) from None
                raise _too_long(self.source, lines.row_start) from None
            except UnicodeError:
                raise InputError(
                    f"{self.source} is not all in the encoding {self.encoding}. "
                    f"{self.encoding_remedy}"
                ) from None

    def _open_quotation(self, line: int) -> InputError:
        return InputError(
            f"{self.source}, line {line}: a quotation mark is left open, and would swallow what "
            "follows it. Close it, or remove it."
        )

    def _swallows(self, lines: "_LineFeed", cells: list[str]) -> bool:
        """Tell a stray quotation mark, which a later one closed, from a note of several lines."""
        try:
            next(
                csv.reader(
                    lines.of_row, delimiter=self.separator, skipinitialspace=True, strict=True
                )
            )
        except csv.Error:
            return True
        for column, cell in enumerate(cells):
            first_line, *later_lines = cell.split("\n")
            opening = [*cells[:column], *first_line.split(self.separator)]
            if any(self._is_row(line, opening, column) for line in later_lines):
                return True
        return False

    def _is_row(self, line: str, opening: list[str], column: int) -> bool:
        """Say whether a line, inside the quoted cell in `column`, is like the row that opens it."""
        cells = line.split(self.separator)
        if len(opening) < 2 or len(cells) <= column:
            return False
        is_tight = not any(cell.startswith(" ") for cell in cells)
        if is_tight and len(cells) == len(opening) >= _LEAST_TIGHT_CELLS:
            return True
        compared = opening[: max(column, 1)]
        return any(_are_alike(one, other) for one, other in zip(compared, cells, strict=False))


def text_rows(file: InputFile, options: TableOptions | None) -> list[TextRows]:
    """Return the ways to read a text file, one for each usual separator.

    Args:
        file: The file.
        options: None where the user has no way to name an encoding.

    Raises:
        InputError: It is too large, it is not text, or its encoding cannot be told.
    """
    file.require_at_most(MAX_TABLE_BYTES)
    remedy = _NAME_THE_ENCODING if options else _SAVE_AS_UNICODE
    encoding = options.encoding if options else None
    notes = []
    if not encoding:
        guess = encodings.guess_encoding(file)
        if guess.encoding is None:
            raise encodings.unknown_encoding(file, guess, remedy)
        encoding = guess.encoding
        for reading in guess.readings:
            if reading.encoding == encoding:
                notes.append(f"The encoding is taken to be {encoding}: “{reading.example}”.")
    return [TextRows(file, encoding, separator, remedy, notes) for separator in _SEPARATORS]


class _LineFeed:
    """Hands lines to the csv module, keeping those of the current row and bounding their size."""

    def __init__(self, text: IO[str], source: str) -> None:
        self._text = text
        self._source = source
        self._room = MAX_ROW_CHARACTERS
        self.row_start = 1
        self.of_row: list[str] = []
        self.ended = False

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(MAX_ROW_CHARACTERS + 1):
            self._room -= len(line)
            if self._room < 0:
                raise _too_long(self._source, self.row_start)
            line = line.removeprefix("\ufeff")
            self.of_row.append(line)
            yield line
        self.ended = True

    def begin_row(self) -> None:
        """Forget the lines of the row that has been read."""
        self.row_start += len(self.of_row)
        self.of_row.clear()
        self._room = MAX_ROW_CHARACTERS


def _too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: the row is too long for a table. Is it the right file?"
    )


def _are_alike(one: str, other: str) -> bool:
    """Say whether two cells are both file names, or numbers or dates of one form."""
    one = one.strip(' "')
    other = other.strip(' "')
    if _FILE_ENDING.search(one) and _FILE_ENDING.search(other):
        return one.rpartition(".")[2].lower() == other.rpartition(".")[2].lower()
    form = re.sub(r"\d+", "0", one)
    return "0" in form and form == re.sub(r"\d+", "0", other)
