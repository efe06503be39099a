"""Finding the files in a folder tree that may be photos."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.base.wording import printable
from fieldsearch.media import file_types

_PASSED_OVER_FOLDERS = frozenset(
    {
        "#recycle",
        "$recycle.bin",
        ".@__thumb",
        ".appledouble",
        ".documentrevisions-v100",
        ".fseventsd",
        ".git",
        ".picasaoriginals",
        ".spotlight-v100",
        ".temporaryitems",
        ".thumbnails",
        "@eadir",
        "@recycle",
        "__macosx",
        "lost+found",
        "recycler",
        "system volume information",
    }
)
_PASSED_OVER_FILES = frozenset({"thumbs.db", "desktop.ini", ".ds_store"})
_COLLECTION_MARK = "collection.db"
_COLLECTION_DATABASES = (_COLLECTION_MARK, "studies.db", "thumbnails.db")
_COLLECTION_FOLDERS = ("vectors", "cache", "backups")
# These are never opened here: closing one would release this process's locks on it.
_COLLECTION_SUFFIXES = (".db", ".db-wal", ".db-shm", ".db-journal", ".lock", ".f16")
# SQLite's largest integer. A broken clock can date a file beyond it, after the year 2262.
_LATEST_NS = 2**63 - 1


class FileStatus(NamedTuple):
    """A file's size in bytes, and when its content last changed."""

    size: int
    mtime_ns: int


# Reading such a file will fail too, and give the reason.
_UNKNOWN_STATUS = FileStatus(-1, 0)


@dataclass(frozen=True)
class FolderProblem:
    """Why a folder was not listed."""

    reason: str
    code: SkipCode


@dataclass(frozen=True)
class FolderListing:
    """One folder's files by name, or why there are none."""

    # Its path within the root.
    folder: PurePosixPath
    files: dict[str, FileStatus] = field(default_factory=dict)
    # When each file last changed in any way, which on most systems includes being renamed.
    ctimes_ns: dict[str, int] = field(default_factory=dict)
    subfolders: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    problem: FolderProblem | None = None


def walk(root: Path, start: PurePosixPath) -> Iterator[FolderListing]:
    """List `root/start` and every folder below it, each once.

    Real folders come first, in name order, and then those that only links lead to. So a folder
    that can be reached in several ways is always listed under the same path.
    """
    tree = _Tree(root)
    entrances = deque([start])
    while entrances:
        waiting = [entrances.popleft()]
        while waiting:
            folder = waiting.pop()
            listing = tree.list(folder, is_start=folder == start)
            if listing is not None:
                yield listing
                waiting += [folder / name for name in reversed(listing.subfolders)]
                entrances += [folder / name for name in listing.linked_folders]


def is_hidden(name: str) -> bool:
    """Say whether a folder's name marks it as hidden."""
    return name.startswith(".")


class _Tree:
    """Remembers, through one walk, the folders that have been listed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._real_root = Path(os.path.realpath(root))
        self._listed: dict[object, PurePosixPath] = {}
        # The folders in which a collection keeps its own files.
        self._collections_own: set[PurePosixPath] = set()

    def list(self, folder: PurePosixPath, *, is_start: bool) -> FolderListing | None:
        """List a folder. None stands for a link back to a folder above it."""
        if is_hidden(folder.name) and not is_start:
            reason = "The folder is hidden. Add it by itself to search it."
            return FolderListing(folder, problem=FolderProblem(reason, SkipCode.HIDDEN_FOLDER))
        try:
            original = self._original_of(folder, is_start)
            if original == folder:
                return self._without_collection_files(_list(self._root, folder))
        except OSError as error:
            reason = f"The folder cannot be read: {error.strerror}. Check its permissions."
            return FolderListing(folder, problem=FolderProblem(reason, SkipCode.UNREADABLE_FOLDER))
        if folder.is_relative_to(original):
            return None
        reason = f"It leads to {printable(str(self._root / original))}, which is searched already."
        return FolderListing(folder, problem=FolderProblem(reason, SkipCode.REPEATED_FOLDER))

    def _original_of(self, folder: PurePosixPath, is_start: bool) -> PurePosixPath:
        """Return the one path under which this folder is listed."""
        path = self._root / folder
        if path.is_symlink() and not is_start:
            target = Path(os.path.realpath(path))
            # A walk of the whole root lists it under its own name, even if this one does not.
            if target.is_relative_to(self._real_root):
                within = PurePosixPath(target.relative_to(self._real_root).as_posix())
                if not any(is_hidden(name) or _is_passed_over(name) for name in within.parts):
                    return within
        status = path.stat()
        # Some network drives number no folders.
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
        return self._listed.setdefault(identity, folder)

    def _without_collection_files(self, listing: FolderListing) -> FolderListing:
        """Leave out what a collection has written, but no photo that lies among it."""
        folder = listing.folder
        if folder in self._collections_own:
            self._collections_own.update(folder / name for name in listing.subfolders)
            kept = [name for name in listing.files if _may_be_a_photo(self._root / folder / name)]
        elif _COLLECTION_MARK in listing.files:
            if "vectors" in listing.subfolders or "thumbnails.db" in listing.files:
                self._collections_own.update(folder / name for name in _COLLECTION_FOLDERS)
            kept = [
                name
                for name in listing.files
                if not name.startswith(_COLLECTION_DATABASES)
                and not name.endswith(_COLLECTION_SUFFIXES)
            ]
        else:
            return listing
        return replace(listing, files={name: listing.files[name] for name in kept})


def _list(root: Path, folder: PurePosixPath) -> FolderListing:
    listing = FolderListing(folder)
    with os.scandir(root / folder) as entries:
        for entry in entries:
            name = entry.name
            try:
                status = entry.stat()
            except OSError:
                listing.files[name] = _UNKNOWN_STATUS
                continue
            if stat.S_ISREG(status.st_mode):
                if not (name.startswith("._") or name.lower() in _PASSED_OVER_FILES):
                    listing.files[name] = FileStatus(status.st_size, _storable(status.st_mtime_ns))
                    listing.ctimes_ns[name] = _storable(status.st_ctime_ns)
            elif stat.S_ISDIR(status.st_mode) and not _is_passed_over(name):
                names = listing.linked_folders if entry.is_symlink() else listing.subfolders
                names.append(name)
    listing.subfolders.sort()
    listing.linked_folders.sort()
    return listing


def _storable(time_ns: int) -> int:
    return time_ns if -_LATEST_NS <= time_ns <= _LATEST_NS else time_ns % _LATEST_NS


def _is_passed_over(folder_name: str) -> bool:
    name = folder_name.lower()
    return name in _PASSED_OVER_FOLDERS or name.startswith(".trash")


def _may_be_a_photo(path: Path) -> bool:
    if path.name.endswith(_COLLECTION_SUFFIXES):
        return False
    if path.suffix.lower() == ".xmp":
        return True
    try:
        with open(path, "rb") as file:
            head = file.read(file_types.HEAD_BYTES)
    except OSError:
        return False
    return file_types.is_picture(head, path) or file_types.is_video(head, path)
