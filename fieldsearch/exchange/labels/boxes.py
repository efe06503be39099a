"""Animals' boxes and clips' frames, as other programs write them.

A box only says where to look closer, so one that cannot be read is left out and refuses nothing.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fieldsearch.exchange.labels.meanings import Meaning
from fieldsearch.media.file_types import has_video_name
from fieldsearch.store.imports.detections import StatedBox
from fieldsearch.store.imports.records import Facts

# A clip may have thousands. Its surest are enough to choose frames by.
MOST_BOXES = 200
# MegaDetector saves a clip's frames in a folder that has the clip's name.
_FRAME_FILE = re.compile(r"(?P<clip>.+)[/\\]frame_?(?P<frame>\d{1,9})\.(?:jpe?g|png)", re.I)


def is_of_animal(meaning: Meaning) -> bool:
    """Say whether a box whose label has this meaning may hold an animal."""
    return meaning not in (Meaning.PERSON, Meaning.VEHICLE, Meaning.BLANK)


def from_fractions(written: Any, confidence: float = 1.0) -> StatedBox | None:
    """Read a left, top, width and height in fractions of the frame."""
    place = _four_numbers(written)
    if place is None or min(place[2:]) <= 0:
        return None
    return StatedBox(place, confidence)


def from_pixels(written: Any, confidence: float = 1.0) -> StatedBox | None:
    """Read a left, top, width and height in pixels."""
    box = from_fractions(written, confidence)
    return replace(box, in_pixels=True) if box else None


def from_corners(written: Any, confidence: float = 1.0) -> StatedBox | None:
    """Read a left, top, right and bottom in pixels."""
    corners = _four_numbers(written)
    if corners is None:
        return None
    left, top, right, bottom = corners
    return from_pixels((left, top, right - left, bottom - top), confidence)


def within(box: StatedBox, width: Any, height: Any) -> StatedBox:
    """Turn pixels into fractions if the file gives its frame's size, which may not be ours."""
    frame = _four_numbers((width, height, width, height))
    if frame is None or min(frame) <= 0:
        return box
    x, y, box_width, box_height = (
        pixels / side for pixels, side in zip(box.place, frame, strict=True)
    )
    return replace(box, place=(x, y, box_width, box_height), in_pixels=False)


def in_frame(box: StatedBox, frame: Any, frame_rate: Any) -> StatedBox:
    """Give a clip's box the number of its frame and the clip's rate, where those are known."""
    frame_number = number(frame)
    rate = number(frame_rate)
    if frame_number is not None and frame_number >= 0:
        box = replace(box, frame=int(frame_number))
    return replace(box, frame_rate=rate) if rate and rate > 0 else box


def clip_and_frame(name: str) -> tuple[str, int] | None:
    """Return the clip and the frame that a name such as `cam1/0001.AVI/frame000120.jpg` means."""
    match = _FRAME_FILE.fullmatch(name)
    if match and has_video_name(match["clip"]):
        return match["clip"], int(match["frame"])
    return None


def surest(boxes: Iterable[Facts]) -> list[Facts]:
    """Keep no more than `MOST_BOXES` of a photo's stored boxes."""
    return sorted(boxes, key=lambda box: -box["confidence"])[:MOST_BOXES]


def number(written: Any) -> float | None:
    """Read a finite number from JSON or from a cell. Anything else gives None."""
    try:
        value = float(written.replace(",", ".") if isinstance(written, str) else written)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None


def _four_numbers(written: Any) -> tuple[float, float, float, float] | None:
    if not isinstance(written, list | tuple) or len(written) != 4:
        return None
    first, second, third, fourth = map(number, written)
    if first is None or second is None or third is None or fourth is None:
        return None
    return first, second, third, fourth
