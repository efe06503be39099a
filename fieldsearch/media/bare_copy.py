"""A copy of a photo that says when it was taken and roughly where, and nothing else.

A position can hide in EXIF, XMP, IPTC, maker notes, and the further pictures after a JPEG's end.
So nothing is edited: all but the picture is dropped, and new tags are written.
"""

import io
from pathlib import Path

from PIL import ExifTags, Image

from fieldsearch.base.times import Position, has_hour, without_offset
from fieldsearch.media import decode, jpeg
from fieldsearch.media.decoders.pixels import UPRIGHT, stated_orientation

_QUALITY = 95
_GPS_VERSION = b"\2\3\0\0"


def scrubbed(path: Path, taken_at: str | None, position: Position | None) -> bytes:
    """Make a JPEG of a photo with no tags but these. One that was a JPEG keeps its pixels exactly.

    Args:
        path: The original.
        taken_at: The time to write. A bare date is left out, as EXIF has no way to say one.
        position: The position to write, already made as coarse as it should be.

    Raises:
        UnreadablePhoto: If the original gives no picture.
    """
    data = decode.read_bytes(path)
    exif = _new_tags(taken_at, position)
    if data.startswith(jpeg.START):
        decode.decode(data, path, at_least=1)  # A damaged file must not be passed on.
        turn = stated_orientation(data)
        if turn != UPRIGHT:
            exif[ExifTags.Base.Orientation] = turn
    else:
        data = _as_jpeg(decode.decode(data, path).picture)
    tags = exif.tobytes()
    # A segment's length counts its own two bytes.
    exif_segment = bytes([0xFF, jpeg.APP1]) + (len(tags) + 2).to_bytes(2) + tags
    return jpeg.START + exif_segment + jpeg.picture_segments(data) + jpeg.END


def _as_jpeg(picture: Image.Image) -> bytes:
    untagged = Image.frombytes("RGB", picture.size, picture.tobytes())
    encoded = io.BytesIO()
    untagged.save(encoded, "JPEG", quality=_QUALITY)
    return encoded.getvalue()


def _new_tags(taken_at: str | None, position: Position | None) -> Image.Exif:
    exif = Image.Exif()
    if taken_at and has_hour(taken_at):
        written = without_offset(taken_at).replace("-", ":").replace("T", " ")
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = written
    if position:
        latitude, longitude = position
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        gps[ExifTags.GPS.GPSVersionID] = _GPS_VERSION
        gps[ExifTags.GPS.GPSLatitudeRef] = "S" if latitude < 0 else "N"
        gps[ExifTags.GPS.GPSLatitude] = _sexagesimal(latitude)
        gps[ExifTags.GPS.GPSLongitudeRef] = "W" if longitude < 0 else "E"
        gps[ExifTags.GPS.GPSLongitude] = _sexagesimal(longitude)
    return exif


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(degrees) * 3600, 3), 60)
    return minutes // 60, minutes % 60, round(seconds, 3)
