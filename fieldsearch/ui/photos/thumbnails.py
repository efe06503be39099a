"""Loading the thumbnails that are in view, and keeping the latest of them."""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, QSize, Signal
from PySide6.QtGui import QImage, QPixmap

from fieldsearch.collection import Collection
from fieldsearch.media.thumbnail_size import THUMBNAIL_SIDE
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.photos import boxes, pictures
from fieldsearch.ui.photos.pictures import PixelBox
from fieldsearch.ui.photos.viewed_photos import view_to_show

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
# A close-up is widened to a tile's shape, so that it fills the tile.
_TILE_SHAPE = 4 / 3


@dataclass(frozen=True)
class Thumbnail:
    """A photo's picture, scaled to fit its room."""

    # None for a photo that has no picture to show.
    pixmap: QPixmap | None
    room: PixelBox
    # The part and the moment that it shows. A poster that stands in for another moment has neither.
    shows: View
    # It is from the stored thumbnail, and the original can give a better picture.
    is_provisional: bool

    @property
    def bytes(self) -> int:
        """About how much memory it takes."""
        if self.pixmap is None:
            return _BYTES_WITHOUT_PICTURE
        return _BYTES_PER_PIXEL * self.pixmap.width() * self.pixmap.height()


@dataclass(frozen=True)
class _WantedPicture:
    photo: Photo
    view: View

    @property
    def key(self) -> Hashable:
        """A benchmark's photo may have no id. One is loaded again when its file comes or goes."""
        photo = self.photo
        return photo.id or photo.path, photo.has_file, photo.offline, self.view


@dataclass(frozen=True)
class _LoadedPicture:
    image: QImage | None
    shows: View


@dataclass(frozen=True)
class _ThumbnailBatch:
    pictures: list[_WantedPicture]
    room: PixelBox
    from_originals: bool


class ThumbnailLoader(QObject):
    """Loads stored thumbnails first, and then from the originals whatever those show badly.

    Attributes:
        close_ups: Whether a photo that has a close-up is shown by that, or whole.
    """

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
        self.close_ups = False
        self._wanted: Sequence[_WantedPicture] = ()
        self._room = PixelBox(1, 1)
        self._loading: set[Hashable] = set()
        self._batches_running = 0

    def get(self, photo: Photo) -> Thumbnail | None:
        """Return a photo's thumbnail, of whatever size it was loaded in, or None if it was not."""
        key = self._picture_of(photo).key
        if key in self._cache:
            self._cache.move_to_end(key)
        return self._cache.get(key)

    def want(self, photos: Sequence[Photo], size: QSize) -> None:
        """Have these photos loaded, the most urgent first, in place of those wanted before.

        Args:
            photos: Those past what the cache can hold are ignored, or they would load for ever.
            size: The room that each must fit, in the screen's own pixels.
        """
        self._room = PixelBox(size.width(), size.height())
        bytes_each = _BYTES_PER_WANTED_PIXEL * size.width() * size.height()
        most = self._most_bytes // bytes_each + 1
        self._wanted = [self._picture_of(photo) for photo in photos[:most]]
        self._load_more()

    def _picture_of(self, photo: Photo) -> _WantedPicture:
        view = view_to_show(photo)
        if view.box is None or not self.close_ups:
            part = None
        elif photo.width and photo.height:
            part = boxes.widened(view.box, photo.width / photo.height, _TILE_SHAPE)
        else:
            part = view.box
        return _WantedPicture(photo, View(part, view.at_s))

    def _load_more(self) -> None:
        while self._batches_running < _MOST_BATCHES_AT_ONCE:
            batch = self._next_batch()
            if batch is None:
                return
            self._batches_running += 1
            self._loading.update(wanted.key for wanted in batch.pictures)
            self._background.run(
                partial(_read, self._collection, batch),
                on_done=partial(self._keep, batch),
                on_error=partial(self._give_up, batch),
            )

    def _next_batch(self) -> _ThumbnailBatch | None:
        lacking = []
        provisional = []
        for key, wanted in {wanted.key: wanted for wanted in self._wanted}.items():
            if key in self._loading:
                continue
            thumbnail = self._cache.get(key)
            if thumbnail is None or thumbnail.room != self._room:
                lacking.append(wanted)
            elif thumbnail.is_provisional:
                provisional.append(wanted)
        if lacking:
            return _ThumbnailBatch(lacking[:_PHOTOS_PER_BATCH], self._room, from_originals=False)
        if provisional:  # An original is slow, so they go one at a time.
            return _ThumbnailBatch(provisional[:1], self._room, from_originals=True)
        return None

    def _give_up(self, batch: _ThumbnailBatch, error: Exception) -> None:
        message_for(error)  # This reports an unexpected error. The tiles tell of any other.
        self._keep(batch, [_LoadedPicture(None, View())] * len(batch.pictures))

    def _keep(self, batch: _ThumbnailBatch, loaded_pictures: list[_LoadedPicture]) -> None:
        for wanted, loaded in zip(batch.pictures, loaded_pictures, strict=True):
            is_provisional = not batch.from_originals and _needs_original(
                wanted, loaded, batch.room
            )
            pixmap = QPixmap.fromImage(loaded.image) if loaded.image else None
            thumbnail = Thumbnail(pixmap, batch.room, loaded.shows, is_provisional)
            if earlier := self._cache.pop(wanted.key, None):
                self._cached_bytes -= earlier.bytes
                if pixmap is None or (is_provisional and earlier.shows == wanted.view):
                    thumbnail = replace(earlier, room=batch.room, is_provisional=is_provisional)
            self._cache[wanted.key] = thumbnail
            self._cached_bytes += thumbnail.bytes
            self._loading.discard(wanted.key)
        while self._cached_bytes > self._most_bytes and len(self._cache) > 1:
            _key, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= oldest.bytes
        self._batches_running -= 1
        self._load_more()
        self.loaded.emit()


def _needs_original(wanted: _WantedPicture, stored: _LoadedPicture, room: PixelBox) -> bool:
    share = wanted.view.box.width if wanted.view.box else 1
    is_blurred = room.width > _MOST_ENLARGEMENT * THUMBNAIL_SIDE * share
    return wanted.photo.can_be_opened and (is_blurred or stored.shows != wanted.view)


def _read(collection: Collection, batch: _ThumbnailBatch) -> list[_LoadedPicture]:
    loaded = []
    for wanted in batch.pictures:
        if batch.from_originals:
            shows = wanted.view
            image = pictures.sharp(wanted.photo, batch.room, shows)
        else:
            shows = wanted.view if _is_in_stored_thumbnail(collection, wanted) else View()
            image = pictures.small(collection, wanted.photo, batch.room, shows.box)
        loaded.append(_LoadedPicture(image, shows))
    return loaded


def _is_in_stored_thumbnail(collection: Collection, wanted: _WantedPicture) -> bool:
    if wanted.view.at_s is None:
        return True
    poster = collection.engine.views_of(wanted.photo.id)[0]
    return poster.at_s == wanted.view.at_s
