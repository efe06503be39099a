"""The collection's folders, by the names that a sites table calls them."""

from collections import defaultdict

from fieldsearch.store.database import Database
from fieldsearch.store.imports import folder_contents
from fieldsearch.store.imports.folder_contents import IndexedFolder
from fieldsearch.store.imports.spelling import ends_with, is_within, parent_of, path_key


class FolderTree:
    """Every folder with photos at or below it. Each is called a place, and is a `path_key`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._folders_below: dict[str, list[IndexedFolder]] = defaultdict(list)
        for folder in folder_contents.indexed_folders(db):
            place = path_key(folder.path)
            while place:
                self._folders_below[place].append(folder)
                place = parent_of(place)
        self._by_last_name: dict[str, list[str]] = defaultdict(list)
        self._children: dict[str, set[str]] = defaultdict(set)
        for place in sorted(self._folders_below):
            self._by_last_name[last_name(place)].append(place)
            self._children[parent_of(place)].add(place)
        self._photos: dict[str, dict[int, str | None]] = {}

    def places_named(self, tail: str) -> list[str]:
        """Return the places whose paths end in some names."""
        namesakes = self._by_last_name.get(last_name(tail), ())
        return [place for place in namesakes if ends_with(place, tail)]

    def children(self, place: str) -> set[str]:
        """Return the places directly below one."""
        return self._children.get(place, set())

    def archive_of(self, place: str) -> str:
        """Return the folder that was added to the collection, or the one above if that is lower."""
        root = path_key(self._folders_below[place][0].root)
        return parent_of(place) if is_within(root, place) else root

    def shown(self, place: str) -> str:
        """Return a place's path as the computer spells it."""
        path = self._folders_below[place][0].path
        return str(next(up for up in (path, *path.parents) if path_key(up) == place))

    def photos(self, place: str) -> dict[int, str | None]:
        """Return the photos at or below a place, each with its time before any correction.

        Where one card or season has taken another's path, these are of the one that is there.
        """
        if place not in self._photos:
            folders = self._folders_below[place]
            present = [folder.id for folder in folders if not folder.displaced]
            times = folder_contents.clock_times(self._db, present, with_offline=False)
            if not times:
                times = self.photos_with_absent(place)
            self._photos[place] = times
        return self._photos[place]

    def photos_with_absent(self, place: str) -> dict[int, str | None]:
        """Return what `photos` does, and also those whose files are missing from the place."""
        folder_ids = [folder.id for folder in self._folders_below[place]]
        return folder_contents.clock_times(self._db, folder_ids, with_offline=True)


def last_name(key: str) -> str:
    """Return the last name in a `path_key`."""
    return key.rpartition("/")[2]
