"""A camera can save one shot twice, as RAW and as JPEG. The two files show one photo."""

from fieldsearch.ingest.file_reader import Reading
from fieldsearch.media import decode, file_types
from fieldsearch.store import files
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.store import Store


def candidates(db: Database, file_ids: list[int]) -> dict[int, int]:
    """In these files' folders, each RAW file with the JPEG that has its name."""
    pairs: dict[int, int] = {}
    sql = f"SELECT DISTINCT folder_id FROM files WHERE id IN {LISTED}"
    for folder_id in db.column(sql, listed(file_ids)):
        rows = db.rows(
            "SELECT id, name FROM files WHERE folder_id = ? AND +state IN ('pending', 'indexed')",
            folder_id,
        )
        names = {number: files.unpack(name).lower() for number, name in rows}
        if raws := {n: name for n, name in names.items() if file_types.has_raw_name(name)}:
            others = {
                _stem(name): n for n, name in names.items() if file_types.has_developed_name(name)
            }
            pairs |= {n: others[_stem(name)] for n, name in raws.items() if _stem(name) in others}
    return pairs


def partners_photo(store: Store, reading: Reading) -> int | None:
    """The partner's photo, if the time agrees or, where there is none, the picture does.

    A JPEG that was known before keeps to itself, since it may have been edited.
    """
    if not (reading.partner_id and reading.metadata) or (reading.earlier_id and not reading.is_raw):
        return None
    for photo_id, time, picture in store.db.rows(
        "SELECT p.id, p.camera_time, p.picture FROM files f JOIN photos p ON p.id = f.photo_id "
        "WHERE f.id = ? AND f.state = 'indexed'",
        reading.partner_id,
    ):
        if time and reading.metadata.taken_at:
            return photo_id if time[:19] == reading.metadata.taken_at[:19] else None
        theirs = store.thumbnails.get(picture)
        if theirs and reading.thumbnail and decode.look_alike(theirs, reading.thumbnail):
            return int(photo_id)
    return None


def _stem(name: str) -> str:
    return name.rpartition(".")[0]
