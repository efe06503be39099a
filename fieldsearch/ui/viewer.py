"""One photo at full size, with zoom and pan, following the grid's current photo."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeySequence,
    QMouseEvent,
    QPixmap,
    QResizeEvent,
    QShortcut,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QDialog, QFrame, QGraphicsScene, QGraphicsView

from fieldsearch.store.photos import Photo
from fieldsearch.ui import describing, pictures
from fieldsearch.ui.background import Background, Latest, message_for
from fieldsearch.ui.grid import Grid
from fieldsearch.ui.widgets import Banner, Label, Line, button, column, row

_STEP, _CLOSEST = 1.4, 16.0


class Canvas(QGraphicsView):
    zoomed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._scene = QGraphicsScene(self)
        self._item = self._scene.addPixmap(QPixmap())
        self._item.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self._fitted = True
        self.setScene(self._scene)
        self.setAccessibleName("Photo")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setBackgroundBrush(QColor("#111312"))
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def zoom(self) -> float:
        """Screen pixels for each of the picture's."""
        return self.transform().m11() * self.devicePixelRatioF()

    @property
    def pixmap(self) -> QPixmap:
        return self._item.pixmap()

    def show_picture(self, pixmap: QPixmap) -> None:
        self._item.setPixmap(pixmap)
        self._scene.setSceneRect(QRectF(pixmap.rect()))
        self.fit()

    def fit(self) -> None:
        self.set_zoom(0)

    def set_zoom(self, zoom: float) -> None:
        picture, room, ratio = self.pixmap.size(), self.viewport().size(), self.devicePixelRatioF()
        if not picture.isEmpty():
            fit = ratio * min(room.width() / picture.width(), room.height() / picture.height())
            self._fitted = not zoom
            scale = (max(min(fit, 1), min(max(fit, _CLOSEST), zoom)) if zoom else fit) / ratio
            self.setTransform(QTransform.fromScale(scale, scale))
        self.zoomed.emit()

    def pan(self, right: int, down: int) -> None:
        for bar, steps in ((self.horizontalScrollBar(), right), (self.verticalScrollBar(), down)):
            bar.setValue(bar.value() + steps * bar.pageStep() // 5)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.set_zoom(self.zoom * _STEP ** (event.angleDelta().y() / 240))
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        place = self.mapToScene(event.position().toPoint())
        self.set_zoom(max(1, 2 * self.zoom) if self._fitted else 0)
        self.centerOn(place)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._fitted:
            self.fit()


class Viewer(QDialog):
    def __init__(self, grid: Grid, background: Background) -> None:
        super().__init__(grid)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self._grid, self._loading = grid, Latest(background, self._explain)
        self._is_original = False
        self.canvas = canvas = Canvas()
        self.caption, self._zoom, self.problem = Line(), Label(role="quiet", wrap=False), Banner()
        controls = (
            ("Previous", ("Left", "PgUp"), lambda: self._step(-1)),
            ("Next", ("Right", "PgDown"), lambda: self._step(1)),
            ("Zoom out", ("-", "Ctrl+-"), lambda: canvas.set_zoom(canvas.zoom / _STEP)),
            ("Zoom in", ("+", "=", "Ctrl++"), lambda: canvas.set_zoom(canvas.zoom * _STEP)),
            ("Fit", ("0",), canvas.fit),
            ("100%", ("1",), lambda: canvas.set_zoom(1)),
            ("Close", ("Space",), self.reject),
            ("", ("Shift+Left",), lambda: canvas.pan(-1, 0)),
            ("", ("Shift+Right",), lambda: canvas.pan(1, 0)),
            ("", ("Up", "Shift+Up"), lambda: canvas.pan(0, -1)),
            ("", ("Down", "Shift+Down"), lambda: canvas.pan(0, 1)),
        )
        bar = row((self.caption, 1), self._zoom, margin=8)
        for text, keys, act in controls:
            for key in keys:
                QShortcut(QKeySequence(key), self).activated.connect(act)
            if text:
                bar.addWidget(control := button(text, act))
                control.setAutoDefault(False)
                control.setToolTip(f"Key: {keys[0]}")
        self.setLayout(column(self.problem, (canvas, 1), bar, spacing=0))
        canvas.zoomed.connect(lambda: self._zoom.setText(f"{canvas.zoom:.0%}" * self._is_original))
        grid.current_changed.connect(self._follow)
        grid.open_requested.connect(self.view)
        self.finished.connect(self._let_go)

    def view(self) -> None:
        if self._grid.current:
            if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
                self.resize(self._grid.window().size())
            self.show()
            self.activateWindow()
            self.canvas.setFocus()
            self._follow(self._grid.current)

    def _step(self, by: int) -> None:
        self._grid.go_to(self._grid.currentIndex().row() + by)

    def _follow(self, photo: Photo | None) -> None:
        if not self.isVisible():
            return
        self._let_go()
        self.caption.setText("")
        if photo is None:
            return
        place = f"{self._grid.currentIndex().row() + 1:,} of {self._grid.photos.rowCount():,}"
        taken = (photo.taken_at or "").replace("T", " ")
        self.caption.setText(" · ".join(filter(None, (place, describing.title(photo), taken))))
        self.setWindowTitle(describing.title(photo))
        if (thumbnail := self._grid.thumbnails.get(photo)) and thumbnail.pixmap:
            self.canvas.show_picture(thumbnail.pixmap)
        if absence := describing.absence(photo):
            self.problem.tell(absence)
        else:
            self._loading.request(lambda _: pictures.full(photo), self._show_original)

    def _let_go(self) -> None:
        self._loading.cancel()
        self._is_original = False
        self.problem.hide()
        self.canvas.show_picture(QPixmap())

    def _show_original(self, image: QImage) -> None:
        self._is_original = True
        self.canvas.show_picture(QPixmap.fromImage(image))

    def _explain(self, error: Exception) -> None:
        self.problem.warn(message_for(error))
