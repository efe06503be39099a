"""The tables that say what each row of a companion space shows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fieldsearch.base.arrays import Array, Ints
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.views.view import View, ViewSet


class StoredSet(NamedTuple):
    """Where one photo's views lie, and how they were chosen."""

    first_row: int
    size: int
    recipe: str
    poster_at_s: float | None


def sets_of(db: Database, space_id: str, photo_ids: Iterable[int] | Array) -> dict[int, StoredSet]:
    """Return, by photo id, the sets of those of these photos that have been given one."""
    rows = db.rows(
        "SELECT photo_id, first_row, count, recipe, poster_at_s FROM view_sets "
        f"WHERE space_id = ? AND photo_id IN {LISTED}",
        space_id,
        listed(photo_ids),
    )
    return {photo_id: StoredSet(*values) for photo_id, *values in rows}


def photos_given_views(db: Database, space_id: str) -> Ints:
    """Return the ids of the photos whose set has any view, whatever became of its vectors."""
    return _numbers(
        db.value(
            "SELECT group_concat(photo_id) FROM view_sets WHERE space_id = ? AND count > 0",
            space_id,
        )
    )


def views_at(db: Database, space_id: str, rows: Array) -> dict[int, View]:
    """Return what these rows show. Those of a set that has been replaced are left out."""
    views = {}
    for row, x, y, width, height, at_s in db.rows(
        f"SELECT row, x, y, width, height, at_s FROM views WHERE space_id = ? AND row IN {LISTED}",
        space_id,
        listed(rows),
    ):
        box = None if x is None else FrameBox(x, y, width, height)
        views[row] = View(box, at_s)
    return views


def frame_rows(db: Database, space_id: str, first_row: int) -> Ints:
    """Return the rows, from this one on, that hold a clip's whole frame."""
    return _numbers(
        db.value(
            "SELECT group_concat(row) FROM views INDEXED BY views_frames "
            "WHERE space_id = ? AND row >= ? AND kind = 'frame'",
            space_id,
            first_row,
        )
    )


def add_sets(
    db: Database, space_id: str, first_rows: Mapping[int, int], sets: Mapping[int, ViewSet]
) -> None:
    """Record these sets, whose views are in the order of their rows. Both go by photo id."""
    set_rows = []
    view_rows = []
    for photo_id, view_set in sets.items():
        first_row = first_rows[photo_id]
        poster_at_s = _real(view_set.poster_at_s)
        count = len(view_set.views)
        set_rows.append((space_id, photo_id, first_row, count, view_set.recipe, poster_at_s))
        for row, view in enumerate(view_set.views, first_row):
            x, y, width, height = map(_real, view.box or (None, None, None, None))
            at_s = _real(view.at_s)
            view_rows.append((space_id, row, photo_id, view.kind, x, y, width, height, at_s))
    db.run_many(
        "INSERT INTO view_sets (space_id, photo_id, first_row, count, recipe, poster_at_s) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        set_rows,
    )
    db.run_many(
        "INSERT INTO views (space_id, row, photo_id, kind, x, y, width, height, at_s) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        view_rows,
    )


def remove_sets(db: Database, space_id: str, sets: Mapping[int, StoredSet]) -> None:
    """Delete these sets, which are given by photo id, and their views."""
    db.run_many(
        "DELETE FROM views WHERE space_id = ? AND row >= ? AND row < ?",
        [(space_id, stored.first_row, stored.first_row + stored.size) for stored in sets.values()],
    )
    db.run(
        f"DELETE FROM view_sets WHERE space_id = ? AND photo_id IN {LISTED}", space_id, listed(sets)
    )


def _numbers(joined: str | None) -> Ints:
    """Read what `group_concat` gives, which is many times quicker than a row for each number."""
    return np.fromstring(joined or "", np.int64, sep=",")


def _real(number: float | None) -> float | None:
    """Make a Python float, since SQLite would store one of numpy's as bytes."""
    return None if number is None else float(number)
