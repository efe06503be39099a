"""Comparing a folder tree with what the collection knows of it."""

import os
from pathlib import Path, PurePosixPath

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.media.walk import FolderListing, sidecars_among, walk
from fieldsearch.store import files
from fieldsearch.store.database import Database, Row
from fieldsearch.store.files import Root, pack

_FILES_PER_TRANSACTION = 20_000


def require_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, not a folder. Name the folder that it is in.")
    try:
        os.scandir(folder).close()
    except FileNotFoundError:
        raise InputError(
            f"The folder {folder} does not exist. Check the spelling, and that its drive is "
            "plugged in."
        ) from None
    except OSError as error:
        raise InputError(
            f"The folder {folder} cannot be read: {error.strerror}. Check its permissions."
        ) from None


def scan(db: Database, root: Root, folder: Path, job: Job) -> list[int]:
    """Mark new and changed files pending, and missing ones offline. Returns the folders' ids."""
    job.begin("Looking for photos", unit="files")
    start = PurePosixPath(folder.relative_to(root.path).as_posix())
    known = files.folders_of(db, root)
    seen: list[int] = []
    waiting: list[FolderListing] = []
    held = 0

    def record() -> None:
        with db.transaction():
            seen.extend(_record(db, root, each, known.get(each.folder)) for each in waiting)
        waiting.clear()

    for listing in walk(root.path, start):
        waiting.append(listing)
        if (held := held + 1 + len(listing.files)) >= _FILES_PER_TRANSACTION:
            record()
            held = 0
        job.advance(len(listing.files))
    record()
    below = {number for path, number in known.items() if path.is_relative_to(start)}
    files.mark_missing(db, "folder_id", below.difference(seen))
    return seen


def _record(db: Database, root: Root, listing: FolderListing, folder_id: int | None) -> int:
    if folder_id is None:
        folder_id = db.value(
            "INSERT INTO folders VALUES (NULL, ?, ?) "
            "ON CONFLICT (root_id, path) DO UPDATE SET path = path RETURNING id",
            *(root.id, pack(listing.folder)),
        )
    before = {
        row[0]: row
        for row in db.rows(
            "SELECT name, size, mtime_ns, sidecar, state, id FROM files "
            "WHERE folder_id = ? AND state != 'replaced'",
            folder_id,
        )
    }
    sidecars = sidecars_among(listing.files)
    used = set(sidecars.values())
    new: list[Row] = []
    changed: list[Row] = []
    for name, (size, time) in listing.files.items():
        old, sidecar = before.pop(stored := pack(name), None), sidecars.get(name)
        stamp = pack(f"{sidecar}/{listing.files[sidecar]}") if sidecar else None
        if name in used:
            stamp = b""
        state = "sidecar" if name in used else "pending"
        if old is None:
            new.append((folder_id, stored, size, time, stamp, state, None))
        elif old[1] != size or old[2] != time or old[3] != stamp or size < 0:
            changed.append((size, time, stamp, state, old[5]))
        elif old[4] == "offline":
            changed.append((size, time, stamp, "indexed", old[5]))
    if listing.problem:
        # A file with no name stands for the folder in the list of what was skipped.
        new.append((folder_id, b"", 0, 0, None, "skipped", listing.problem))
    if before:
        files.mark_missing(db, "id", (old[5] for old in before.values()))
    if new:
        columns = "folder_id, name, size, mtime_ns, sidecar, state, reason"
        db.run_many(f"INSERT INTO files ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", sorted(new))
    if changed:
        settings = "size = ?, mtime_ns = ?, sidecar = ?, state = ?, reason = NULL"
        db.run_many(f"UPDATE files SET {settings} WHERE id = ?", changed)
    return int(folder_id)


def sidecar_name(stamp: bytes | None) -> str | None:
    """A file's `sidecar` column holds that one's name, size and time, so that a change shows."""
    return files.unpack(stamp).partition("/")[0] if stamp else None
