"""The viewer: one photo at full size, following the grid's current photo."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QKeySequence, QPixmap, QShortcut
from PySide6.QtWidgets import QDialog, QWidget

from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, Latest, ignore, message_for
from fieldsearch.ui.common.widgets import Banner, Label, Line, button, column, joined, row
from fieldsearch.ui.photos import descriptions, pictures
from fieldsearch.ui.photos.burst_strip import BurstStrip
from fieldsearch.ui.photos.canvas import Canvas
from fieldsearch.ui.photos.grid import Grid


class PreloadedPhoto(NamedTuple):
    """The photo after the one in view, decoded in advance."""

    path: Path
    image: QImage


class Viewer(QDialog):
    """Opens when the grid asks. It shows the thumbnail until the original is decoded.

    Args:
        grid: The grid to follow, which also owns the viewer.
        background: Where originals are decoded.
        strip: Shows the other frames of the photo's event, if it is given.
    """

    # Another photo, or none, is in view.
    shown = Signal()

    def __init__(self, grid: Grid, background: Background, strip: BurstStrip | None = None) -> None:
        super().__init__(grid)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self._grid = grid
        self.strip = strip
        self._photo: Photo | None = None
        self._shows_original = False
        self.ahead: PreloadedPhoto | None = None
        self._loading = Latest(background, self._explain)
        # A photo that cannot be read is explained when its turn comes.
        self._preloading = Latest(background, ignore)
        self._shortcuts: dict[str, QShortcut] = {}

        self.problem = Banner()
        self.canvas = Canvas()
        self.caption = Line()
        self._zoom = Label(role="quiet", wrap=False)
        self._buttons = row((self.caption, 1), self._zoom)
        self._foot = column(self._buttons, margin=8, spacing=6)
        self._add_controls()
        layout = column(self.problem, (self.canvas, 1), spacing=0)
        if strip:
            layout.addWidget(strip)
            strip.chosen.connect(self._follow)
            self._add_keys([","], partial(strip.step, -1))
            self._add_keys(["."], partial(strip.step, 1))
        layout.addLayout(self._foot)
        self.setLayout(layout)

        self.canvas.zoomed.connect(self._show_zoom)
        grid.current_changed.connect(self._follow)
        grid.open_requested.connect(self.view)
        self.finished.connect(self._let_go)

    @property
    def peeked(self) -> Photo | None:
        """The frame in view, if it is another of the event than the grid's current photo."""
        current = self._grid.current
        if self._photo and current and self._photo.id != current.id:
            return self._photo
        return None

    def view(self) -> None:
        """Open on the grid's current photo, if it has one."""
        if self._grid.current is None:
            return
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            self.resize(self._grid.window().size())
        self.show()
        self.activateWindow()
        self.canvas.setFocus()
        self._follow(self._grid.current)

    def add_verdict_keys(self, keys: QWidget) -> None:
        """Put a study's buttons above the viewer's own."""
        self._foot.insertWidget(0, keys)

    def give_up_digits(self, given_up: bool) -> None:
        """Leave the key 1, which otherwise zooms, to a study's labels, or take it back."""
        self._shortcuts["1"].setEnabled(not given_up)

    def show_verdict(self) -> None:
        """Bring the caption and the strip up to date with the grid's verdicts."""
        photo = self._photo
        if photo is None:
            self.caption.setText("")
            return
        if self.peeked:
            place = "Another frame"
        else:
            place = f"{self._grid.current_row + 1:,} of {self._grid.photos.rowCount():,}"
        verdict = descriptions.verdict_text(self._grid.verdicts.get(photo.id))
        time = descriptions.time_text(photo)
        self.caption.setText(joined(place, descriptions.title(photo), time, verdict))
        if self.strip:
            self.strip.update()

    def _add_controls(self) -> None:
        canvas = self.canvas
        self._add_button("Previous", ["Left", "PgUp"], partial(self._step, -1))
        self._add_button("Next", ["Right", "PgDown"], partial(self._step, 1))
        self._add_button("Zoom out", ["-", "Ctrl+-"], partial(canvas.zoom_in, -1))
        self._add_button("Zoom in", ["+", "=", "Ctrl++"], partial(canvas.zoom_in, 1))
        self._add_button("Fit", ["0"], canvas.fit)
        self._add_button("100%", ["Z", "1"], partial(canvas.set_zoom, 1))
        self._add_button("Close", ["Space"], self.reject)
        self._add_keys(["Shift+Left"], partial(canvas.pan, right=-1))
        self._add_keys(["Shift+Right"], partial(canvas.pan, right=1))
        self._add_keys(["Up", "Shift+Up"], partial(canvas.pan, down=-1))
        self._add_keys(["Down", "Shift+Down"], partial(canvas.pan, down=1))

    def _add_button(self, text: str, keys: Sequence[str], act: Callable[[], object]) -> None:
        self._add_keys(keys, act)
        control = button(text, act)
        control.setAutoDefault(False)
        control.setToolTip(f"Key: {keys[0]}")
        self._buttons.addWidget(control)

    def _add_keys(self, keys: Sequence[str], act: Callable[[], object]) -> None:
        for key in keys:
            self._shortcuts[key] = QShortcut(QKeySequence(key), self)
            self._shortcuts[key].activated.connect(act)

    def _step(self, by: int) -> None:
        self._grid.go_to(self._grid.current_row + by)

    def _show_zoom(self) -> None:
        # A thumbnail's zoom would say nothing about the photo.
        self._zoom.setText(f"{self.canvas.zoom:.0%}" if self._shows_original else "")

    def _follow(self, photo: Photo | None) -> None:
        if not self.isVisible():
            return
        earlier = self._photo
        self._photo = photo
        self.show_verdict()
        self.shown.emit()
        if photo and earlier and photo.id == earlier.id and photo.path == earlier.path:
            return  # Only its rank has changed.
        self._clear()
        if self.strip:
            self.strip.follow(photo)
        if photo:
            self.setWindowTitle(descriptions.title(photo))
            self._show_thumbnail(photo)
            self._load_original(photo)

    def _show_thumbnail(self, photo: Photo) -> None:
        thumbnail = self._grid.thumbnails.get(photo)
        if thumbnail is None and self.strip:
            thumbnail = self.strip.thumbnails.get(photo)
        if thumbnail and thumbnail.pixmap:
            self.canvas.show_picture(thumbnail.pixmap)

    def _load_original(self, photo: Photo) -> None:
        if absence := descriptions.absence(photo):
            self.problem.tell(absence)
        elif self.ahead and self.ahead.path == photo.path:
            self._show_original(self.ahead.image)
        else:
            self._loading.request(lambda _job: pictures.full(photo), self._show_original)

    def _show_original(self, image: QImage) -> None:
        self._shows_original = True
        self.canvas.show_picture(QPixmap.fromImage(image))
        following = self._grid.photos.photo(self._grid.current_row + 1)
        if following and following.can_be_opened and not self.peeked:
            self._preload(following)

    def _preload(self, photo: Photo) -> None:
        def keep(image: QImage) -> None:
            self.ahead = PreloadedPhoto(photo.path, image)

        self._preloading.request(lambda _job: pictures.full(photo), keep)

    def _clear(self) -> None:
        self._loading.cancel()
        self._shows_original = False
        self.problem.hide()
        self.canvas.show_picture(QPixmap())

    def _let_go(self) -> None:
        self._clear()
        self._preloading.cancel()
        self._photo = None
        self.ahead = None
        self.shown.emit()

    def _explain(self, error: Exception) -> None:
        self.problem.warn(message_for(error))
