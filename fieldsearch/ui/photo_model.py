"""A list of photos of any length, read a page at a time where the user is looking."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    Qt,
    QTimer,
    Signal,
)

from fieldsearch.store.photos import Photo
from fieldsearch.ui import describing
from fieldsearch.ui.background import Background, message_for
from fieldsearch.ui.widgets import tip

Index = QModelIndex | QPersistentModelIndex
Pages = dict[int, Sequence[Photo]]
PAGE = 100
_PAGES_KEPT = 40
_TOP = QModelIndex()


class Source(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, place: slice, /) -> Sequence[Photo]: ...


def read_pages(source: Source, rows: range) -> Pages:
    """The pages that hold these rows. This may be slow, so it is for a background thread."""
    numbers = range(rows.start // PAGE, max(rows.start, rows.stop - 1) // PAGE + 1)
    return {number: source[number * PAGE : (number + 1) * PAGE] for number in numbers}


class PhotoModel(QAbstractListModel):
    """Never touches the disk on the window's thread. A row that is not read yet has no photo."""

    page_arrived = Signal()
    failed = Signal(str)
    # Whether a page is taking long enough to need explaining.
    slow = Signal(bool)

    def __init__(self, background: Background, parent: QObject) -> None:
        super().__init__(parent)
        self._background = background
        self.source: Source = []
        self._count = 0
        self._pages: OrderedDict[int, Sequence[Photo]] = OrderedDict()
        self._wanted: list[int] = []
        self._reading: Source | None = None
        self._patience = QTimer(self, singleShot=True, interval=400)
        self._patience.timeout.connect(lambda: self.slow.emit(self._reading is not None))

    def show(self, source: Source, pages: Pages | None = None) -> None:
        self.beginResetModel()
        self.source, self._count, self._pages = source, len(source), OrderedDict(pages or {})
        self._wanted, self._reading = [], None
        self.endResetModel()
        self.slow.emit(False)

    def photo(self, row: int) -> Photo | None:
        page = self._pages.get(row // PAGE, ())
        return page[row % PAGE] if row % PAGE < len(page) else None

    def want(self, rows: Sequence[int]) -> None:
        """These, most urgent first, replace whatever was wanted before."""
        self._wanted = list(dict.fromkeys(row // PAGE for row in rows if 0 <= row < self._count))
        for number in self._pages.keys() & self._wanted:
            self._pages.move_to_end(number)
        self._read_more()

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else self._count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if photo := self.photo(index.row()):
            if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
                return describing.spoken(photo)
            if role == Qt.ItemDataRole.ToolTipRole:
                return tip(f"{describing.spoken(photo)}\n{photo.path}")
        return None

    def _read_more(self) -> None:
        number = next((n for n in self._wanted[:_PAGES_KEPT] if n not in self._pages), None)
        if number is None or self._reading is not None:
            return
        source = self._reading = self.source
        self._patience.start()
        self._background.run(
            partial(read_pages, source, range(number * PAGE, (number + 1) * PAGE)),
            partial(self._store, source),
            partial(self._give_up, source, number),
        )

    def _store(self, source: Source, pages: Pages) -> None:
        if source is not self._reading:
            return
        self._reading = None
        self.slow.emit(False)
        self._pages.update(pages)
        while len(self._pages) > _PAGES_KEPT:
            self._pages.popitem(last=False)
        self._read_more()
        self.page_arrived.emit()

    def _give_up(self, source: Source, number: int, error: Exception) -> None:
        if source is self._reading:
            self._store(source, {number: ()})
            self.failed.emit(message_for(error))
