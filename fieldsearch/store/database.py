"""One SQLite file, with a connection for each thread and failures put in a user's words."""

import json
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionBusy, CollectionError, InputError
from fieldsearch.store.safety import failures, logs
from fieldsearch.store.safety.failures import DamagedDatabase, explained
from fieldsearch.store.safety.private_copy import PrivateCopy, address_of

__all__ = ["LISTED", "DamagedDatabase", "Database", "Migrate", "Row", "listed"]

Row = tuple[Any, ...]
Migrate = Callable[[sqlite3.Connection], None]

# For "WHERE id IN {LISTED}", with `listed(values)` as the parameter. It has no length limit.
LISTED = "(SELECT value FROM json_each(?))"

_BUSY_SECONDS = 60
_COPY_PAGES = 2048
_MODE_CHANGE_TRIES = 5
_MODE_CHANGE_PAUSE_SECONDS = 0.02
# With less than this free, a failure to write is put down to a full disk.
_NEARLY_FULL_BYTES = 1_000_000
# The two ways to open a file read-only. The second reads no log, and so needs to make none.
_WITH_LOCKS = "mode=ro&readonly_shm=1"
_WITHOUT_LOCKS = "mode=ro&immutable=1"

# SQLite would store numpy's numbers as blobs, which equal no integer.
for _code in np.typecodes["AllInteger"] + "?":
    sqlite3.register_adapter(np.dtype(_code).type, int)
for _code in np.typecodes["Float"]:
    sqlite3.register_adapter(np.dtype(_code).type, float)

_open_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_opening = threading.Lock()


def listed(values: Iterable[SupportsIndex | str]) -> str:
    """Pack integers, Python's or numpy's, or strings into the parameter that `LISTED` takes."""
    if isinstance(values, np.ndarray):
        return json.dumps(values.tolist())
    return json.dumps(list(values), default=np.generic.item)


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()  # Its thread has ended.


