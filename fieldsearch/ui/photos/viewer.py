"""One photo at full size, with zoom and pan, following the grid's current photo."""

from functools import partial
from pathlib import Path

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
from PySide6.QtWidgets import QDialog, QFrame, QGraphicsScene, QGraphicsView, QWidget

from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.widgets import Banner, Label, Line, button, column, row
from fieldsearch.ui.photos import descriptions, pictures
from fieldsearch.ui.photos.burst_strip import BurstStrip
from fieldsearch.ui.photos.grid import Grid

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
    shown = Signal()

    def __init__(self, grid: Grid, background: Background, strip: BurstStrip | None = None) -> None:
        super().__init__(grid)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self._grid, self._loading = grid, Latest(background, self._explain)
        self._preloading = Latest(background, lambda _: None)  # It is explained in its turn.
        self._is_original, self.strip = False, strip
        self._photo: Photo | None = None
        # The next photo, decoded.
        self.ahead: tuple[Path, QImage] | None = None
        self._shortcuts: dict[str, QShortcut] = {}
        self.canvas = canvas = Canvas()
        self.caption, self._zoom, self.problem = Line(), Label(role="quiet", wrap=False), Banner()
        controls = (
            ("Previous", ("Left", "PgUp"), lambda: self._step(-1)),
            ("Next", ("Right", "PgDown"), lambda: self._step(1)),
            ("Zoom out", ("-", "Ctrl+-"), lambda: canvas.set_zoom(canvas.zoom / _STEP)),
            ("Zoom in", ("+", "=", "Ctrl++"), lambda: canvas.set_zoom(canvas.zoom * _STEP)),
            ("Fit", ("0",), canvas.fit),
            ("100%", ("Z", "1"), lambda: canvas.set_zoom(1)),
            ("Close", ("Space",), self.reject),
            ("", (",",), lambda: strip.step(-1) if strip else None),
            ("", (".",), lambda: strip.step(1) if strip else None),
            ("", ("Shift+Left",), lambda: canvas.pan(-1, 0)),
            ("", ("Shift+Right",), lambda: canvas.pan(1, 0)),
            ("", ("Up", "Shift+Up"), lambda: canvas.pan(0, -1)),
            ("", ("Down", "Shift+Down"), lambda: canvas.pan(0, 1)),
        )
        bar = row((self.caption, 1), self._zoom)
        for text, keys, act in controls:
            for key in keys:
                self._shortcuts[key] = QShortcut(QKeySequence(key), self)
                self._shortcuts[key].activated.connect(act)
            if text:
                bar.addWidget(control := button(text, act))
                control.setAutoDefault(False)
                control.setToolTip(f"Key: {keys[0]}")
        self._bar = column(bar, margin=8, spacing=6)
        self.setLayout(
            column(self.problem, (canvas, 1), *filter(None, [strip]), self._bar, spacing=0)
        )
        if strip:
            strip.chosen.connect(self._follow)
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

    def add_verdict_keys(self, keys: QWidget) -> None:
        self._bar.insertWidget(0, keys)

    def give_up_digits(self, given_up: bool) -> None:
        """A study's labels need the key 1."""
        self._shortcuts["1"].setEnabled(not given_up)

    def show_verdict(self) -> None:
        if not (photo := self._photo):
            self.caption.setText("")
            return
        place = f"{self._grid.currentIndex().row() + 1:,} of {self._grid.photos.rowCount():,}"
        parts = ("Another frame" if self.peeked else place, descriptions.title(photo))
        taken = (photo.taken_at or "").replace("T", " ")
        said = descriptions.verdict_text(self._grid.verdicts.get(photo.id))
        self.caption.setText(" · ".join(filter(None, (*parts, taken, said))))
        if self.strip:
            self.strip.update()

    @property
    def peeked(self) -> Photo | None:
        """The frame in view, if it is another of the event than the grid's current photo."""
        current = self._grid.current
        return self._photo if self._photo and current and self._photo.id != current.id else None

    def _step(self, by: int) -> None:
        self._grid.go_to(self._grid.currentIndex().row() + by)

    def _follow(self, photo: Photo | None) -> None:
        if not self.isVisible():
            return
        same = (
            photo and self._photo and (photo.id, photo.path) == (self._photo.id, self._photo.path)
        )
        self._photo = photo
        self.show_verdict()
        self.shown.emit()
        if same:  # Only its rank has changed.
            return
        self._clear()
        if self.strip:
            self.strip.follow(photo)
        if photo is None:
            return
        self.setWindowTitle(descriptions.title(photo))
        sources = (self._grid.thumbnails, *([self.strip.thumbnails] if self.strip else []))
        if (
            thumbnail := next(filter(None, (each.get(photo) for each in sources)), None)
        ) and thumbnail.pixmap:
            self.canvas.show_picture(thumbnail.pixmap)
        if absence := descriptions.absence(photo):
            self.problem.tell(absence)
        elif self.ahead and self.ahead[0] == photo.path:
            self._show_original(self.ahead[1])
        else:
            self._loading.request(lambda _: pictures.full(photo), self._show_original)

    def _clear(self) -> None:
        self._loading.cancel()
        self._is_original = False
        self.problem.hide()
        self.canvas.show_picture(QPixmap())

    def _let_go(self) -> None:
        self._clear()
        self._preloading.cancel()
        self._photo = self.ahead = None
        self.shown.emit()

    def _show_original(self, image: QImage) -> None:
        self._is_original = True
        self.canvas.show_picture(QPixmap.fromImage(image))
        following = self._grid.photos.photo(self._grid.currentIndex().row() + 1)
        if following and following.can_be_opened and not self.peeked:
            keep = partial(setattr, self, "ahead")
            self._preloading.request(lambda _: (following.path, pictures.full(following)), keep)

    def _explain(self, error: Exception) -> None:
        self.problem.warn(message_for(error))
