"""Which view of a photo the window shows: the one that matched, or else its likeliest animal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from fieldsearch.collection import Collection
from fieldsearch.search.results import Hit, Results
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View


class PhotoSource(Protocol):
    """Results, or any other list of photos. Taking a slice may be slow."""

    def __len__(self) -> int: ...
    def __getitem__(self, places: slice, /) -> Sequence[Photo]: ...


@dataclass(frozen=True, kw_only=True)
class ViewedPhoto(Photo):
    """A photo that is no search's hit, with the close-up or the moment to show of it."""

    view: View


@dataclass(frozen=True)
class ViewedPhotos:
    """An unranked list whose photos are read with their likeliest views."""

    collection: Collection
    photos: PhotoSource

    @property
    def notes(self) -> Sequence[str]:
        """The list's remarks, if it has any."""
        return getattr(self.photos, "notes", ())

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, places: slice, /) -> Sequence[Photo]:
        return with_views(self.collection, self.photos[places])


def view_to_show(photo: Photo) -> View:
    """Return the close-up and the moment that stand for a photo. Most have neither."""
    return photo.view if isinstance(photo, Hit | ViewedPhoto) else View()


def with_views(
    collection: Collection, photos: Sequence[Photo], results: Results | None = None
) -> list[Photo]:
    """Give each photo the view that best matches the results' query, or else its likeliest.

    It reads the collection, so call it on a background thread. A hit keeps its own view.
    """
    ids = [photo.id for photo in photos]
    views = collection.engine.likeliest_views(ids) if results is None else results.views_of(ids)
    viewed = []
    for photo, view in zip(photos, views, strict=True):
        if view == View() or isinstance(photo, Hit | ViewedPhoto):
            viewed.append(photo)
        else:
            viewed.append(ViewedPhoto(**vars(photo), view=view))
    return viewed
