"""Read the database in which Timelapse keeps its labels (.ddb). It is never written to."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fieldsearch.base.errors import InputError

SQLITE_START = b"SQLite format 3\0"
_MAX_VALUE_BYTES = 1_000_000
_ALLOWED_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_PRAGMA)


class TimelapseFile:
    """An open database. Only stored values are read: no view, trigger or expression is run."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def table_names(self) -> list[str]:
        """List the ordinary tables. Views and virtual tables have no pages of their own."""
        sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY name"
        return [name for (name,) in self._connection.execute(sql)]

    def column_names(self, table: str) -> list[str]:
        """List the columns of one of `table_names`, leaving out any that are computed."""
        columns = self._connection.execute(f"PRAGMA table_info({_quoted(table)})")
        return [name for _, name, *_ in columns]

    def rows(self, table: str) -> Iterator[dict[str, str]]:
        """Yield the rows of one of `table_names`, as text by column."""
        names = self.column_names(table)
        columns = ", ".join(_quoted(name) for name in names)
        for row in self._connection.execute(f"SELECT {columns} FROM {_quoted(table)} NOT INDEXED"):
            yield {name: _as_text(value) for name, value in zip(names, row, strict=True)}


@contextmanager
def open_timelapse(path: Path) -> Iterator[TimelapseFile]:
    """Open a database without touching it or its folder.

    Raises:
        InputError: It is damaged, or Timelapse is in the middle of changing it.
    """
    for ending in ("-wal", "-journal"):
        unfinished = f"{path}{ending}"
        if os.path.isfile(unfinished) and os.path.getsize(unfinished):
            raise InputError(
                f"{path} has changes that are not saved in it yet. Close it in Timelapse, or open "
                "and close it, and try again."
            )
    # With no host in the address, SQLite also takes a path on a network share.
    address = path.absolute().as_uri()
    if not address.startswith("file:///"):
        address = address.replace("file://", "file:////", 1)
    try:
        with closing(sqlite3.connect(f"{address}?mode=ro&immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            connection.set_authorizer(_allow_only_reads)
            yield TimelapseFile(connection)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read ({str(error)[:100]}). Export its data from Timelapse as a CSV "
            "file, and choose that."
        ) from None


def _allow_only_reads(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _ALLOWED_ACTIONS else sqlite3.SQLITE_DENY


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _as_text(value: object) -> str:
    return "" if value is None or isinstance(value, bytes) else str(value).strip()
