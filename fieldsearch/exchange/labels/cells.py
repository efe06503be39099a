"""Dates, coordinates and durations as people type them. What could be read two ways is refused."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache

from fieldsearch.base.tables import Record
from fieldsearch.base.times import iso_time
from fieldsearch.media.metadata import valid_position

DATE_ORDERS = ("dmy", "mdy")
_LONGEST_CELL = 80
_MONTHS = 12
_DAY_SECONDS = 86_400
_DATE_LENGTH = len("2023-11-02")
_YEAR_FIRST = re.compile(
    r"\d{4}[-:/]\d\d?[-:/]\d\d?"
    r"([ T]([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)? ?(Z|UTC|[-+](0\d|1[0-4])(:?[0-5]\d)?)?)?"
)
_YEAR_LAST = re.compile(
    r"(?P<before>(?:[^\W\d]+,? )?(?:\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?,? )?)"
    r"(?P<first>\d\d?)(?P<mark>[-/. ]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)"
    r"(?![\d:])(?P<after>.*)"
)
# A spreadsheet counts days from here. These are the days of 1927 to 2064.
_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAYS = range(10_000, 60_000)
# Two defaults that differ in every part show which parts a text leaves out.
_DEFAULT_MOMENTS = (datetime(2000, 1, 1, 0), datetime(2004, 5, 5, 4))

_DEGREES = re.compile(
    r"(?P<before>[NSEW]?) ?(?P<sign>[-+]?)(?P<degrees>\d*\.?\d+(?:E[-+]?\d\d?)?) ?°?"
    r"(?:(?<=[° ]) ?(?P<minutes>\d+\.?\d*) ?'?"
    r"(?:(?<=[' ]) ?(?P<seconds>\d+\.?\d*) ?(?:\"|'')?)?)? ?(?P<after>[NSEW]?)"
)
_PLAIN_MARKS = str.maketrans({",": ".", "\u2032": "'", "’": "'", "”": '"'})

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": _DAY_SECONDS, "w": 7 * _DAY_SECONDS}
_AMOUNT = (
    r"(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
)
_LONGEST_CORRECTION_SECONDS = 125 * 365 * _DAY_SECONDS


class AmbiguousDate(ValueError):
    """A date's day and month could be either way round."""


class Times:
    """Reads one table's dates. Whether day or month comes first is settled by all of them.

    Args:
        texts: All the table's dates. They are gone through once.
        order: The user's choice among DATE_ORDERS.
        short_year_order: The order in which the table's program writes dates such as 17/01/13.
    """

    def __init__(
        self, texts: Iterable[str], order: str | None, short_year_order: str | None = None
    ) -> None:
        fitting = _fitting_orders(texts)
        only_fitting = next(iter(fitting)) if len(fitting) == 1 else None
        self._order = order or only_fitting
        # With two digits the year could come first too, so the other dates cannot settle it.
        self._short_year_order = order
        if not order and short_year_order in fitting:
            self._short_year_order = short_year_order

    def read(self, record: Record, column: str, clock_column: str = "") -> str | None:
        """Read a cell as `parse` does, with the time of day from `clock_column` if it has one.

        Raises:
            CellError: It is no date, or could be two.
        """
        written = record.optional(column)
        if not written:
            return None
        clock = record.optional(clock_column)
        remedy = "Write dates as 2023-11-02 14:30."
        try:
            time = self.parse(written)
        except ValueError as error:
            if isinstance(error, AmbiguousDate):
                remedy += " Or say which comes first (--date-order dmy or mdy)."
            raise record.error(
                f"{column} is “{written[:_LONGEST_CELL]}”, {error}", remedy
            ) from None
        if not time or not clock:
            return time
        try:
            return self.parse(f"{time[:_DATE_LENGTH]} {_time_of_day(tidy(clock))}")
        except ValueError:
            cause = f"{clock_column} is “{clock[:_LONGEST_CELL]}”, which is not a time of day"
            raise record.error(cause, "Write times as 14:30.") from None

    def parse(self, written: str) -> str | None:
        """Return a date in ISO 8601, with an offset only if it had one. A zero date gives None.

        Raises:
            ValueError: It is no date, or could be two. The text is a clause that begins "which".
        """
        text = tidy(written)
        if text.startswith("0000"):
            return None
        if serial_time := _from_serial(text):
            return serial_time
        if year_last := _YEAR_LAST.fullmatch(text):
            text = self._with_year_first(year_last)
        if _YEAR_FIRST.fullmatch(text) and (time := iso_time(text)):
            return time
        return _from_free_form(re.sub(r"^(\d{4})[:.](\d\d?)[:.]", r"\1-\2-", text))

    def _with_year_first(self, date: re.Match[str]) -> str:
        year = date["year"]
        is_short = len(year) == 2
        order = self._short_year_order if is_short else self._order
        if not order and (is_short or int(date["first"]) != int(date["second"])):
            raise AmbiguousDate("which could be read in either order")
        day, month = date.group("first", "second")
        if order != "dmy":
            day, month = month, day
        if int(month) > _MONTHS:
            raise ValueError(f"which has no month {month}")
        if is_short:
            year = _full_year(int(year))
        clock_before = re.sub(r"^\D+", "", date["before"]).strip(", ")
        return f"{year}-{month}-{day}{date['after']} {clock_before}".strip()


