"""What trail cameras, thermal cameras and iPhones write only in blocks of their own.

Exiv2 reads the maker notes of ordinary cameras, and none of these.
"""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass

from fieldsearch.base.times import iso_time, utc_from_epoch, without_offset
from fieldsearch.media import jpeg
from fieldsearch.media.metadata import Metadata, merged, valid_position
from fieldsearch.media.tags.blocks import TagBlocks


@dataclass(frozen=True)
class _ReconyxLayout:
    """Where one family of Reconyx cameras puts the time and the serial number."""

    signature: bytes
    time_at: int
    serial_at: int
    # Numbers and letters take two bytes each, and the month comes before the day.
    is_wide: bool


_RECONYX_LAYOUTS = (
    _ReconyxLayout(b"\x01\xf1", time_at=0x16, serial_at=0x2A, is_wide=True),  # HyperFire
    _ReconyxLayout(b"RECONYXUF\0", time_at=0x3B, serial_at=0x4B, is_wide=False),  # UltraFire
    _ReconyxLayout(b"RECONYXH2\0", time_at=0x3E, serial_at=0x7E, is_wide=True),  # HyperFire 2
    _ReconyxLayout(b"RECONYXMF\0", time_at=0x4E, serial_at=0x8C, is_wide=True),  # MicroFire
    _ReconyxLayout(b"RECONYXHF4K\0", time_at=0x2F, serial_at=0x84, is_wide=False),  # HyperFire 4K
)
_RECONYX_SERIAL_LETTERS = 15

# FLIR cuts one block into APP1 segments. The block has a directory of records.
_FLIR_SIGNATURE = b"FLIR\0"
_FLIR_SEGMENT_HEAD_BYTES = 8
_FLIR_VERSION_AT = 0x14
_FLIR_VERSIONS = range(100, 200)
_FLIR_DIRECTORY_ENTRY = "H10xII12x"  # A record's type, start and length.
_FLIR_MOST_RECORDS = 256
_FLIR_CAMERA_RECORD = 0x20
_FLIR_GPS_RECORD = 0x2B
_FLIR_MODEL = slice(0xD4, 0xF4)
_FLIR_SERIAL = slice(0x104, 0x114)
_FLIR_TIME_AT = 0x384
_FLIR_TIME = "I4xh"  # Seconds since 1970, and the minutes by which UTC is ahead of the camera.
_FLIR_GPS = "I12xdd"  # Whether there is a fix, the latitude and the longitude.

# An iPhone's note is a directory of tags, whose offsets count from the note's start.
_APPLE_SIGNATURE = b"Apple iOS\0"
_APPLE_DIRECTORY_AT = 14
_APPLE_ENTRY = struct.Struct(">H2xII")  # A tag's number, length and offset.
_APPLE_CONTENT_IDENTIFIER = 0x11

_PICTURE_INFO_TIME = re.compile(rb"\[picture info\].*?\nTimeDate=(\d{1,10})\r", re.DOTALL)


def read_maker_notes(blocks: TagBlocks, data: bytes) -> Metadata:
    """Read all of a file's makers' own blocks.

    Args:
        blocks: The tags that Exiv2 found.
        data: The file, for the blocks that lie outside its EXIF.
    """
    notes = [
        read_reconyx(blocks.maker_note),
        read_apple(blocks.maker_note),
        Metadata(taken_at=iso_time(blocks.maker_time), serial=blocks.maker_serial),
    ]
    if not data.startswith(jpeg.START):
        return merged(notes)
    flir_parts = []
    for segment in jpeg.header_segments(data):
        if segment.marker == jpeg.APP12:
            notes.append(_read_picture_info(segment.content(data)))
        elif segment.marker == jpeg.APP1 and segment.content(data).startswith(_FLIR_SIGNATURE):
            flir_parts.append(segment.content(data)[_FLIR_SEGMENT_HEAD_BYTES:])
    if flir_parts:
        notes += _read_flir(b"".join(flir_parts))
    return merged(notes)


