"""Roots, folders and files: where the photos lie, and what became of each file.

A file's state is one of:
  pending   new or changed, and not read yet
  indexed   it shows the photo that it names
  skipped   it gives no picture, for the reason recorded
  offline   it was not there at the last look
  replaced  another photo has since been saved under its name
"""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fieldsearch.store.database import LISTED, Database, listed

_SAMPLED_FILES = 40
# Joins each file `f` to its folder `d` and root `r`.
PLACES = "JOIN folders d ON d.id = f.folder_id JOIN roots r ON r.id = d.root_id"


@dataclass(frozen=True)
class Root:
    id: int
    path: Path
    # Tells apart two drives that take turns at one path.
    volume: str


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


def pack(path: str | os.PathLike[str]) -> bytes:
    """A name as bytes, the same on every system and without loss."""
    text = os.fspath(path)
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


def unpack(stored: bytes) -> str:
    try:
        return stored.decode("utf-8", "surrogatepass" if os.name == "nt" else "surrogateescape")
    except UnicodeDecodeError:
        return stored.decode("utf-8", "surrogateescape")


def full_path(root: bytes, folder: bytes, name: bytes = b"") -> Path:
    return Path(unpack(root), unpack(folder), unpack(name))


def roots(db: Database) -> list[Root]:
    rows = db.rows("SELECT id, path, volume FROM roots ORDER BY id")
    return [Root(number, Path(unpack(path)), volume) for number, path, volume in rows]


def is_present(db: Database, root: Root) -> bool:
    """Whether what is at the root's path now is the folder that was indexed there."""
    try:
        volume = _volume(root.path)
    except OSError:
        return False
    if volume == root.volume:
        return True
    # A drive's number changes from one computer to the next, but its files do not.
    known = db.rows(
        "SELECT d.path, f.name, f.size FROM folders d JOIN files f ON f.folder_id = d.id "
        "WHERE d.root_id = ? AND f.state IN ('indexed', 'offline') LIMIT ?",
        *(root.id, _SAMPLED_FILES),
    )
    same = []
    for folder, name, size in known:
        try:
            same.append(full_path(pack(root.path), folder, name).stat().st_size == size)
        except OSError:
            continue
    return not known or 2 * sum(same) > len(same)


def root_for(db: Database, folder: Path) -> Root:
    """The root that holds `folder`. A new one takes over the roots that lie inside it."""
    with db.transaction():
        present = [root for root in roots(db) if is_present(db, root)]
        for root in reversed(present):
            if folder.is_relative_to(root.path):
                db.run("UPDATE roots SET volume = ? WHERE id = ?", _volume(root.path), root.id)
                return root
        volume = _volume(folder)
        new = db.value("INSERT INTO roots VALUES (NULL, ?, ?) RETURNING id", pack(folder), volume)
        for inner in {root.path: root for root in present}.values():
            if inner.path.is_relative_to(folder):
                prefix = PurePosixPath(inner.path.relative_to(folder).as_posix())
                db.run_many(
                    "UPDATE folders SET root_id = ?, path = ? WHERE id = ?",
                    [(new, pack(prefix / p), n) for p, n in folders_of(db, inner).items()],
                )
                db.run("DELETE FROM roots WHERE id = ?", inner.id)
        return Root(new, folder, volume)


def folders_of(db: Database, root: Root) -> dict[PurePosixPath, int]:
    rows = db.rows("SELECT path, id FROM folders WHERE root_id = ?", root.id)
    return {PurePosixPath(unpack(path)): number for path, number in rows}


def folder_paths(db: Database) -> dict[int, str]:
    """Every folder's full path, as text because there may be a great many."""
    rows = db.rows("SELECT d.id, r.path, d.path FROM folders d JOIN roots r ON r.id = d.root_id")
    return {n: os.path.normpath(os.path.join(unpack(r), unpack(d))) for n, r, d in rows}


def folders_under(db: Database, places: Iterable[Path]) -> list[int]:
    prefixes = tuple(os.path.normcase(os.path.join(place, "")) for place in places)
    return [
        number
        for number, path in folder_paths(db).items()
        if os.path.normcase(os.path.join(path, "")).startswith(prefixes)
    ]


def mark_missing(db: Database, column: str, ids: Iterable[int]) -> None:
    """Files that were not found go offline. Those that never gave a photo are dropped."""
    which, chosen = f"{column} IN {LISTED}", listed(ids)
    with db.transaction():
        db.run(f"DELETE FROM files WHERE {which} AND photo_id IS NULL", chosen)
        db.run(
            # A changed file that was not read yet has to look changed when it is back.
            "UPDATE files SET size = iif(state = 'indexed', size, -1), state = 'offline' "
            f"WHERE {which} AND state NOT IN ('offline', 'replaced')",
            chosen,
        )


def drop_old_names(db: Database, root: Root) -> None:
    """A missing file whose photo is elsewhere in the same root was moved or renamed."""
    db.run(
        "DELETE FROM files WHERE state != 'indexed' AND state IN ('offline', 'replaced') "
        "AND folder_id IN (SELECT id FROM folders WHERE root_id = ?1) AND EXISTS ("
        "SELECT 1 FROM files AS other JOIN folders d ON d.id = other.folder_id "
        "WHERE other.photo_id = files.photo_id AND other.state = 'indexed' AND d.root_id = ?1)",
        root.id,
    )


def forget(db: Database, folder_ids: list[int]) -> int:
    """Drop these folders, and hide the photos that then have no file. Returns their number."""
    inside, chosen = f"folder_id IN {LISTED}", listed(folder_ids)
    with db.transaction():
        hidden = db.run(
            f"UPDATE photos SET hidden = 1 WHERE id IN (SELECT photo_id FROM files WHERE {inside}) "
            f"AND NOT EXISTS (SELECT 1 FROM files WHERE photo_id = photos.id AND NOT {inside})",
            *(chosen, chosen),
        )
        db.run(f"DELETE FROM files WHERE {inside}", chosen)
        db.run(f"DELETE FROM folders WHERE id IN {LISTED}", chosen)
        db.run("DELETE FROM roots WHERE id NOT IN (SELECT root_id FROM folders)")
    return hidden


def skipped(db: Database) -> list[Skipped]:
    rows = db.rows(
        f"SELECT r.path, d.path, f.name, f.reason FROM files f {PLACES} "
        "WHERE f.state != 'indexed' AND f.state = 'skipped' ORDER BY 1, 2, 3"
    )
    return [Skipped(full_path(*row[:3]), row[3]) for row in rows]


def count_unread(db: Database, folder_ids: Collection[int] = ()) -> int:
    """New files that await indexing, in these folders or else in all."""
    return int(
        db.value(
            "SELECT count(*) FROM files WHERE state != 'indexed' AND state = 'pending' "
            f"AND +photo_id IS NULL AND (? OR +folder_id IN {LISTED})",
            *(not folder_ids, listed(folder_ids)),
        )
    )


def count_offline_photos(db: Database) -> int:
    return int(
        db.value(
            "SELECT count(DISTINCT photo_id) FROM files WHERE state != 'indexed' "
            "AND state IN ('offline', 'replaced') AND NOT EXISTS (SELECT 1 FROM files AS other "
            "WHERE other.photo_id = files.photo_id AND other.state IN ('indexed', 'pending'))"
        )
    )


def _volume(folder: Path) -> str:
    status = folder.stat()
    device = os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else status.st_dev
    return f"{device:x}:{status.st_ino}"
