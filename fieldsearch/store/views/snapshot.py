"""A companion space at one moment."""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Ints, Mask
from fieldsearch.store.vectors import Snapshot


@dataclass(frozen=True, eq=False)
class ViewSnapshot:
    """The views at one moment. It speaks of rows, and is for `store` and `index`.

    A photo's run of rows begins with the close-ups of its main view. Each of a clip's other frames
    follows, in the order of time, with its own close-ups after it.
    """

    vectors: Snapshot
    # By row, whether it is a clip's whole frame.
    is_frame: Mask
    # By photo id, how many rows count. There is a spare place at the end, for any higher id.
    sizes: Array

    @classmethod
    def of(cls, vectors: Snapshot, is_frame: Mask) -> "ViewSnapshot":
        """Count each photo's rows."""
        sizes = np.bincount(vectors.ids(), minlength=vectors.id_limit + 1)
        return cls(vectors, is_frame, sizes.astype(np.int32))

    def rows_of(self, photo_ids: Array) -> tuple[Ints, Ints]:
        """Return all rows of these photos in order, and each row's place in `photo_ids`."""
        sizes = self.sizes.take(photo_ids, mode="clip")
        last_rows = self.vectors.row_by_photo.take(photo_ids, mode="clip")
        places = np.repeat(np.arange(len(photo_ids)), sizes)
        last_positions = np.cumsum(sizes) - 1
        rows = np.arange(len(places)) + (last_rows - last_positions)[places]
        return rows, places
