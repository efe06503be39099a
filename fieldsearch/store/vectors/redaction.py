"""Copying vectors into a backup, without those of forgotten photos."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Mask
from fieldsearch.store.database import Database
from fieldsearch.store.vectors import batches
from fieldsearch.store.vectors.batches import NO_PHOTO, Batch
from fieldsearch.store.vectors.segments import HALF, SEGMENT_ROWS, SegmentFiles


def committed_bytes(db: Database) -> int:
    """Return the size of the vectors of all spaces."""
    return sum(
        batches.state_of(db, space_id).rows * dimension * HALF.itemsize
        for space_id, _, dimension in batches.listed_spaces(db)
    )


def copy_vectors(
    source: Path,
    destination: Path,
    copy: Database,
    forgotten: Sequence[int],
    advance: Callable[[int], object],
) -> None:
    """Copy the committed vectors of every space, with zeros for those of forgotten photos.

    Args:
        source: The collection's folder.
        destination: The backup's folder.
        copy: The backup's `collection.db`, which says what is committed, and is amended to match.
        forgotten: Photo ids.
        advance: Is given each number of bytes done.
    """
    for space_id, _, dimension in batches.listed_spaces(copy):
        originals = SegmentFiles(source, space_id, dimension)
        copies = SegmentFiles(destination, space_id, dimension)
        copies.folder.mkdir(parents=True)
        photo_ids = batches.photo_ids_from(copy, space_id)
        is_left_out = np.isin(photo_ids, forgotten) | (photo_ids == NO_PHOTO)
        for first in range(0, len(photo_ids), SEGMENT_ROWS):
            left_out = is_left_out[first : first + SEGMENT_ROWS]
            vectors = originals.read(first, len(left_out))
            vectors[left_out] = 0
            copies.write(first, vectors)
            advance(vectors.nbytes)
        with copy.transaction():
            for batch in batches.batches_between(copy, space_id, 0, len(photo_ids)):
                left_out = is_left_out[batch.first_row : batch.end_row]
                if batch.checksum and left_out.any():
                    batches.split(copy, space_id, _parts_of(batch, left_out, originals))


def _parts_of(batch: Batch, left_out: Mask, originals: SegmentFiles) -> list[Batch]:
    """Split a batch around the rows that are left out.

    The checksums then fit the backup's files and the collection's alike, so that the backup's
    `collection.db` can be put back by itself.
    """
    vectors = originals.read(batch.first_row, len(batch.photo_ids))
    if batches.checksum_of(vectors) != batch.checksum:
        return [batch.disowned()]
    changes = np.flatnonzero(np.diff(left_out)) + 1
    parts = []
    for start, end in pairwise([0, *changes.tolist(), len(left_out)]):
        checksum = batches.checksum_of(vectors[start:end])
        part = Batch(batch.first_row + start, batch.photo_ids[start:end], checksum)
        parts.append(part.disowned() if left_out[start] else part)
    return parts
