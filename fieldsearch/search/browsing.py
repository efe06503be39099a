"""The photos that pass some filters, unranked."""

from collections.abc import Container, Sequence

from fieldsearch.arrays import Array
from fieldsearch.store import photos
from fieldsearch.store.database import Database
from fieldsearch.store.photos import Photo


class PhotoList:
    """In the order in which they were added. Slices are read when they are asked for."""

    def __init__(
        self, db: Database, ids: Array, folder_ids: Container[int], notes: Sequence[str]
    ) -> None:
        self._db, self._ids, self._folder_ids, self.notes = db, ids, folder_ids, list(notes)

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, place: slice) -> list[Photo]:
        ids = self._ids[place].tolist()
        found = photos.by_id(self._db, ids, self._folder_ids)
        return [found[number] for number in ids]
