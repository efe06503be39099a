"""A histogram of a cycle, the year or the day, on which dragging chooses a span."""

from collections.abc import Container, Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fieldsearch.reports.world_map import COLOURS
from fieldsearch.ui.common import theme

_Align = Qt.AlignmentFlag


class Histogram(QWidget):
    """Each series is drawn as shares of its own total, so that their shapes can be compared."""

    # The bars from the first on. Dragging past an edge goes round, as from December to February.
    span_chosen = Signal(list)

    def __init__(self, title: str, ticks: Sequence[str], names: Sequence[str]) -> None:
        super().__init__()
        self._title, self._ticks, self._names = title, ticks, names
        self.chosen: Sequence[int] = [0] * len(names)
        self._whole: Sequence[int] = self.chosen
        self.in_force: Container[int] = ()
        self._drag: tuple[int, int] | None = None
        self.setMouseTracking(True)
        self.setMinimumSize(200, 64)

    def plot(self, chosen: Sequence[int], whole: Sequence[int]) -> None:
        self.chosen, self._whole = chosen, whole
        bars = ", ".join(f"{name} {n}" for name, n in zip(self._names, chosen, strict=True) if n)
        self.setAccessibleName(f"{self._title}: {bars or 'none'}")
        self.update()

    def _bar_at(self, event: QMouseEvent) -> int:
        return int(event.position().x() * len(self._names) // self.width())

    def _span(self) -> list[int]:
        first, last = sorted(self._drag) if self._drag else (0, -1)
        return [*dict.fromkeys(bar % len(self._names) for bar in range(first, last + 1))]

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = (self._bar_at(event),) * 2
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        bar = self._bar_at(event)
        self._drag, at = self._drag and (self._drag[0], bar), bar % len(self._names)
        self.setToolTip(
            f"{self._names[at]}: {self.chosen[at]:,} of {self._whole[at]:,}\n"
            "Drag to keep to a span. Past the edge it goes round."
        )
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = self._drag and (self._drag[0], self._bar_at(event))
        span, self._drag = self._span(), None
        now = {bar for bar in range(len(self._names)) if bar in self.in_force}
        self.span_chosen.emit([] if {*span} == now or len(span) == len(self._names) else span)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, line, width = (
            self.palette(),
            self.fontMetrics().height(),
            self.width() / len(self._names),
        )
        shares = [[n / (sum(series) or 1) for n in series] for series in (self._whole, self.chosen)]
        floor, marked = self.height() - line, self._span() if self._drag else self.in_force
        scale, tint = (
            (floor - line - 2) / (max(map(max, shares)) or 1),
            QColor(palette.highlight().color()),
        )
        tint.setAlpha(60)
        inks = (palette.mid().color(), QColor(COLOURS[theme.is_dark(palette)][-1]))
        with QPainter(self) as painter:
            painter.setPen(palette.placeholderText().color())
            for bar, tick in enumerate(self._ticks):
                if bar in marked:
                    painter.fillRect(QRectF(bar * width, line, width, floor), tint)
                for series, ink, inset in zip(shares, inks, (0.06, 0.27), strict=True):
                    height = max(series[bar] * scale, series[bar] > 0)
                    area = QRectF(
                        (bar + inset) * width, floor - height, (1 - 2 * inset) * width, height
                    )
                    painter.fillRect(area, ink)
                painter.drawText(
                    QRectF((bar - 1) * width, floor, 3 * width, line), _Align.AlignCenter, tick
                )
            known = (
                f"{sum(self.chosen):,} of {sum(self._whole):,}"
                if any(self._whole)
                else "none known"
            )
            painter.drawText(self.rect(), _Align.AlignTop, f"{self._title}: {known}")
