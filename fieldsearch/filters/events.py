"""Bursts: photos from one place and camera, each taken soon after the one before."""

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.filters.columns import Columns
from fieldsearch.filters.label_columns import AT_A_SITE, IN_A_SEQUENCE

USUAL_GAP_SECONDS = 60


def find_events(columns: Columns, gap_seconds: float) -> Array:
    """By photo id, the id of the earliest photo of its event.

    The place is the site, or else the folder. An imported sequence is an event whatever its gaps.
    A photo with no time of day, or with no place, is an event by itself.
    """
    size = len(columns.visible)
    folder = np.full(size, 2**31 - 1, np.int32)
    np.minimum.at(folder, columns.linked_photo, columns.linked_folder)
    in_sequence = columns.stream & IN_A_SEQUENCE > 0
    folder[in_sequence | (columns.stream & AT_A_SITE > 0)] = 0
    placed = (columns.minute > 0) & (folder < 2**31 - 1)
    ids = np.flatnonzero(columns.visible & (placed | in_sequence))
    ids = ids[np.lexsort((columns.moment[ids], columns.stream[ids], folder[ids]))]
    starts = np.ones(len(ids), bool)
    starts[1:] = (np.diff(columns.moment[ids]) > gap_seconds) & ~in_sequence[ids[1:]]
    starts[1:] |= (np.diff(columns.stream[ids]) != 0) | (np.diff(folder[ids]) != 0)
    events = np.arange(size, dtype=np.int32)
    events[ids] = ids[starts][np.cumsum(starts) - 1]
    return events
