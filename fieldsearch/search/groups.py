"""Collapsing an event, or near-duplicates, into the one photo of it that ranks best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Ints, Mask
from fieldsearch.filters import events
from fieldsearch.index.ranking import PhotoRanking
from fieldsearch.store.photos import Photo

# How much deeper each further try ranks, while there are too few groups.
_DEPTH_GROWTH = 4


@dataclass(frozen=True)
class Grouping:
    """Every photo's event, or its group of near-duplicates."""

    # By photo id, a number that the photos of one group share.
    by_photo: Array
    # For events, by photo id, whether the event is known. None for near-duplicates.
    has_event: Mask | None = None


@dataclass(frozen=True)
class Groups:
    """The groups into which the photos of one list fall. `members` holds those photos' ids."""

    grouping: Grouping
    members: Array

    @cached_property
    def count(self) -> int:
        """How many groups there are, and so how long the collapsed list is."""
        return int(np.count_nonzero(self._sizes))

    def of(self, photo_ids: Array) -> Array:
        """Return the group of each of these photos."""
        return self.grouping.by_photo[photo_ids]

    def with_size(self, photo: Photo) -> Photo:
        """Return the photo with its `group_size` set."""
        group = self.grouping.by_photo[photo.id]
        return replace(photo, group_size=int(self._sizes[group]))

    def describe(self) -> str:
        """Say how many photos are shown as how many groups."""
        grouping = self.grouping
        if grouping.has_event is None:
            shown = wording.count(self.count, "group")
        else:
            counted = events.count_events(grouping.by_photo, grouping.has_event, self.members)
            shown = counted.describe()
        return f"{wording.count(len(self.members), 'photo')} are shown as {shown}."

    def first_places(self, photo_ids: Array) -> Ints:
        """Return the places in `photo_ids` at which a group first appears."""
        _, places = np.unique(self.of(photo_ids), return_index=True)
        return np.sort(places)

    def rank(self, rank_photos: Callable[[int], PhotoRanking], wanted: int) -> PhotoRanking:
        """Return the best photo of each of at least `wanted` groups, if there are so many.

        `rank_photos` ranks to a given depth. It is asked deeper until there are enough groups,
        however large the first ones are.
        """
        depth = wanted
        while True:
            depth = max(1, min(_DEPTH_GROWTH * depth, len(self.members)))
            ranking = rank_photos(depth)
            kept = self.first_places(ranking.photo_ids)
            if len(kept) >= wanted or depth >= len(self.members):
                return PhotoRanking(ranking.photo_ids[kept], ranking.scores[kept], ranking.finder)

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.of(self.members))
