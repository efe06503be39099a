"""Format 6: clips as photos, and what indexing remembers in order to make close-ups."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def m009_clips_and_close_ups(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    db.execute("ALTER TABLE photos ADD COLUMN kind TEXT NOT NULL DEFAULT 'photo'")
    db.execute("ALTER TABLE photos ADD COLUMN duration_s REAL")
    db.execute("ALTER TABLE photos ADD COLUMN animal_score REAL")
    # What is wrong with a file that could be read in part.
    db.execute("ALTER TABLE photos ADD COLUMN file_note TEXT")
    db.execute("CREATE INDEX photos_clips ON photos (id) WHERE kind = 'video'")

    # The user's switch, and what `auto` made of the folder when it held `judged_contents`.
    db.execute("ALTER TABLE folders ADD COLUMN close_ups TEXT NOT NULL DEFAULT 'auto'")
    db.execute("ALTER TABLE folders ADD COLUMN fixed_camera INTEGER")
    db.execute("ALTER TABLE folders ADD COLUMN judged_contents TEXT")
    db.execute("ALTER TABLE folders ADD COLUMN judged_with_probe INTEGER NOT NULL DEFAULT 0")

    # Kept from the encoding of a whole frame until its close-ups are made, or are not wanted.
    db.execute(
        "CREATE TABLE probe_maps (space_id TEXT, photo_id INTEGER, log_odds BLOB NOT NULL, "
        "PRIMARY KEY (space_id, photo_id))"
    )
    db.execute(
        "CREATE TABLE close_ups_due (space_id TEXT, folder_id INTEGER, photos INTEGER NOT NULL, "
        "PRIMARY KEY (folder_id, space_id)) WITHOUT ROWID"
    )
    db.execute(
        "CREATE TRIGGER folder_removed AFTER DELETE ON folders BEGIN "
        "DELETE FROM close_ups_due WHERE folder_id = OLD.id; END"
    )
