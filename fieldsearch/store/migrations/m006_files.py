"""Format 6: sources of time, codes for skipped files, and the evidence for edits."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils

# How each reason that format 5 could give began, and its code. The first that fits counts.
_CODES_OF_OLD_REASONS = (
    ("The file is empty", "empty"),
    ("It is a video", "video"),
    ("It is a sidecar", "lone_sidecar"),
    ("It is not a photo in a format that fieldsearch reads. It may be damaged", "damaged"),
    ("It is not a photo", "not_a_photo"),
    ("The file is over", "too_large"),
    ("The picture is", "too_large"),
    ("The file cannot be read", "unreadable"),
    ("The file is still being copied", "unfinished"),
    ("The file is damaged", "damaged"),
    ("There was too little memory", "out_of_memory"),
    ("The decoder crashed", "decoder_crashed"),
    ("Decoding it took over", "decoder_timed_out"),
    ("The sidecar cannot be read", "damaged_sidecar"),
    ("The folder is hidden", "hidden_folder"),
    ("The folder cannot be read", "unreadable_folder"),
    ("", "other"),
)


def m006_files(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    _extend_photos(db)
    _extend_files(db)
    _code_old_reasons(db)
    _add_unfinished_work(db)


def _extend_photos(db: "sqlite_utils.Database") -> None:
    db.execute("ALTER TABLE photos ADD COLUMN time_source TEXT")
    # A moment that is known only in UTC, kept until a position gives its local time.
    db.execute("ALTER TABLE photos ADD COLUMN utc_time TEXT")
    # For a photo that came as a vector alone: its picture's digest, if the embeddings gave it.
    db.execute("ALTER TABLE photos ADD COLUMN expected_picture BLOB")
    db.execute(
        "CREATE INDEX photos_expected ON photos (expected_picture) WHERE expected_picture NOT NULL"
    )
    # Format 5 took any picture with the same time for an edit, so its links have to be checked.
    db.execute("ALTER TABLE successors ADD COLUMN checked INTEGER NOT NULL DEFAULT 0")
    db.execute("CREATE INDEX successors_backwards ON successors (successor_id)")


def _extend_files(db: "sqlite_utils.Database") -> None:
    db.execute("ALTER TABLE files ADD COLUMN skip_code TEXT")
    db.execute("ALTER TABLE files ADD COLUMN hash BLOB")
    # The system's time of the last change of any kind, which a rename alters too.
    db.execute("ALTER TABLE files ADD COLUMN ctime_ns INTEGER")
    # Whether this name has shown another photo before.
    db.execute("ALTER TABLE files ADD COLUMN reused INTEGER NOT NULL DEFAULT 0")
    for table in ("files", "file_hashes"):
        db.execute(f"ALTER TABLE {table} ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE file_hashes ADD COLUMN size INTEGER")
    db.execute("ALTER TABLE file_hashes ADD COLUMN compression INTEGER")


def _code_old_reasons(db: "sqlite_utils.Database") -> None:
    for beginning, code in _CODES_OF_OLD_REASONS:
        db.execute(
            "UPDATE files SET skip_code = ? WHERE state != 'indexed' AND state = 'skipped' "
            "AND skip_code IS NULL AND coalesce(reason, '') LIKE ?",
            [code, f"{beginning}%"],
        )


def _add_unfinished_work(db: "sqlite_utils.Database") -> None:
    # Files that have come to show another picture, until it is known whether they were edited.
    db.execute(
        "CREATE TABLE replacements (id INTEGER PRIMARY KEY, folder_id INTEGER, earlier_id INTEGER, "
        "later_id INTEGER, earlier_hash BLOB, later_hash BLOB, later_is_new INTEGER)"
    )
    db.execute(
        "CREATE TABLE relinks (old BLOB, new BLOB, places TEXT, stage TEXT, PRIMARY KEY (old, new))"
    )
