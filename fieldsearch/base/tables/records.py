"""One row of a table under its columns' names, and the errors that name its bad cells."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import ParamSpec, Self, TypeVar

from fieldsearch.base.errors import InputError

MAX_BAD_CELLS = 20
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}")
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:([,.' \u00a0\u202f])\d{3})(?:\1\d{3})*")
_WHOLE_NUMBER = re.compile(r"\+?0*(\d+?)(?:[.,]0*)?")
_ANY_NUMBER = re.compile(r"[-+\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_YES = re.compile(r"1([.,]0*)?(e\+?0+)?|true|t|yes|y|x")
_NO = re.compile(r"0([.,]0*)?(e\+?0+)?|false|f|no|n")

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class CellError(InputError):
    """A cell or row of a table cannot be used."""

    def __init__(self, source: str, line: int, cause: str, remedy: str) -> None:
        super().__init__(source, line, cause, remedy)
        self.source = source
        self.line = line
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.cause}. {self.remedy}"


@dataclass(frozen=True, slots=True)
class Record:
    """One row, under the names that were asked for. A column that the table lacks reads as "".

    The methods raise CellError for a cell that is not what they ask for.
    """

    source: str
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """Return a cell as it is written."""
        return self.cells.get(column, "")

    def optional(self, column: str) -> str | None:
        """Return a cell, or None if it is empty or has a word for that, such as NA."""
        value = self.cells.get(column, "")
        return None if value.casefold() in _MISSING else value

    def required(self, column: str) -> str:
        """Return a cell that must be neither empty nor a spreadsheet's error."""
        value = self.optional(column)
        if value is None:
            raise self.error(f"{column} is empty", "Fill it in, or remove the row.")
        self.require_no_error(column)
        return value

    def require_no_error(self, column: str) -> None:
        """Refuse a cell that holds a spreadsheet's error, such as #REF!."""
        value = self.text(column)
        if value.startswith("#") and _SPREADSHEET_ERROR.fullmatch(value):
            raise self.error(f"{column} is {value}", "Correct it in the spreadsheet.")

    def identifier(self, column: str) -> str:
        """Return an id in one spelling: 7, 007 and 7.0 are one id, and so are 1234 and 1,234."""
        value = unicodedata.normalize("NFKC", self.required(column))
        if _GROUPED_DIGITS.fullmatch(value):
            if ambiguous := re.fullmatch(r"(\d+)[.,]000", value):
                raise self.error(
                    f"{column} is {value}, which could be {ambiguous[1]} or {ambiguous[1]}000",
                    "Write it in digits alone.",
                )
            value = re.sub(r"\D", "", value)
        if whole := _WHOLE_NUMBER.fullmatch(value):
            return whole[1]
        if _ANY_NUMBER.fullmatch(value):
            raise self.error(f"{column} is {value}, not a whole number", "Write it in digits.")
        return value

    def flag(self, column: str) -> bool:
        """Return a cell that says yes or no, as 1, TRUE, y and their like do."""
        value = unicodedata.normalize("NFKC", self.text(column)).casefold()
        if _YES.fullmatch(value):
            return True
        if _NO.fullmatch(value):
            return False
        raise self.error(f"{column} is “{self.text(column)}”", "Write 1 or 0.")

    def error(self, cause: str, remedy: str) -> CellError:
        """Make the error for this row, from a clause and a whole sentence."""
        return CellError(self.source, self.line, cause, remedy)


class BadCells:
    """Collects a table's bad cells, so that one message names them all.

    Use it as a context manager. It raises InputError when the block ends, if there were any, or
    as soon as there are MAX_BAD_CELLS.
    """

    def __init__(self) -> None:
        self._errors: list[CellError] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, CellError):
            self._errors.append(error)
        elif error is not None:
            return
        if self._errors:
            raise self._summary() from None

    def add(self, error: CellError) -> None:
        """Note a bad cell, unless it has been noted."""
        if any(error.args == noted.args for noted in self._errors):
            return
        self._errors.append(error)
        if len(self._errors) >= MAX_BAD_CELLS:
            raise self._summary() from None

    def attempt(
        self,
        read: Callable[_Arguments, _Value],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Value | None:
        """Return what `read` returns. If it raises CellError, note that and return None."""
        try:
            return read(*arguments, **named)
        except CellError as error:
            self.add(error)
            return None

    def _summary(self) -> InputError:
        if len(self._errors) == 1:
            return self._errors[0]
        by_source: dict[str, list[CellError]] = defaultdict(list)
        for error in self._errors:
            by_source[error.source].append(error)
        lines = []
        for source, errors in by_source.items():
            lines.append(f"{source} has cells that cannot be read:")
            remedies_given = set()
            for error in errors:
                remedy = "" if error.remedy in remedies_given else f" {error.remedy}"
                remedies_given.add(error.remedy)
                lines.append(f"  line {error.line}: {error.cause}.{remedy}")
        if len(self._errors) >= MAX_BAD_CELLS:
            lines.append(f"These are the first {MAX_BAD_CELLS}. There may be more.")
        return InputError("\n".join(lines))
