"""The vectors that a reranking encoder has made of single views, kept so that none is made twice.

They are no part of a set, since a set holds all of a photo's views and these are a few.
"""

import numpy as np

from fieldsearch.base.arrays import Halves
from fieldsearch.store.database import Database
from fieldsearch.store.vectors.segments import HALF
from fieldsearch.store.views.view import View


def saved(db: Database, space_id: str, photo_id: int, view: View) -> Halves | None:
    """Return the vector that is kept for this view of a photo, if one is."""
    stored = db.value(
        "SELECT vector FROM reranked_views WHERE photo_id = ? AND space_id = ? AND view = ?",
        photo_id,
        space_id,
        view.key,
    )
    return np.frombuffer(stored, HALF).copy() if stored else None


def save(db: Database, space_id: str, photo_id: int, view: View, vector: Halves) -> None:
    """Keep a view's vector, unless the collection is read-only."""
    if db.writable:
        db.run(
            "INSERT OR REPLACE INTO reranked_views (photo_id, space_id, view, vector) "
            "VALUES (?, ?, ?, ?)",
            photo_id,
            space_id,
            view.key,
            vector.astype(HALF).tobytes(),
        )
