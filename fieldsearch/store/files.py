"""Roots, folders and files: where the photos lie, and what became of each file.

A file's state is one of:
  pending   new or changed, and not read yet
  indexed   it shows the photo that it names
  skipped   it gives no picture, for the reason recorded
  sidecar   it holds the tags of a photo beside it
  offline   it was not there at the last look
  replaced  another photo has since been saved under its name
"""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fieldsearch.store.database import LISTED, Database, listed

# Joins each file `f` to its folder `d` and root `r`.
PLACES = "JOIN folders d ON d.id = f.folder_id JOIN roots r ON r.id = d.root_id"


@dataclass(frozen=True)
class Root:
    id: int
    path: Path
    # Tells apart two drives that take turns at one path.
    volume: str
    # Whether another drive was in its place at the last close look.
    displaced: bool = False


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
    rows = db.rows("SELECT id, path, volume, displaced FROM roots ORDER BY id")
    return [Root(n, Path(unpack(path)), volume, bool(flag)) for n, path, volume, flag in rows]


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


def forget(db: Database, folder_ids: list[int], away: Iterable[int] | None = None) -> int:
    """Drop these folders' files, and hide the photos that then have none. Returns their number.

    With `away`, which lists the roots that are not there, only offline files are dropped.
    """
    inside = "folder_id IN (SELECT value FROM json_each(?1))"
    given = [listed(folder_ids)]
    if away is not None:
        inside += f" AND (state IN ('offline', 'replaced') OR {_in_roots('?2')})"
        given.append(listed(away))
    with db.transaction():
        hidden = db.run(
            f"UPDATE photos SET hidden = 1 WHERE id IN (SELECT photo_id FROM files WHERE {inside}) "
            f"AND NOT EXISTS (SELECT 1 FROM files WHERE photo_id = photos.id AND NOT ({inside}))",
            *given,
        )
        db.run(f"DELETE FROM files WHERE {inside}", *given)
        drop_empty_folders(db, folder_ids)
    return hidden


def drop_moved(db: Database, old_ids: list[int], new_ids: list[int]) -> None:
    """Drop the files of the old folders whose photos are in the new ones."""
    old_ids = sorted({*old_ids} - {*new_ids})
    with db.transaction():
        db.run(
            f"DELETE FROM files WHERE folder_id IN {LISTED} AND (photo_id IS NULL OR photo_id IN ("
            f"SELECT photo_id FROM files WHERE +state = 'indexed' AND folder_id IN {LISTED}))",
            *(listed(old_ids), listed(new_ids)),
        )
        drop_empty_folders(db, old_ids)


def drop_empty_folders(db: Database, folder_ids: list[int]) -> None:
    empty = "NOT EXISTS (SELECT 1 FROM files WHERE folder_id = folders.id)"
    db.run(f"DELETE FROM folders WHERE id IN {LISTED} AND {empty}", listed(folder_ids))
    db.run("DELETE FROM roots WHERE id NOT IN (SELECT root_id FROM folders)")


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


def count_offline_photos(db: Database, away: Collection[int]) -> int:
    """Those none of whose files is there. `away` lists the roots that are not."""
    return int(
        db.value(
            "SELECT count(*) FROM (SELECT photo_id FROM files WHERE state != 'indexed' AND state "
            f"IN ('offline', 'replaced') UNION SELECT photo_id FROM files WHERE {_in_roots('?1')}"
            ") AS lost WHERE photo_id NOT NULL AND NOT EXISTS (SELECT 1 FROM files WHERE photo_id "
            f"= lost.photo_id AND state IN ('indexed', 'pending') AND NOT +{_in_roots('?1')})",
            listed(away),
        )
    )


def accounts(db: Database) -> dict[str, int]:
    """What became of every file. A duplicate shows a photo that another file shows too."""
    states = db.mapping("SELECT state, count(*) FROM files GROUP BY 1")
    photos = db.value("SELECT count(DISTINCT photo_id) FROM files WHERE state = 'indexed'")
    return {
        "indexed": photos,
        "duplicates": states.get("indexed", 0) - photos,
        "sidecars": states.get("sidecar", 0),
        "skipped": states.get("skipped", 0),
        "waiting": states.get("pending", 0),
        "missing": states.get("offline", 0) + states.get("replaced", 0),
    }


def _in_roots(ids: str) -> str:
    roots = f"SELECT value FROM json_each({ids})"
    return f"folder_id IN (SELECT id FROM folders WHERE root_id IN ({roots}))"
