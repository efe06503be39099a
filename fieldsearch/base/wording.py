"""Numbers, sizes and names as a person reads them, alike in the window and on the command line."""

import os
import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size(byte_count: float) -> str:
    if byte_count >= 1e9:
        return f"{byte_count / 1e9:,.{1 if byte_count < 1e11 else 0}f} GB"
    if byte_count >= 1e6:
        return f"{byte_count / 1e6:.0f} MB"
    return f"{byte_count / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(1, round(seconds))} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"{minutes} min"
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60:02d} min"
    return f"{minutes / 1440:,.0f} days"


def printable(text: str | os.PathLike[str]) -> str:
    """Replace control characters, and the bytes of a file name that is not UTF-8."""
    return _UNPRINTABLE.sub("\ufffd", os.fspath(text))
