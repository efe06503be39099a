"""The photos that pass some filters, unranked."""

from dataclasses import replace

import numpy as np

from fieldsearch.base.arrays import Mask
from fieldsearch.filters.selection import Selection
from fieldsearch.search.groups import Groups
from fieldsearch.store import photos
from fieldsearch.store.photos import Photo
from fieldsearch.store.store import Store


class PhotoList:
    """In the order in which they were added. Slices are read when they are asked for."""

    def __init__(self, store: Store, selection: Selection) -> None:
        self._store, self._folder_ids = store, selection.folder_ids
        self.ids, self.notes = np.flatnonzero(selection.passing), list(selection.notes)
        self._groups: Groups | None = None

    def collapse(self, groups: Groups, preferred: Mask) -> None:
        """Keep the first photo of each group, or its first preferred one."""
        ordered = self.ids[np.argsort(~preferred[self.ids], kind="stable")]
        self.ids, self._groups = np.sort(ordered[groups.firsts(ordered)]), groups
        self.notes.append(groups.describe())

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, place: slice) -> list[Photo]:
        ids, groups = self.ids[place].tolist(), self._groups
        found = photos.by_id(self._store, ids, self._folder_ids)
        if groups:
            return [replace(found[n], group_size=int(groups.sizes[groups.of[n]])) for n in ids]
        return [found[number] for number in ids]
