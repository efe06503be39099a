"""The judged photos in `studies.db`, by all that they can be recognised by, and their edits."""

from collections.abc import Iterable
from typing import NamedTuple

from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.inventory.pictures import Shot, rows_by_digest

_SELECT = "SELECT id, photo_id, file_hash, picture, camera_time, dataset_path, path FROM subjects"


class Subject(NamedTuple):
    """A photo as it was when it was first judged."""

    id: int
    # Its id in the `collection.db` of that time, which may since have been made afresh.
    photo_id: int
    file_hash: bytes | None
    picture: bytes | None
    camera_time: str | None
    dataset_path: str | None
    path: bytes


class PictureVersion(NamedTuple):
    """A picture's digest, and the time in its file's tags."""

    picture: bytes
    camera_time: str | None


def add(db: Database, photo: Shot, file_hash: bytes | None, path: bytes) -> int:
    """Record a photo that is about to be judged, and return its subject's id."""
    return int(
        db.value(
            "INSERT INTO subjects (photo_id, file_hash, picture, camera_time, dataset_path, path) "
            "VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
            photo.photo_id,
            file_hash,
            photo.picture or photo.expected_picture,
            photo.camera_time,
            photo.dataset_path,
            path,
        )
    )


def by_id(db: Database, subject_ids: Iterable[int]) -> list[Subject]:
    """Return these subjects, the oldest first."""
    rows = db.rows(f"{_SELECT} WHERE id IN {LISTED} ORDER BY id", listed(subject_ids))
    return list(map(Subject._make, rows))


def after(db: Database, subject_id: int) -> list[Subject]:
    """Return the subjects that are newer than one, the oldest first."""
    return list(map(Subject._make, db.rows(f"{_SELECT} WHERE id > ? ORDER BY id", subject_id)))


def matching(
    db: Database, file_hashes: Iterable[bytes], pictures: Iterable[bytes], keys: Iterable[str]
) -> list[Subject]:
    """Return the subjects that have any of these hashes, pictures or keys, the oldest first."""
    rows = {
        *rows_by_digest(db, _SELECT + " WHERE file_hash IN ({})", file_hashes),
        *rows_by_digest(db, _SELECT + " WHERE picture IN ({})", pictures),
        *db.rows(f"{_SELECT} WHERE dataset_path IN {LISTED}", listed(keys)),
    }
    return sorted(map(Subject._make, rows), key=lambda subject: subject.id)


def add_edit(db: Database, earlier: Shot, later: Shot) -> None:
    """Record that one picture was edited into another."""
    db.run(
        "INSERT OR REPLACE INTO edits (picture, camera_time, later_picture, later_camera_time) "
        "VALUES (?, ?, ?, ?)",
        earlier.picture,
        earlier.camera_time,
        later.picture,
        later.camera_time,
    )


def later_versions(db: Database, version: PictureVersion) -> list[PictureVersion]:
    """Return all that a picture has been edited into, directly or not, the newest first.

    One picture with two times is two photos, so the clocks have to agree where both are known.
    """
    rows = db.rows(
        """
        WITH RECURSIVE later (edit, picture, camera_time) AS (
            SELECT rowid, later_picture, later_camera_time FROM edits WHERE picture = ?1
            AND coalesce(substr(camera_time, 1, 19) = substr(?2, 1, 19), TRUE)
            UNION SELECT edits.rowid, later_picture, later_camera_time
            FROM edits JOIN later ON edits.picture = later.picture
            AND coalesce(substr(edits.camera_time, 1, 19) = substr(later.camera_time, 1, 19), TRUE)
        )
        SELECT picture, camera_time FROM later ORDER BY edit DESC
        """,
        version.picture,
        version.camera_time,
    )
    return list(map(PictureVersion._make, rows))


def earlier_pictures(db: Database, pictures: Iterable[bytes]) -> set[bytes]:
    """Return all the pictures that have been edited into any of these, directly or not."""
    sql = """
        WITH RECURSIVE earlier (picture) AS (
            SELECT picture FROM edits WHERE later_picture IN ({})
            UNION SELECT edits.picture FROM edits JOIN earlier ON later_picture = earlier.picture
        )
        SELECT picture FROM earlier
    """
    return {picture for (picture,) in rows_by_digest(db, sql, pictures)}
