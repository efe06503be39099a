"""Which roots are there right now. It only looks at names, sizes and times, and writes nothing."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from fieldsearch.store import files
from fieldsearch.store.database import Database
from fieldsearch.store.files import Root

_SAMPLED_FOLDERS = 12
_SAMPLED_FILES = 24


class FileMatch(Enum):
    """How a file on disk compares with the record of it."""

    SAME = auto()
    # Only its time differs.
    TOUCHED = auto()
    CHANGED = auto()
    MISSING = auto()


@dataclass(frozen=True)
class Witness:
    """A file as it was when it was indexed, by its place within a root."""

    place: Path
    size: int
    mtime_ns: int
    photo_id: int

    def compare(self, root: Path) -> FileMatch:
        """Compare it with the file that is at its place within `root` now."""
        try:
            status = (root / self.place).stat()
        except OSError:
            return FileMatch.MISSING
        if status.st_size != self.size:
            return FileMatch.CHANGED
        return FileMatch.SAME if status.st_mtime_ns == self.mtime_ns else FileMatch.TOUCHED


def witnesses(db: Database, folder_ids: list[int]) -> list[Witness]:
    """Return a few files from all over these folders: the first and last of each one chosen."""
    found: dict[Path, Witness] = {}
    step = max(1, len(folder_ids) // _SAMPLED_FOLDERS)
    # Many folders hold only other folders, so the gaps are filled until there are enough.
    for first in range(step):
        chosen = folder_ids[first::step]
        for folder_id in chosen:
            from_each_end = 1 + _SAMPLED_FILES // (2 * len(chosen))
            for order in ("ASC", "DESC"):
                for witness in _first_files(db, folder_id, order, from_each_end):
                    found[witness.place] = witness
        if len(found) >= _SAMPLED_FOLDERS:
            break
    return list(found.values())


def witnesses_of(db: Database, root: Root) -> list[Witness]:
    """Return a few files from all over a root."""
    return witnesses(db, db.column("SELECT id FROM folders WHERE root_id = ?", root.id))


def volume(folder: Path) -> str | None:
    """Return a mark of the drive and the folder that are at a path, or None if nothing is."""
    try:
        status = folder.stat()
        device = os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else status.st_dev
    except OSError:
        return None
    return f"{device:x}:{status.st_ino}"


def _first_files(db: Database, folder_id: int, order: str, count: int) -> list[Witness]:
    rows = db.rows(
        "SELECT d.path, f.name, f.size, f.mtime_ns, f.photo_id FROM files f "
        "JOIN folders d ON d.id = f.folder_id WHERE f.folder_id = ? AND f.size > 0 "
        f"AND +f.state IN ('indexed', 'offline') ORDER BY f.id {order} LIMIT ?",
        folder_id,
        count,
    )
    return [
        Witness(files.full_path(b"", folder, name), size, mtime_ns, photo_id)
        for folder, name, size, mtime_ns, photo_id in rows
    ]


class Presence:
    """Tells quickly which roots are away. Any thread may use it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # While one known file is unchanged, a single look at it settles the matter.
        self._proofs: dict[Root, Witness] = {}

    def away(self) -> frozenset[int]:
        """Return the ids of the roots that are unplugged, or whose place another drive has."""
        return frozenset(root.id for root in files.roots(self._db) if not self._is_there(root))

    def _is_there(self, root: Root) -> bool:
        proof = self._proofs.get(root)
        if proof and proof.compare(root.path) is FileMatch.SAME:
            return True
        volume_now = volume(root.path)
        if volume_now is None:
            return False
        matches = {witness.compare(root.path): witness for witness in witnesses_of(self._db, root)}
        if FileMatch.SAME in matches:
            self._proofs[root] = matches[FileMatch.SAME]
            return True
        if root.displaced or matches.keys() == {FileMatch.MISSING}:
            return False
        return volume_now == root.volume or FileMatch.CHANGED not in matches
