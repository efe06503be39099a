"""Telling whether the log beside a database belongs to it.

After a crash SQLite replays the write-ahead log, or rolls back the journal, that it finds beside
a database. It never asks whether that is still the same file. If the user has put a backup in its
place, the two are mixed.

So every write transaction raises a stamp in the file's header, in SQLite's `application_id`
field. A log then holds a copy of that header, and belongs only to a file with a stamp close to
its own. The layouts read here are those of https://www.sqlite.org/fileformat2.html.
"""

import logging
import os
import secrets
import sqlite3
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fieldsearch.store.sqlite.failures import size_of

_STAMPS = 2**31
_DATABASE_MAGIC = b"SQLite format 3\0"
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
# Magic, write version, schema cookie, user version and application id.
_DATABASE_HEADER = struct.Struct(">16s2xB21xI16xI4xI")
# Page size and salts.
_WAL_HEADER = struct.Struct(">8xI4x8s8x")
# Page number and salts.
_FRAME_HEADER = struct.Struct(">I4x8s8x")
# Magic, sector size and page size.
_JOURNAL_HEADER = struct.Struct(">8s12xII")
# A journal's record is a page's number, the page and a checksum.
_PAGE_NUMBER_BYTES = 4
_CHECKSUM_BYTES = 4
_WAL_WRITE_VERSION = 2
_SMALLEST_PAGE_BYTES = 512

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Header:
    uses_wal: bool
    schema_cookie: int
    format: int
    stamp: int

    @property
    def is_unstamped_backup(self) -> bool:
        """SQLite's backup starts the count of schema changes again, at one."""
        return self.stamp == 0 and self.schema_cookie == 1 and self.format > 0


def advance_stamp(connection: sqlite3.Connection) -> None:
    """Raise the stamp by one, inside a write transaction. Twice would make its log look foreign."""
    [stamp] = connection.execute("PRAGMA application_id").fetchone()
    connection.execute(f"PRAGMA application_id = {(stamp + 1) % _STAMPS}")


def stamp_as_copy(connection: sqlite3.Connection) -> None:
    """Give a copy a stamp of its own, so that no log of the original fits it."""
    connection.execute(f"PRAGMA application_id = {1 + secrets.randbelow(_STAMPS - 1)}")


def companions(database: Path) -> list[Path]:
    """Return the logs and the shared-memory file that lie beside a database."""
    paths = [Path(f"{database}-{kind}") for kind in ("wal", "shm", "journal")]
    return [path for path in paths if path.exists()]


def logs_of(database: Path) -> list[Path]:
    """Return the write-ahead log and the journal beside a database, if they hold anything."""
    paths = [Path(f"{database}-{kind}") for kind in ("wal", "journal")]
    return [path for path in paths if size_of(path)]


def uses_wal(database: Path) -> bool:
    """Tell whether a database's header asks for a write-ahead log."""
    with open(database, "rb") as file:
        header = _read_header(file)
    return header is not None and header.uses_wal


def foreign_logs(database: Path) -> list[Path]:
    """Return the logs beside a database that were written for another file of that name.

    This process must have no connection to the database: on POSIX, closing any handle on a file
    drops all of the process's locks on it.
    """
    foreign = []
    for log in logs_of(database):
        with suppress(FileNotFoundError):  # Its writer is alive, and has finished with it.
            before = _version_of(log)
            if _is_foreign(log, database) and _version_of(log) == before:
                foreign.append(log)
    return foreign


def set_aside(log: Path) -> None:
    """Rename a foreign log, so that SQLite does not find it."""
    kept = log.with_name(f"{log.name}.{time.strftime('%Y%m%d-%H%M%S')}.stale")
    with suppress(FileNotFoundError):  # Another process was quicker.
        log.replace(kept)
        _log.warning("%s belongs to a file that has since been replaced. It is now %s.", log, kept)


def _is_foreign(log: Path, database: Path) -> bool:
    is_wal = log.name.endswith("-wal")
    with open(log, "rb") as file:
        logged = _header_in_wal(file) if is_wal else _header_in_journal(file)
    if not database.exists():
        return False
    with open(database, "rb") as file:
        current = _read_header(file)
    if current is None:
        return False
    if is_wal and not current.uses_wal:
        return True
    if logged and (logged.stamp or current.stamp):
        # A write-ahead log's first header is one ahead of the file, until a checkpoint copies
        # some of its transactions, each a page at least. A journal's is level or one behind.
        reach = size_of(log) // _SMALLEST_PAGE_BYTES if is_wal else 1
        lead = 1 if is_wal else 0
        return (current.stamp - logged.stamp + lead) % _STAMPS > reach + lead
    if not current.is_unstamped_backup:
        return False
    # The first release had no stamps, but its backups can be told from their originals.
    if logged:
        return logged.format == current.format and logged.schema_cookie != current.schema_cookie
    return is_wal and _arrival(database) > _arrival(log)


def _header_in_wal(file: BinaryIO) -> _Header | None:
    """Find the first version of the database's first page in a write-ahead log."""
    start = file.read(_WAL_HEADER.size)
    if len(start) < _WAL_HEADER.size:
        return None
    page_size, salts = _WAL_HEADER.unpack(start)
    while len(frame := file.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
        page_number, frame_salts = _FRAME_HEADER.unpack(frame)
        if frame_salts != salts:
            return None  # The rest is left over from before the last checkpoint.
        if page_number == 1:
            return _read_header(file)
        file.seek(page_size, os.SEEK_CUR)
    return None


def _header_in_journal(file: BinaryIO) -> _Header | None:
    """Find the database's first page, as it was before the transaction, in a journal."""
    start = file.read(_JOURNAL_HEADER.size)
    if len(start) < _JOURNAL_HEADER.size:
        return None
    magic, sector_size, page_size = _JOURNAL_HEADER.unpack(start)
    if magic != _JOURNAL_MAGIC:
        return None
    file.seek(sector_size)
    while page_number := file.read(_PAGE_NUMBER_BYTES):
        if int.from_bytes(page_number, "big") == 1:
            return _read_header(file)
        file.seek(page_size + _CHECKSUM_BYTES, os.SEEK_CUR)
    return None


def _read_header(file: BinaryIO) -> _Header | None:
    data = file.read(_DATABASE_HEADER.size)
    if len(data) < _DATABASE_HEADER.size:
        return None
    magic, write_version, schema_cookie, version, stamp = _DATABASE_HEADER.unpack(data)
    if magic != _DATABASE_MAGIC:
        return None
    return _Header(write_version == _WAL_WRITE_VERSION, schema_cookie, version, stamp)


def _version_of(log: Path) -> tuple[int, bytes]:
    """Return something that changes if a live writer starts the log again."""
    with open(log, "rb") as file:
        return log.stat().st_mtime_ns, file.read(_WAL_HEADER.size)


def _arrival(path: Path) -> int:
    """Return when a file was last written or put in its place."""
    status = path.stat()
    return max(status.st_mtime_ns, status.st_ctime_ns)
