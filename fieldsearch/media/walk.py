"""Finding the files in a folder tree that may be photos."""

import os
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_PASSED_OVER_FOLDERS = {"@eadir", "$recycle.bin", "recycler", "#recycle", "@recycle", "__macosx"}
_PASSED_OVER_FOLDERS |= {"system volume information", "lost+found"}
_PASSED_OVER_FOLDERS |= {".spotlight-v100", ".fseventsd", ".temporaryitems", ".appledouble", ".git"}
_PASSED_OVER_FOLDERS |= {".thumbnails", ".documentrevisions-v100", ".@__thumb", ".picasaoriginals"}
_PASSED_OVER_FILES = {"thumbs.db", "desktop.ini", ".ds_store"}
# The file that marks a collection's own folder.
_COLLECTION_MARK = "collection.db"
_COLLECTION_FOLDERS = ("vectors", "cache", "backups")


@dataclass(frozen=True)
class FolderListing:
    """One folder's files, each with its size and time of change, or why it could not be read."""

    folder: PurePosixPath
    files: dict[str, tuple[int, int]]
    problem: str | None = None


def walk(root: Path, start: PurePosixPath) -> Iterator[FolderListing]:
    """List `root/start` and all below it, in name order. Links are followed, but no loop."""
    waiting: list[tuple[PurePosixPath, frozenset[tuple[int, int]]]] = [(start, frozenset())]
    while waiting:
        folder, ancestors = waiting.pop()
        if folder != start and is_hidden(folder.name):
            yield FolderListing(folder, {}, "The folder is hidden. Add it by itself to search it.")
            continue
        try:
            status = os.stat(root / folder)
            identity = (status.st_dev, status.st_ino)
            if status.st_ino and identity in ancestors:
                continue
            files, subfolders = _list(root / folder)
        except OSError as error:
            problem = f"The folder cannot be read: {error.strerror}. Check its permissions."
            yield FolderListing(folder, {}, problem)
            continue
        if _COLLECTION_MARK in files:
            # Photos may lie beside a collection's files, but none of its own parts is one.
            files = {name: facts for name, facts in files.items() if ".db" not in name}
            subfolders = [name for name in subfolders if name not in _COLLECTION_FOLDERS]
        yield FolderListing(folder, files)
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
            if stat.S_ISREG(status.st_mode):
                if not (name.startswith("._") or name.lower() in _PASSED_OVER_FILES):
                    files[name] = (status.st_size, status.st_mtime_ns)
            elif stat.S_ISDIR(status.st_mode):
                plain = name.lower()
                if not (plain in _PASSED_OVER_FOLDERS or plain.startswith(".trash")):
                    subfolders.append(name)
    return files, subfolders


def is_hidden(name: str) -> bool:
    return name.startswith(".")


def sidecars_among(names: Collection[str]) -> dict[str, str]:
    """Each file's XMP sidecar: `a.jpg.xmp`, or else `a.xmp`, in any letter case."""
    found = {name[:-4].lower(): name for name in names if name[-4:].lower() == ".xmp"}
    if not found:
        return {}
    pairs = (
        (name, found.get(plain) or found.get(plain.rpartition(".")[0]))
        for name in names
        if not (plain := name.lower()).endswith(".xmp")
    )
    return {name: sidecar for name, sidecar in pairs if sidecar}
