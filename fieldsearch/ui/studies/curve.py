"""The plot of the matches found against the photos reviewed."""

from collections.abc import Sequence
from itertools import count

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

_Align = Qt.AlignmentFlag
_INTERVALS = 5
# Times a power of ten, these are the ends of an axis whose fifths are round numbers.
_ROUND_ENDS = (5, 10, 25)
_MOST_POINTS = 1000
# In pixels.
_LEFT_MARGIN = 56
_RIGHT_MARGIN = 24
_GAP = 6
_NUMBER_WIDTH = 80
_LINE_WIDTH = 2.5
# In lines of text.
_TOP_MARGIN = 1.8
_BOTTOM_MARGIN = 2.4


class Curve(QWidget):
    """A line that rises by one at each match. `found` is its height after each photo."""

    found: Sequence[int] = ()

    def plot(self, found: Sequence[int]) -> None:
        """Show the number of matches found after each photo reviewed."""
        self.found = found
        self.setAccessibleName(f"{self._matches()} matches in {len(found)} photos")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Draw the axes, and then the line."""
        with QPainter(self) as painter:
            self._draw_axes(painter)
            self._draw_line(painter)

    def _draw_axes(self, painter: QPainter) -> None:
        line_height = self.fontMetrics().height()
        frame = self._frame()
        for tick in range(_INTERVALS + 1):
            share = tick / _INTERVALS
            x = frame.left() + share * frame.width()
            y = frame.bottom() - share * frame.height()
            painter.setPen(self.palette().mid().color())
            painter.drawLine(QLineF(frame.left(), y, frame.right(), y))
            painter.setPen(self.palette().placeholderText().color())
            matches = _axis_end(self._matches()) * tick // _INTERVALS
            beside = QRectF(0, y - line_height / 2, _LEFT_MARGIN - _GAP, line_height)
            painter.drawText(beside, _Align.AlignRight, f"{matches:,}")
            photos = _axis_end(len(self.found)) * tick // _INTERVALS
            below = QRectF(
                x - _NUMBER_WIDTH / 2, frame.bottom() + _GAP / 2, _NUMBER_WIDTH, line_height
            )
            painter.drawText(below, _Align.AlignCenter, f"{photos:,}")
        painter.drawText(self.rect(), _Align.AlignTop, "Matches found")
        painter.drawText(self.rect(), _Align.AlignBottom | _Align.AlignHCenter, "Photos reviewed")

    def _draw_line(self, painter: QPainter) -> None:
        frame = self._frame()
        photo_width = frame.width() / _axis_end(len(self.found))
        match_height = frame.height() / _axis_end(self._matches())
        heights = [0, *self.found]
        stride = 1 + len(heights) // _MOST_POINTS
        points = [
            frame.bottomLeft() + QPointF(photos * photo_width, -heights[photos] * match_height)
            for photos in [*range(0, len(heights), stride), len(self.found)]
        ]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self.palette().highlight().color(), _LINE_WIDTH))
        painter.drawPolyline(points)

    def _frame(self) -> QRectF:
        line_height = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(
            _LEFT_MARGIN, _TOP_MARGIN * line_height, -_RIGHT_MARGIN, -_BOTTOM_MARGIN * line_height
        )

    def _matches(self) -> int:
        return self.found[-1] if self.found else 0


def _axis_end(most: int) -> int:
    """Return the least number from `most` upwards whose fifths are round."""
    ends = (end * 10**power for power in count() for end in _ROUND_ENDS)
    return int(next(end for end in ends if end >= most))
