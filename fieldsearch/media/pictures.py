"""An original's pixels, decoded out of harm's way and no larger than they are wanted."""

from pathlib import Path

from PIL import Image

from fieldsearch.media import decode
from fieldsearch.media.isolation import isolated


def picture(path: Path, at_least: int | None = None, longest: int | None = None) -> Image.Image:
    """Reduced while both sides stay `at_least` long, and then shrunk to `longest` if need be."""
    return Image.frombytes("RGB", *isolated(_pixels, path, at_least, longest))


def thumbnail(path: Path) -> bytes:
    return isolated(_thumbnail, path)


def _pixels(path: Path, at_least: int | None, longest: int | None) -> tuple[tuple[int, int], bytes]:
    whole = decode.load(path, at_least).picture
    small = decode.shrink(whole, longest) if longest else whole
    return small.size, small.tobytes()


def _thumbnail(path: Path) -> bytes:
    return decode.thumbnail(decode.load(path, decode.THUMBNAIL_SIDE).picture)
