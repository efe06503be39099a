"""Small pictures, kept so that the grid is quick and offline photos can still be seen."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Container, Iterable
from contextlib import closing, suppress
from pathlib import Path

from fieldsearch.base.errors import CollectionError
from fieldsearch.store.database import DamagedDatabase, Database
from fieldsearch.store.sqlite import logs
from fieldsearch.store.sqlite.formats import Format

FILE = "thumbnails.db"
_COPIED_AT_ONCE = 1000
_PUT = "INSERT OR REPLACE INTO thumbnails (picture, data) VALUES (?, ?)"

_log = logging.getLogger(__name__)


def _create(connection: sqlite3.Connection) -> None:
    connection.execute("CREATE TABLE IF NOT EXISTS thumbnails (picture BLOB UNIQUE, data BLOB)")


_FORMAT = Format(1, _create, oldest=0)


class Thumbnails:
    """They are keyed by the picture's digest, so none can ever be shown for another photo."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._db: Database | None = None

    def get(self, picture: bytes) -> bytes | None:
        """Return a picture's thumbnail, or None if there is none or it cannot be read."""
        try:
            data: bytes | None = self._open().value(
                "SELECT data FROM thumbnails WHERE picture = ?", picture
            )
        except CollectionError:
            return None  # The original may still be there to show.
        return data

    def put(self, thumbnails: Iterable[tuple[bytes, bytes]]) -> None:
        """Save thumbnails, each given as a picture's digest and its data."""
        rows = list(thumbnails)
        try:
            self._open().run_many(_PUT, rows)
        except DamagedDatabase:
            # Indexing matters more than old thumbnails. The file is kept for a rescue.
            self._set_aside()
            self._open().run_many(_PUT, rows)

    def sound_pictures(self) -> set[bytes]:
        """Return the pictures that have one. A damaged file is set aside, and then none has."""
        with suppress(DamagedDatabase):
            if not self._open().damage(thorough=False):
                return set(self._open().column("SELECT picture FROM thumbnails"))
        self._set_aside()
        return set()

    def copy_to(
        self, folder: Path, pictures: Container[bytes], advance: Callable[[int], object]
    ) -> None:
        """Copy the thumbnails of these pictures to a new file. `advance` gets the bytes done."""
        if not self._path.exists():
            return
        _FORMAT.create(folder / FILE)
        with closing(Database(folder / FILE, durable=False)) as copy, copy.transaction():
            try:
                sql = "SELECT picture, data FROM thumbnails"
                for rows in self._open().stream(sql, size=_COPIED_AT_ONCE):
                    copy.run_many(_PUT, [(key, data) for key, data in rows if key in pictures])
                    advance(sum(len(data) for _, data in rows))
            except DamagedDatabase:  # No reason to go without a backup of the rest.
                _log.warning(
                    "%s is damaged, so the backup lacks some thumbnails. A check of the "
                    "collection makes them again.",
                    self._path,
                )

    def close(self) -> None:
        """Close the file. It is opened again if it is needed."""
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _set_aside(self) -> None:
        self.close()
        for companion in logs.companions(self._path):
            companion.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            self._path.replace(self._path.with_suffix(".db.damaged"))

    def _open(self) -> Database:
        with self._lock:
            if self._db is None:
                db = Database(self._path, durable=False)
                db.upgrade(_FORMAT)
                self._db = db
            return self._db
