"""Finding the files in a folder tree that may be photos."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_PASSED_OVER_FOLDERS = {"@eadir", "$recycle.bin", "recycler", "#recycle", "@recycle", "__macosx"}
_PASSED_OVER_FOLDERS |= {"system volume information", "lost+found"}
_PASSED_OVER_FILES = {"thumbs.db", "desktop.ini", ".ds_store"}
# The file that marks a collection's own folder.
_COLLECTION_MARK = "collection.db"


@dataclass(frozen=True)
class Listing:
    """One folder's files, each with its size and time of change, or why it could not be read."""

    folder: PurePosixPath
    files: dict[str, tuple[int, int]]
    problem: str | None = None


def walk(root: Path, start: PurePosixPath) -> Iterator[Listing]:
    """List `root/start` and all below it, in name order. Links are followed, but no loop."""
    waiting: list[tuple[PurePosixPath, frozenset[tuple[int, int]]]] = [(start, frozenset())]
    while waiting:
        folder, ancestors = waiting.pop()
        try:
            status = os.stat(root / folder)
            identity = (status.st_dev, status.st_ino)
            if status.st_ino and identity in ancestors:
                continue
            files, subfolders = _list(root / folder)
        except OSError as error:
            yield Listing(folder, {}, f"The folder cannot be read: {error.strerror}.")
            continue
        if _COLLECTION_MARK in files:
            # Photos may lie beside a collection's files, but none of its own parts is one.
            files = {name: facts for name, facts in files.items() if ".db" not in name}
            subfolders = [name for name in subfolders if name not in ("vectors", "cache")]
        yield Listing(folder, files)
        lineage = ancestors | {identity}
        waiting += [(folder / name, lineage) for name in sorted(subfolders, reverse=True)]


def _list(folder: Path) -> tuple[dict[str, tuple[int, int]], list[str]]:
    files, subfolders = {}, []
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            try:
                status = entry.stat()
            except OSError:
                files[name] = (-1, 0)  # Reading it will fail too, and give the reason.
                continue
            if stat.S_ISDIR(status.st_mode):
                if not name.startswith(".") and name.lower() not in _PASSED_OVER_FOLDERS:
                    subfolders.append(name)
            elif stat.S_ISREG(status.st_mode) and not (
                name.startswith("._") or name.lower() in _PASSED_OVER_FILES
            ):
                files[name] = (status.st_size, status.st_mtime_ns)
    return files, subfolders
