"""The tables of `studies.db`, as numbered migrations. Add steps; never edit a released one."""

import sqlite3

_FORMAT_1 = (
    # `key` is the name as it is compared, and is null once the study is deleted.
    "TABLE studies (id INTEGER PRIMARY KEY, key TEXT UNIQUE, record TEXT, revision INTEGER)",
    # A judged photo, by all that it can be recognised by, should collection.db be made again.
    "TABLE subjects (id INTEGER PRIMARY KEY, photo_id INTEGER, file_hash BLOB, picture BLOB, "
    "camera_time TEXT, dataset_path TEXT, path BLOB)",
    "TABLE actions (id INTEGER PRIMARY KEY, study_id INTEGER, reviewer TEXT, time TEXT, "
    "via TEXT, shown TEXT, state TEXT)",
    "INDEX actions_by_state ON actions (study_id, state, id)",
    "TABLE verdicts (action_id INTEGER, subject_id INTEGER, verdict TEXT, labels TEXT, "
    "note TEXT, PRIMARY KEY (action_id, subject_id)) WITHOUT ROWID",
    "TABLE samples (id INTEGER PRIMARY KEY, study_id INTEGER, kind TEXT, record TEXT)",
)


def m001_studies_and_verdicts(connection: sqlite3.Connection) -> None:
    """Create the tables."""
    for statement in _FORMAT_1:
        kind, _, rest = statement.partition(" ")
        connection.execute(f"CREATE {kind} IF NOT EXISTS {rest}")


def m002_seen_frames_and_lookups(connection: sqlite3.Connection) -> None:
    """Record which frames were looked at, and index what one verdict has to look up."""
    connection.execute("ALTER TABLE verdicts ADD COLUMN seen INTEGER NOT NULL DEFAULT 1")
    # Format 1 did not keep which frame of an event was shown. That is known only where the action
    # changed a single frame.
    connection.execute(
        "UPDATE verdicts SET seen = 0 WHERE action_id IN ("
        "SELECT id FROM actions JOIN verdicts ON action_id = id WHERE via = 'event' "
        "GROUP BY id HAVING count(*) > 1)"
    )
    connection.execute("CREATE INDEX verdicts_by_subject ON verdicts (subject_id)")
    for column in ("photo_id", "file_hash", "picture", "dataset_path", "path"):
        connection.execute(f"CREATE INDEX subjects_by_{column} ON subjects ({column})")
    # The edits of judged photos, so that a verdict follows one into a collection made afresh.
    connection.execute(
        "CREATE TABLE edits "
        "(picture BLOB, camera_time TEXT, later_picture BLOB, later_camera_time TEXT)"
    )
    connection.execute("CREATE UNIQUE INDEX edits_by_picture ON edits (picture, later_picture)")
    connection.execute("CREATE INDEX edits_by_later_picture ON edits (later_picture)")


_STEPS = (m001_studies_and_verdicts, m002_seen_frames_and_lookups)
FORMAT = len(_STEPS)


def migrate(connection: sqlite3.Connection) -> None:
    """Run the steps that the file has not had. The caller then sets its `user_version`."""
    (steps_done,) = connection.execute("PRAGMA user_version").fetchone()
    for step in _STEPS[steps_done:]:
        step(connection)
