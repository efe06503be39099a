"""The connections to one SQLite file: one for each thread, read-only where they have to be."""

import sqlite3
import threading
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionBusy, CollectionError
from fieldsearch.store.sqlite import failures, logs
from fieldsearch.store.sqlite.failures import DamagedDatabase, explained
from fieldsearch.store.sqlite.private_copy import PrivateCopy, address_of

BUSY_SECONDS = 60
# The two ways to open a file read-only. The second reads no log, and so needs to make none.
_WITH_LOCKS = "mode=ro&readonly_shm=1"
_WITHOUT_LOCKS = "mode=ro&immutable=1"

# SQLite would store numpy's numbers as blobs, which equal no integer.
for _code in np.typecodes["AllInteger"] + "?":
    sqlite3.register_adapter(np.dtype(_code).type, int)
for _code in np.typecodes["Float"]:
    sqlite3.register_adapter(np.dtype(_code).type, float)

_in_use: "weakref.WeakSet[Connections]" = weakref.WeakSet()
_in_use_lock = threading.Lock()


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        # Its thread has ended. One that could not be opened refuses to be closed.
        with suppress(sqlite3.ProgrammingError):
            self.close()


class Connections:
    """Making it sets aside any log that belongs to another file. The rest is done on demand.

    Args:
        path: The file.
        pragmas: Settings for each connection, such as "fullfsync = ON".
        read_only: Whether to leave the file alone even if it could be written to.
    """

    def __init__(self, path: Path, pragmas: list[str], *, read_only: bool) -> None:
        self.path = path
        may_write = disk.is_writable(path.parent) and (not path.exists() or disk.is_writable(path))
        self.writable = may_write and not read_only
        self.why_read_only = failures.READ_ONLY
        # Once the file is known to have content, it is never made again by connecting to it.
        self.is_established = False
        self._pragmas = pragmas
        self._local = threading.local()
        self._open: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._closed = False
        self._private_copy: PrivateCopy | None = None
        self._ignores_logs = False
        self._read_only_options: str | None = None
        with _in_use_lock:
            if not any(other.path == path for other in _in_use):
                self._disown_foreign_logs()
            _in_use.add(self)

    def current(self) -> sqlite3.Connection:
        """Return this thread's connection."""
        if self._closed:
            raise CollectionError(f"{self.path.parent} has been closed. Open it again.")
        if not self.writable and self._read_only_options is None:
            self._find_a_way_to_read()
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._connect()
            self._local.connection = connection
        return connection

    def stop_writing(self, why: str) -> None:
        """Become read-only. `why` follows the file's name in the message to a writer."""
        self.reset()
        self.writable = False
        self.why_read_only = why

    def switch_to_private_copy(self) -> sqlite3.Connection:
        """From now on read a private copy, and return the one connection that can change it."""
        source = self.current()
        return self._use(self._private_copy or PrivateCopy.of_content(self.path, source))

    def reset(self) -> None:
        """Close every thread's connection. The next use makes a new one."""
        self._local = threading.local()
        for connection in list(self._open):
            connection.close()

    def close(self) -> None:
        """Close every thread's connection for good."""
        self._closed = True
        self.reset()
        if self._private_copy:
            self._private_copy.close()
        with _in_use_lock:
            _in_use.discard(self)

    def _disown_foreign_logs(self) -> None:
        for log in logs.foreign_logs(self.path):
            if self.writable:
                logs.set_aside(log)
            else:
                self._ignores_logs = True

    def _find_a_way_to_read(self) -> None:
        """Read with locks if SQLite can do so without making a file, as another user may write."""
        self._read_only_options = _WITHOUT_LOCKS
        if self._ignores_logs or (not logs.companions(self.path) and logs.uses_wal(self.path)):
            return
        self._read_only_options = _WITH_LOCKS
        if self._can_be_read():
            return
        self.reset()
        self._read_only_options = _WITHOUT_LOCKS
        if logs.logs_of(self.path):
            self._use(PrivateCopy.of_files(self.path))

    def _can_be_read(self) -> bool:
        try:
            with explained(self.path):
                self.current().execute("SELECT count(*) FROM sqlite_schema").fetchall()
        except (CollectionBusy, DamagedDatabase):
            raise
        except CollectionError:
            return False
        return True

    def _use(self, copy: PrivateCopy) -> sqlite3.Connection:
        self.reset()
        self._private_copy = copy
        copy.connection.execute("PRAGMA journal_mode = MEMORY")  # This recovers any log.
        return copy.connection

    def _connect(self) -> _Connection:
        connection = sqlite3.connect(
            self._address(),
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        self._open.add(connection)
        for pragma in self._pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _address(self) -> str:
        if self._private_copy:
            return f"{self._private_copy.address}&mode=ro"
        if self._read_only_options:
            return address_of(self.path, self._read_only_options)
        return address_of(self.path, "mode=rw" if self.is_established else "mode=rwc")
