"""Pixels for the screen. These functions run on background threads."""

import io
from typing import NamedTuple

from PIL import Image
from PySide6.QtGui import QImage

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.collection import Collection
from fieldsearch.media import pictures
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View
from fieldsearch.ui.photos.viewed_photos import view_to_show

# Qt cannot paint a picture with a side of over 32,767 pixels, and a huge one would stall it.
_LONGEST_SIDE = 12_000


class PixelBox(NamedTuple):
    """The room that a picture must fit, in the screen's own pixels."""

    width: int
    height: int


def stored(collection: Collection, photo: Photo) -> QImage | None:
    """Return a photo's stored thumbnail as it is, or None if it has none."""
    picture = _stored_picture(collection, photo)
    return to_qt(picture) if picture else None


def small(
    collection: Collection, photo: Photo, room: PixelBox, part: FrameBox | None
) -> QImage | None:
    """Scale a photo's stored thumbnail, or a part of it. Return None if it has none.

    It needs no drive. A clip's thumbnail is its poster.
    """
    picture = _stored_picture(collection, photo)
    if picture is None:
        return None
    return _fitted(picture.crop(part.pixels(picture.size)) if part else picture, room)


def sharp(photo: Photo, room: PixelBox, view: View) -> QImage | None:
    """Scale a view of a photo's original. Return None if that cannot be read."""
    try:
        picture = pictures.picture(
            photo.path, min(room), 2 * max(room), at_s=view.at_s, box=view.box
        )
    except UnreadablePhoto:
        return None
    return _fitted(picture, room)


def full(photo: Photo) -> QImage:
    """Decode a photo's original, or the frame that stands for a clip, shrunk only if Qt needs it.

    Raises:
        UnreadablePhoto: The file is missing or cannot be decoded.
    """
    at_s = view_to_show(photo).at_s or 0
    return to_qt(pictures.picture(photo.path, longest=_LONGEST_SIDE, at_s=at_s))


def to_qt(picture: Image.Image) -> QImage:
    """Copy a Pillow image into a QImage that owns its pixels."""
    data = picture.convert("RGBA").tobytes("raw", "BGRA")
    return QImage(data, picture.width, picture.height, QImage.Format.Format_RGB32).copy()


def _stored_picture(collection: Collection, photo: Photo) -> Image.Image | None:
    try:
        data = collection.thumbnail(photo)
        return Image.open(io.BytesIO(data), formats=["WEBP"]).convert("RGB") if data else None
    except OSError:
        return None


def _fitted(picture: Image.Image, room: PixelBox) -> QImage:
    scale = min(room.width / picture.width, room.height / picture.height)
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return to_qt(picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2))
