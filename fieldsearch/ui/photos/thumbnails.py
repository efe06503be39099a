"""Loading the thumbnails that are in view, and keeping the latest of them."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QImage, QPixmap

from fieldsearch.collection import Collection
from fieldsearch.media.decode import THUMBNAIL_SIDE
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.photos import pictures
from fieldsearch.ui.photos.pictures import PixelBox

_MOST_BATCHES_AT_ONCE = 2
# Few enough that a fast scroll wastes little, and enough to keep a thread busy.
_PHOTOS_PER_BATCH = 8
_USUAL_CACHE_BYTES = 120_000_000
_BYTES_PER_PIXEL = 4
# A quarter more, so that what is wanted leaves room in the cache.
_BYTES_PER_WANTED_PIXEL = 5
# Counted for an entry with no picture, so that those too are dropped in the end.
_BYTES_WITHOUT_PICTURE = 1000
# A stored thumbnail that is enlarged by more than this looks blurred.
_MOST_ENLARGEMENT = 1.15


@dataclass(frozen=True)
class Thumbnail:
    """A photo's picture, scaled to fit a box."""

    # None for a photo that has no picture to show.
    pixmap: QPixmap | None
    box: PixelBox
    # It is an enlarged thumbnail, and the original can give a better picture.
    is_blurred: bool

    @property
    def bytes(self) -> int:
        """About how much memory it takes."""
        if self.pixmap is None:
            return _BYTES_WITHOUT_PICTURE
        return _BYTES_PER_PIXEL * self.pixmap.width() * self.pixmap.height()


@dataclass(frozen=True)
class _ThumbnailBatch:
    photos: list[Photo]
    box: PixelBox
    from_originals: bool


class ThumbnailLoader(QObject):
    """Loads stored thumbnails first, and then sharpens from the originals any that are blurred."""

    loaded = Signal()

    def __init__(
        self,
        collection: Collection,
        background: Background,
        parent: QObject,
        cache_bytes: int = _USUAL_CACHE_BYTES,
    ) -> None:
        super().__init__(parent)
        self._collection = collection
        self._background = background
        # The thumbnail that was asked for longest ago comes first.
        self._cache: OrderedDict[Hashable, Thumbnail] = OrderedDict()
        self._cached_bytes = 0
        self._most_bytes = cache_bytes
        self._wanted: Sequence[Photo] = ()
        self._box = PixelBox(1, 1)
        self._loading: set[Hashable] = set()
        self._batches_running = 0

    def get(self, photo: Photo) -> Thumbnail | None:
        """Return a photo's thumbnail, of whatever size it was loaded in, or None if it was not."""
        key = _cache_key(photo)
        if key in self._cache:
            self._cache.move_to_end(key)
        return self._cache.get(key)

    def want(self, photos: Sequence[Photo], size: QSize) -> None:
        """Have these photos loaded, the most urgent first, in place of those wanted before.

        Args:
            photos: Those past what the cache can hold are ignored, or they would load for ever.
            size: The box that each must fit, in the screen's own pixels.
        """
        self._box = PixelBox(size.width(), size.height())
        bytes_each = _BYTES_PER_WANTED_PIXEL * size.width() * size.height()
        self._wanted = photos[: self._most_bytes // bytes_each + 1]
        self._load_more()

    def _load_more(self) -> None:
        while self._batches_running < _MOST_BATCHES_AT_ONCE:
            batch = self._next_batch()
            if batch is None:
                return
            self._batches_running += 1
            self._loading.update(_cache_key(photo) for photo in batch.photos)
            self._background.run(
                partial(_read, self._collection, batch),
                on_done=partial(self._keep, batch),
                on_error=partial(self._give_up, batch),
            )

    def _next_batch(self) -> _ThumbnailBatch | None:
        lacking = []
        blurred = []
        for key, photo in {_cache_key(photo): photo for photo in self._wanted}.items():
            if key in self._loading:
                continue
            thumbnail = self._cache.get(key)
            if thumbnail is None or thumbnail.box != self._box:
                lacking.append(photo)
            elif thumbnail.is_blurred:
                blurred.append(photo)
        if lacking:
            return _ThumbnailBatch(lacking[:_PHOTOS_PER_BATCH], self._box, from_originals=False)
        if blurred:  # An original is slow, so they go one at a time.
            return _ThumbnailBatch(blurred[:1], self._box, from_originals=True)
        return None

    def _give_up(self, batch: _ThumbnailBatch, error: Exception) -> None:
        message_for(error)  # This reports an unexpected error. The tiles tell of any other.
        self._keep(batch, [None] * len(batch.photos))

    def _keep(self, batch: _ThumbnailBatch, images: list[QImage | None]) -> None:
        is_enlarged = batch.box.width > _MOST_ENLARGEMENT * THUMBNAIL_SIDE
        for photo, image in zip(batch.photos, images, strict=True):
            key = _cache_key(photo)
            pixmap = None
            if earlier := self._cache.pop(key, None):
                self._cached_bytes -= earlier.bytes
                pixmap = earlier.pixmap
            if image:
                pixmap = QPixmap.fromImage(image)
            is_blurred = is_enlarged and photo.can_be_opened and not batch.from_originals
            self._cache[key] = Thumbnail(pixmap, batch.box, is_blurred)
            self._cached_bytes += self._cache[key].bytes
            self._loading.discard(key)
        while self._cached_bytes > self._most_bytes and len(self._cache) > 1:
            _key, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= oldest.bytes
        self._batches_running -= 1
        self._load_more()
        self.loaded.emit()


def _read(collection: Collection, batch: _ThumbnailBatch) -> list[QImage | None]:
    if batch.from_originals:
        return [pictures.sharp(photo, batch.box) for photo in batch.photos]
    return [pictures.small(collection, photo, batch.box) for photo in batch.photos]


def _cache_key(photo: Photo) -> Hashable:
    """A benchmark's photo may have no id. A photo is loaded again when its file comes or goes."""
    return photo.id or photo.path, photo.has_file, photo.offline
