"""Reading the views that go with one space."""

import threading
from typing import NamedTuple

import numpy as np

from fieldsearch.base.arrays import Array, Halves, Ints
from fieldsearch.store import photos
from fieldsearch.store.vectors import Snapshot, Space
from fieldsearch.store.vectors.batches import NO_PHOTO
from fieldsearch.store.vectors.snapshot import PhotoIds
from fieldsearch.store.views import tables
from fieldsearch.store.views.snapshot import ViewSnapshot
from fieldsearch.store.views.view import View


class _LostCount(NamedTuple):
    vectors: Snapshot | None
    ownerless_rows: int
    photos: int


class ViewReader:
    """Says which views the photos of a space have. Any thread may use it."""

    def __init__(self, space: Space) -> None:
        self.companion = space.companion
        self._db = space.store.db
        self._lock = threading.Lock()
        self._snapshot: ViewSnapshot | None = None
        # The last answer of `count_lost`, and the vectors and ownerless rows that it was for.
        self._lost = _LostCount(None, 0, 0)

    def snapshot(self) -> ViewSnapshot:
        """Return the committed views, less any whose vectors turn out to be damaged."""
        with self._lock, self._db.transaction(write=False):
            vectors = self.companion.snapshot()
            if self._snapshot is None or self._snapshot.vectors is not vectors:
                known = (
                    self._snapshot.is_frame[: vectors.rows] if self._snapshot else np.zeros(0, bool)
                )
                is_frame = np.zeros(vectors.rows, bool)
                is_frame[: len(known)] = known
                is_frame[tables.frame_rows(self._db, self.companion.id, len(known))] = True
                self._snapshot = ViewSnapshot.of(vectors, is_frame)
            return self._snapshot

    def recipes(self, photo_ids: PhotoIds) -> dict[int, str]:
        """Return, by photo id, the recipe of each of these photos that has a sound set."""
        with self._db.transaction(write=False):
            sets = tables.sets_of(self._db, self.companion.id, photo_ids)
            has_vectors = self.companion.snapshot().has_kept(list(sets))
        return {
            photo_id: stored.recipe
            for (photo_id, stored), is_sound in zip(sets.items(), has_vectors, strict=True)
            if is_sound or not stored.size
        }

    def lacking(self, photo_ids: PhotoIds, recipe: str) -> list[int]:
        """Return those of these photos whose set is missing, damaged or of another recipe."""
        recipes = self.recipes(photo_ids)
        return [int(photo_id) for photo_id in photo_ids if recipes.get(photo_id) != recipe]

    def lost(self) -> Ints:
        """Return the photos whose views' vectors were damaged, and have not been made again."""
        with self._db.transaction(write=False):
            photo_ids = tables.photos_given_views(self._db, self.companion.id)
            return photo_ids[~self.companion.snapshot().has_kept(photo_ids)]

    def count_lost(self) -> int:
        """Count the visible photos among the `lost`. It is quick unless rows have been disowned."""
        vectors = self.companion.snapshot()
        last = self._lost
        if last.vectors is not vectors:
            ownerless_rows = int(np.count_nonzero(vectors.photo_ids == NO_PHOTO))
            may_be_any = last.photos or ownerless_rows != last.ownerless_rows
            count = len(photos.visible_among(self._db, self.lost())) if may_be_any else 0
            self._lost = _LostCount(vectors, ownerless_rows, count)
        return self._lost.photos

    def main_views(self, photo_ids: PhotoIds) -> list[View]:
        """Return the view that gave each photo's main vector: all of it, or a clip's poster."""
        sets = tables.sets_of(self._db, self.companion.id, photo_ids)
        return [
            View(at_s=sets[photo_id].poster_at_s if photo_id in sets else None)
            for photo_id in photo_ids
        ]

    def views_of(self, photo_id: int) -> tuple[list[View], Halves]:
        """Return all of a photo's views but the main one, and their vectors."""
        with self._db.transaction(write=False):
            snapshot = self.snapshot()
            rows, _ = snapshot.rows_of(np.array([photo_id]))
            by_row = self.views_at(rows)
        return [by_row[row] for row in rows.tolist()], snapshot.vectors.take(rows)

    def views_at(self, rows: Array) -> dict[int, View]:
        """Return what these rows show, unless they have been replaced. It is for `index`."""
        return tables.views_at(self._db, self.companion.id, rows)
