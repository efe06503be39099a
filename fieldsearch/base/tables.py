"""Reading tables as people really save them, and writing ones that a spreadsheet opens safely."""

import codecs
import csv
import io
import os
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import replacing
from fieldsearch.base.errors import InputError

MAX_TABLE_BYTES = 500_000_000
_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{3,}")
_GROUPED = re.compile(r"\d{1,3}(?:([,.' \u00a0\u202f])\d{3})(?:\1\d{3})*")


@dataclass(frozen=True)
class Record:
    """One row, under the names that were asked for. A column that the table lacks reads as ""."""

    source: str
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def optional(self, column: str) -> str | None:
        return None if self.text(column).casefold() in _MISSING else self.text(column)

    def required(self, column: str) -> str:
        if (value := self.optional(column)) is None:
            raise self.error(f"{column} is empty", "Fill it in, or remove the row.")
        if _SPREADSHEET_ERROR.fullmatch(value):
            raise self.error(f"{column} is {value}", "Correct it in the spreadsheet.")
        return value

    def identifier(self, column: str) -> str:
        """7, 007, 7.0 and 7,00 are one id, and so are 1234 and 1,234."""
        value = unicodedata.normalize("NFKC", self.required(column))
        if _GROUPED.fullmatch(value):
            if re.fullmatch(r"\d+[.,]000", value):
                raise self.error(
                    f"{column} is {value}, which could be {value[:-4]} or {value[:-4]}000",
                    "Write it in digits alone.",
                )
            value = re.sub(r"\D", "", value)
        if whole := re.fullmatch(r"\+?0*(\d+?)(?:[.,]0*)?", value):
            return whole[1]
        if re.fullmatch(r"[-+\d.,]+(e[-+]?\d+)?", value, re.IGNORECASE):
            raise self.error(f"{column} is {value}, not a whole number", "Write it in digits.")
        return value

    def flag(self, column: str) -> bool:
        value = unicodedata.normalize("NFKC", self.text(column)).casefold()
        if re.fullmatch(r"1([.,]0*)?(e\+?0+)?|true|t|yes|y|x", value):
            return True
        if re.fullmatch(r"0([.,]0*)?(e\+?0+)?|false|f|no|n", value):
            return False
        raise self.error(f"{column} is “{self.text(column)}”", "Write 1 or 0.")

    def error(self, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.source}, line {self.line}: {cause}. {remedy}")


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    *,
    any_of: Sequence[str] = (),
    unused: list[str] | None = None,
) -> list[Record]:
    """The rows of a CSV, whatever its encoding, separator, letter case, title and empty rows.

    One of `any_of` is required too. The other headings are added to `unused`.
    """
    names = {plain_name(name): name for name in (*required, *optional)}
    fallbacks = {plain_name(alias): name for alias, name in (aliases or {}).items()}
    text, nearest = _decode(path), list[str]()
    for separator in _SEPARATORS:
        rows = _rows(path, text, separator)
        for _, header in islice(rows, _HEADER_WITHIN_ROWS):
            columns = _columns(header, names, fallbacks)
            keys = [*required, *[name for name in any_of if name in columns][:1]]
            if set(required) <= set(columns) and (not any_of or (keys and len(columns) > 1)):
                if unused is not None:
                    unused += [h for at, h in enumerate(header) if h and at not in columns.values()]
                return list(_records(path, rows, header, columns, keys))
            nearest = max(nearest, list(columns), key=len)
    if any_of and set(required) <= set(nearest):
        raise InputError(
            f"{path} needs a column named {' or '.join(any_of)}, and another of: "
            f"{', '.join(optional)}. Save it as a CSV with such a header row."
        )
    lacking = ", ".join(name for name in required if name not in nearest)
    raise InputError(
        f"{path} has no column named {lacking}. Save it as a CSV whose header row has, once "
        f"each: {', '.join(required)}."
    )


def read_header(path: Path, likely: Container[str]) -> tuple[list[str], list[list[str]]]:
    """The header of a table of unknown columns, and some rows below it.

    It is the first row with the most `likely` headings, or else with the most cells.
    """
    text, tries = _decode(path), []
    for separator in _SEPARATORS:
        rows = [row for _, row in islice(_rows(path, text, separator), _HEADER_WITHIN_ROWS)]
        for at, row in enumerate(rows):
            merit = (len({n for n in map(plain_name, row) if n in likely}), sum(map(bool, row)))
            tries.append((merit, row, rows[at + 1 :]))
    if not tries:
        raise InputError(f"{path} is empty. Choose another file.")
    # Below the header, a row may be fuller than it, or hold a word that is also a heading.
    likeliest = max(each[0][0] for each in tries)
    return max(tries, key=lambda each: (each[0][0], 0 if likeliest else each[0][1]))[1:]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Atomically, with the mark that tells Excel it is UTF-8. No text can become a formula."""
    if path.suffix.lower() not in (".csv", ".txt", "") and path.exists():
        raise InputError(f"{path} exists and is not a table. Choose a name that ends in .csv.")
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows([_cell(value) for value in row] for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return str(value).upper() if isinstance(value, bool) else value
    text = wording.printable(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _decode(path: Path) -> str:
    if not os.path.isfile(path):  # Unlike the path's own test, it takes an over-long name.
        raise InputError(f"There is no file {path}. Check the spelling.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over {wording.size(MAX_TABLE_BYTES)}. Is it the right file?")
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive. Save the table as CSV.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if 4 * data[:100].count(0) > len(data[:100]):
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    try:
        return data.decode("utf-8-sig").replace("\0", "").rstrip("\x1a")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip(" \t\n\u00a0\ufeff\u200b") for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Look for a quotation mark left open."
        ) from None


def _columns(
    header: list[str], names: Mapping[str, str], fallbacks: Mapping[str, str]
) -> dict[str, int]:
    """Each wanted column's place. One that stands twice is ambiguous, and counts as absent."""
    plain = [plain_name(cell) for cell in header]
    columns = {fallbacks[cell]: at for at, cell in enumerate(plain) if cell in fallbacks}
    columns |= {names[cell]: at for at, cell in enumerate(plain) if cell in names}
    return {name: at for name, at in columns.items() if plain.count(plain[at]) == 1}


def _records(
    path: Path,
    rows: Iterable[tuple[int, list[str]]],
    header: list[str],
    columns: Mapping[str, int],
    required: Sequence[str],
) -> Iterator[Record]:
    for line, row in rows:
        row += [""] * (len(header) - len(row))
        # A row with all that is required is data, even if a name or an error in it begins with #.
        is_comment = row[0].startswith(("#", "```")) and not all(row[columns[n]] for n in required)
        if row == header or is_comment:
            continue
        record = Record(str(path), line, {name: row[at] for name, at in columns.items()})
        if any(row[len(header) :]):
            raise record.error(
                "the row has more cells than the header",
                "Put quotation marks around text that holds the separator.",
            )
        if any(len(cell) > 200 and cell.count("\n") > 2 for cell in row):
            raise record.error("one cell spans many lines", "Look for a quotation mark left open.")
        yield record
