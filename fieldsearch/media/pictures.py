"""An original's pixels, decoded out of harm's way and no larger than they are wanted."""

import math
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media import decode, file_types
from fieldsearch.media.isolation import isolated
from fieldsearch.media.unreadable import failures_explained
from fieldsearch.media.video import clips, frame_choice
from fieldsearch.media.video.decoder import ClipDecoder

# With no moment given, a clip's frame is chosen from this much of its start.
_OPENING = frame_choice.Stretch(0, 30)


@dataclass(frozen=True)
class _RgbBytes:
    """A picture on its way from a helper process."""

    size: tuple[int, int]
    content: bytes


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
    pixels = isolated(_pixels, path, at_least, longest, at_s, box)
    return Image.frombytes("RGB", pixels.size, pixels.content)


def thumbnail(path: Path, *, at_s: float | None = None, box: FrameBox | None = None) -> bytes:
    """Make a WebP thumbnail of what `picture` gives, or raise `UnreadablePhoto`."""
    return isolated(_thumbnail, path, at_s, box)


def digest(path: Path) -> bytes:
    """Return what a photo or clip is known by whatever its tags, or raise `UnreadablePhoto`."""
    return isolated(_digest, path)


def _pixels(
    path: Path, at_least: int | None, longest: int | None, at_s: float | None, box: FrameBox | None
) -> _RgbBytes:
    whole = _load(path, at_least, at_s, box)
    small = decode.shrink(whole, longest) if longest else whole
    return _RgbBytes(small.size, small.tobytes())


def _thumbnail(path: Path, at_s: float | None, box: FrameBox | None) -> bytes:
    return decode.thumbnail(_load(path, decode.THUMBNAIL_SIDE, at_s, box))


def _digest(path: Path) -> bytes:
    if file_types.is_clip(path):
        return clips.probe(path).digest
    return decode.load(path, decode.THUMBNAIL_SIDE).digest


def _load(
    path: Path, at_least: int | None, at_s: float | None, box: FrameBox | None
) -> Image.Image:
    if file_types.is_clip(path):
        whole = _frame(path, at_s)
    else:
        if at_least and box:
            narrowest = min(box.width, box.height)
            at_least = math.ceil(at_least / narrowest) if narrowest > 0 else None
        whole = decode.load(path, at_least).picture
    return whole.crop(box.pixels(whole.size)) if box else whole


def _frame(path: Path, at_s: float | None) -> Image.Image:
    if at_s is None:
        at_s = frame_choice.look_at(path, _OPENING, ()).moments[0]
    with failures_explained(path), ClipDecoder(path) as decoder:
        return decoder.picture(decoder.frame_at(at_s).frame)
