"""The rows of a table as text, and what the user may say about how to read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fieldsearch.base.tables import encodings
from fieldsearch.base.tables.input_files import InputFile

MAX_TABLE_BYTES = 500_000_000
# Spaces of several kinds, a byte-order mark, and the padding and end mark of old programs.
CELL_PADDING = " \t\n\u00a0\ufeff\u200b\0\x1a"


@dataclass(frozen=True)
class TableOptions:
    """The user's answers to what a file leaves open.

    Attributes:
        encoding: The encoding of a text table, such as "windows-1250".
        sheet: The sheet of a workbook, or the name of a table in a zip.

    Raises:
        InputError: There is no such encoding.
    """

    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.encoding:
            encodings.require_known(self.encoding)


class TableRow(NamedTuple):
    """The cells of one row, and the line or row number at which it begins."""

    line: int
    cells: list[str]


class RowSource(Protocol):
    """A text file, a sheet or the like, which can be read any number of times."""

    @property
    def file(self) -> InputFile:
        """The file that holds the rows."""

    @property
    def source(self) -> str:
        """Where the rows are, for messages."""

    @property
    def name(self) -> str:
        """What `TableOptions.sheet` calls it."""

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know about how it is read."""

    def rows(self) -> Iterator[TableRow]:
        """Yield each row that is not empty, without padding around its cells."""
