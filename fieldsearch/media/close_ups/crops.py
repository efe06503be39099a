"""From an animal's box to the square that is encoded, and its pixels from the original."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media import decode

MOST_CLOSE_UPS = 3
_MARGIN = 1.3
# The least side of a close-up, as a share of the frame's longer side.
_LEAST_SIDE = 0.25
# An animal of which another's close-up shows this much needs none of its own.
_SHOWN_SHARE = 0.5


def square_around(animal: FrameBox, size: tuple[int, int]) -> FrameBox:
    """Return the close-up of an animal: square in pixels where the frame allows, and inside it.

    Args:
        animal: The animal's own box.
        size: The frame's width and height.
    """
    frame_width, frame_height = size
    animal_side = max(animal.width * frame_width, animal.height * frame_height)
    side = max(_MARGIN * animal_side, _LEAST_SIDE * max(size))
    width = min(side / frame_width, 1.0)
    height = min(side / frame_height, 1.0)
    x = min(max(animal.x + (animal.width - width) / 2, 0.0), 1 - width)
    y = min(max(animal.y + (animal.height - height) / 2, 0.0), 1 - height)
    return FrameBox(x, y, width, height)


def close_ups_of(animals: Sequence[FrameBox], size: tuple[int, int]) -> tuple[FrameBox, ...]:
    """Return a close-up for each animal that no earlier one's shows, up to `MOST_CLOSE_UPS`.

    Args:
        animals: Their boxes, ours or a detector's, the surest first.
        size: The frame's width and height.
    """
    close_ups: list[FrameBox] = []
    for animal in animals:
        shown = max((animal.shared_area(each) for each in close_ups), default=0)
        if shown < _SHOWN_SHARE * animal.area:
            close_ups.append(square_around(animal, size))
    return tuple(close_ups[:MOST_CLOSE_UPS])


def cut(picture: Image.Image, box: FrameBox) -> Image.Image:
    """Return a part of an upright picture."""
    return picture.crop(box.pixels(picture.size))


def cut_from_original(
    data: bytes, path: Path, boxes: Sequence[FrameBox], side: int
) -> list[Image.Image]:
    """Decode a photo with all the detail that its close-ups can use, and cut them.

    Like `decode.decode`, it belongs in a helper process.

    Args:
        data: The whole file.
        path: The file, for messages and for its suffix.
        boxes: The close-ups.
        side: The side in pixels of the model's input.

    Raises:
        UnreadablePhoto: If the file gives no whole picture.
    """
    if not boxes:
        return []
    narrowest = min(min(box.width, box.height) for box in boxes)
    picture = decode.decode(data, path, at_least=math.ceil(side / narrowest)).picture
    return [cut(picture, box) for box in boxes]
