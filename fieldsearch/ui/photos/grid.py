"""The thumbnail grid. Its cost depends on the size of the window, and not on that of the list.

QListView lays out every row, which takes seconds for five million. Here a place is arithmetic.
"""

from collections.abc import Callable, Container

from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractItemView, QFrame

from fieldsearch.collection import Collection
from fieldsearch.review import Verdict
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background
from fieldsearch.ui.photos import descriptions, tiles
from fieldsearch.ui.photos.photo_model import PAGE, Index, PhotoModel
from fieldsearch.ui.photos.thumbnails import ThumbnailLoader

SMALLEST, USUAL, LARGEST = 100, 190, 480
_MARGIN = 8
_HIGHEST_PIXEL = 2**31 - 2**16
_Move = QAbstractItemView.CursorAction


class Grid(QAbstractItemView):
    # With the photo, or None.
    current_changed = Signal(object)
    open_requested = Signal()

    def __init__(self, collection: Collection, background: Background) -> None:
        super().__init__()
        self._tile, self._columns, self._cell = USUAL, 1, QSize(USUAL, USUAL)
        self._announced: Photo | None = None
        self.photos = PhotoModel(background, self)
        self.thumbnails = ThumbnailLoader(collection, background, self)
        self.setModel(self.photos)
        self.setAccessibleName("Photos")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.thumbnails.loaded.connect(self.viewport().update)
        self.photos.page_arrived.connect(self._refresh)
        self.photos.rowsRemoved.connect(self.updateGeometries)
        self.photos.rowsInserted.connect(self.updateGeometries)
        self.photos.modelReset.connect(self._start_over)
        self.selectionModel().currentChanged.connect(self._refresh)
        self.doubleClicked.connect(self.open_requested)

    @property
    def current(self) -> Photo | None:
        return self.photos.photo(self.currentIndex().row())

    @property
    def verdicts(self) -> dict[int, Verdict]:
        """Those of the open study that are on disk."""
        return self.photos.verdicts

    @verdicts.setter
    def verdicts(self, verdicts: dict[int, Verdict]) -> None:
        self.photos.verdicts = verdicts

    @property
    def reached(self) -> int:
        """How many of the source's first places the user has scrolled to, chosen or hidden."""
        rows = [self.currentIndex().row(), *(span[-1] for span in self._selected_spans())]
        rows += self.visible_rows()[-1:] if self.verticalOffset() else []
        return 1 + max(self.photos.last_gap, self.photos.place(max(rows)))

    def chosen(self) -> tuple[int, Callable[[], list[int]]]:
        """How many photos are selected, and a function for another thread that gives their ids."""
        model, row = self.photos, self.currentIndex().row()
        spans = self._selected_spans() or [range(row, row + 1)] * (row >= 0)
        count, source = sum(map(len, spans)), model.source
        if count <= PAGE and all(photos := [model.photo(n) for span in spans for n in span]):
            return count, lambda: [photo.id for photo in photos if photo]
        places = [slice(model.place(span[0]), model.place(span[-1]) + 1) for span in spans]
        out = model.taken_out()
        # A photo that is not on the screen yet has not been seen.
        return count * (count > 1), lambda: [
            p.id for at in places for p in source[at] if p.id not in out
        ]

    def go_past_chosen(self) -> None:
        self.go_to(1 + max([self.currentIndex().row(), *(s[-1] for s in self._selected_spans())]))

    def go_past(self, photo_ids: Container[int]) -> None:
        row = start = self.currentIndex().row()
        while (photo := self.photos.photo(row)) and photo.id in photo_ids:
            row += 1
        if row != start:
            self.go_to(row)

    def go_to_any(self, photo_ids: Container[int]) -> bool:
        if rows := self.photos.rows_of(photo_ids):
            self.go_to(rows[0])
        return bool(rows)

    def start_reviewing(self) -> None:
        self.go_to(max(0, self.currentIndex().row()))
        self.setFocus()

    def selected(self, most: int) -> list[Photo]:
        rows = (row for span in self._selected_spans() for row in span[:most])
        return [photo for row in rows if (photo := self.photos.photo(row))][:most]

    def go_to(self, row: int) -> None:
        if 0 <= row < self.photos.rowCount():
            self.photos.want([row, row + PAGE // 4])
            flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.selectionModel().setCurrentIndex(self.photos.index(row), flag)

    def set_tile_width(self, width: int) -> None:
        self._tile = max(SMALLEST, min(LARGEST, width))
        self.updateGeometries()

    def visible_rows(self) -> range:
        top, height = self.verticalOffset() - _MARGIN, self._cell.height()
        first, last = max(0, top // height), (top + self.viewport().height()) // height
        return range(first * self._columns, min(self.photos.rowCount(), (last + 1) * self._columns))

    def updateGeometries(self) -> None:
        room, bar = self.viewport().size(), self.verticalScrollBar()
        first, was = self.verticalOffset() // self._cell.height() * self._columns, self._cell
        columns = max(1, round((room.width() - 2 * _MARGIN) / self._tile))
        width = (room.width() - 2 * _MARGIN) // columns
        self._cell = tiles.cell_size(width, self.fontMetrics().height())
        changed, self._columns = (was, self._columns) != (self._cell, columns), columns
        height = -(-self.photos.rowCount() // columns) * self._cell.height() + 2 * _MARGIN
        bar.setRange(0, max(0, min(_HIGHEST_PIXEL, height - room.height())))
        bar.setPageStep(room.height())
        bar.setSingleStep(self._cell.height() // 4)
        if changed:
            bar.setValue(min(_HIGHEST_PIXEL, first // columns * self._cell.height()))
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        top = self.visualRect(self.currentIndex()).top()
        was_in_view = 0 <= top < event.oldSize().height()
        self.updateGeometries()
        if was_in_view:  # The next key would judge it.
            self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, palette, model = self.visible_rows(), self.palette(), self.photos
        spans = self._selected_spans()
        focus = self.currentIndex().row() if self.hasFocus() else -1
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            for row in rows:
                photo = model.photo(row)
                tiles.paint(
                    *(painter, palette, self._rect(row), photo),
                    self.thumbnails.get(photo) if photo else None,
                    selected=any(row in span for span in spans),
                    focused=row == focus,
                    verdict=self.verdicts.get(photo.id) if photo else None,
                )
        ahead = [*rows, *range(rows.stop, rows.stop + len(rows))]
        model.want([self.currentIndex().row(), *ahead])
        box = tiles.picture_size(self._cell.width()) * self.devicePixelRatioF()
        self.thumbnails.want(
            [p for row in ahead if (p := model.photo(row))], (box.width(), box.height())
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        opens = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
        if opens and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.open_requested.emit()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Qt would read every row to find the typed letters."""

    def visualRect(self, index: Index) -> QRect:
        return self._rect(index.row()) if index.isValid() else QRect()

    def indexAt(self, point: QPoint) -> QModelIndex:
        column = (point.x() - _MARGIN) // self._cell.width()
        line = (point.y() + self.verticalOffset() - _MARGIN) // self._cell.height()
        inside = 0 <= column < self._columns and line >= 0
        return self.photos.index(line * self._columns + column) if inside else QModelIndex()

    def scrollTo(
        self,
        index: Index,
        hint: QAbstractItemView.ScrollHint = QAbstractItemView.ScrollHint.EnsureVisible,
    ) -> None:
        if index.isValid():
            cell, bar = self._rect(index.row()), self.verticalScrollBar()
            below = max(0, cell.bottom() + _MARGIN - self.viewport().height())
            bar.setValue(min(_HIGHEST_PIXEL, bar.value() + min(cell.top() - _MARGIN, below)))

    def moveCursor(self, action: _Move, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        row, last, line = self.currentIndex().row(), self.photos.rowCount() - 1, self._columns
        page = line * max(1, self.viewport().height() // self._cell.height())
        steps = {_Move.MoveLeft: -1, _Move.MoveRight: 1, _Move.MoveHome: -last, _Move.MoveEnd: last}
        steps |= {_Move.MoveUp: -line if row >= line else 0, _Move.MoveDown: line}
        steps |= {_Move.MovePageUp: -page, _Move.MovePageDown: page}
        if row < 0 and action != _Move.MoveEnd:
            return self.photos.index(self.visible_rows().start)
        return self.photos.index(max(0, min(last, max(0, row) + steps.get(action, 0))))

    def setSelection(self, rect: QRect, command: QItemSelectionModel.SelectionFlag) -> None:
        """Everything between two corners, in the order of reading."""
        corners = (QPoint(rect.left(), rect.top()), QPoint(rect.right(), rect.bottom()))
        rows = [row for corner in corners if (row := self.indexAt(corner).row()) >= 0]
        chosen = QItemSelection()
        if rows:
            chosen.select(self.photos.index(min(rows)), self.photos.index(max(rows)))
        self.selectionModel().select(chosen, command)

    def visualRegionForSelection(self, selection: QItemSelection) -> QRegion:
        return QRegion(self.viewport().rect())

    def horizontalOffset(self) -> int:
        return 0

    def verticalOffset(self) -> int:
        return self.verticalScrollBar().value()

    def isIndexHidden(self, index: Index) -> bool:
        return False

    def _selected_spans(self) -> list[range]:
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.count()))
        return [range(span.top(), span.bottom() + 1) for span in spans]

    def _rect(self, row: int) -> QRect:
        line, column = divmod(row, self._columns)
        top = min(_HIGHEST_PIXEL, _MARGIN + line * self._cell.height()) - self.verticalOffset()
        return QRect(QPoint(_MARGIN + column * self._cell.width(), top), self._cell)

    def _start_over(self) -> None:
        self.updateGeometries()
        self.verticalScrollBar().setValue(0)
        self._refresh()

    def _refresh(self) -> None:
        self.viewport().update()
        if (photo := self.current) != self._announced:
            self._announced = photo
            self.current_changed.emit(photo)
            if photo and QAccessible.isActive():
                spoken = QAccessibleAnnouncementEvent(
                    self, descriptions.spoken(photo, self.verdicts.get(photo.id))
                )
                QAccessible.updateAccessibility(spoken)
