"""The side of `pictures` that runs in a helper process."""

import math
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media import decode, file_types
from fieldsearch.media.unreadable import failures_explained
from fieldsearch.media.video import clips, frame_choice
from fieldsearch.media.video.decoder import ClipDecoder

# With no moment given, a clip's frame is chosen from this much of its start.
_OPENING = frame_choice.Stretch(0, 30)


@dataclass(frozen=True)
class RgbBytes:
    """A picture on its way from a helper process."""

    size: tuple[int, int]
    content: bytes


def pixels(
    path: Path, at_least: int | None, longest: int | None, at_s: float | None, box: FrameBox | None
) -> RgbBytes:
    """Decode what `pictures.picture` is asked for."""
    whole = _load(path, at_least, at_s, box)
    small = decode.shrink(whole, longest) if longest else whole
    return RgbBytes(small.size, small.tobytes())


def thumbnail(path: Path, at_s: float | None, box: FrameBox | None) -> bytes:
    """Make what `pictures.thumbnail` is asked for."""
    return decode.thumbnail(_load(path, decode.THUMBNAIL_SIDE, at_s, box))


def digest(path: Path) -> bytes:
    """Work out what `pictures.digest` is asked for."""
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
