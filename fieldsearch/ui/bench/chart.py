"""A horizontal bar chart of scores from 0 to 100."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from fieldsearch.base.wording import printable

_Align = Qt.AlignmentFlag
_TICKS = (0, 25, 50, 75, 100)
_HIGHEST_SCORE = 100
_MOST_PERCENT_FOR_LABELS = 55
# These sizes are in pixels.
_LABEL_GAP = 8
_FIGURE_WIDTH = 44
_TICK_WIDTH = 40
_BAR_INSET = 4
_WHISKER_REACH = 4


@dataclass(frozen=True)
class ScoreBar:
    """One bar. It is in colour if the score is `ours`, and in grey if it is a published one."""

    label: str
    value: float
    ours: bool = True
    # The ends of its 95% interval.
    interval: tuple[float, float] | None = None


class ScoreChart(QWidget):
    """A line for each bar, with its label on the left and its figure on the right."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: Sequence[ScoreBar] = ()

    def plot(self, bars: Sequence[ScoreBar]) -> None:
        """Show these bars, and take the height that they and the axis need."""
        self.bars = bars
        self.setFixedHeight((len(bars) + 1) * self._line_height())
        self.setAccessibleName("; ".join(f"{bar.label}: {bar.value:.1f}" for bar in bars))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the axis, and the bars over it."""
        metrics = self.fontMetrics()
        widest = max((metrics.horizontalAdvance(bar.label) for bar in self.bars), default=0)
        zero_x = min(widest + 12, self.width() * _MOST_PERCENT_FOR_LABELS // 100)
        with QPainter(self) as painter:
            self._paint_axis(painter, zero_x)
            painter.setPen(QPen(self.palette().text().color(), 1.5))
            for line, bar in enumerate(self.bars):
                self._paint_bar(painter, bar, zero_x, top=line * self._line_height())

    def _line_height(self) -> int:
        return self.fontMetrics().height() + 7

    def _x_of(self, score: float, zero_x: int) -> float:
        return zero_x + score * (self.width() - zero_x - _FIGURE_WIDTH) / _HIGHEST_SCORE

    def _paint_axis(self, painter: QPainter, zero_x: int) -> None:
        height = self._line_height()
        bottom = height * len(self.bars)
        for tick in _TICKS:
            x = self._x_of(tick, zero_x)
            painter.setPen(self.palette().mid().color())
            painter.drawLine(QLineF(x, 0, x, bottom))
            painter.setPen(self.palette().placeholderText().color())
            room = QRectF(x - _TICK_WIDTH / 2, bottom, _TICK_WIDTH, height)
            painter.drawText(room, _Align.AlignCenter, str(tick))

    def _paint_bar(self, painter: QPainter, bar: ScoreBar, zero_x: int, *, top: int) -> None:
        height = self._line_height()
        label_width = zero_x - _LABEL_GAP
        label = self.fontMetrics().elidedText(
            printable(bar.label), Qt.TextElideMode.ElideMiddle, label_width
        )
        label_room = QRectF(0, top, label_width, height)
        painter.drawText(label_room, _Align.AlignRight | _Align.AlignVCenter, label)

        right = self._x_of(bar.value, zero_x)
        colour = self.palette().highlight() if bar.ours else self.palette().placeholderText()
        area = QRectF(zero_x, top + _BAR_INSET, right - zero_x, height - 2 * _BAR_INSET)
        painter.fillRect(area, colour)
        if bar.interval:
            low, high = bar.interval
            right = self._x_of(high, zero_x)
            _paint_whiskers(painter, self._x_of(low, zero_x), right, top + height / 2)
        figure_room = QRectF(right + 6, top, _FIGURE_WIDTH, height)
        painter.drawText(figure_room, _Align.AlignVCenter, f"{bar.value:.1f}")


def _paint_whiskers(painter: QPainter, left: float, right: float, y: float) -> None:
    painter.drawLine(QLineF(left, y, right, y))
    for x in (left, right):
        painter.drawLine(QLineF(x, y - _WHISKER_REACH, x, y + _WHISKER_REACH))
