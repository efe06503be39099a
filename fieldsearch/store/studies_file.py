"""`studies.db`: a researcher's own work, apart so that no import makes a keypress wait.

Verdicts are only ever added. An action is one keypress or command, and undoing it marks it so. A
photo's verdict is that of the last action that stands.
"""

import json
import threading
from collections.abc import Callable
from pathlib import Path

from fieldsearch.store.database import Database
from fieldsearch.store.migrations import studies_db

FILE = "studies.db"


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
                    db.upgrade(studies_db.FORMAT, studies_db.migrate)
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
