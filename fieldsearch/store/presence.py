"""Which roots are there right now. It only looks at names, sizes and times, and writes nothing."""

import os
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.store import files
from fieldsearch.store.database import Database
from fieldsearch.store.files import Root

_SAMPLED_FOLDERS, _SAMPLED_FILES = 12, 24


@dataclass(frozen=True)
class Witness:
    """A file as it was when it was indexed, by its place within a root."""

    place: Path
    size: int
    mtime_ns: int
    photo_id: int

    def compare(self, root: Path) -> str:
        """One of: same, touched (only its time differs), changed, missing."""
        try:
            status = (root / self.place).stat()
        except OSError:
            return "missing"
        if status.st_size != self.size:
            return "changed"
        return "same" if status.st_mtime_ns == self.mtime_ns else "touched"


def witnesses(db: Database, folder_ids: list[int]) -> list[Witness]:
    """A few files from all over these folders."""
    found, step = {}, max(1, len(folder_ids) // _SAMPLED_FOLDERS)
    # Many folders hold only other folders, so the gaps are filled until there are enough.
    for first in range(step):
        chosen = folder_ids[first::step]
        for folder_id, order in ((n, order) for n in chosen for order in ("ASC", "DESC")):
            for folder, name, *facts in db.rows(
                "SELECT d.path, f.name, f.size, f.mtime_ns, f.photo_id FROM files f "
                "JOIN folders d ON d.id = f.folder_id WHERE f.folder_id = ? AND f.size > 0 AND "
                f"+f.state IN ('indexed', 'offline') ORDER BY f.id {order} LIMIT ?",
                *(folder_id, 1 + _SAMPLED_FILES // (2 * len(chosen))),
            ):
                found[folder, name] = Witness(files.full_path(b"", folder, name), *facts)
        if len(found) >= _SAMPLED_FOLDERS:
            break
    return list(found.values())


def witnesses_of(db: Database, root: Root) -> list[Witness]:
    return witnesses(db, db.column("SELECT id FROM folders WHERE root_id = ?", root.id))


def volume(folder: Path) -> str | None:
    try:
        status = folder.stat()
        device = os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else status.st_dev
    except OSError:
        return None
    return f"{device:x}:{status.st_ino}"


class Presence:
    """Any thread may use it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # While one known file is unchanged, a single look at it settles the matter.
        self._proofs: dict[Root, Witness] = {}

    def away(self) -> frozenset[int]:
        return frozenset(root.id for root in files.roots(self._db) if not self._is_there(root))

    def _is_there(self, root: Root) -> bool:
        if (proof := self._proofs.get(root)) and proof.compare(root.path) == "same":
            return True
        if (now := volume(root.path)) is None:
            return False
        seen = {each.compare(root.path): each for each in witnesses_of(self._db, root)}
        if "same" in seen:
            self._proofs[root] = seen["same"]
            return True
        if root.displaced or seen.keys() == {"missing"}:
            return False
        return now == root.volume or "changed" not in seen