def read_reconyx(note: bytes) -> Metadata:
    """Read the time and the serial number in a Reconyx maker note. Any other says nothing."""
    for layout in _RECONYX_LAYOUTS:
        if note.startswith(layout.signature) and len(note) > layout.serial_at:
            codec = "utf-16-le" if layout.is_wide else "ascii"
            serial = _text(note[layout.serial_at :], codec)[:_RECONYX_SERIAL_LETTERS]
            return Metadata(_reconyx_time(note, layout), camera="RECONYX", serial=serial or None)
    return Metadata()


def read_apple(note: bytes) -> Metadata:
    """Read the identifier that a Live Photo shares with its clip. Any other note says nothing."""
    if not note.startswith(_APPLE_SIGNATURE):
        return Metadata()
    with suppress(struct.error):
        (count,) = struct.unpack_from(">H", note, _APPLE_DIRECTORY_AT)
        for number in range(count):
            entry_at = _APPLE_DIRECTORY_AT + 2 + number * _APPLE_ENTRY.size
            tag, length, start = _APPLE_ENTRY.unpack_from(note, entry_at)
            if tag == _APPLE_CONTENT_IDENTIFIER:
                return Metadata(live_photo_id=_text(note[start : start + length], "ascii"))
    return Metadata()


def _reconyx_time(note: bytes, layout: _ReconyxLayout) -> str | None:
    if layout.is_wide:
        second, minute, hour, month, day, year = struct.unpack_from("<6H", note, layout.time_at)
        if month > 255:  # Some firmware swaps the bytes.
            second, minute, hour, month, day, year = struct.unpack_from(">6H", note, layout.time_at)
    else:
        second, minute, hour, day, month, year = struct.unpack_from("<5BH", note, layout.time_at)
    return iso_time(f"{year:04}-{month}-{day} {hour}:{minute:02}:{second:02}")


def _read_flir(block: bytes) -> list[Metadata]:
    notes = []
    with suppress(struct.error):  # The records before any damage are kept.
        (version,) = struct.unpack_from(">I", block, _FLIR_VERSION_AT)
        order = ">" if version in _FLIR_VERSIONS else "<"
        _, directory, count = struct.unpack_from(f"{order}3I", block, _FLIR_VERSION_AT)
        entry = struct.Struct(order + _FLIR_DIRECTORY_ENTRY)
        for number in range(min(count, _FLIR_MOST_RECORDS)):
            kind, start, length = entry.unpack_from(block, directory + number * entry.size)
            record = block[start : start + length]
            if kind == _FLIR_CAMERA_RECORD:
                notes.append(_read_flir_camera(record))
            elif kind == _FLIR_GPS_RECORD:
                has_fix, latitude, longitude = struct.unpack_from(f"<{_FLIR_GPS}", record)
                position = valid_position(latitude, longitude) if has_fix == 1 else None
                notes.append(Metadata(position=position))
    return notes


def _read_flir_camera(record: bytes) -> Metadata:
    order = ">" if record.startswith(b"\0\2") else "<"  # It begins with the number 2.
    seconds, minutes_west = struct.unpack_from(order + _FLIR_TIME, record, _FLIR_TIME_AT)
    time = _clock_from_epoch(seconds - 60 * minutes_west) if seconds else None
    if time and minutes_west:
        hours, minutes = divmod(abs(minutes_west), 60)
        sign = "-" if minutes_west > 0 else "+"
        zoned = iso_time(f"{time}{sign}{hours:02}:{minutes:02}")
        # With an impossible zone, the hour at the camera is unknown.
        time = zoned if zoned != time and hours < 24 else time.partition("T")[0]
    camera = _text(record[_FLIR_MODEL], "ascii")
    return Metadata(time, camera=camera, serial=_text(record[_FLIR_SERIAL], "ascii"))


def _read_picture_info(segment: bytes) -> Metadata:
    """Cameras from before EXIF count seconds from 1970, by their own clock."""
    match = _PICTURE_INFO_TIME.search(segment)
    return Metadata(taken_at=_clock_from_epoch(int(match[1])) if match else None)


def _clock_from_epoch(seconds: int) -> str | None:
    time = utc_from_epoch(seconds)
    return without_offset(time) if time else None


def _text(field: bytes, codec: str) -> str:
    return field.decode(codec, "ignore").partition("\0")[0].strip()
