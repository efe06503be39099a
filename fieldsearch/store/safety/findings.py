"""The questions that a check and a restore ask of the databases."""

from fieldsearch.store.database import LISTED, Database, listed


def decoded_photos(db: Database) -> dict[int, bytes]:
    """Return the picture's digest of each visible photo whose file has been decoded, by id."""
    return db.mapping("SELECT id, picture FROM photos WHERE picture NOT NULL AND NOT hidden")


def count_visible(db: Database, photo_ids: list[int]) -> int:
    """Count those of these photos that have not been taken out of the collection."""
    sql = f"SELECT count(*) FROM photos WHERE id IN {LISTED} AND NOT hidden"
    return int(db.value(sql, listed(photo_ids)))


def has_table(db: Database, name: str) -> bool:
    """Tell whether a database has a table of this name."""
    return bool(db.value("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", name))


def count_rows(db: Database, table: str) -> int:
    """Count the rows of one of fieldsearch's own tables."""
    return int(db.value(f'SELECT count(*) FROM "{table}"'))


def count_identifications(db: Database) -> int:
    """Count the identifications ever made. Only a `studies.db` of format 2 or later has any."""
    return count_rows(db, "identifications") if has_table(db, "identifications") else 0
