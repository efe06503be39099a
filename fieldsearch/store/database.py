"""One SQLite file, with a connection for each thread and failures put in a user's words."""

import json
import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionBusy, CollectionError

Row = tuple[Any, ...]
_BUSY_SECONDS = 60
_COPY_PAGES = 2048
# For "WHERE id IN {LISTED}", with `listed(values)` as the parameter. It has no length limit.
LISTED = "(SELECT value FROM json_each(?))"


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


class DamagedDatabase(CollectionError):
    """A file that SQLite cannot make sense of."""


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()  # Its thread has ended.


class Database:
    def __init__(self, path: Path, *, durable: bool = True, precious: bool = False) -> None:
        """A `precious` file holds what cannot be computed again."""
        self.path = path
        self.writable = disk.is_writable(path.parent) and (
            not path.exists() or disk.is_writable(path)
        )
        self._durable, self._precious = durable, precious
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._closed = False
        self._pretended: Sequence[str] = ()

    def upgrade(
        self,
        version: int,
        migrate: Callable[[sqlite3.Connection], None],
        back_up: Callable[[int], object] = lambda _: None,
    ) -> None:
        """Bring the file to format `version`, or refuse it if it is newer."""
        found = self.value("PRAGMA user_version")
        if found > version:
            raise CollectionError(
                f"{self.path.parent} was written by a newer fieldsearch (format {found}; this "
                f"one reads up to {version}). Update fieldsearch to open it."
            )
        # The write-ahead log needs shared memory, which a network drive cannot give.
        mode = "delete" if disk.is_on_network(self.path.parent) else "wal"
        if self.writable and self.value("PRAGMA journal_mode") != mode:
            with suppress(CollectionError):
                self.value(f"PRAGMA journal_mode = {mode}")
        if found < version:
            self.require_writable()
            if found:
                back_up(found)
            with self.transaction():
                migrate(self._connection())
                self.run(f"PRAGMA user_version = {version}")

    def pretend_to_have(self, tables: Sequence[str]) -> None:
        """Give every connection these tables, empty. Call it before other threads connect."""
        self._pretended, self._local = tables, threading.local()

    def require_writable(self) -> None:
        if not self.writable:
            raise CollectionError(f"{self.path} {_READ_ONLY}")

    def copy_to(self, destination: Path, advance: Callable[[int], object]) -> None:
        """As it is at one moment, while others go on writing. `advance` gets the bytes done."""
        with self.transaction(write=False), closing(sqlite3.connect(destination)) as copy:
            size = self.value("SELECT page_size FROM pragma_page_size, sqlite_schema LIMIT 1")
            self._connection().backup(
                copy, pages=_COPY_PAGES, progress=lambda *_: advance(_COPY_PAGES * size)
            )

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: object, size: int = 10_000) -> Iterator[list[Row]]:
        with self._explained():
            cursor = self._connection().execute(sql, parameters)
            while rows := cursor.fetchmany(size):
                yield rows

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def mapping(self, sql: str, *parameters: object) -> dict[Any, Any]:
        return dict(self.rows(sql, *parameters))

    def value(self, sql: str, *parameters: object) -> Any:
        """The first value of the first row, or None if there is no row."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def run(self, sql: str, *parameters: object) -> int:
        """Run one statement, and return the number of rows that it changed."""
        with self._explained():
            return self._connection().execute(sql, parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection().executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing. Without `write`, one consistent view. An inner one joins the outer."""
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    def close(self) -> None:
        self._closed = True
        for connection in list(self._connections):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        if self._closed:
            raise CollectionError(f"{self.path.parent} has been closed. Open it again.")
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self.path if self.writable else self._read_only_address(),
                uri=not self.writable,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            self._connections.add(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            connection.execute(f"PRAGMA fullfsync = {self._precious}")  # macOS syncs only so.
            connection.execute("PRAGMA journal_size_limit = 64000000")
            connection.execute("PRAGMA cache_size = -32000")
            for table in self._pretended:
                connection.execute(f"CREATE TEMP TABLE {table}")
            self._local.connection = connection
        return connection

    def _read_only_address(self) -> str:
        # Without a log beside it, SQLite would have to make one even to read.
        logged = any(Path(f"{self.path}-{kind}").exists() for kind in ("wal", "journal"))
        return f"file:{quote(os.fsencode(self.path))}?{'mode=ro' if logged else 'immutable=1'}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise CollectionBusy(
                    f"{self.path} is locked by another program. Close that and try again."
                ) from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                remedy = _RESTORE_FILE if self._precious else _RESTORE_ALL
                raise DamagedDatabase(f"{self.path} is damaged ({error}). {remedy}") from error
            if code not in _CAUSES:
                raise
            raise CollectionError(f"{self.path} {_CAUSES[code]}") from error


_RESTORE_FILE = "Keep a copy of it, and put the same file from a backup in its place."
_RESTORE_ALL = (
    "Restore the collection from a backup, or index the photos into a new one and copy any "
    "studies.db into that. The photos themselves are not affected."
)
_READ_ONLY = "is read-only. Check its permissions, or copy the collection to another place."
_CAUSES = {
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space; finished work is kept.",
    sqlite3.SQLITE_IOERR: "cannot be read or written. Check that its drive is there and has room.",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
}
