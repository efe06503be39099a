"""Filters as data, and the ways in which people write them."""

import calendar
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, time
from pathlib import Path

from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.filters.label_columns import KINDS

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
_LICENCE_WORDS = (
    ("by", r"\bby\b|attribution"),
    ("nc", r"\bnc\b|non.?commercial"),
    ("sa", r"\bsa\b|share.?alike"),
    ("nd", r"\bnd\b|no.?deriv"),
    ("cc0", r"\bcc.?0\b|\bzero\b|public.?domain"),
)


@dataclass(frozen=True)
class Box:
    """In degrees, edges included. A west edge east of the east edge spans the date line."""

    west: float
    south: float
    east: float
    north: float

    def __post_init__(self) -> None:
        if not (-90 <= self.south <= self.north <= 90):
            raise QueryError(
                f"The box runs from latitude {self.south:g} to {self.north:g}. South must not be "
                "above north, and both lie within ±90. The order is west, south, east, north."
            )
        if not (abs(self.west) <= 180 and abs(self.east) <= 180):
            raise QueryError(
                f"The box runs from longitude {self.west:g} to {self.east:g}. Keep both within "
                "±180. To span the date line, give a west edge such as 170 and an east of -170."
            )

    @classmethod
    def parse(cls, text: str) -> "Box":
        try:
            return cls(*map(float, re.split(r"[,;\s]+", text.replace("−", "-").strip())))
        except (TypeError, ValueError):
            raise QueryError(
                f"“{text}” is not a box. Give west, south, east and north in decimal degrees, "
                "as in -10.5,50,2,59."
            ) from None


@dataclass(frozen=True)
class Filters:
    """A photo has to pass every kind of filter, and within a kind any one of the values."""

    taxa: Sequence[str] = ()
    date_from: date | None = None
    date_to: date | None = None
    months: Sequence[int] = ()
    box: Box | None = None
    folders: Sequence[StrPath] = ()
    licences: Sequence[str] = ()
    sites: Sequence[str] = ()
    cameras: Sequence[str] = ()
    keywords: Sequence[str] = ()
    species: Sequence[str] = ()
    subjects: Sequence[str] = ()
    # From the first up to, but not including, the second. It may span midnight.
    hours: tuple[time, time] | None = None
    # A photo's id, to keep to its event or to its near-duplicates.
    event_of: int | None = None
    similar_to: int | None = None

    def __post_init__(self) -> None:
        for name in ("taxa", "months", "folders", "licences", *KINDS):
            value = getattr(self, name)
            values = (value,) if isinstance(value, str | int | Path) else tuple(value)
            object.__setattr__(
                self, name, (*map(absolute, values),) if name == "folders" else values
            )
        if not set(self.months) <= set(range(1, 13)):
            raise QueryError(f"Months are numbered 1 to 12, not {list(self.months)}.")
        if self.date_from and self.date_to and self.date_from > self.date_to:
            raise QueryError(
                f"The dates run backwards, from {self.date_from} to {self.date_to}. Swap them."
            )

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) for field in fields(self))


def parse_date(text: str, *, last: bool = False) -> date:
    """A year, a month or a day. With `last`, the last day of it."""
    match = re.fullmatch(r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?))?)?", text.strip())
    try:
        if match:
            year, month = int(match[1]), int(match[2] or (12 if last else 1))
            day = int(match[3] or (calendar.monthrange(year, month)[1] if last else 1))
            return date(year, month, day)
    except ValueError:
        pass
    raise QueryError(
        f"“{text}” is not a date that can be read one way only. Put the year first, as in "
        "2023, 2023-11 or 2023-11-02."
    )


def parse_months(texts: Iterable[str]) -> tuple[int, ...]:
    """Names or numbers, as a list or a range that may cross the new year: "dec-feb", "5,6"."""
    months: list[int] = []
    for part in filter(str.strip, ",".join(texts).split(",")):
        ends = [_month(end) for end in re.split(r"-|–|\.\.|\bto\b", part.lower(), maxsplit=1)]
        length = (ends[-1] - ends[0]) % 12 + 1
        months += [(ends[0] + step - 1) % 12 + 1 for step in range(length)]
    return tuple(dict.fromkeys(months))


def _month(text: str) -> int:
    text = text.strip().rstrip(".")
    for number, name in enumerate(MONTHS, 1):
        if text.lstrip("0") == str(number) or (len(text) >= 3 and name.lower().startswith(text)):
            return number
    raise QueryError(f"“{text}” is not a month. Write months as in 6, jun, 5,6 or dec-feb.")


def parse_hours(text: str) -> tuple[time, time]:
    """Such as "18:30-6", which runs through midnight up to six."""
    ends = re.split(r"-|–|\.\.|\bto\b", text.lower())
    found = [re.fullmatch(r"(\d\d?)(?:[:.h]([0-5]\d))? ?([ap]m)?", end.strip()) for end in ends]
    times = [
        time((int(m[1]) % 12 + 12 * (m[3] == "pm")) if m[3] else int(m[1]) % 24, int(m[2] or 0))
        for m in found
        if m and int(m[1]) <= (12 if m[3] else 24)
    ]
    if len(ends) != 2 or len(times) != 2:
        raise QueryError(f"“{text}” is not a span of the day. Write it as in 6-18 or 18:30-05:45.")
    return times[0], times[1]


def licence_code(text: str) -> str:
    """One spelling for a Creative Commons licence, whether named, abbreviated or linked."""
    text = text.casefold().replace("_", "-")
    return "-".join(code for code, pattern in _LICENCE_WORDS if re.search(pattern, text)) or text
