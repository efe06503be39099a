"""What studies ask of `collection.db`: the names and contents by which photos are recognised."""

from collections.abc import Iterable

from fieldsearch.store import files
from fieldsearch.store.database import LISTED, Database, listed


def photo_ids_by_file_name(db: Database, folder_ids: Iterable[int]) -> dict[str, int | None]:
    """Return the photo of each file in these folders, or None for a file that has none yet."""
    rows = db.rows(
        f"SELECT name, photo_id FROM files WHERE folder_id IN {LISTED} "
        "AND state != 'replaced' ORDER BY state = 'indexed'",
        listed(folder_ids),
    )
    return {files.unpack(name): photo_id for name, photo_id in rows}


def content_keys(db: Database, photo_ids: Iterable[int]) -> list[bytes]:
    """Return, sorted, what identifies each of these photos in any collection that holds it."""
    return db.column(
        "SELECT coalesce(picture, CAST(dataset_path AS BLOB), x'') AS content FROM photos "
        f"WHERE id IN {LISTED} ORDER BY content",
        listed(photo_ids),
    )
