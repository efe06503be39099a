"""Looking photos up by what they are: a file's hash, a picture's digest, a time of capture."""

from collections.abc import Iterable
from dataclasses import dataclass

from fieldsearch.store.database import LISTED, Database, Row, listed
from fieldsearch.store.files import READER_VERSION, unpack

_SHOT_COLUMNS = (
    "id, picture, camera_time, serial, width, height, dataset_path, expected_picture, hidden"
)
# Digests are bytes, which JSON cannot carry, so they are looked up this many at a time.
_DIGESTS_AT_ONCE = 500


@dataclass(frozen=True)
class Shot:
    """What tells one photo from another."""

    photo_id: int
    picture: bytes | None
    # What the tags inside its file say, which no import or sidecar changes.
    camera_time: str | None
    serial: str | None
    width: int | None
    height: int | None
    dataset_path: str | None
    # For a photo that came as a vector alone: its picture's digest, if the embeddings gave it.
    expected_picture: bytes | None
    hidden: bool


@dataclass(frozen=True)
class KnownBytes:
    """The content of a file that has been read before."""

    photo_id: int
    # Its own tags, as `Metadata.to_text` wrote them.
    tags: str | None
    # Whether an earlier version of fieldsearch read it last.
    outdated: bool
    size: int | None
    # A checksum of the settings with which it was saved.
    compression: int | None


def shots(db: Database, photo_ids: Iterable[int]) -> dict[int, Shot]:
    """Return these photos by id."""
    sql = f"SELECT {_SHOT_COLUMNS} FROM photos WHERE id IN {LISTED}"
    found = (Shot(*row) for row in db.rows(sql, listed(photo_ids)))
    return {photo.photo_id: photo for photo in found}


def shot(db: Database, photo_id: int) -> Shot:
    """Return a photo that is known to exist."""
    [row] = db.rows(f"SELECT {_SHOT_COLUMNS} FROM photos WHERE id = ?", photo_id)
    return Shot(*row)


def shots_showing(db: Database, pictures: Iterable[bytes]) -> dict[bytes | None, list[Shot]]:
    """Return the photos that show each of these pictures, the oldest first."""
    found: dict[bytes | None, list[Shot]] = {}
    sql = f"SELECT {_SHOT_COLUMNS} FROM photos WHERE picture IN ({{}}) ORDER BY id"
    for photo in (Shot(*row) for row in rows_by_digest(db, sql, pictures)):
        found.setdefault(photo.picture, []).append(photo)
    return found


def photo_showing(
    db: Database, picture: bytes, camera_time: str | None, earlier_id: int | None
) -> int | None:
    """Return the photo with this picture and time, or `earlier_id` if that has the picture.

    An earlier version of fieldsearch may have missed a photo's time, or given it a wrong zone. So
    until a photo has been read again, its time counts only by its clock, and only if it has one.
    """
    photo_id: int | None = db.value(
        f"""
        SELECT id FROM photos WHERE picture = ?1 AND (
            id = ?3 OR camera_time IS ?2 OR (
                (camera_time IS NULL OR substr(camera_time, 1, 19) = substr(?2, 1, 19))
                AND NOT EXISTS (
                    SELECT 1 FROM file_hashes
                    WHERE photo_id = photos.id AND reader_version = {READER_VERSION}
                )
            )
        )
        ORDER BY id IS ?3 DESC, camera_time IS ?2 DESC, id LIMIT 1
        """,
        picture,
        camera_time,
        earlier_id,
    )
    return photo_id


def neighbours_in_time(db: Database, photo: Shot, reach: int) -> list[int]:
    """Return the photos, within `reach` ids of one, that share its time or its lack of a time."""
    return db.column(
        "SELECT id FROM photos WHERE id BETWEEN ?1 - ?2 AND ?1 + ?2 AND id != ?1 "
        "AND picture NOT NULL AND substr(camera_time, 1, 19) IS substr(?3, 1, 19)",
        photo.photo_id,
        reach,
        photo.camera_time,
    )


def known_bytes(db: Database, file_hash: bytes | None) -> KnownBytes | None:
    """Return what is known of the file with this hash, if it has been read before."""
    for photo_id, tags, version, size, compression in db.rows(
        "SELECT photo_id, tags, reader_version, size, compression FROM file_hashes WHERE hash = ?",
        file_hash,
    ):
        return KnownBytes(photo_id, tags, version < READER_VERSION, size, compression)
    return None


def photos_by_hash(db: Database, file_hashes: Iterable[bytes]) -> dict[bytes | None, int]:
    """Return the photo of each of these hashes that is known."""
    sql = "SELECT hash, photo_id FROM file_hashes WHERE hash IN ({})"
    return dict(rows_by_digest(db, sql, file_hashes))


def hashes_of(db: Database, photo_ids: Iterable[int]) -> dict[int, list[bytes]]:
    """Return the hashes of all the files that have shown each photo, the first read first."""
    found: dict[int, list[bytes]] = {}
    for photo_id, file_hash in db.rows(
        f"SELECT photo_id, hash FROM file_hashes WHERE photo_id IN {LISTED} ORDER BY rowid",
        listed(photo_ids),
    ):
        found.setdefault(photo_id, []).append(file_hash)
    return found


def is_outdated(db: Database, photo_id: int) -> bool:
    """Say whether only an earlier version of fieldsearch has read a photo's files."""
    sql = "SELECT max(reader_version) < ? FROM file_hashes WHERE photo_id = ?"
    return bool(db.value(sql, READER_VERSION, photo_id))


def any_outdated(db: Database) -> bool:
    """Say whether any file was last read by an earlier version of fieldsearch."""
    sql = "SELECT 1 FROM file_hashes WHERE reader_version < ? LIMIT 1"
    return bool(db.value(sql, READER_VERSION))


def photo_of_file(db: Database, file_id: int | None) -> int | None:
    """Return the photo that a file shows, unless it has changed or gone since it was read."""
    sql = "SELECT photo_id FROM files WHERE id = ? AND state = 'indexed'"
    photo_id: int | None = db.value(sql, file_id)
    return photo_id


def file_names_of(db: Database, photo_id: int) -> list[str]:
    """Return the names of a photo's files, whatever has become of them."""
    return list(map(unpack, db.column("SELECT name FROM files WHERE photo_id = ?", photo_id)))


def rows_by_digest(db: Database, sql: str, digests: Iterable[bytes]) -> list[Row]:
    """Run a query for any number of digests, which take the place of its `{}`."""
    distinct = list(set(digests))
    rows = []
    for first in range(0, len(distinct), _DIGESTS_AT_ONCE):
        part = distinct[first : first + _DIGESTS_AT_ONCE]
        rows += db.rows(sql.format(", ".join("?" for _ in part)), *part)
    return rows
