"""Pixels for the screen. These functions run on background threads."""

import io
from typing import NamedTuple

from PIL import Image
from PySide6.QtGui import QImage

from fieldsearch.collection import Collection
from fieldsearch.media import decode, pictures
from fieldsearch.store.photos import Photo

# Qt cannot paint a picture with a side of over 32,767 pixels, and a huge one would stall it.
_LONGEST_SIDE = 12_000


class PixelBox(NamedTuple):
    """The room that a picture must fit, in the screen's own pixels."""

    width: int
    height: int


def small(collection: Collection, photo: Photo, box: PixelBox) -> QImage | None:
    """Scale a photo's stored thumbnail, which needs no drive. Return None if it has none."""
    try:
        data = collection.thumbnail(photo)
        return _fitted(Image.open(io.BytesIO(data), formats=["WEBP"]), box) if data else None
    except OSError:
        return None


def sharp(photo: Photo, box: PixelBox) -> QImage | None:
    """Scale a photo's original, for a large box. Return None if it cannot be read."""
    try:
        return _fitted(pictures.picture(photo.path, min(box), 2 * max(box)), box)
    except decode.UnreadablePhoto:
        return None


def full(photo: Photo) -> QImage:
    """Decode a photo's original, shrunk only if it is too large for Qt.

    Raises:
        UnreadablePhoto: The file is missing or cannot be decoded.
    """
    return to_qt(pictures.picture(photo.path, longest=_LONGEST_SIDE))


def to_qt(picture: Image.Image) -> QImage:
    """Copy a Pillow image into a QImage that owns its pixels."""
    data = picture.convert("RGBA").tobytes("raw", "BGRA")
    return QImage(data, picture.width, picture.height, QImage.Format.Format_RGB32).copy()


def _fitted(picture: Image.Image, box: PixelBox) -> QImage:
    scale = min(box.width / picture.width, box.height / picture.height)
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return to_qt(picture.convert("RGB").resize(size, Image.Resampling.BICUBIC, reducing_gap=2))
