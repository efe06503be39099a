"""Numbers, sizes and names as a person reads them, alike in the window and on the command line."""

import os
import re

# Control characters but for tab and line feed, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_KILOBYTE = 1e3
_MEGABYTE = 1e6
_GIGABYTE = 1e9
_MINUTES_A_DAY = 24 * 60


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun, as in "1,200 photos". Give `plural` if it is irregular."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def size(byte_count: float) -> str:
    """Write a number of bytes in kB, MB or GB."""
    if byte_count >= 100 * _GIGABYTE:
        return f"{byte_count / _GIGABYTE:,.0f} GB"
    if byte_count >= _GIGABYTE:
        return f"{byte_count / _GIGABYTE:.1f} GB"
    if byte_count >= _MEGABYTE:
        return f"{byte_count / _MEGABYTE:.0f} MB"
    return f"{byte_count / _KILOBYTE:.0f} kB"


def duration(seconds: float) -> str:
    """Write a length of time, rounded to suit its size, as in "2 h 05 min"."""
    if seconds < 55:
        return f"{max(1, round(seconds))} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"{minutes} min"
    if minutes < 2 * _MINUTES_A_DAY:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes / _MINUTES_A_DAY:,.0f} days"


def printable(text: str | os.PathLike[str]) -> str:
    """Replace control characters, and the bytes of a file name that is not UTF-8."""
    return _UNPRINTABLE.sub("\ufffd", os.fspath(text))
