"""How large a picture may be, judged from its header before any memory is spent on it."""

from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image, TiffImagePlugin

from fieldsearch.base import wording
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.media.unreadable import UnreadablePhoto

MAX_FILE_BYTES = 2_000_000_000
_MEGAPIXEL = 1_000_000
# No photograph is compressed harder than this. Only a nearly blank picture is.
_MOST_PIXELS_PER_FILE_BYTE = 100
# What Pillow spends on a colour pixel, and so the unit in which a stack of bands is measured.
_BYTES_PER_PIXEL = 4


@dataclass(frozen=True)
class _Limit:
    """A format's limits in megapixels, which follow from what its decoder spends on a pixel."""

    photo: int
    # For a file too small to hold a photograph of its size. It costs about 600 MB.
    nearly_blank: int


# An ordinary JPEG is decoded at an eighth of its size, and never held whole.
_BASELINE_JPEG = _Limit(photo=500, nearly_blank=500)
_HELD_WHOLE = _Limit(photo=300, nearly_blank=150)
_LIMITS = {
    # About 9 bytes a pixel.
    "HEIF": _Limit(photo=210, nearly_blank=64),
    "AVIF": _Limit(photo=210, nearly_blank=64),
    # 16 to 20 bytes a pixel.
    "WEBP": _Limit(photo=110, nearly_blank=36),
    "JPEG2000": _Limit(photo=110, nearly_blank=36),
}


def require_decodable(image: Image.Image, file_bytes: int, path: Path) -> None:
    """Refuse an opened picture that would take too much memory to decode.

    Raises:
        UnreadablePhoto: With the limit that it is over.
    """
    pixels = image.width * image.height
    limit = _LIMITS.get(image.format or "", _HELD_WHOLE)
    if image.format in ("JPEG", "MPO") and not image.info.get("progressive"):
        limit = _BASELINE_JPEG
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # A whole tile is held, however little of it the picture uses.
        tile_width = image.tag_v2.get(ExifTags.Base.TileWidth, 0)
        pixels = max(pixels, tile_width * image.tag_v2.get(ExifTags.Base.TileLength, 0))
    _require_within(limit, pixels, file_bytes, path)


def require_decodable_raw(pixels: int, file_bytes: int, path: Path) -> None:
    """Refuse a RAW file whose sensor is too large, by raising `UnreadablePhoto`."""
    _require_within(_HELD_WHOLE, pixels, file_bytes, path)


def require_decodable_bands(band_bytes: int, file_bytes: int, path: Path) -> None:
    """Refuse bands that take too many bytes once unpacked, by raising `UnreadablePhoto`."""
    nearly_blank = _is_nearly_blank(band_bytes // _BYTES_PER_PIXEL, file_bytes)
    megapixels = _HELD_WHOLE.nearly_blank if nearly_blank else _HELD_WHOLE.photo
    most_bytes = megapixels * _MEGAPIXEL * _BYTES_PER_PIXEL
    if band_bytes > most_bytes:
        reason = f"Its bands unpack to over {wording.size(most_bytes)}. Save a smaller copy."
        raise UnreadablePhoto(path, reason, code=SkipCode.TOO_LARGE)


def _is_nearly_blank(pixels: int, file_bytes: int) -> bool:
    return pixels > file_bytes * _MOST_PIXELS_PER_FILE_BYTE


def _require_within(limit: _Limit, pixels: int, file_bytes: int, path: Path) -> None:
    if pixels > limit.photo * _MEGAPIXEL:
        cause = f"over {limit.photo} megapixels, the limit for its format"
    elif pixels > limit.nearly_blank * _MEGAPIXEL and _is_nearly_blank(pixels, file_bytes):
        cause = f"over {limit.nearly_blank} megapixels, the limit for a nearly blank file"
    else:
        return
    reason = f"The picture is {cause}. Save a smaller copy."
    raise UnreadablePhoto(path, reason, code=SkipCode.TOO_LARGE)
