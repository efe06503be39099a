"""Comparing a folder tree with what the collection knows of it."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.media.sidecar_names import sidecars_among
from fieldsearch.media.walk import FolderListing, walk
from fieldsearch.store import files
from fieldsearch.store.database import Database
from fieldsearch.store.files import READER_VERSION, FileState, Root, pack
from fieldsearch.store.inventory import listings
from fieldsearch.store.inventory.listings import RecordedFile, SeenFile

_FILES_PER_TRANSACTION = 20_000
# A sidecar's own stamp, which sets it apart from the files that have no sidecar.
_IS_A_SIDECAR = b""


def require_folder(folder: Path) -> None:
    """Check that a folder can be listed.

    Raises:
        InputError: It is a file, does not exist, or cannot be read.
    """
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
    seen = []
    for group in _in_groups(walk(root.path, start), job):
        with db.transaction():
            for listing in group:
                folder_id = known.get(listing.folder) or listings.add_folder(
                    db, root, listing.folder
                )
                _record(db, folder_id, listing)
                seen.append(folder_id)
    below = {folder_id for path, folder_id in known.items() if path.is_relative_to(start)}
    listings.mark_folders_missing(db, below.difference(seen))
    return seen


def sidecar_names(stamp: bytes | None) -> tuple[str, ...]:
    """Return the names in a file's stamp, which alternates them with sizes and times."""
    return tuple(files.unpack(stamp).split("/")[::2]) if stamp else ()


def _in_groups(folders: Iterable[FolderListing], job: Job) -> Iterator[list[FolderListing]]:
    """Gather listings, so that no transaction is open while a slow drive is being read."""
    group = []
    size = 0
    for listing in folders:
        group.append(listing)
        size += 1 + len(listing.files)
        if size >= _FILES_PER_TRANSACTION:
            yield group
            group = []
            size = 0
        job.advance(len(listing.files))
    yield group


def _record(db: Database, folder_id: int, listing: FolderListing) -> None:
    missing = listings.recorded_files(db, folder_id)
    new = []
    changed = {}
    alike = []
    live_clips = {}
    for seen in _seen_files(listing):
        recorded = missing.pop(seen.name, None)
        if recorded is None:
            new.append(seen)
        elif _has_changed(recorded, seen):
            changed[recorded.id] = seen
        elif recorded.state in (FileState.INDEXED, FileState.OFFLINE):
            alike.append((recorded, seen))
        elif recorded.state == FileState.LIVE_CLIP:
            live_clips[recorded.id] = seen
    has_lost_files = bool(missing or changed)
    if changed or any(file.state == FileState.INDEXED for file in missing.values()):
        changed |= live_clips  # One whose photo has gone becomes a clip of its own.
    changed |= _restated(alike, missing.values(), has_lost_files)

    if missing:
        listings.mark_files_missing(db, [file.id for file in missing.values()])
    if new:
        listings.add_files(db, folder_id, new)
    if changed:
        listings.update_files(db, changed)
    if listing.problem:
        listings.skip_folder(db, folder_id, listing.problem.reason, listing.problem.code)


def _seen_files(listing: FolderListing) -> Iterator[SeenFile]:
    sidecars = sidecars_among(listing.files)
    sidecar_files = {name for names in sidecars.values() for name in names}
    for name, (size, mtime_ns) in listing.files.items():
        state = FileState.PENDING
        stamp = None
        if name in sidecar_files:
            state = FileState.SIDECAR
            stamp = _IS_A_SIDECAR
        elif name in sidecars:
            # With its sidecars' sizes and times, so that a change to one of them shows.
            parts = [f"{sidecar}/{tuple(listing.files[sidecar])}" for sidecar in sidecars[name]]
            stamp = pack("/".join(parts))
        yield SeenFile(pack(name), size, mtime_ns, listing.ctimes_ns.get(name), stamp, state)


def _has_changed(recorded: RecordedFile, seen: SeenFile) -> bool:
    return (
        recorded.size != seen.size
        or recorded.mtime_ns != seen.mtime_ns
        or recorded.sidecar_stamp != seen.sidecar_stamp
        or seen.size < 0
        # This version may be able to read what an earlier one skipped.
        or (recorded.reader_version < READER_VERSION and recorded.state == FileState.SKIPPED)
    )


def _restated(
    alike: list[tuple[RecordedFile, SeenFile]],
    missing: Iterable[RecordedFile],
    has_lost_files: bool,
) -> dict[int, SeenFile]:
    """Return, by id, those files of unchanged size and time whose record is out of date.

    The frames of a burst can share both size and time, and then only their bytes show that they
    have been renumbered. So they are read again at any sign of that. Any other file is read again
    if it was renamed or written to, unless all were, as when a folder is copied.
    """
    touched = {
        recorded.id for recorded, seen in alike if recorded.ctime_ns not in (None, seen.ctime_ns)
    }
    suspects = touched if len(touched) < len(alike) else set()
    if touched or has_lost_files:
        known = [*missing, *(recorded for recorded, _ in alike)]
        sharing = Counter((file.size, file.mtime_ns) for file in known)
        suspects = suspects | {
            recorded.id for recorded, seen in alike if sharing[seen.size, seen.mtime_ns] > 1
        }
    restated = {}
    for recorded, seen in alike:
        if recorded.id in suspects:
            restated[recorded.id] = seen
        elif recorded.ctime_ns != seen.ctime_ns or recorded.state == FileState.OFFLINE:
            restated[recorded.id] = seen._replace(state=FileState.INDEXED)
    return restated
