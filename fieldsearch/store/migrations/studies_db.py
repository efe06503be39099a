"""The tables of `studies.db`. Add steps; never edit a released one."""

import sqlite3

FORMAT = 1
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


def migrate(connection: sqlite3.Connection) -> None:
    for statement in _FORMAT_1:
        kind, _, rest = statement.partition(" ")
        connection.execute(f"CREATE {kind} IF NOT EXISTS {rest}")
