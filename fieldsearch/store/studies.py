"""`studies.db`: a researcher's own work, apart so that no import makes a keypress wait.

Verdicts are only ever added. An action is one keypress or command, and undoing it marks it so. A
photo's verdict is that of the last action that stands.
"""

import json
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path

from fieldsearch.store.database import Database

FILE, FORMAT = "studies.db", 1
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


class StudiesFile:
    """It is made when the first study is. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / FILE, threading.Lock()
        self._db: Database | None = None

    @property
    def exists(self) -> bool:
        return self._path.exists()

    @property
    def db(self) -> Database:
        with self._lock:
            if self._db is None:
                db = Database(self._path, precious=True)
                try:
                    if not self.exists:
                        db.require_writable()
                    db.upgrade(FORMAT, _migrate)
                except BaseException:
                    db.close()
                    raise
                self._db = db
            return self._db

    def copy_to(self, folder: Path, advance: Callable[[int], object]) -> None:
        if self.exists:
            self.db.copy_to(folder / FILE, advance)

    def relink(self, old: Path, new: Path) -> None:
        """Filters that name a folder follow it."""
        if not self.exists:
            return
        with self.db.transaction():
            for number, text in self.db.rows("SELECT id, record FROM studies"):
                record = json.loads(text)
                if folders := [*map(Path, record["filters"].get("folders", ()))]:
                    moved = (
                        new / f.relative_to(old) if f.is_relative_to(old) else f for f in folders
                    )
                    record["filters"]["folders"] = [*map(str, moved)]
                    self.db.run(
                        "UPDATE studies SET record = ? WHERE id = ?", json.dumps(record), number
                    )

    def close(self) -> None:
        if self._db:
            self._db.close()


def _migrate(connection: sqlite3.Connection) -> None:
    for statement in _FORMAT_1:
        kind, _, rest = statement.partition(" ")
        connection.execute(f"CREATE {kind} IF NOT EXISTS {rest}")
