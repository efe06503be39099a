"""The frames of a photo's event, in the order they were taken, under the viewer."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QRect, QSize, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fieldsearch.collection import Collection
from fieldsearch.review import photo_lookup
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.photos import tiles
from fieldsearch.ui.photos.grid import Grid
from fieldsearch.ui.photos.thumbnails import ThumbnailLoader

_TILE = 116


class BurstStrip(QWidget):
    chosen = Signal(Photo)

    def __init__(self, collection: Collection, grid: Grid, background: Background) -> None:
        super().__init__()
        self.setAccessibleName("The other frames of the event")
        self.setToolTip("Click a frame to see it, or press , and .")
        self._collection, self._grid, self._reading = (
            collection,
            grid,
            Latest(background, message_for),
        )
        self.thumbnails = ThumbnailLoader(collection, background, self, cache_bytes=10_000_000)
        self.thumbnails.loaded.connect(self.update)
        self.frames: Sequence[Photo] = ()
        self.total = self._current = 0
        self.setFixedHeight(self._cell().height() + 4)
        self.hide()

    def follow(self, photo: Photo | None) -> None:
        def show(found: tuple[list[Photo], int]) -> None:
            self.frames, self.total = found
            self.setVisible(self.total > 1)
            self.update()

        self._current = number = photo.id if photo else 0
        if number not in {frame.id for frame in self.frames}:
            self.frames = ()
        self.update()
        most = max(3, self.window().width() // _TILE)
        self._reading.request(
            lambda _: photo_lookup.frames_around(self._collection, number, most), show
        )

    def step(self, by: int) -> None:
        ids = [frame.id for frame in self.frames]
        if self._current in ids and 0 <= (at := ids.index(self._current) + by) < len(ids):
            self.chosen.emit(self.frames[at])

    def _cell(self) -> QSize:
        return tiles.cell_size(_TILE, self.fontMetrics().height())

    def _rect(self, at: int) -> QRect:
        return QRect(
            QPoint((self.width() - len(self.frames) * _TILE) // 2 + at * _TILE, 4), self._cell()
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for at, frame in enumerate(self.frames):
            if self._rect(at).contains(event.position().toPoint()):
                self.chosen.emit(frame)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            for at, frame in enumerate(self.frames):
                tiles.paint(
                    *(painter, self.palette(), self._rect(at), frame, self.thumbnails.get(frame)),
                    selected=frame.id == self._current,
                    focused=False,
                    verdict=self._grid.verdicts.get(frame.id),
                )
        box = tiles.picture_size(_TILE) * self.devicePixelRatioF()
        self.thumbnails.want(self.frames, (box.width(), box.height()))
