"""A space's vectors at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fieldsearch.base.arrays import Array, Halves, Ints, Mask
from fieldsearch.base.mapped_files import fetch_rows
from fieldsearch.store.vectors.batches import NO_PHOTO
from fieldsearch.store.vectors.segments import HALF, SEGMENT_ROWS

PhotoIds = Sequence[int] | Array
NO_ROW = -1
# Vectors past this size may not stay in memory, and are then read from the disk row by row.
UNCACHED_BYTES = 2_000_000_000
# Rows that lie further apart than this, on average, gain nothing from the system's read-ahead.
_SCATTERED_GAP_ROWS = 16


@dataclass(frozen=True)
class Snapshot:
    """The vectors at one moment. It stays valid while more are written.

    Any package may use `dimension`, `count`, `id_limit`, `ids`, `has`, `has_kept`, `vectors_of`,
    `sample` and `sample_ids`. The rest speaks of rows, and is for `store` and `index`.
    """

    dimension: int
    # How many photos can be searched.
    count: int
    segments: Sequence[Halves]
    # Each row's photo, and whether the row counts: it may be replaced, lost or forgotten.
    photo_ids: Array
    live: Mask
    # Each photo's live row, or `NO_ROW`.
    row_by_photo: Array
    # By photo id, whether there is a vector. A forgotten photo keeps its own, for its return.
    kept: Mask

    @classmethod
    def of(
        cls, dimension: int, segments: Sequence[Halves], photo_ids: Array, hidden: PhotoIds
    ) -> "Snapshot":
        """Work out which rows count, from each row's photo and the photos that are hidden."""
        row_by_photo = np.full(int(photo_ids.max(initial=0)) + 1, NO_ROW, np.int32)
        for first in range(0, len(photo_ids), SEGMENT_ROWS):  # In parts, as it holds the GIL.
            ids = photo_ids[first : first + SEGMENT_ROWS].astype(np.intp)
            np.maximum.at(row_by_photo, ids, np.arange(first, first + len(ids), dtype=np.int32))
        row_by_photo[NO_PHOTO] = NO_ROW
        kept = row_by_photo != NO_ROW
        hidden_ids = np.asarray(hidden, np.int64)
        row_by_photo[hidden_ids[hidden_ids < len(row_by_photo)]] = NO_ROW
        live = np.zeros(len(photo_ids), bool)
        live[row_by_photo[row_by_photo != NO_ROW]] = True
        count = int(np.count_nonzero(live))
        return cls(dimension, count, segments, photo_ids, live, row_by_photo, kept)

    def with_every_row(self) -> "Snapshot":
        """Let all of a photo's rows count and not only its last, as in a companion space."""
        live = self.row_by_photo[self.photo_ids] != NO_ROW
        return replace(self, live=live, count=int(np.count_nonzero(live)))

    @property
    def id_limit(self) -> int:
        """A number above the id of every photo that has a vector."""
        return len(self.row_by_photo)

    def ids(self) -> Ints:
        """Return the ids of the photos that can be searched, in the order quickest to read."""
        return self.photo_ids[self.live].astype(np.int64)

    def has(self, photo_ids: PhotoIds) -> Mask:
        """Return which of these photos can be searched. An unknown id cannot."""
        return np.asarray(self.rows_of(photo_ids) != NO_ROW)

    def has_kept(self, photo_ids: PhotoIds) -> Mask:
        """Return which of these photos have a vector, counting those that are forgotten."""
        return self.kept[self._known(photo_ids)]

    def vectors_of(self, photo_ids: PhotoIds) -> Halves:
        """Return these photos' vectors, in the order given.

        Raises:
            KeyError: One of them has none. Ask `has` first.
        """
        rows = self.rows_of(photo_ids)
        if (rows == NO_ROW).any():
            raise KeyError(f"Photo {photo_ids[int(rows.argmin())]} has no vector.")
        return self.take(rows)

    def sample(self, size: int) -> Halves:
        """Return the vectors of up to `size` photos, drawn in the same way each time."""
        return self.take(self._sample_rows(size))

    def sample_ids(self, size: int) -> Array:
        """Return the ids of the photos that `sample` draws."""
        return self.photo_ids[self._sample_rows(size)]

    @property
    def rows(self) -> int:
        """How many rows there are, whether they count or not."""
        return len(self.photo_ids)

    def rows_of(self, photo_ids: PhotoIds) -> Ints:
        """Return each photo's live row, or `NO_ROW`."""
        return np.asarray(self.row_by_photo[self._known(photo_ids)], dtype=np.int64)

    def take(self, rows: Array) -> Halves:
        """Return the vectors of these rows, in the order given."""
        order = np.argsort(rows, kind="stable")
        ordered = rows[order]
        within = ordered % SEGMENT_ROWS
        bounds = np.searchsorted(ordered, np.arange(len(self.segments) + 1) * SEGMENT_ROWS)
        parts = [
            (self.segments[number], slice(bounds[number], bounds[number + 1]))
            for number in np.flatnonzero(np.diff(bounds)).tolist()
        ]
        if self.rows * self.dimension * HALF.itemsize > UNCACHED_BYTES:
            for segment, part in parts:
                if _are_scattered(within[part]):
                    fetch_rows(segment, within[part])
        vectors = np.empty((len(rows), self.dimension), np.float16)
        for segment, part in parts:
            vectors[order[part]] = segment[within[part]]
        return vectors

    def _sample_rows(self, size: int) -> Ints:
        rows = np.flatnonzero(self.live)
        if len(rows) > size:
            rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
        return rows

    def _known(self, photo_ids: PhotoIds) -> Ints:
        ids = np.asarray(photo_ids, dtype=np.int64)
        return np.where((ids >= 0) & (ids < self.id_limit), ids, NO_PHOTO)


def _are_scattered(ascending_rows: Array) -> bool:
    gaps = len(ascending_rows) - 1
    return bool(
        ascending_rows[-1] - ascending_rows[0] + _SCATTERED_GAP_ROWS > gaps * _SCATTERED_GAP_ROWS
    )
