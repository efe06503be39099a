"""Joining the photos that were judged to the collection's photos of today.

A photo's id is permanent only within one `collection.db`, which may be restored or made again. So
`studies.db` records what a photo is, and its id is looked up from that.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from fieldsearch.base.errors import QueryError
from fieldsearch.media.decode import look_alike
from fieldsearch.store import datasets, files, photos
from fieldsearch.store.database import LISTED, Row, listed
from fieldsearch.store.store import Store


class PhotoLinks:
    """The caller holds its study's lock."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._found: dict[int, int] = {}
        self._lost: set[int] = set()
        self._last = 0
        self._stamp: object = None
        # For each subject that is in the collection, its photo.
        self.photo_of: dict[int, int] = {}
        self._subject_of: dict[int, int] = {}

    def catch_up(self) -> bool:
        """Returns whether a subject that was known before may have another photo now."""
        db, studies = self._db, self._store.studies.db
        successors = db.mapping(
            "SELECT photo_id, successor_id FROM successors JOIN photos ON id = photo_id AND hidden"
        )
        stamp = (
            successors,
            bool(self._lost) and db.value("SELECT total(revision) FROM photo_blocks"),
        )
        changed, self._stamp = stamp != self._stamp, stamp
        rows = studies.rows(
            f"SELECT * FROM subjects WHERE id > ? OR id IN {LISTED} ORDER BY id",
            *(self._last, listed(self._lost if changed else ())),
        )
        folders: dict[str, list[int]] = {}
        for row in rows:
            self._last = max(self._last, row[0])
            if photo_id := self._by_content(row) or self._by_place(row, folders):
                self._found[row[0]] = photo_id
            (self._lost.discard if photo_id else self._lost.add)(row[0])
        if changed:
            self._subject_of = {}
        for subject in self._found if changed else (r[0] for r in rows if r[0] in self._found):
            self.photo_of[subject] = photo_id = self._latest_version(
                self._found[subject], successors
            )
            if photo_id == self._found[subject]:
                self._subject_of[photo_id] = subject
        return changed

    def ensure(self, photo_ids: Sequence[int]) -> list[int]:
        """The subject of each photo. Those that are new are committed at once."""
        new = [number for number in dict.fromkeys(photo_ids) if number not in self._subject_of]
        known = photos.by_id(self._store, new) if new else {}
        if unknown := [number for number in new if number not in known]:
            raise QueryError(f"There is no photo {unknown[0]} in the collection. Check the id.")
        rows = self._db.rows(
            "SELECT id, (SELECT hash FROM file_hashes WHERE photo_id = id), picture, camera_time, "
            f"dataset_path FROM photos WHERE id IN {LISTED}",
            listed(new),
        )
        studies, made = self._store.studies.db, {}
        if rows:
            with studies.transaction():
                for row in rows:
                    sql = "INSERT INTO subjects VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id"
                    made[row[0]] = studies.value(sql, *row, files.pack(known[row[0]].path))
        for photo_id, subject in made.items():
            self._found[subject] = self.photo_of[subject] = photo_id
            self._subject_of[photo_id] = subject
        return [self._subject_of[number] for number in photo_ids]

    def _by_content(self, row: Row) -> int | None:
        _, earlier_id, file_hash, picture, camera_time, dataset_path, _ = row
        found = None
        if not datasets.species_of(dataset_path or ""):  # Two iNat24 photos may be one picture.
            found = self._db.value("SELECT photo_id FROM file_hashes WHERE hash = ?", file_hash)
            found = found or self._db.value(
                "SELECT id FROM photos WHERE picture = ? AND camera_time IS ? ORDER BY id = ? DESC",
                *(picture, camera_time, earlier_id),
            )
        sql = "SELECT id FROM photos WHERE dataset_path = ?"
        photo_id: int | None = found or self._db.value(sql, dataset_path)
        return photo_id

    def _by_place(self, row: Row, folders: dict[str, list[int]]) -> int | None:
        """The same file, if either its picture or its time is still the same."""
        if not folders:
            for number, place in files.folder_paths(self._db).items():
                folders.setdefault(place, []).append(number)
        path = Path(files.unpack(row[6]))
        found: int | None = self._db.value(
            f"SELECT p.id FROM files JOIN photos p ON p.id = photo_id WHERE folder_id IN {LISTED} "
            "AND name = ? AND (picture = ? OR camera_time = ?)",
            *(listed(folders.get(os.path.normpath(path.parent), ())), files.pack(path.name)),
            *row[3:5],
        )
        return found

    def _latest_version(self, photo_id: int, successors: dict[int, int]) -> int:
        seen = {photo_id}
        while (later := successors.get(photo_id)) and later not in seen:
            if not self._is_an_edit(photo_id, later):
                break
            seen.add(photo_id := later)
        return photo_id

    def _is_an_edit(self, earlier: int, later: int) -> bool:
        """Without a time to go by, another photo may have taken the file's name."""
        rows = self._db.rows(
            "SELECT camera_time, picture FROM photos WHERE id IN (?, ?)", earlier, later
        )
        if all(time for time, _ in rows):
            return True
        first, second = (self._store.thumbnails.get(picture) for _, picture in rows)
        return bool(first and second and look_alike(first, second))
