"""The manifests that name each search index's current files."""

from fieldsearch.store.database import Database


def kinds(db: Database, space_id: str) -> list[str]:
    """Return the kinds of index that a space has."""
    return db.column("SELECT kind FROM caches WHERE space_id = ?", space_id)


def manifest(db: Database, space_id: str, kind: str) -> str | None:
    """Return an index's manifest, as JSON, if there is one."""
    text: str | None = db.value(
        "SELECT manifest FROM caches WHERE space_id = ? AND kind = ?", space_id, kind
    )
    return text


def publish(db: Database, space_id: str, kind: str, text: str) -> None:
    """Make this the index's manifest."""
    with db.transaction():
        db.run(
            "INSERT OR REPLACE INTO caches (space_id, kind, manifest) VALUES (?, ?, ?)",
            space_id,
            kind,
            text,
        )


def withdraw(db: Database, space_id: str, kind: str, text: str) -> None:
    """Drop an index's manifest, unless another has taken its place."""
    with db.transaction():
        db.run(
            "DELETE FROM caches WHERE space_id = ? AND kind = ? AND manifest = ?",
            space_id,
            kind,
            text,
        )
