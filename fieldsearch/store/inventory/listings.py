"""Recording what a look at a folder found: its new, changed and missing files."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.files import FileState, Root, pack

# No file has this size, so a file that is given it looks changed at the next look.
UNKNOWN_SIZE = -1


class RecordedFile(NamedTuple):
    """A file as it was at the last look."""

    id: int
    name: bytes
    size: int
    mtime_ns: int
    ctime_ns: int | None
    sidecar_stamp: bytes | None
    state: str
    reader_version: int


class SeenFile(NamedTuple):
    """A file as it is now."""

    name: bytes
    size: int
    mtime_ns: int
    ctime_ns: int | None
    sidecar_stamp: bytes | None
    state: FileState


def add_folder(db: Database, root: Root, path: PurePosixPath) -> int:
    """Return the id of a folder within a root, adding it with its parent's switch if new."""
    return int(
        db.value(
            "INSERT INTO folders (root_id, path, close_ups) VALUES (?1, ?2, coalesce("
            "(SELECT close_ups FROM folders WHERE root_id = ?1 AND path = ?3), 'auto')) "
            "ON CONFLICT (root_id, path) DO UPDATE SET path = path RETURNING id",
            root.id,
            pack(path),
            pack(path.parent),
        )
    )


def recorded_files(db: Database, folder_id: int) -> dict[bytes, RecordedFile]:
    """Return a folder's files by name, without those whose name another photo has taken."""
    rows = db.rows(
        "SELECT id, name, size, mtime_ns, ctime_ns, sidecar, state, reader_version FROM files "
        "WHERE folder_id = ? AND state != 'replaced'",
        folder_id,
    )
    return {file.name: file for file in map(RecordedFile._make, rows)}


def add_files(db: Database, folder_id: int, files: Iterable[SeenFile]) -> None:
    """Record files that are new to a folder. Their ids rise with their names."""
    db.run_many(
        "INSERT INTO files (folder_id, name, size, mtime_ns, ctime_ns, sidecar, state) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(folder_id, *file) for file in sorted(files)],
    )


def update_files(db: Database, files: dict[int, SeenFile]) -> None:
    """Record the present facts and state of known files, given by id."""
    db.run_many(
        "UPDATE files SET name = ?, size = ?, mtime_ns = ?, ctime_ns = ?, sidecar = ?, state = ?, "
        "reason = NULL, skip_code = NULL WHERE id = ?",
        [(*file, file_id) for file_id, file in files.items()],
    )


def skip_folder(db: Database, folder_id: int, reason: str, code: SkipCode) -> None:
    """List a folder as skipped, through a file with no name that stands for it."""
    db.run(
        "INSERT INTO files (folder_id, name, size, mtime_ns, state, reason, skip_code) "
        "VALUES (?, x'', 0, 0, 'skipped', ?, ?)",
        folder_id,
        reason,
        code.value,
    )


def mark_files_missing(db: Database, file_ids: Iterable[int]) -> None:
    """Take these files offline. Those that never gave a photo are dropped."""
    _mark_missing(db, "id", file_ids)


def mark_folders_missing(db: Database, folder_ids: Iterable[int]) -> None:
    """Do as `mark_files_missing` does, for all the files of these folders."""
    _mark_missing(db, "folder_id", folder_ids)


def _mark_missing(db: Database, column: str, ids: Iterable[int]) -> None:
    chosen = listed(ids)
    with db.transaction():
        db.run(f"DELETE FROM files WHERE {column} IN {LISTED} AND photo_id IS NULL", chosen)
        db.run(
            # A changed file that was not read yet has to look changed when it is back.
            "UPDATE files SET size = iif(state = 'indexed', size, ?), state = 'offline' "
            f"WHERE {column} IN {LISTED} AND state NOT IN ('offline', 'replaced')",
            UNKNOWN_SIZE,
            chosen,
        )
