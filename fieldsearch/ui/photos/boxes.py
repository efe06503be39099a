"""A close-up's box on the screen: where it lies, and its outline."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from fieldsearch.base.frame_box import FrameBox

COLOUR = QColor("#ffd23f")
# A bright line on a dark one shows on snow and at night alike.
_OUTLINE = ((QColor(0, 0, 0, 170), 3.5), (COLOUR, 1.5))


def rect_of(box: FrameBox, picture: QRectF) -> QRectF:
    """Return where a box lies, when the whole picture lies at `picture`."""
    return QRectF(
        picture.x() + box.x * picture.width(),
        picture.y() + box.y * picture.height(),
        box.width * picture.width(),
        box.height * picture.height(),
    )


def box_of(rect: QRectF, picture: QRectF) -> FrameBox:
    """Return the part of a picture that a rectangle covers."""
    inside = rect.intersected(picture)
    return FrameBox(
        x=(inside.x() - picture.x()) / picture.width(),
        y=(inside.y() - picture.y()) / picture.height(),
        width=inside.width() / picture.width(),
        height=inside.height() / picture.height(),
    )


def widened(box: FrameBox, picture_shape: float, wanted_shape: float) -> FrameBox:
    """Add a box's surroundings on its left and right, as far as the picture has any.

    Args:
        box: The box, which is never narrowed.
        picture_shape: The whole picture's width over its height.
        wanted_shape: The same for the result, in pixels.
    """
    width = min(1.0, max(box.width, box.height * wanted_shape / picture_shape))
    x = min(max(0.0, box.x + (box.width - width) / 2), 1 - width)
    return FrameBox(x, box.y, width, box.height)


def outline(painter: QPainter, rect: QRectF) -> None:
    """Draw a box's outline, which is equally thin at any zoom."""
    painter.save()
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in _OUTLINE:
        pen = QPen(colour, width)
        pen.setCosmetic(True)
        painter.setPen(pen)
        painter.drawRect(rect)
    painter.restore()
