"""Loading the thumbnails that are in view, and keeping the latest of them."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from fieldsearch.collection import Collection
from fieldsearch.media.decode import THUMBNAIL_SIDE
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.photos import pictures

Box = tuple[int, int]
_LOADERS = 2
# Few enough that a fast scroll wastes little, and enough to keep a thread busy.
_AT_ONCE = 8


@dataclass(frozen=True)
class Thumbnail:
    """`pixmap` is None for a photo that has no picture to show."""

    pixmap: QPixmap | None
    box: Box
    is_final: bool

    @property
    def bytes(self) -> int:
        return 4 * self.pixmap.width() * self.pixmap.height() if self.pixmap else 1000


class ThumbnailLoader(QObject):
    """Sizes are in device pixels. A box larger than the stored thumbnail is sharpened later."""

    loaded = Signal()

    def __init__(
        self,
        collection: Collection,
        background: Background,
        parent: QObject,
        cache_bytes: int = 120_000_000,
    ) -> None:
        super().__init__(parent)
        self._most_bytes = cache_bytes
        self._collection, self._background = collection, background
        self._cache: OrderedDict[Hashable, Thumbnail] = OrderedDict()
        self._bytes = self._loaders = 0
        self._loading: set[Hashable] = set()
        self._wanted: Sequence[Photo] = ()
        self._box = (1, 1)

    def get(self, photo: Photo) -> Thumbnail | None:
        if (key := _key(photo)) in self._cache:
            self._cache.move_to_end(key)
        return self._cache.get(key)

    def want(self, photos: Sequence[Photo], box: Box) -> None:
        """These, most urgent first, replace whatever was wanted before."""
        # Wanting more than the cache holds would load and drop them for ever.
        self._wanted, self._box = photos[: self._most_bytes // (5 * box[0] * box[1]) + 1], box
        self._load_more()

    def _load_more(self) -> None:
        while self._loaders < _LOADERS:
            idle = {key: p for p in self._wanted if (key := _key(p)) not in self._loading}
            held = {key: self._cache.get(key) for key in idle}
            lacking = [idle[key] for key, t in held.items() if not t or t.box != self._box]
            blurred = [idle[key] for key, t in held.items() if t and not t.is_final]
            if not (photos := lacking[:_AT_ONCE] or blurred[:1]):
                return
            self._loaders += 1
            self._loading.update(map(_key, photos))
            store = partial(self._store, photos, self._box, not lacking)
            read = partial(self._read, photos, self._box, not lacking)
            self._background.run(read, store, partial(self._give_up, store, len(photos)))

    def _give_up(
        self, store: Callable[[list[QImage | None]], None], count: int, error: Exception
    ) -> None:
        """Their tiles say that they cannot be read."""
        message_for(error)
        store([None] * count)

    def _read(self, photos: list[Photo], box: Box, sharp: bool) -> list[QImage | None]:
        if sharp:
            return [pictures.sharp(photo, box) for photo in photos]
        return [pictures.small(self._collection, photo, box) for photo in photos]

    def _store(
        self, photos: list[Photo], box: Box, sharp: bool, images: list[QImage | None]
    ) -> None:
        for photo, image in zip(photos, images, strict=True):
            old = self._cache.pop(key := _key(photo), None)
            pixmap = QPixmap.fromImage(image) if image else old.pixmap if old else None
            can_sharpen = photo.can_be_opened and box[0] > 1.15 * THUMBNAIL_SIDE
            new = self._cache[key] = Thumbnail(pixmap, box, sharp or not can_sharpen)
            self._bytes += new.bytes - (old.bytes if old else 0)
            self._loading.discard(key)
        while self._bytes > self._most_bytes and len(self._cache) > 1:
            self._bytes -= self._cache.popitem(last=False)[1].bytes
        self._loaders -= 1
        self._load_more()
        self.loaded.emit()


def _key(photo: Photo) -> Hashable:
    return photo.id or photo.path, photo.has_file, photo.offline