class Database:
    """An SQLite file that any thread may use. Call `upgrade` first.

    Args:
        path: The file. It is made if it is missing.
        durable: Whether each commit waits for the disk.
        precious: Whether it holds what cannot be computed again. Such a file has no write-ahead
            log, so that a plain copy of it is whole. A reader then keeps a writer waiting.
    """

    def __init__(self, path: Path, *, durable: bool = True, precious: bool = False) -> None:
        self.path = path
        self.writable = disk.is_writable(path.parent) and (
            not path.exists() or disk.is_writable(path)
        )
        # Called after each transaction that changed something, on the thread that made it.
        self.on_commit: Callable[[], object] = lambda: None
        self._durable = durable
        self._precious = precious
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._closed = False
        self._why_read_only = failures.READ_ONLY
        self._private_copy: PrivateCopy | None = None
        self._ignores_logs = False
        self._read_only_options = _WITHOUT_LOCKS
        with _opening:
            if not any(other.path == path for other in _open_databases):
                self._disown_foreign_logs()
            _open_databases.add(self)

    def upgrade(
        self,
        version: int,
        migrate: Migrate,
        back_up: Callable[[int], object] = lambda _: None,
        *,
        oldest: int = 1,
    ) -> None:
        """Bring the file to a format. If it is read-only or its disk is full, bring a copy.

        Args:
            version: The current format.
            migrate: Applies the steps that the file lacks, inside one transaction.
            back_up: Is given the file's format, before an existing file is changed.
            oldest: The oldest format that can be upgraded.

        Raises:
            CollectionError: The file is of a newer or too old a format, or cannot be read.
        """
        if self.writable:
            try:
                self._upgrade_in_place(version, migrate, back_up, oldest)
                return
            except (CollectionBusy, DamagedDatabase):
                raise
            except (CollectionError, InputError, OSError):
                if not self._lacks_room():
                    raise
            self._disconnect()
            self.writable = False
            self._why_read_only = f"{failures.DISK_FULL} Then open the collection again."
        self._upgrade_privately(version, migrate, oldest)

    def require_writable(self) -> None:
        """Raise `CollectionError` if the file cannot be changed."""
        if not self.writable:
            raise CollectionError(f"{self.path} {self._why_read_only}")

    def copy_to(self, destination: Path, advance: Callable[[int], object] = lambda _: None) -> None:
        """Copy the database as it is at one moment, as one file that no old log can be mixed with.

        Args:
            destination: A new file. The caller syncs it.
            advance: Is given each number of bytes done. It may raise to stop the copy.
        """
        self.value("SELECT count(*) FROM sqlite_schema")  # Blame a bad source on the source.
        step_bytes = _COPY_PAGES * self.value("PRAGMA page_size")
        with explained(destination), closing(sqlite3.connect(destination)) as copy:
            copy.execute("PRAGMA synchronous = OFF")
            if self._precious:
                # In one step, so that neither a paused job nor its report holds up a keypress.
                self._connection().backup(copy)
                advance(destination.stat().st_size)
            else:
                with self._atomic("BEGIN"):
                    self.value("SELECT count(*) FROM sqlite_schema")  # This fixes the moment.
                    self._connection().backup(
                        copy, pages=_COPY_PAGES, progress=lambda *_: advance(step_bytes)
                    )
            with suppress(sqlite3.DatabaseError):  # The caller looks for damage, and names it.
                copy.execute("PRAGMA journal_mode = DELETE")
                logs.stamp_as_copy(copy)

    def damage(self) -> str | None:
        """Read the whole file, and return what is wrong with it, if anything is."""
        try:
            finding = str(self.value("PRAGMA integrity_check(1)"))
        except DamagedDatabase:
            return "it cannot be read through"
        return None if finding == "ok" else finding.splitlines()[-1]

    def reindex(self) -> None:
        """Build the file's indexes again from its tables."""
        self.run("REINDEX")

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Run a query, and return all of its rows."""
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: object, size: int = 10_000) -> Iterator[list[Row]]:
        """Run a query, and yield its rows in lists of up to `size`."""
        if self._precious:
            # An open cursor would keep writers waiting for as long as the caller takes.
            every_row = self.rows(sql, *parameters)
            for first in range(0, len(every_row), size):
                yield every_row[first : first + size]
            return
        with self._explained():
            cursor = self._connection().execute(sql, parameters)
            while rows := cursor.fetchmany(size):
                yield rows

    def column(self, sql: str, *parameters: object) -> list[Any]:
        """Run a query, and return the first value of each row."""
        return [row[0] for row in self.rows(sql, *parameters)]

    def mapping(self, sql: str, *parameters: object) -> dict[Any, Any]:
        """Run a query of two columns, and return the second by the first."""
        return dict(self.rows(sql, *parameters))

    def value(self, sql: str, *parameters: object) -> Any:
        """Run a query, and return the first value of the first row, or None if there is none."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def run(self, sql: str, *parameters: object) -> int:
        """Run one statement, and return the number of rows that it changed."""
        if self._precious:
            with self.transaction():
                return self._connection().execute(sql, parameters).rowcount
        with self._explained():
            return self._connection().execute(sql, parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row of parameters, all in one transaction."""
        with self.transaction():
            self._connection().executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Make a block all or nothing. Without `write`, give it one consistent view.

        An inner transaction joins the outer one.
        """
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            changes_before = connection.total_changes
            with self._atomic("BEGIN IMMEDIATE" if write else "BEGIN"):
                yield
                changed = write and self.writable and connection.total_changes != changes_before
                if changed:
                    logs.advance_stamp(connection)
        if changed:
            self.on_commit()

    def close(self) -> None:
        """Close every thread's connection."""
        self._closed = True
        self._disconnect()
        if self._private_copy:
            self._private_copy.close()
        with _opening:
            _open_databases.discard(self)

    def _disown_foreign_logs(self) -> None:
        for log in logs.foreign_logs(self.path):
            if self.writable:
                logs.set_aside(log)
            else:
                self._ignores_logs = True

    def _format(self, newest: int, oldest: int) -> int:
        """Return the file's format, which is 0 for a new file. Refuse one out of range."""
        found = int(self.value("PRAGMA user_version"))
        if found > newest:
            raise CollectionError(
                f"{self.path.parent} was written by a newer fieldsearch (format {found}; this "
                f"one reads up to {newest}). Update fieldsearch to open it."
            )
        if 0 < found < oldest:
            raise CollectionError(
                f"{self.path.parent} was written by a fieldsearch from before the first release "
                f"(format {found}; this one reads from {oldest}). Index the photos into a new "
                "collection, and copy any studies.db into that."
            )
        return found

    def _upgrade_in_place(
        self, version: int, migrate: Migrate, back_up: Callable[[int], object], oldest: int
    ) -> None:
        found = self._format(version, oldest)
        self._choose_journal_mode()
        if self._format(version, oldest) == version:
            return
        if found:
            back_up(found)
        with self._explained(), self._atomic("BEGIN IMMEDIATE"):
            if self._format(version, oldest) < version:  # Unless another process was quicker.
                _migrate(self._connection(), version, migrate)
        with suppress(CollectionError):  # So that the file is never empty while its log is not.
            self.value("PRAGMA wal_checkpoint(PASSIVE)")

    def _choose_journal_mode(self) -> None:
        # The write-ahead log needs shared memory, which a network drive cannot give.
        wants_log = not self._precious and not disk.is_on_network(self.path.parent)
        mode = "wal" if wants_log else "delete"
        if self.value("PRAGMA journal_mode") == mode:
            return
        for _ in range(_MODE_CHANGE_TRIES):
            with suppress(CollectionBusy):
                self.value(f"PRAGMA journal_mode = {mode}")
                return
            self._disconnect()  # Two processes that both try would each be in the other's way.
            time.sleep(_MODE_CHANGE_PAUSE_SECONDS)

    def _lacks_room(self) -> bool:
        """Tell whether the file has content, and its disk has no room to upgrade it."""
        size = self.path.stat().st_size if self.path.exists() else 0
        return size > 0 and disk.free_space(self.path.parent) < 2 * size + _NEARLY_FULL_BYTES

    def _upgrade_privately(self, version: int, migrate: Migrate, oldest: int) -> None:
        if not self.path.exists():
            self.require_writable()
        self._find_a_way_to_read()
        if self._format(version, oldest) == version:
            return
        with explained(self.path):
            copy = self._private_copy or PrivateCopy.of_content(self.path, self._connection())
            self._use(copy)
            copy.connection.execute("BEGIN")
            _migrate(copy.connection, version, migrate)
            copy.connection.commit()

    def _find_a_way_to_read(self) -> None:
        """Read with locks if SQLite can do so without making a file, as another user may write."""
        if self._ignores_logs or (logs.uses_wal(self.path) and not logs.companions(self.path)):
            return
        self._read_only_options = _WITH_LOCKS
        if self._can_be_read():
            return
        self._disconnect()
        self._read_only_options = _WITHOUT_LOCKS
        if logs.logs_of(self.path):
            self._use(PrivateCopy.of_files(self.path))

    def _can_be_read(self) -> bool:
        try:
            self.value("SELECT count(*) FROM sqlite_schema")
        except (CollectionBusy, DamagedDatabase):
            raise
        except CollectionError:
            return False
        return True

    def _use(self, copy: PrivateCopy) -> None:
        self._disconnect()
        self._private_copy = copy
        with explained(self.path):
            copy.connection.execute("PRAGMA journal_mode = MEMORY")  # This recovers any log.

    @contextmanager
    def _atomic(self, begin: str) -> Iterator[None]:
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        connection.execute(begin)
        try:
            yield
            connection.commit()
        finally:
            connection.rollback()

    def _disconnect(self) -> None:
        self._local = threading.local()
        for connection in list(self._connections):
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        if self._closed:
            raise CollectionError(f"{self.path.parent} has been closed. Open it again.")
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._local.connection = self._connect()
        return connection

    def _connect(self) -> _Connection:
        connection = sqlite3.connect(
            self.path if self.writable else self._read_only_address(),
            uri=not self.writable,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        self._connections.add(connection)
        connection.execute(f"PRAGMA synchronous = {'EXTRA' if self._durable else 'NORMAL'}")
        connection.execute("PRAGMA journal_size_limit = 64000000")
        connection.execute("PRAGMA cache_size = -32000")  # In kibibytes.
        if self._precious:
            connection.execute("PRAGMA fullfsync = ON")  # Only so does macOS really sync.
            connection.execute("PRAGMA cache_spill = OFF")
            # In case an older program has the file open, and so keeps its log in use.
            connection.execute("PRAGMA wal_autocheckpoint = 1")
        return connection

    def _read_only_address(self) -> str:
        if self._private_copy:
            return f"{self._private_copy.address}&mode=ro"
        return address_of(self.path, self._read_only_options)

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.path, self._why_read_only)


def _migrate(connection: sqlite3.Connection, version: int, migrate: Migrate) -> None:
    migrate(connection)
    connection.execute(f"PRAGMA user_version = {version}")
    logs.advance_stamp(connection)
