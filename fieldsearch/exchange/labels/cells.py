"""Dates, coordinates and durations as people type them. What could be read two ways is refused."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta

from fieldsearch.base.tables import Record
from fieldsearch.media.metadata import iso_time, valid_position

DATE_ORDERS = ("dmy", "mdy")
_LONGEST = 80
_YEAR_FIRST = re.compile(
    r"\d{4}[-:/]\d\d?[-:/]\d\d?([ T]\d\d?:\d\d(:\d\d([.,]\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
)
_YEAR_LAST = re.compile(r"(?:[^\W\d]+,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b(.*)")
_DEGREES = re.compile(
    r"([NSEW]?) ?([-+]?)(\d*\.?\d+(?:E[-+]?\d\d?)?) ?°?"
    r"(?:(?<=[° ]) ?(\d+\.?\d*) ?'?(?:(?<=[' ]) ?(\d+\.?\d*) ?(?:\"|'')?)?)? ?([NSEW]?)"
)
_MARKS = str.maketrans({",": ".", "\u2032": "'", "’": "'", "”": '"'})
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_UNIT = r"(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
_UNIT += r"(?![a-z])"
# The days of 1927 to 2064, as a spreadsheet counts them.
_SERIAL_DAYS, _SERIAL_EPOCH = (10_000, 60_000), datetime(1899, 12, 30)


def tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").replace("–", "-")
    return " ".join(text.split())


class Times:
    """Reads one table's dates. Whether day or month comes first is settled by all of them."""

    def __init__(self, texts: Iterable[str], order: str | None) -> None:
        self._told = order
        pairs = {(int(m[1]), int(m[3])) for t in set(texts) if (m := _YEAR_LAST.match(tidy(t)))}
        fitting = [o for at, o in enumerate(DATE_ORDERS[::-1]) if all(p[at] <= 12 for p in pairs)]
        self._order = order or (fitting[0] if len(fitting) == 1 else None)

    def read(self, record: Record, column: str, clock_column: str = "") -> str | None:
        if not (written := record.optional(column)):
            return None
        try:
            time = self.parse(written)
            if time and (clock := record.optional(clock_column)):
                time = self.parse(f"{time[:10]} {_clock(tidy(clock))}")
        except ValueError as error:
            remedy = "Write dates as 2023-11-02 14:30."
            if "either" in str(error):
                remedy += " Or say which comes first (--date-order dmy or mdy)."
            raise record.error(f"{column} is “{written[:_LONGEST]}”, {error}", remedy) from None
        return time

    def parse(self, written: str) -> str | None:
        """ISO 8601, with an offset only if it had one. A zero date is unknown."""
        text = tidy(written)
        if text.startswith("0000"):
            return None
        if _YEAR_FIRST.fullmatch(text) and (time := iso_time(text)):
            return time
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            days = float(text.replace(",", "."))
            if _SERIAL_DAYS[0] < days < _SERIAL_DAYS[1]:
                moment = _SERIAL_EPOCH + timedelta(seconds=round(days * 86_400))
                return moment.date().isoformat() if text.isdigit() else moment.isoformat()
        if match := _YEAR_LAST.fullmatch(text):
            first, _, second, year, rest = match.groups()
            order = self._told if len(year) == 2 else self._order
            if not order and (int(first) != int(second) or len(year) == 2):
                raise ValueError("which could be read in either order")
            day, month = (first, second) if order == "dmy" else (second, first)
            text = f"{year if len(year) == 4 else _century(year)}-{month}-{day}{rest}"
        return _free_form(re.sub(r"^(\d{4})[:.](\d\d?)[:.]", r"\1-\2-", text))


def _century(year: str) -> int:
    return int(year) + (2000 if int(year) <= datetime.now().year % 100 + 1 else 1900)


def _clock(text: str) -> str:
    """A spreadsheet may give a time of day as a fraction of the day."""
    if re.fullmatch(r"0[.,]\d+", text):
        return str(timedelta(seconds=min(86_399, round(86_400 * float(text.replace(",", "."))))))
    return re.sub(
        r"^(\d\d?)[.h](\d\d)\.?(\d\d)?$", lambda m: f"{m[1]}:{m[2]}:{m[3] or 0:0>2}", text
    )


def _free_form(text: str) -> str:
    """Month names, AM and PM, and the like. Two defaults show what was left out."""
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int | None:
        # "GMT+2" means ahead of it here, where the parser would take it the other way.
        return offset if name in (None, "UTC", "GMT", "Z") else None

    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", "", text)
    text = re.sub(r"(?<=[ T])(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text)
    try:
        if len(text) > _LONGEST or not re.search(r"\d{4}|[^\W\d]{3}", text):
            raise ValueError
        with warnings.catch_warnings(action="ignore"):
            one, other = (
                parser.parse(text, default=datetime(2000 + n, 1 + n, 1 + n, n), tzinfos=zone)
                for n in (0, 4)
            )
        if one.date() != other.date():
            raise ValueError
        return str(one.isoformat(timespec="seconds") if one == other else one.date())
    except (ArithmeticError, ValueError):
        raise ValueError("which is not a whole date") from None


def position(record: Record) -> tuple[float, float] | None:
    """From the columns latitude and longitude. 0, 0 is unknown."""
    given = [name for name in ("latitude", "longitude") if record.optional(name)]
    if len(given) == 1:
        raise record.error(f"there is only a {given[0]}", "Give both coordinates, or neither.")
    if not given:
        return None
    return valid_position(_degrees(record, "latitude", "NS"), _degrees(record, "longitude", "EW"))


def _signed(written: str) -> str:
    """With the minus in front, where a spreadsheet put brackets or put it last."""
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", tidy(written[:_LONGEST]).lstrip("'"))


def _degrees(record: Record, column: str, sides: str) -> float:
    written = record.text(column)
    if match := _DEGREES.fullmatch(_signed(written).upper().translate(_MARKS)):
        before, sign, degrees, minutes, seconds, after = match.groups()
        parts, side = [float(degrees), float(minutes or 0), float(seconds or 0)], before + after
        angle = parts[0] + parts[1] / 60 + parts[2] / 3600
        sound = side in ("", *sides) and not (side and sign) and max(parts[1:]) < 60
        if sound and angle <= (90 if column == "latitude" else 180):
            return -angle if sign == "-" or side == sides[1] else angle
    raise record.error(
        f"{column} is “{written[:_LONGEST]}”",
        "Write it in decimal degrees, such as -2.3333. Are the two columns swapped, or in UTM?",
    )


def duration(record: Record, column: str, unit: str = "") -> int:
    """Seconds, from +1:30, -01:00:00 or "2 days 3 h". A bare number needs its column's `unit`."""
    written = record.optional(column) or "0"
    text = _signed(written).lower()
    sign, text = -1 if text.startswith("-") else 1, text.lstrip("+- ")
    text = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text)
    seconds = None
    if match := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d))?", text):
        seconds = 3600.0 * int(match[1]) + 60 * int(match[2]) + int(match[3] or 0)
    elif re.fullmatch(r"\d+\.?\d*(e[-+]?\d\d?)?", text) and (unit or not float(text)):
        seconds = float(text) * _SECONDS.get(unit, 0)
    elif re.fullmatch(f"({_UNIT},? ?)+", text):
        seconds = sum(float(n) * _SECONDS[name[0]] for n, name in re.findall(_UNIT, text))
    if seconds is None or seconds > 4e9:
        raise record.error(
            f"the clock correction is “{written[:_LONGEST]}”",
            "Write what to add to the clock, with its unit: +1 h, -0:30 or 365 days.",
        )
    return sign * round(seconds)
