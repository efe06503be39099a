"""Adding, merging and moving roots, and remembering a move until it is finished."""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath

from fieldsearch.store.database import Database
from fieldsearch.store.files import Root, folders_of, pack, unpack


class RelinkStage(StrEnum):
    """How far the following of a moved folder has come. The values are stored."""

    ROOTS_MOVED = "roots moved"
    STUDIES_MOVED = "studies moved"
    FINISHED = "finished"


@dataclass(frozen=True)
class Relink:
    """A folder's move to a new path."""

    old: Path
    new: Path
    # The folders, at or below `new`, in which photos of `old` were found.
    places: tuple[Path, ...]
    stage: RelinkStage


def add(db: Database, path: Path, volume: str) -> Root:
    """Add a root that has no folders yet."""
    sql = "INSERT INTO roots (path, volume) VALUES (?, ?) RETURNING id"
    return Root(db.value(sql, pack(path), volume), path, volume)


def absorb(db: Database, outer: Root, inner: Root) -> None:
    """Hand a root's folders to another root that it lies in, and delete it."""
    prefix = PurePosixPath(inner.path.relative_to(outer.path).as_posix())
    folders = folders_of(db, inner)
    with db.transaction():
        db.run_many(
            "UPDATE folders SET root_id = ?, path = ? WHERE id = ?",
            [(outer.id, pack(prefix / path), folder_id) for path, folder_id in folders.items()],
        )
        db.run("DELETE FROM roots WHERE id = ?", inner.id)


def save(db: Database, root: Root) -> None:
    """Store a root's path, its volume, and whether it is displaced."""
    db.run(
        "UPDATE roots SET path = ?, volume = ?, displaced = ? WHERE id = ?",
        pack(root.path),
        root.volume,
        root.displaced,
        root.id,
    )


def holds_photo(db: Database, root: Root, file_hash: bytes | None, picture: bytes | None) -> bool:
    """Say whether a file of this root is known to show the photo with this hash or picture."""
    return bool(
        db.value(
            "SELECT 1 FROM files f JOIN folders d ON d.id = f.folder_id WHERE +d.root_id = ? "
            "AND f.photo_id IN (SELECT photo_id FROM file_hashes WHERE hash = ? "
            "UNION SELECT id FROM photos WHERE picture = ?) LIMIT 1",
            root.id,
            file_hash,
            picture,
        )
    )


def relinks(db: Database) -> list[Relink]:
    """Return the moves that have been begun, the oldest first."""
    rows = db.rows("SELECT old, new, places, stage FROM relinks ORDER BY rowid")
    return [
        Relink(
            old=Path(unpack(old)),
            new=Path(unpack(new)),
            places=tuple(map(Path, json.loads(places))),
            stage=RelinkStage(stage),
        )
        for old, new, places, stage in rows
    ]


def save_relink(db: Database, relink: Relink) -> None:
    """Store a move, in place of any earlier one between the same paths."""
    db.run(
        "INSERT OR REPLACE INTO relinks (old, new, places, stage) VALUES (?, ?, ?, ?)",
        pack(relink.old),
        pack(relink.new),
        json.dumps([str(place) for place in relink.places]),
        relink.stage.value,
    )
