"""Format 6: the close-ups and clip frames whose vectors lie in companion spaces."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def m008_views(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    # `space_id` is the companion's. A whole frame has no box, and a photo's views no moment.
    db.execute(
        "CREATE TABLE views (space_id TEXT, row INTEGER, photo_id INTEGER NOT NULL, "
        "kind TEXT NOT NULL, x REAL, y REAL, width REAL, height REAL, at_s REAL, "
        "PRIMARY KEY (space_id, row)) WITHOUT ROWID"
    )
    db.execute("CREATE INDEX views_frames ON views (space_id, row) WHERE kind = 'frame'")
    # A count of 0 means that the photo was looked at, and has no further view.
    db.execute(
        "CREATE TABLE view_sets (space_id TEXT, photo_id INTEGER, first_row INTEGER NOT NULL, "
        "count INTEGER NOT NULL, recipe TEXT NOT NULL, poster_at_s REAL, "
        "PRIMARY KEY (space_id, photo_id)) WITHOUT ROWID"
    )
    db.execute(
        "CREATE TABLE reranked_views (photo_id INTEGER, space_id TEXT, view TEXT, vector BLOB, "
        "PRIMARY KEY (photo_id, space_id, view))"
    )