def tidy(text: str) -> str:
    """Return text with plain digits, minus signs, degree signs and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("º", "°"))
        text = text.replace("−", "-").replace("–", "-")
    return " ".join(text.split())


def position(record: Record) -> tuple[float, float] | None:
    """Read the columns latitude and longitude. 0, 0 is unknown.

    Raises:
        CellError: One is missing, or is no angle on Earth.
    """
    given = [name for name in ("latitude", "longitude") if record.optional(name)]
    if len(given) == 1:
        raise record.error(f"there is only a {given[0]}", "Give both coordinates, or neither.")
    if not given:
        return None
    latitude = _coordinate(record, "latitude", "NS", 90)
    longitude = _coordinate(record, "longitude", "EW", 180)
    return valid_position(latitude, longitude)


def duration(record: Record, column: str, unit: str = "") -> int:
    """Read a clock correction such as +1:30, -01:00:00 or "2 days 3 h", in seconds.

    Args:
        record: The row.
        column: The column. An empty cell is 0.
        unit: The first letter of the unit of a bare number. Without it, one is refused.

    Raises:
        CellError: It is no duration.
    """
    written = record.optional(column) or "0"
    text = _with_minus_first(written).lower()
    seconds = _seconds(text.lstrip("+- "), unit)
    if seconds is None or seconds > _LONGEST_CORRECTION_SECONDS:
        raise record.error(
            f"the clock correction is “{written[:_LONGEST_CELL]}”",
            "Write what to add to the clock, with its unit: +1 h, -0:30 or 365 days.",
        )
    return -round(seconds) if text.startswith("-") else round(seconds)


def _fitting_orders(texts: Iterable[str]) -> set[str]:
    fitting = set(DATE_ORDERS)
    for text in texts:
        if date := _YEAR_LAST.match(tidy(text)):
            if int(date["first"]) > _MONTHS:
                fitting.discard("mdy")
            if int(date["second"]) > _MONTHS:
                fitting.discard("dmy")
    return fitting


def _full_year(last_digits: int) -> int:
    """Return the latest year that ends so, up to next year."""
    year = 2000 + last_digits
    return year if year <= datetime.now().year + 1 else year - 100


def _from_serial(text: str) -> str | None:
    """Read a spreadsheet's number of days, or return None if the text is not one."""
    if not re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return None
    days = float(text.replace(",", "."))
    if int(days) not in _SERIAL_DAYS:
        return None
    moment = _SERIAL_EPOCH + timedelta(seconds=round(days * _DAY_SECONDS))
    return moment.date().isoformat() if text.isdigit() else moment.isoformat()


