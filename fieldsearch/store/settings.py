"""A collection's settings, each a text under a key."""

from fieldsearch.store.database import Database


def get(db: Database, key: str) -> str | None:
    """Return a setting, or None if it was never set."""
    value: str | None = db.value("SELECT value FROM settings WHERE key = ?", key)
    return value


def put(db: Database, key: str, value: str) -> None:
    """Save a setting, replacing any earlier value."""
    with db.transaction():
        db.run("INSERT OR REPLACE INTO settings (key, value) VALUES (?, ?)", key, value)
