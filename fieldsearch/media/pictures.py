"""An original's pixels, decoded out of harm's way and no larger than they are wanted."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fieldsearch.media import decode
from fieldsearch.media.isolation import isolated


@dataclass(frozen=True)
class _RgbBytes:
    """A picture on its way from a helper process."""

    size: tuple[int, int]
    content: bytes


def picture(path: Path, at_least: int | None = None, longest: int | None = None) -> Image.Image:
    """Decode a photo in a helper process, upright and in RGB.

    Args:
        path: The file.
        at_least: Lets the picture be reduced, so long as both sides stay this long.
        longest: The most that its longer side may then have.

    Raises:
        UnreadablePhoto: If the file gives no picture.
    """
    pixels = isolated(_pixels, path, at_least, longest)
    return Image.frombytes("RGB", pixels.size, pixels.content)


def thumbnail(path: Path) -> bytes:
    """Make a photo's WebP thumbnail in a helper process, or raise `UnreadablePhoto`."""
    return isolated(_thumbnail, path)


def _pixels(path: Path, at_least: int | None, longest: int | None) -> _RgbBytes:
    whole = decode.load(path, at_least).picture
    small = decode.shrink(whole, longest) if longest else whole
    return _RgbBytes(small.size, small.tobytes())


def _thumbnail(path: Path) -> bytes:
    return decode.thumbnail(decode.load(path, decode.THUMBNAIL_SIDE).picture)
