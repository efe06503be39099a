"""Pixels for the screen. These functions run on background threads."""

import io

from PIL import Image
from PySide6.QtGui import QImage

from fieldsearch.collection import Collection
from fieldsearch.media import decode, pictures
from fieldsearch.store.photos import Photo

# Qt cannot paint a picture with a side of over 32,767 pixels, and a huge one would stall it.
_LONGEST_SIDE = 12_000


def small(collection: Collection, photo: Photo, box: tuple[int, int]) -> QImage | None:
    """From the stored thumbnail, which is quick and is there when the drive is not."""
    try:
        data = collection.thumbnail(photo)
        return _fitted(Image.open(io.BytesIO(data), formats=["WEBP"]), box) if data else None
    except OSError:
        return None


def sharp(photo: Photo, box: tuple[int, int]) -> QImage | None:
    """From the original, for a box larger than a thumbnail."""
    try:
        return _fitted(pictures.picture(photo.path, min(box), 2 * max(box)), box)
    except decode.UnreadablePhoto:
        return None


def full(photo: Photo) -> QImage:
    return to_qt(pictures.picture(photo.path, longest=_LONGEST_SIDE))


def _fitted(picture: Image.Image, box: tuple[int, int]) -> QImage:
    scale = min(box[0] / picture.width, box[1] / picture.height)
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return to_qt(picture.convert("RGB").resize(size, Image.Resampling.BICUBIC, reducing_gap=2))


def to_qt(picture: Image.Image) -> QImage:
    data = picture.convert("RGBA").tobytes("raw", "BGRA")
    return QImage(data, picture.width, picture.height, QImage.Format.Format_RGB32).copy()
