"""The `samples` table: each random sample that a study has drawn, as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from fieldsearch.store.database import Database


def add(db: Database, study_id: int, kind: str, record: Mapping[str, Any]) -> None:
    """Save a sample."""
    sql = "INSERT INTO samples (study_id, kind, record) VALUES (?, ?, ?)"
    db.run(sql, study_id, kind, json.dumps(record))


def of_kind(db: Database, study_id: int, kind: str) -> list[dict[str, Any]]:
    """Return a study's samples of one kind, the oldest first."""
    sql = "SELECT record FROM samples WHERE study_id = ? AND kind = ? ORDER BY id"
    return [json.loads(record) for record in db.column(sql, study_id, kind)]