def _time_of_day(text: str) -> str:
    """Respell 14.30, 14h30, a fraction of the day, or a time on a spreadsheet's first day."""
    if re.fullmatch(r"0[.,]\d+", text):
        seconds = round(_DAY_SECONDS * float(text.replace(",", ".")))
        return str(timedelta(seconds=min(seconds, _DAY_SECONDS - 1)))
    if clock := re.fullmatch(r"(\d\d?)[.h](\d\d)\.?(\d\d)?", text):
        hour, minute, second = clock.groups("00")
        return f"{hour}:{minute}:{second}"
    return re.sub(r"^\d{4}-\d\d-\d\d[ T]", "", text)


def _from_free_form(text: str) -> str:
    """Read month names, AM and PM, and the like."""
    from dateutil import parser

    def offset_of_zone(name: str | None, offset: int | None) -> int | None:
        # Abbreviations such as CST stand for several zones, so the clock is kept without one.
        return offset if name in (None, "UTC", "GMT", "Z") else None

    # "GMT+2" means ahead of it, where the parser would take it the other way.
    text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", "", text)
    text = re.sub(r"(?<=[ T])(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", text)
    not_a_date = ValueError("which is not a whole date")
    has_year_or_month = re.search(r"\d{4}|[^\W\d]{3}", text)
    is_bare_number = text.isdigit() and not re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text)
    if len(text) > _LONGEST_CELL or is_bare_number or not has_year_or_month:
        raise not_a_date
    try:
        with warnings.catch_warnings(action="ignore"):
            one, other = (
                parser.parse(text, default=default, tzinfos=offset_of_zone)
                for default in _DEFAULT_MOMENTS
            )
        has_hour = one == other
        written_out = one.isoformat(timespec="seconds") if has_hour else one.date().isoformat()
    except (ArithmeticError, ValueError):
        raise not_a_date from None
    if one.date() != other.date():
        raise not_a_date
    return str(written_out)


def _with_minus_first(written: str) -> str:
    """Move the minus to the front, where a spreadsheet put brackets or put it last."""
    return re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", tidy(written[:_LONGEST_CELL]).lstrip("'"))


def _coordinate(record: Record, column: str, sides: str, largest: int) -> float:
    written = record.text(column)
    angle = _angle(written, sides)
    if angle is None or abs(angle) > largest:
        raise record.error(
            f"{column} is “{written[:_LONGEST_CELL]}”",
            "Write it in decimal degrees, such as -2.3333. Are the two columns swapped, or in UTM?",
        )
    return angle


@lru_cache(maxsize=1024)
def _angle(written: str, sides: str) -> float | None:
    """Read degrees, with or without minutes and seconds. `sides` is "NS" or "EW"."""
    angle = _DEGREES.fullmatch(_with_minus_first(written).upper().translate(_PLAIN_MARKS))
    if not angle:
        return None
    positive_side, negative_side = tuple(sides)
    side = angle["before"] + angle["after"]
    minutes = float(angle["minutes"] or 0)
    seconds = float(angle["seconds"] or 0)
    if side not in ("", positive_side, negative_side) or (side and angle["sign"]):
        return None
    if minutes >= 60 or seconds >= 60:
        return None
    degrees = float(angle["degrees"]) + minutes / 60 + seconds / 3600
    return -degrees if angle["sign"] == "-" or side == negative_side else degrees


def _seconds(text: str, unit: str) -> float | None:
    """Read a duration that has no sign."""
    text = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text)
    if clock := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d))?", text):
        hours, minutes, seconds = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    if re.fullmatch(r"\d+\.?\d*(e[-+]?\d\d?)?", text):
        if unit:
            return float(text) * _UNIT_SECONDS[unit]
        return None if float(text) else 0
    if re.fullmatch(f"({_AMOUNT},? ?)+", text):
        amounts = re.findall(_AMOUNT, text)
        return sum(float(number) * _UNIT_SECONDS[name[0]] for number, name in amounts)
    return None


def count(record: Record, column: str) -> int | None:
    """Read a number of animals. Anything but a whole number above zero leaves it unknown."""
    whole = re.fullmatch(r"(\d{1,7})(?:[.,]0)?", record.text(column))
    return (int(whole[1]) or None) if whole else None
