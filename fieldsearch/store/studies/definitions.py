"""The `studies` table: each study's definition as JSON, and a revision of its verdicts."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fieldsearch.store.database import Database


def names(db: Database) -> list[str]:
    """Return the names of the studies that are not deleted, the oldest first."""
    records = db.column("SELECT record FROM studies WHERE key NOT NULL ORDER BY id")
    return [json.loads(record)["name"] for record in records]


def find(db: Database, key: str) -> int | None:
    """Return the id of the study whose name compares as `key`, if there is one."""
    study_id: int | None = db.value("SELECT id FROM studies WHERE key = ?", key)
    return study_id


def add(db: Database, key: str, record: Mapping[str, Any]) -> int:
    """Start a study, unless another program just has, and return its id."""
    with db.transaction():
        db.run(
            "INSERT OR IGNORE INTO studies (key, record, revision) VALUES (?, ?, 0)",
            key,
            json.dumps(record),
        )
        return int(db.value("SELECT id FROM studies WHERE key = ?", key))


def read(db: Database, study_id: int) -> dict[str, Any]:
    """Return a study's definition."""
    return dict(json.loads(db.value("SELECT record FROM studies WHERE id = ?", study_id)))


def write(db: Database, study_id: int, key: str, record: Mapping[str, Any]) -> None:
    """Replace a study's definition. A deleted study stays deleted."""
    db.run(
        "UPDATE studies SET key = iif(key IS NULL, NULL, ?), record = ? WHERE id = ?",
        key,
        json.dumps(record),
        study_id,
    )


def delete(db: Database, study_id: int) -> None:
    """Take a study off the list and free its name. Its rows stay."""
    db.run("UPDATE studies SET key = NULL WHERE id = ?", study_id)


def revision(db: Database, study_id: int) -> int:
    """Return a number that rises whenever the study's verdicts change."""
    return int(db.value("SELECT revision FROM studies WHERE id = ?", study_id))


def raise_revision(db: Database, study_id: int) -> int:
    """Mark the study's verdicts as changed, and return the new revision."""
    sql = "UPDATE studies SET revision = revision + 1 WHERE id = ? RETURNING revision"
    return int(db.value(sql, study_id))


def relink_folders(db: Database, old: Path, new: Path) -> None:
    """Make every study's folder filters follow a folder that has moved from `old` to `new`."""

    def moved(folder: Path) -> Path:
        return new / folder.relative_to(old) if folder.is_relative_to(old) else folder

    with db.transaction():
        for study_id, text in db.rows("SELECT id, record FROM studies"):
            record = json.loads(text)
            folders = record["filters"].get("folders")
            if folders:
                record["filters"]["folders"] = [str(moved(Path(folder))) for folder in folders]
                db.run("UPDATE studies SET record = ? WHERE id = ?", json.dumps(record), study_id)
