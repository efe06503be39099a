"""SQLite's failures, as errors that a user can act on."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fieldsearch.base.errors import CollectionBusy, CollectionError

RESTORE = (
    "Put back a good copy with “fieldsearch restore”, or with Collection › Restore in the window. "
    "The photos themselves are not affected."
)
READ_ONLY = "is read-only. Check its permissions, or copy the collection to another place."
EMPTIED = "has been emptied"
DISK_FULL = "cannot grow: the disk is full. Free some space; finished work is kept."
_UNREACHABLE = "cannot be read or written. Check that its drive is there and has room."

_CAUSES = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: _UNREACHABLE,
    sqlite3.SQLITE_PROTOCOL: _UNREACHABLE,
    sqlite3.SQLITE_PERM: READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: (
        "cannot be opened. Check that its drive is there, is not read-only and has room."
    ),
}
# An extended result code holds the primary one in its lowest byte.
_PRIMARY_CODE = 0xFF


class DamagedDatabase(CollectionError):
    """A database is emptied, missing, or such that SQLite cannot make sense of it."""


def damaged(path: Path, finding: str) -> DamagedDatabase:
    """Return the error for a database in which SQLite has found something wrong."""
    return DamagedDatabase(f"{path} is damaged ({finding}). {RESTORE}")


def size_of(path: Path) -> int:
    """Return a file's size, which is 0 if it is not there."""
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def loss_of(path: Path) -> str | None:
    """Say, in words that follow its name, if a file is missing or empty."""
    if size_of(path):
        return None
    return EMPTIED if path.exists() else "is missing"


def require_content(path: Path) -> None:
    """Raise `DamagedDatabase` if a file is missing or empty, which SQLite would take for new."""
    if loss := loss_of(path):
        raise DamagedDatabase(f"{path} {loss}. {RESTORE}")


@contextmanager
def explained(path: Path, why_read_only: str = READ_ONLY) -> Iterator[None]:
    """Turn SQLite's errors about this file into `CollectionError`. Faults of ours pass through."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        extended_code = getattr(error, "sqlite_errorcode", 0)
        code = extended_code & _PRIMARY_CODE
        if extended_code == sqlite3.SQLITE_READONLY_DBMOVED:
            raise CollectionError(
                f"{path} was moved or replaced while it was open. Open the collection again."
            ) from error
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise CollectionBusy(
                f"{path} is locked by another program. Close that and try again."
            ) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, str(error)) from error
        if code == sqlite3.SQLITE_READONLY:
            raise CollectionError(f"{path} {why_read_only}") from error
        if code not in _CAUSES:
            raise
        raise CollectionError(f"{path} {_CAUSES[code]}") from error
