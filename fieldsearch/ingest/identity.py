"""Which photo a file shows, and recording that.

In order: the iNat24 path, a hash of the file, then a digest of the picture. Two files with one
picture are the same photo only if they agree on when it was taken, since a camera trap can save
the same black frame on many nights.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.arrays import Array, Floats
from fieldsearch.photos.decode import UnreadablePhoto
from fieldsearch.photos.metadata import Metadata
from fieldsearch.store import datasets
from fieldsearch.store.database import Database


@dataclass
class Reading:
    """One file on its way through the pipeline."""

    file_id: int
    root: Path
    path: Path
    # The photo that the file showed at the last look.
    earlier_id: int | None
    inat_key: str | None = None
    problem: UnreadablePhoto | None = None
    file_hash: bytes | None = None
    # These four stay None when the file is recognised without being decoded.
    picture: bytes | None = None
    size: tuple[int, int] | None = None
    metadata: Metadata | None = None
    thumbnail: bytes | None = None
    pixels: Array | None = None
    vector: Floats | None = None

    @property
    def identity(self) -> object:
        """Equal for two decoded files of the same photo."""
        return self.inat_key or (self.picture, self.metadata and self.metadata.taken_at)


def recognise(db: Database, reading: Reading) -> int | None:
    """The photo that a file shows, judged by as much as has been read of it."""
    if reading.inat_key:
        return datasets.ids_of(db, [reading.inat_key]).get(reading.inat_key)
    found: int | None = db.value(
        "SELECT photo_id FROM file_hashes WHERE hash = ?", reading.file_hash
    )
    if found or reading.metadata is None:
        return found
    photo_id: int | None = db.value(
        "SELECT id FROM photos WHERE picture = ?1 AND (id = ?2 OR taken_at IS ?3) "
        "ORDER BY id IS ?2 DESC, id",
        *(reading.picture, reading.earlier_id, reading.metadata.taken_at),
    )
    # Imported vectors may be waiting for this file.
    for key in [] if photo_id else datasets.keys_of_file(reading.root, reading.path):
        sql = "SELECT id FROM photos WHERE dataset_path = ? AND picture IS NULL"
        photo_id = photo_id or db.value(sql, key)
    return photo_id


def record(db: Database, reading: Reading) -> int | None:
    """Write down what was read, within the caller's transaction. Returns the photo's id."""
    if reading.problem:
        _record_problem(db, reading, reading.problem)
        return None
    photo_id = recognise(db, reading)
    if photo_id is None and reading.inat_key:
        photo_id = datasets.ensure_photos(db, [reading.inat_key])[reading.inat_key]
    elif photo_id is None:
        photo_id = db.value("INSERT INTO photos DEFAULT VALUES RETURNING id")
    if reading.metadata:
        _describe(db, photo_id, reading, reading.metadata)
    if reading.file_hash and not reading.inat_key:
        db.run("INSERT OR REPLACE INTO file_hashes VALUES (?, ?)", reading.file_hash, photo_id)
    db.run("UPDATE photos SET hidden = 0 WHERE id = ? AND hidden", photo_id)
    if reading.earlier_id not in (None, photo_id):
        _retire(db, reading, photo_id)
    db.run(
        "UPDATE files SET photo_id = ?, state = 'indexed', reason = NULL WHERE id = ?",
        *(photo_id, reading.file_id),
    )
    return photo_id


def _record_problem(db: Database, reading: Reading, problem: UnreadablePhoto) -> None:
    """A photo that the file once showed stays searchable."""
    db.run(
        # The wrong size makes the next scan try again.
        "UPDATE files SET state = 'skipped', reason = ?, size = iif(?, -1, size) WHERE id = ?",
        *(problem.reason, problem.may_pass, reading.file_id),
    )


def _describe(db: Database, photo_id: int, reading: Reading, metadata: Metadata) -> None:
    facts = {"taken_at": metadata.taken_at, "camera": metadata.camera}
    facts["keywords"] = json.dumps(metadata.keywords) if metadata.keywords else None
    position = dict(zip(("latitude", "longitude"), metadata.position or (None, None), strict=True))
    values = {**facts, **position}
    # What iNat24's metadata says of a photo wins over the file's own tags.
    setting = "{0} = coalesce({0}, ?)" if reading.inat_key else "{0} = ?"
    db.run(
        f"UPDATE photos SET {', '.join(map(setting.format, values))}, "
        "width = ?, height = ?, picture = ? WHERE id = ?",
        *(*values.values(), *(reading.size or ()), reading.picture, photo_id),
    )


def _retire(db: Database, reading: Reading, new_id: int) -> None:
    """The file shows another picture now.

    If both were taken at the same time it was edited, and the old version leaves the results.
    Otherwise a camera has used the name again, and the old photo stays, offline.
    """
    old_id = reading.earlier_id
    if db.value("SELECT 1 FROM files WHERE photo_id = ? AND id != ?", old_id, reading.file_id):
        return
    times = db.column("SELECT taken_at FROM photos WHERE id IN (?, ?)", old_id, new_id)
    if times[0] == times[1]:
        db.run("UPDATE photos SET hidden = 1 WHERE id = ?", old_id)
    else:
        db.run(
            "INSERT INTO files SELECT NULL, folder_id, name, -1, 0, ?, 'replaced', NULL "
            "FROM files WHERE id = ?",
            *(old_id, reading.file_id),
        )
