"""A horizontal bar chart of scores from 0 to 100."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from fieldsearch.base.wording import printable

_Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    ours: bool = True
    interval: tuple[float, float] | None = None


class Chart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.bars: Sequence[Bar] = ()

    def plot(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        self.setFixedHeight((len(bars) + 1) * self._line())
        self.setAccessibleName("; ".join(f"{bar.label}: {bar.value:.1f}" for bar in bars))
        self.update()

    def _line(self) -> int:
        return self.fontMetrics().height() + 7

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, palette, line = self.fontMetrics(), self.palette(), self._line()
        widest = max((metrics.horizontalAdvance(bar.label) for bar in self.bars), default=0)
        left = min(widest + 12, self.width() * 11 // 20)
        scale, bottom = (self.width() - left - 44) / 100, line * len(self.bars)
        with QPainter(self) as painter:
            for tick in range(0, 101, 25):
                x = left + tick * scale
                painter.setPen(palette.mid().color())
                painter.drawLine(QLineF(x, 0, x, bottom))
                painter.setPen(palette.placeholderText().color())
                painter.drawText(QRectF(x - 20, bottom, 40, line), _Align.AlignCenter, str(tick))
            painter.setPen(QPen(palette.text().color(), 1.5))
            for number, bar in enumerate(self.bars):
                top, end = number * line, bar.value
                label = metrics.elidedText(
                    printable(bar.label), Qt.TextElideMode.ElideMiddle, left - 8
                )
                painter.drawText(
                    QRectF(0, top, left - 8, line), _Align.AlignRight | _Align.AlignVCenter, label
                )
                colour = palette.highlight() if bar.ours else palette.placeholderText()
                painter.fillRect(QRectF(left, top + 4, end * scale, line - 8), colour)
                if bar.interval:
                    low, end = bar.interval
                    middle, ends = top + line / 2, (left + low * scale, left + end * scale)
                    painter.drawLine(QLineF(ends[0], middle, ends[1], middle))
                    painter.drawLines([QLineF(x, middle - 4, x, middle + 4) for x in ends])
                painter.drawText(
                    QRectF(left + end * scale + 6, top, 44, line),
                    _Align.AlignVCenter,
                    f"{bar.value:.1f}",
                )
