"""A database's format: its number, the way to it, and making a new file that has it."""

import os
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionError
from fieldsearch.store.sqlite import failures, logs


@dataclass(frozen=True)
class Format:
    """The current format of one kind of database.

    Attributes:
        version: Its number, which a file holds as its `user_version`.
        migrate: Applies the steps that a file lacks, inside the caller's transaction.
        oldest: The oldest format that can be upgraded. With 0, an empty file can.
    """

    version: int
    migrate: Callable[[sqlite3.Connection], None]
    oldest: int

    def require_reachable(self, path: Path, found: int) -> None:
        """Raise `CollectionError` unless a file of the format `found` can be brought to this."""
        if found > self.version:
            raise CollectionError(
                f"{path.parent} was written by a newer fieldsearch (format {found}; this one "
                f"reads up to {self.version}). Update fieldsearch to open it."
            )
        if found >= self.oldest:
            return
        if found <= 0:
            raise failures.DamagedDatabase(f"{path} {failures.EMPTIED}. {failures.RESTORE}")
        raise CollectionError(
            f"{path.parent} was written by a fieldsearch from before the first release (format "
            f"{found}; this one reads from {self.oldest}). Index the photos into a new collection, "
            "and copy any studies.db into that."
        )

    def apply(self, connection: sqlite3.Connection) -> None:
        """Migrate a database, inside the caller's transaction."""
        self.migrate(connection)
        connection.execute(f"PRAGMA user_version = {self.version}")
        logs.advance_stamp(connection)

    def create(self, path: Path) -> None:
        """Make a new file, unless another process does so first.

        It appears whole. So a file that is empty is never a new one, but one that was emptied.
        """
        if not disk.is_writable(path.parent):
            raise CollectionError(f"{path} {failures.READ_ONLY}")
        scratch = path.with_name(f".{secrets.token_hex(6)}.part")
        try:
            with failures.explained(path), closing(sqlite3.connect(scratch)) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("BEGIN")
                self.apply(connection)
                logs.stamp_as_copy(connection)
                connection.commit()
            with disk.blamed_on(path):
                _put_unless_taken(scratch, path)
        finally:
            with suppress(OSError):
                scratch.unlink()
        disk.sync_folder(path.parent)


def _put_unless_taken(scratch: Path, path: Path) -> None:
    try:
        os.link(scratch, path)
    except OSError:  # The name is taken, or the drive has no links, as with FAT.
        if not path.exists():
            scratch.rename(path)
