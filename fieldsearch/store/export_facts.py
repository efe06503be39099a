"""What exports need to know of a collection, beyond its photos and verdicts."""

from fieldsearch.store.database import Database


def first_study_uuid(studies: Database) -> str:
    """Return the uuid of the collection's first study, whose row is kept even if it is deleted."""
    return str(studies.value("SELECT json_extract(record, '$.uuid') FROM studies ORDER BY id"))
