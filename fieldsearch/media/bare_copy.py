"""A copy of a photo that says when it was taken and roughly where, and nothing else.

A position can hide in EXIF, XMP, IPTC, maker notes, and the further pictures after a JPEG's end.
So nothing is edited: all but the picture is dropped, and new tags are written.
"""

import io
import re
from pathlib import Path

from PIL import ExifTags, Image

from fieldsearch.media import decode

# The next marker that is neither a stuffed byte, a restart nor padding.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END, _SCAN, _COMMENT, _APPLICATION = 0xD9, 0xDA, 0xFE, range(0xE0, 0xF0)
_NEEDED_FOR_COLOUR = (b"ICC_PROFILE\0", b"Adobe")


def scrubbed(path: Path, taken_at: str | None, position: tuple[float, float] | None) -> bytes:
    """Always a JPEG. One that was a JPEG keeps its pixels exactly."""
    data, exif = decode.read_bytes(path), Image.Exif()
    is_jpeg = data.startswith(b"\xff\xd8")
    picture = decode.decode(data, path, 1 if is_jpeg else None).picture
    if is_jpeg and (turn := decode.orientation(Image.open(io.BytesIO(data)))) in range(2, 9):
        exif[ExifTags.Base.Orientation] = turn
    if not is_jpeg:
        Image.frombytes("RGB", picture.size, picture.tobytes()).save(
            new := io.BytesIO(), "JPEG", quality=95
        )
        data = new.getvalue()
    if taken_at and "T" in taken_at:
        written = taken_at[:19].replace("-", ":").replace("T", " ")
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    if position:
        north, east = position
        gps = {1: "NS"[north < 0], 2: _sexagesimal(north), 3: "EW"[east < 0], 4: _sexagesimal(east)}
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({0: b"\2\3\0\0", **gps})
    tags = exif.tobytes()
    return b"\xff\xd8\xff\xe1" + (len(tags) + 2).to_bytes(2) + tags + _bare(data) + b"\xff\xd9"


def _bare(jpeg: bytes) -> bytes:
    """The segments and scans between the start and the first end."""
    kept, at = [], 2
    while (found := _MARKER.search(jpeg, at)) and (marker := found[0][1]) != _END:
        start, at = found.start(), found.end() + int.from_bytes(jpeg[found.end() : found.end() + 2])
        if marker == _SCAN:
            following = _MARKER.search(jpeg, at)
            at = following.start() if following else len(jpeg)
        is_tags = marker == _COMMENT or marker in _APPLICATION
        if not is_tags or (
            marker in (0xE2, 0xEE) and jpeg.startswith(_NEEDED_FOR_COLOUR, start + 4)
        ):
            kept.append(jpeg[start:at])
    return b"".join(kept)


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(degrees) * 3600, 3), 60)
    return minutes // 60, minutes % 60, round(seconds, 3)
