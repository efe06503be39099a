"""Which photos likely show an animal, so that a collapsed list never hides them behind blanks."""

from collections.abc import Sequence

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Mask
from fieldsearch.filters import label_lookup, masks
from fieldsearch.filters.columns import NO_SCORE, Columns

# A photo that has no score counts as this likely, so that it is shown before a likely blank.
_UNSCORED = 0.5
# More than any two scores differ by.
_LABEL_WEIGHT = 2
# Below this score a frame may be collapsed with others of its camera, whenever they were taken.
# Of real trap frames, 97% of those with an animal reach it, and half of the blanks do not.
_LIKELY_BLANK = 0.15


def likelihood(columns: Columns) -> Floats:
    """Return, by photo id, a number that is higher the likelier it is to show an animal.

    A photo that is labelled as an animal comes before any other, and one labelled as blank last.
    """
    scores = np.where(columns.animal_score == NO_SCORE, _UNSCORED, columns.animal_score)
    is_animal = _labelled(columns, "animal")
    is_blank = _labelled(columns, "blank") & ~is_animal
    return np.asarray(scores + _LABEL_WEIGHT * is_animal - _LABEL_WEIGHT * is_blank, np.float32)


def split_near_duplicates(
    groups: Array, columns: Columns, events: Array, fixed_folder_ids: Sequence[int]
) -> Array:
    """Part the photos that only look alike because the scene fills their frames.

    No group spans sites or fixed cameras. A fixed camera's frame that may show an animal stays
    only with frames of its own event. So does a clip, since its poster says little of the rest.

    Args:
        groups: By photo id, a number that photos with alike vectors share.
        columns: The collection's columns.
        events: Each photo's event.
        fixed_folder_ids: The folders that are a fixed camera's.

    Returns:
        By photo id, a number that the photos of one of the smaller groups share.
    """
    size = len(columns.visible)
    has_score = columns.animal_score != NO_SCORE
    has_site = label_lookup.having_any(columns, "sites")
    is_fixed = has_score | has_site | masks.within_folders(columns, fixed_folder_ids)
    if not (is_fixed.any() or columns.is_clip.any()):
        return groups

    folders = np.full(size, np.iinfo(np.int32).max)
    np.minimum.at(folders, columns.linked_photo, columns.linked_folder)
    places = np.where(has_site, -label_lookup.one_by_photo(columns, "sites"), folders)
    cameras = np.zeros(size, np.int64)
    camera_pairs = columns.pairs["cameras"]
    np.maximum.at(cameras, camera_pairs.photo_ids, camera_pairs.numbers + 1)
    sources = np.where(is_fixed, 1 + _numbered_pairs(places, cameras), 0)

    may_show_animal = np.where(has_score, columns.animal_score >= _LIKELY_BLANK, columns.is_clip)
    may_show_animal |= is_fixed & _labelled(columns, "animal")
    own_events = np.where(may_show_animal, events[:size], 0)
    return _numbered_pairs(_numbered_pairs(groups[:size], sources), own_events)


def _labelled(columns: Columns, subject: str) -> Mask:
    return label_lookup.having(columns, label_lookup.matching(columns, "subjects", subject))


def _numbered_pairs(first: Array, second: Array) -> Array:
    """Give each distinct pair of values a small number. No value of `second` is negative."""
    joined = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(joined, return_inverse=True)[1]
