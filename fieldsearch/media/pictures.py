"""An original's pixels, decoded out of harm's way and no larger than they are wanted.

The decoders are imported at the first call, as the window would otherwise open later.
"""

from pathlib import Path

from PIL import Image

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media.isolation import isolated


def picture(
    path: Path,
    at_least: int | None = None,
    longest: int | None = None,
    *,
    at_s: float | None = None,
    box: FrameBox | None = None,
) -> Image.Image:
    """Decode a photo, or one frame of a clip, in a helper process, upright and in RGB.

    Args:
        path: The file.
        at_least: Lets the picture be reduced, so long as both sides stay this long.
        longest: The most that its longer side may then have.
        at_s: A clip's moment. Without one, the most unusual frame of its opening is found, which
            takes longer. A photo has no use for it.
        box: The part to return. It is cut before anything is reduced.

    Raises:
        UnreadablePhoto: If the file gives no picture.
    """
    from fieldsearch.media import picture_loader

    pixels = isolated(picture_loader.pixels, path, at_least, longest, at_s, box)
    return Image.frombytes("RGB", pixels.size, pixels.content)


def thumbnail(path: Path, *, at_s: float | None = None, box: FrameBox | None = None) -> bytes:
    """Make a WebP thumbnail of what `picture` gives, or raise `UnreadablePhoto`."""
    from fieldsearch.media import picture_loader

    return isolated(picture_loader.thumbnail, path, at_s, box)


def digest(path: Path) -> bytes:
    """Return what a photo or clip is known by whatever its tags, or raise `UnreadablePhoto`."""
    from fieldsearch.media import picture_loader

    return isolated(picture_loader.digest, path)
