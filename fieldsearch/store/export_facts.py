"""What exports need to know of a collection, beyond its photos and verdicts."""

from fieldsearch.store import files
from fieldsearch.store.database import Database


def first_study_uuid(studies: Database) -> str:
    """Return the uuid of the collection's first study, whose row is kept even if it is deleted."""
    return str(studies.value("SELECT json_extract(record, '$.uuid') FROM studies ORDER BY id"))


def folders_with_unread_files(db: Database) -> dict[int, str]:
    """Return the full path of each folder that has new files still to be indexed, by its id."""
    folder_ids = db.column(
        "SELECT DISTINCT folder_id FROM files "
        "WHERE state != 'indexed' AND state = 'pending' AND +photo_id IS NULL"
    )
    paths = files.folder_paths(db) if folder_ids else {}
    return {folder_id: paths[folder_id] for folder_id in folder_ids if folder_id in paths}
