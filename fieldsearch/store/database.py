"""One SQLite file, with a connection for each thread and failures put in a user's words."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionBusy, CollectionError, InputError
from fieldsearch.base.jobs import Job
from fieldsearch.store.sqlite import failures, logs
from fieldsearch.store.sqlite.connections import BUSY_SECONDS, Connections
from fieldsearch.store.sqlite.failures import DamagedDatabase, explained
from fieldsearch.store.sqlite.formats import Format

__all__ = ["LISTED", "DamagedDatabase", "Database", "Row", "listed"]

Row = tuple[Any, ...]
# For "WHERE id IN {LISTED}", with `listed(values)` as the parameter. It has no length limit.
LISTED = "(SELECT value FROM json_each(?))"

_COPY_PAGES = 2048
_MODE_CHANGE_TRIES = 5
_MODE_CHANGE_PAUSE_SECONDS = 0.02
_INSTRUCTIONS_BETWEEN_CHECKS = 100_000
# With less than this free, besides room for an upgrade, a failure is put down to a full disk.
_NEARLY_FULL_BYTES = 1_000_000
_COMMON_PRAGMAS = (
    "journal_size_limit = 64000000",
    "cache_size = -32000",  # In kibibytes.
)
_PRECIOUS_PRAGMAS = (
    "fullfsync = ON",  # Only so does macOS really sync.
    "cache_spill = OFF",  # The file is then untouched until the commit.
    "wal_autocheckpoint = 1",  # In case an older program has it open, and so keeps its log.
)


def listed(values: Iterable[SupportsIndex | str]) -> str:
    """Pack integers, Python's or numpy's, or strings into the parameter that `LISTED` takes."""
    if isinstance(values, np.ndarray):
        return json.dumps(values.tolist())
    return json.dumps(list(values), default=np.generic.item)


class Database:
    """An SQLite file that any thread may use.

    Args:
        path: The file.
        durable: Whether each commit waits for the disk.
        precious: Whether it holds what cannot be computed again. Such a file has no write-ahead
            log, so that a plain copy of it is whole. A reader then keeps a writer waiting.
        read_only: Whether to leave the file alone even if it could be written to.
    """

    def __init__(
        self, path: Path, *, durable: bool = True, precious: bool = False, read_only: bool = False
    ) -> None:
        self.path = path
        # Called after each transaction that changed something, on the thread that made it.
        self.on_commit: Callable[[], object] = lambda: None
        self._precious = precious
        pragmas = [f"synchronous = {'EXTRA' if durable else 'NORMAL'}", *_COMMON_PRAGMAS]
        if precious:
            pragmas += _PRECIOUS_PRAGMAS
        self._connections = Connections(path, pragmas, read_only=read_only)

    @staticmethod
    def borrowing(connection: sqlite3.Connection) -> "Database":
        """Wrap a migration's connection. Its transaction is joined, and it is never closed."""
        return _BorrowedDatabase(connection)

    @property
    def writable(self) -> bool:
        """Whether the file can be changed."""
        return self._connections.writable

    @property
    def stamp(self) -> int:
        """A number that every transaction changes."""
        return int(self.value("PRAGMA application_id"))

    def upgrade(self, wanted: Format, back_up: Callable[[int], object] = lambda _: None) -> None:
        """Bring the file to a format. If it is read-only or its disk is full, bring a copy.

        Args:
            wanted: The current format.
            back_up: Is given the file's format, before an existing file is changed.

        Raises:
            CollectionError: The file is of a newer or too old a format, or cannot be read. It is
                then closed.
        """
        try:
            if not self.writable or not self._upgraded_in_place(wanted, back_up):
                self._upgrade_privately(wanted)
        except BaseException:
            self.close()
            raise
        self._connections.is_established = True

    def format(self, wanted: Format) -> int:
        """Return the file's format. Raises `CollectionError` if it cannot become `wanted`."""
        found = int(self.value("PRAGMA user_version"))
        wanted.require_reachable(self.path, found)
        return found

    def require_writable(self) -> None:
        """Raise `CollectionError` if the file cannot be changed."""
        if not self.writable:
            raise CollectionError(f"{self.path} {self._connections.why_read_only}")

    def copy_to(self, destination: Path, advance: Callable[[int], object] = lambda _: None) -> None:
        """Copy the database as it is at one moment, as one file that no old log can be mixed with.

        Args:
            destination: A new file. The caller syncs it.
            advance: Is given each number of bytes done. It may raise to stop the copy.
        """
        step_bytes = _COPY_PAGES * self.value("PRAGMA page_size")
        with self.transaction(write=False):
            self.value("SELECT count(*) FROM sqlite_schema")  # Reading fixes the moment.
            with explained(destination), closing(sqlite3.connect(destination)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                source = self._connections.current()
                if self._precious:
                    # In one step, so that a paused job cannot hold up a keypress.
                    source.backup(copy)
                else:
                    source.backup(copy, pages=_COPY_PAGES, progress=lambda *_: advance(step_bytes))
                copy.execute("PRAGMA journal_mode = DELETE")
                logs.stamp_as_copy(copy)

    def damage(self, *, thorough: bool = True) -> str | None:
        """Read the whole file, and return what is wrong with it, if anything is.

        Unless it is `thorough`, indexes are not compared with their tables.
        """
        try:
            finding = str(self.value(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)"))
        except DamagedDatabase:
            return "it cannot be read through"
        return None if finding == "ok" else finding.splitlines()[-1]

    def reindex(self) -> None:
        """Build the file's indexes again from its tables."""
        self.run("REINDEX")

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Run a query, and return all of its rows."""
        with self._connection() as connection:
            return connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, *parameters: object, size: int = 10_000) -> Iterator[list[Row]]:
        """Run a query, and yield its rows in lists of up to `size`."""
        if self._precious:
            # An open cursor would keep writers waiting for as long as the caller takes.
            every_row = self.rows(sql, *parameters)
            for first in range(0, len(every_row), size):
                yield every_row[first : first + size]
            return
        with self._connection() as connection:
            cursor = connection.execute(sql, parameters)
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
        with self._connection() as connection:
            if not self._precious:
                return connection.execute(sql, parameters).rowcount
            with self.transaction():
                return connection.execute(sql, parameters).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row of parameters, all in one transaction."""
        with self.transaction(), self._connection() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Make a block all or nothing. Without `write`, give it one consistent view.

        An inner transaction joins the outer one.
        """
        with self._connection() as connection:
            if connection.in_transaction:
                yield
                return
            changes_before = connection.total_changes
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                changed = write and self.writable and connection.total_changes != changes_before
                if changed:
                    logs.advance_stamp(connection)
                connection.commit()
            finally:
                connection.rollback()
        if changed:
            self.on_commit()

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        """Within a block, raise `CollectionBusy` at once if another writer is in the way."""
        self.value("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            self.value(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    @contextmanager
    def following(self, job: Job) -> Iterator[None]:
        """Within a block, let a job's cancelling stop a long statement."""
        with self._connection() as connection:
            connection.set_progress_handler(lambda: job.cancelled, _INSTRUCTIONS_BETWEEN_CHECKS)
            try:
                yield
            except sqlite3.OperationalError:
                job.check()
                raise
            finally:
                connection.set_progress_handler(None, 0)

    def close(self) -> None:
        """Close every thread's connection."""
        self._connections.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Yield this thread's connection, and explain what goes wrong with it."""
        with explained(self.path, self._connections.why_read_only):
            try:
                yield self._connections.current()
            except sqlite3.OperationalError:
                if self._connections.is_established and self.path.parent.exists():
                    failures.require_content(self.path)
                raise

    def _upgraded_in_place(self, wanted: Format, back_up: Callable[[int], object]) -> bool:
        """Upgrade the file itself. If there is no room to, stop writing and return False."""
        try:
            found = self.format(wanted)
            self._choose_journal_mode()
            if self.format(wanted) < wanted.version:
                if found:
                    back_up(found)
                self._migrate(wanted)
        except (CollectionBusy, DamagedDatabase):
            raise
        except (CollectionError, InputError, OSError):
            if not self._lacks_room():
                raise
            self._connections.stop_writing(f"{failures.DISK_FULL} Then open the collection again.")
        return self.writable

    def _migrate(self, wanted: Format) -> None:
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            try:
                if self.format(wanted) < wanted.version:  # Unless another process was quicker.
                    wanted.apply(connection)
                connection.commit()
            finally:
                connection.rollback()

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
            self._connections.reset()  # Two processes that both try are in each other's way.
            time.sleep(_MODE_CHANGE_PAUSE_SECONDS)

    def _lacks_room(self) -> bool:
        """Tell whether the file has content, and its disk no room for a copy and a log of it."""
        size = failures.size_of(self.path)
        return size > 0 and disk.free_space(self.path.parent) < 2 * size + _NEARLY_FULL_BYTES

    def _upgrade_privately(self, wanted: Format) -> None:
        if not self.path.exists():
            self.require_writable()
        if self.format(wanted) < wanted.version:
            with explained(self.path):
                connection = self._connections.switch_to_private_copy()
                connection.execute("BEGIN")
                wanted.apply(connection)
                connection.commit()


class _BorrowedDatabase(Database):
    """Runs on a connection that another owns, who also explains its failures."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._borrowed = connection
        self._precious = False

    @property
    def writable(self) -> bool:
        return True

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        yield self._borrowed
