"""Small pictures, kept so that the grid is quick and offline photos can still be seen."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from fieldsearch.base.errors import CollectionError
from fieldsearch.store.database import DamagedDatabase, Database

_FORMAT = 1


class Thumbnails:
    """They are keyed by the picture's digest, so none can ever be shown for another photo."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._db: Database | None = None

    def get(self, picture: bytes) -> bytes | None:
        try:
            data: bytes | None = self._open().value(
                "SELECT data FROM thumbnails WHERE picture = ?", picture
            )
        except CollectionError:
            return None  # The original may still be there to show.
        return data

    def put(self, thumbnails: Iterable[tuple[bytes, bytes]]) -> None:
        rows, sql = list(thumbnails), "INSERT OR REPLACE INTO thumbnails VALUES (?, ?)"
        try:
            self._open().run_many(sql, rows)
        except DamagedDatabase:
            # Indexing matters more than old thumbnails. The file is kept for a rescue.
            self._set_aside()
            self._open().run_many(sql, rows)

    def held(self) -> set[bytes]:
        """The pictures that have one. A damaged file is set aside, and then none has."""
        with suppress(DamagedDatabase):
            if self._open().value("PRAGMA quick_check") == "ok":
                return set(self._open().column("SELECT picture FROM thumbnails"))
        self._set_aside()
        return set()

    def copy_to(self, folder: Path, advance: Callable[[int], object]) -> None:
        with suppress(DamagedDatabase):  # No reason to go without a backup of the rest.
            if self._path.exists():
                self._open().copy_to(folder / self._path.name, advance)

    def _set_aside(self) -> None:
        self.close()
        self._path.replace(self._path.with_suffix(".db.damaged"))

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _open(self) -> Database:
        with self._lock:
            if self._db is None:
                db = Database(self._path, durable=False)
                try:
                    db.upgrade(_FORMAT, _create)
                except CollectionError:
                    db.close()
                    raise
                self._db = db
            return self._db


def _create(connection: sqlite3.Connection) -> None:
    connection.execute("CREATE TABLE IF NOT EXISTS thumbnails (picture BLOB UNIQUE, data BLOB)")
