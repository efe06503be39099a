"""What some cameras write only in blocks of their own: the time, and the serial number."""

import re
import struct
from datetime import datetime, timedelta
from typing import NamedTuple


class Note(NamedTuple):
    time: str = ""
    camera: str | None = None
    serial: str | None = None


class _Layout(NamedTuple):
    signature: bytes
    time_at: int
    # Second, minute and hour come first, and the year last.
    time_format: str
    month_first: bool
    serial: slice
    encoding: str


# HyperFire, UltraFire and HyperFire 2.
_RECONYX = (
    _Layout(b"\x01\xf1", 0x16, "<6H", True, slice(0x2A, 0x48), "utf-16-le"),
    _Layout(b"RECONYXUF\0", 0x3B, "<5BH", False, slice(0x4B, 0x5A), "ascii"),
    _Layout(b"RECONYXH2\0", 0x3E, "<6H", True, slice(0x7E, 0x9C), "utf-16-le"),
)
_PICTURE_INFO_TIME = re.compile(rb"\[picture info\].*?\nTimeDate=(\d{1,10})\r", re.DOTALL)


def reconyx(note: object) -> Note:
    for layout in _RECONYX:
        fits = isinstance(note, bytes) and len(note) >= layout.serial.stop
        if fits and isinstance(note, bytes) and note.startswith(layout.signature):
            fields = struct.unpack_from(layout.time_format, note, layout.time_at)
            if layout.time_format == "<6H" and fields[3] > 255:  # Some firmware swaps the bytes.
                fields = struct.unpack_from(">6H", note, layout.time_at)
            second, minute, hour, *pair, year = fields
            month, day = pair if layout.month_first else reversed(pair)
            serial = note[layout.serial].decode(layout.encoding, "ignore").partition("\0")[0]
            time = f"{year:04}-{month}-{day} {hour}:{minute:02}:{second:02}"
            return Note(time, "RECONYX", serial.strip() or None)
    return Note()


def picture_info(segment: bytes) -> Note:
    """Cameras from before EXIF count seconds from 1970, by their own clock."""
    if (match := _PICTURE_INFO_TIME.search(segment)) and int(match[1]):
        return Note(str(datetime(1970, 1, 1) + timedelta(seconds=int(match[1]))))
    return Note()
