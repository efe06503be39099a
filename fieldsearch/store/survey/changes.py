"""The `survey_changes` table, from which any program learns what another has identified."""

from fieldsearch.store.database import Database


def revision(db: Database) -> int:
    """Return a number that rises whenever an identification, a species or a station changes."""
    return int(db.value("SELECT max(revision) FROM survey_changes") or 0)


def note(db: Database, action_id: int | None) -> None:
    """Record that an identification was made, undone or redone. None is any other change."""
    db.run("INSERT INTO survey_changes (action_id) VALUES (?)", action_id)


def since(db: Database, known_revision: int) -> set[int | None]:
    """Return what was given to `note` after a revision."""
    return set(db.column("SELECT action_id FROM survey_changes WHERE revision > ?", known_revision))
