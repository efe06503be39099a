"""A folder's photos and clips as close-ups need them, their probe maps and their animal scores."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fieldsearch.base.arrays import Floats
from fieldsearch.store.database import LISTED, Database, listed

_LOG_ODDS = np.dtype("<f2")


class FolderFrame(NamedTuple):
    """A decoded photo or clip, seen through one of a folder's files."""

    photo_id: int
    kind: str
    picture: bytes
    width: int
    height: int
    camera: str | None
    taken_at: str | None
    file_id: int
    name: bytes
    file_hash: bytes | None
    # Whether the file showed it at the last look.
    is_there: bool


def frames_in(db: Database, folder_id: int) -> list[FolderFrame]:
    """Return a folder's photos and clips in the order they were taken, each once.

    Of a photo's files, one that is there is chosen, and then a JPEG before its RAW.
    """
    rows = db.rows(
        """
        SELECT p.id, p.kind, p.picture, p.width, p.height, p.camera, p.taken_at,
            f.id, f.name, f.hash, f.state = 'indexed'
        FROM files f JOIN photos p ON p.id = f.photo_id
        WHERE f.folder_id = ? AND +f.state IN ('indexed', 'offline') AND +p.picture NOT NULL
        ORDER BY p.taken_at, f.name, f.id
        """,
        folder_id,
    )
    chosen: dict[int, FolderFrame] = {}
    for frame in map(FolderFrame._make, rows):
        rival = chosen.get(frame.photo_id)
        if rival is None or _merit(frame) > _merit(rival):
            chosen[frame.photo_id] = frame
    return list(chosen.values())


def only_in_hand_held_folders(db: Database, photo_ids: Iterable[int]) -> list[int]:
    """Return those of these photos whose every folder is left to `auto`, and judged hand-held."""
    return db.column(
        "SELECT photo_id FROM files f JOIN folders d ON d.id = f.folder_id "
        f"WHERE photo_id IN {LISTED} GROUP BY photo_id "
        "HAVING min(d.close_ups = 'auto' AND d.fixed_camera IS 0)",
        listed(photo_ids),
    )


def any_recipe_holds(db: Database, companion_id: str, words: str) -> bool:
    """Say whether these words are in the recipe of any set of views."""
    sql = "SELECT 1 FROM view_sets WHERE space_id = ? AND instr(recipe, ?) LIMIT 1"
    return bool(db.value(sql, companion_id, words))


def set_animal_scores(db: Database, scores: Mapping[int, float | None], *, replace: bool) -> None:
    """Store animal scores by photo id. Without `replace`, a photo that has one keeps it."""
    db.run_many(
        "UPDATE photos SET animal_score = ?1 "
        "WHERE id = ?2 AND animal_score IS NOT ?1 AND (?3 OR animal_score IS NULL)",
        [(score, photo_id, replace) for photo_id, score in scores.items()],
    )


def keep_probe_maps(db: Database, space_id: str, maps: Mapping[int, Floats]) -> None:
    """Store square probe maps by photo id."""
    db.run_many(
        "INSERT OR REPLACE INTO probe_maps (space_id, photo_id, log_odds) VALUES (?, ?, ?)",
        [(space_id, photo_id, odds.astype(_LOG_ODDS).tobytes()) for photo_id, odds in maps.items()],
    )


def probe_maps(db: Database, space_id: str, photo_ids: Iterable[int]) -> dict[int, Floats]:
    """Return, by photo id, the probe maps that are kept for these photos."""
    maps = {}
    for photo_id, stored in db.rows(
        f"SELECT photo_id, log_odds FROM probe_maps WHERE space_id = ? AND photo_id IN {LISTED}",
        space_id,
        listed(photo_ids),
    ):
        odds = np.frombuffer(stored, _LOG_ODDS).astype(np.float32)
        maps[photo_id] = odds.reshape(math.isqrt(odds.size), -1)
    return maps


def photos_with_probe_maps(db: Database, space_id: str) -> set[int]:
    """Return the ids of the photos for which a probe map is kept."""
    return set(db.column("SELECT photo_id FROM probe_maps WHERE space_id = ?", space_id))


def drop_probe_maps(db: Database, space_id: str, photo_ids: Iterable[int]) -> None:
    """Delete these photos' probe maps."""
    sql = f"DELETE FROM probe_maps WHERE space_id = ? AND photo_id IN {LISTED}"
    db.run(sql, space_id, listed(photo_ids))


def _merit(frame: FolderFrame) -> tuple[bool, bool]:
    is_jpeg = frame.name.lower().endswith((b".jpg", b".jpeg"))
    return frame.is_there, is_jpeg
