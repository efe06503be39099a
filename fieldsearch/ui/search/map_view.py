"""The map. A drag draws a box, the wheel zooms, and a drag with Shift or the right button pans."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from fieldsearch.base.jobs import Job
from fieldsearch.filters.criteria import Box
from fieldsearch.reports import world_map
from fieldsearch.reports.histograms import Overview
from fieldsearch.reports.world_map import View
from fieldsearch.ui.common import theme
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.photos import pictures

_LEAST_DRAG = 4
_PANS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_ZOOMS = {Qt.Key.Key_Plus: 2, Qt.Key.Key_Equal: 2, Qt.Key.Key_Minus: 0.5}


class MapView(QWidget):
    """The picture is drawn on another thread. Until it comes, the last one is moved and scaled."""

    box_drawn = Signal(Box)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self.setAccessibleName("Map")
        self.setToolTip("Drag to keep to an area. The wheel zooms, and Shift+drag pans.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setMinimumSize(200, 120)
        self._drawing = Latest(background, message_for)
        self._overview: Overview | None = None
        # None until the user moves it, so that it fits the photos.
        self._chosen_view: View | None = None
        self.drawn: tuple[View, QImage] | None = None
        self.box: Box | None = None
        self._drag: tuple[QPointF, QPointF] | None = None
        self._panning = False

    @property
    def view(self) -> View | None:
        return self._chosen_view or (self.drawn[0] if self.drawn else None)

    def show_overview(self, overview: Overview) -> None:
        self._overview = overview
        self._redraw()

    def fit(self) -> None:
        self._chosen_view = None
        self._redraw()

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        at = at or QRectF(self.rect()).center()
        if self.view:
            self._chosen_view = self.view.zoomed(factor, at.x(), at.y())
            self._redraw()

    def _pan(self, by: QPointF) -> None:
        if self.view:
            self._chosen_view = self.view.moved(by.x(), by.y())
            self._redraw()

    def _redraw(self) -> None:
        self.update()
        if self._overview and self.isVisible():
            size, dark = (self.width(), self.height()), theme.is_dark(self.palette())
            self._chosen_view = (
                self._chosen_view and replace(self._chosen_view, size=size).bounded()
            )
            draw = partial(
                _draw, self._overview, self._chosen_view, size, dark, self.devicePixelRatioF()
            )
            self._drawing.request(draw, self._show)

    def _show(self, drawn: tuple[View, QImage]) -> None:
        self.drawn = drawn
        self.update()

    def _rectangles(
        self, view: View, west: float, south: float, east: float, north: float
    ) -> list[QRectF]:
        corners = (((west + turn, north), (east + turn, south)) for turn in view.turns(west, east))
        return [QRectF(*(QPointF(*map(float, view.pixel(*c))) for c in pair)) for pair in corners]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(
                self.rect(), QColor(world_map.COLOURS[theme.is_dark(self.palette())][0])
            )
            if not (self.drawn and (view := self.view)):
                return
            then, image = self.drawn
            (west, north), (east, south) = then.place(0, 0), then.place(*then.size)
            whole = [QRectF(self.rect())] if then == view else None
            for target in whole or self._rectangles(view, west, south, east, north):
                painter.drawImage(target, image)
            boxes = [QRectF(*self._drag).normalized()] if self._drag and not self._panning else []
            if (box := self.box) and not boxes:
                east = box.east + 360 * (box.east < box.west)
                boxes = self._rectangles(view, box.west, box.south, east, box.north)
            painter.setPen(QPen(self.palette().highlight().color(), 2))
            for each in boxes:
                painter.drawRect(each & QRectF(self.rect()).adjusted(-4, -4, 4, 4))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(2 ** (event.angleDelta().y() / 240), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (key := Qt.Key(event.key())) in _PANS:
            self._pan(QPointF(*_PANS[key]) * 60)
        elif key in _ZOOMS:
            self.zoom(_ZOOMS[key])
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._panning = shifted or event.button() != Qt.MouseButton.LeftButton
        self._drag = (event.position(), event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            if self._panning:
                self._pan(event.position() - self._drag[1])
            self._drag = (self._drag[0], event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and self.view and not self._panning:
            area = QRectF(drag[0], event.position()).normalized()
            if min(area.width(), area.height()) >= _LEAST_DRAG:
                self.box_drawn.emit(
                    self.view.box(area.left(), area.top(), area.right(), area.bottom())
                )
        self.update()


def _draw(
    overview: Overview, view: View | None, size: tuple[int, int], dark: bool, ratio: float, _: Job
) -> tuple[View, QImage]:
    view = view or overview.whole_view(size)
    points = (overview.collection.points, overview.chosen.points)
    return view, pictures.to_qt(world_map.draw(view, *points, dark=dark, ratio=ratio))
