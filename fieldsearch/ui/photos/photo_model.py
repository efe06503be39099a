"""A list of photos of any length, read a page at a time where the user is looking."""

from bisect import bisect_left, bisect_right, insort
from collections import OrderedDict
from collections.abc import Container, Iterable, Sequence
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

from fieldsearch.review import Verdict
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.widgets import tip
from fieldsearch.ui.photos import descriptions

Index = QModelIndex | QPersistentModelIndex
Pages = dict[int, Sequence[Photo]]
PAGE = 100
_PAGES_KEPT = 40
_TOP = QModelIndex()


class PhotoSource(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, place: slice, /) -> Sequence[Photo]: ...


def read_pages(source: PhotoSource, rows: range) -> Pages:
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
        self.source: PhotoSource = []
        self.verdicts: dict[int, Verdict] = {}
        self._count = 0
        self._pages: OrderedDict[int, Sequence[Photo]] = OrderedDict()
        # The places in the source that are taken out of view, in order, and the photos' own.
        self._gaps: list[int] = []
        self._out: dict[int, int | None] = {}
        self._wanted: list[int] = []
        self._reading: PhotoSource | None = None
        self._patience = QTimer(self, singleShot=True, interval=400)
        self._patience.timeout.connect(lambda: self.slow.emit(self._reading is not None))

    def show(self, source: PhotoSource, pages: Pages | None = None) -> None:
        self.beginResetModel()
        self.source, self._count, self._pages = source, len(source), OrderedDict(pages or {})
        self._wanted, self._reading, self._gaps, self._out = [], None, [], {}
        self.endResetModel()
        self.slow.emit(False)

    def reorder(self, source: PhotoSource, head: Sequence[Photo]) -> None:
        """The same photos, the first of them in another order. Selection and scrolling stay."""
        for number, page in self._pages.items():
            new = head[number * PAGE : (number + 1) * PAGE]
            self._pages[number] = [*new, *page[len(new) :]]
        self.source, self._reading = source, None
        self._read_more()
        self.page_arrived.emit()

    def photo(self, row: int) -> Photo | None:
        number, within = divmod(self.place(row), PAGE)
        page = self._pages.get(number, ())
        return page[within] if within < len(page) else None

    def place(self, row: int) -> int:
        """In the source."""
        gaps = self._gaps
        return row + bisect_right(range(len(gaps)), row, key=lambda at: gaps[at] - at)

    @property
    def last_gap(self) -> int:
        return self._gaps[-1] if self._gaps else -1

    def taken_out(self) -> set[int]:
        return set(self._out)

    def rows_of(self, photo_ids: Container[int]) -> list[int]:
        """Of those that are in view and have been read."""
        places = (at for at, number in self._places(photo_ids) if self._out.get(number) is None)
        return [place - bisect_left(self._gaps, place) for place in places]

    def take_out(self, photo_ids: Iterable[int]) -> None:
        """Hide these photos, now or when their page is read."""
        self._out |= {number: None for number in photo_ids if number not in self._out}
        for place, number in self._places({n for n, at in self._out.items() if at is None}):
            row = place - bisect_left(self._gaps, place)
            self.beginRemoveRows(_TOP, row, row)
            insort(self._gaps, place)
            self._out[number], self._count = place, self._count - 1
            self.endRemoveRows()
        self.page_arrived.emit()

    def put_back(self, photo_ids: Iterable[int]) -> None:
        for number in photo_ids:
            if (place := self._out.pop(number, None)) is not None:
                row = place - bisect_left(self._gaps, place)
                self.beginInsertRows(_TOP, row, row)
                self._gaps.remove(place)
                self._count += 1
                self.endInsertRows()
        self.page_arrived.emit()

    def _places(self, photo_ids: Container[int]) -> list[tuple[int, int]]:
        return sorted(
            (place, photo.id)
            for number, page in self._pages.items()
            for place, photo in enumerate(page, number * PAGE)
            if photo.id in photo_ids
        )

    def want(self, rows: Sequence[int]) -> None:
        """These, most urgent first, replace whatever was wanted before."""
        self._wanted = list(
            dict.fromkeys(self.place(row) // PAGE for row in rows if 0 <= row < self._count)
        )
        for number in self._pages.keys() & self._wanted:
            self._pages.move_to_end(number)
        self._read_more()

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else self._count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if photo := self.photo(index.row()):
            if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
                return descriptions.spoken(photo, self.verdicts.get(photo.id))
            if role == Qt.ItemDataRole.ToolTipRole:
                return tip(
                    f"{descriptions.spoken(photo, self.verdicts.get(photo.id))}\n{photo.path}"
                )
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

    def _store(self, source: PhotoSource, pages: Pages) -> None:
        if source is not self._reading:
            return
        self._reading = None
        self.slow.emit(False)
        self._pages.update(pages)
        while len(self._pages) > _PAGES_KEPT:
            self._pages.popitem(last=False)
        self._read_more()
        self.take_out(())

    def _give_up(self, source: PhotoSource, number: int, error: Exception) -> None:
        if source is self._reading:
            self._store(source, {number: ()})
            self.failed.emit(message_for(error))
