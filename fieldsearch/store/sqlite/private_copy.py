"""A throwaway copy of a database, which can be upgraded when the original must not change."""

import os
import secrets
import shutil
import sqlite3
import tempfile
from pathlib import Path
from urllib.parse import quote

from fieldsearch.base.disk import blamed_on, require_space
from fieldsearch.store.sqlite import logs

# Up to this size the copy is kept in memory, so that it needs no room on a disk that may be full.
MEMORY_BYTES = 256_000_000


def address_of(path: Path, options: str) -> str:
    """Return the URI with which SQLite opens a file, with options such as "mode=ro"."""
    # With the empty authority, a Windows share's name is not taken for one.
    name = path.absolute().as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), '/:')}?{options}"


class PrivateCopy:
    """It lasts until it is closed. Only this process can reach it, at `address`."""

    def __init__(self, address: str, folder: tempfile.TemporaryDirectory[str] | None) -> None:
        self.address = address
        self._folder = folder
        # A database in memory lives only while a connection to it does.
        self.connection = sqlite3.connect(
            address, uri=True, isolation_level=None, check_same_thread=False
        )

    @classmethod
    def of_content(cls, path: Path, source: sqlite3.Connection) -> "PrivateCopy":
        """Copy all that `source`, a connection to `path`, can read."""
        if path.stat().st_size <= MEMORY_BYTES:
            copy = cls(f"file:/fieldsearch-{secrets.token_hex(8)}?vfs=memdb", None)
        else:
            folder = _temporary_folder(path)
            copy = cls(address_of(Path(folder.name, path.name), "mode=rwc"), folder)
        try:
            source.execute("VACUUM INTO ?", [copy.address])
        except BaseException:
            copy.close()
            raise
        return copy

    @classmethod
    def of_files(cls, path: Path) -> "PrivateCopy":
        """Copy a database with its logs, which SQLite cannot recover without writing."""
        folder = _temporary_folder(path)
        with blamed_on(Path(folder.name)):
            for part in (path, *logs.logs_of(path)):
                shutil.copyfile(part, Path(folder.name, part.name))
        return cls(address_of(Path(folder.name, path.name), "mode=rw"), folder)

    def close(self) -> None:
        """Discard the copy."""
        self.connection.close()
        if self._folder:
            self._folder.cleanup()

    def __del__(self) -> None:
        self.close()


def _temporary_folder(original: Path) -> tempfile.TemporaryDirectory[str]:
    purpose = f"Reading {original}, which cannot be written to,"
    require_space(Path(tempfile.gettempdir()), original.stat().st_size, purpose)
    return tempfile.TemporaryDirectory(prefix="fieldsearch-", ignore_cleanup_errors=True)
