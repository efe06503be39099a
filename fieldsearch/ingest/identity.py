"""Which photo a file shows, and recording that.

In order: the iNat24 path, its RAW or JPEG partner, a hash of the file, then a digest of the
picture. Two files with one picture are the same photo only if they agree on when it was taken,
since a camera trap can save the same black frame on many nights.
"""

import json
from dataclasses import replace

from fieldsearch.ingest.file_reader import Reading
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.media.metadata import Metadata, merged
from fieldsearch.store import datasets, files, knowledge
from fieldsearch.store.database import Database

# Or thousands of copies of one file would each read the tags of all the others.
_COPIES_MERGED = 20


def by_hash(db: Database, file_hash: bytes) -> tuple[int, Metadata] | None:
    """The photo and the tags of a file that has been decoded before."""
    sql = "SELECT photo_id, tags FROM file_hashes WHERE hash = ? AND tags NOT NULL"
    return next(((n, Metadata.from_text(tags)) for n, tags in db.rows(sql, file_hash)), None)


def recognise(db: Database, reading: Reading) -> int | None:
    """The photo that a file shows, judged by as much as has been read of it."""
    if reading.inat_key:
        return datasets.ids_of(db, [reading.inat_key]).get(reading.inat_key)
    found: int | None = reading.paired_with or db.value(
        "SELECT photo_id FROM file_hashes WHERE hash = ?", reading.file_hash
    )
    if found or reading.metadata is None:
        return found
    photo_id: int | None = db.value(
        "SELECT id FROM photos WHERE picture = ?1 AND (id = ?2 OR camera_time IS ?3) "
        "ORDER BY id IS ?2 DESC, id",
        *(reading.picture, reading.earlier_id, reading.metadata.taken_at),
    )
    # Imported vectors may be waiting for this file.
    for key in [] if photo_id else datasets.keys_of_file(reading.root, reading.path):
        sql = "SELECT id FROM photos WHERE dataset_path = ? AND picture IS NULL"
        photo_id = photo_id or db.value(sql, key)
    return photo_id


def record(db: Database, reading: Reading) -> int | None:
    """Write down what was read, within the caller's transaction. Returns the photo's id.

    The caller then has to settle the photo.
    """
    if reading.problem or reading.metadata is None:
        assert reading.problem
        _record_problem(db, reading, reading.problem)
        return None
    photo_id = recognise(db, reading)
    if photo_id is None and reading.inat_key:
        photo_id = datasets.ensure_photos(db, [reading.inat_key])[reading.inat_key]
    elif photo_id is None:
        photo_id = db.value("INSERT INTO photos DEFAULT VALUES RETURNING id")
    if reading.size and not (reading.is_raw and reading.paired_with):
        db.run(
            "UPDATE photos SET width = ?, height = ?, picture = ?, camera_time = ? WHERE id = ?",
            *(*reading.size, reading.picture, reading.metadata.taken_at, photo_id),
        )
    if not reading.inat_key:
        sql = "INSERT OR REPLACE INTO file_hashes VALUES (?, ?, ?)"
        db.run(sql, reading.file_hash, photo_id, reading.metadata.to_text())
    if reading.earlier_id not in (None, photo_id):
        _retire(db, reading, photo_id)
    tags = merged([reading.sidecar or Metadata(), reading.metadata])
    if reading.sidecar and reading.sidecar.keywords:
        tags = replace(tags, keywords=reading.sidecar.keywords)
    db.run(
        "UPDATE files SET photo_id = ?, state = 'indexed', reason = NULL, tags = ? WHERE id = ?",
        *(photo_id, tags.to_text(), reading.file_id),
    )
    if reading.sidecar_problem:
        db.run(
            "UPDATE files SET state = 'skipped', reason = ? WHERE name = ? "
            "AND folder_id = (SELECT folder_id FROM files WHERE id = ?)",
            *(reading.sidecar_problem, files.pack(reading.sidecar_name or ""), reading.file_id),
        )
    _describe(db, photo_id, reading.file_id, keep_known=bool(reading.inat_key))
    return photo_id


def _record_problem(db: Database, reading: Reading, problem: UnreadablePhoto) -> None:
    """A photo that the file once showed stays searchable."""
    db.run(
        # The wrong size makes the next scan try again.
        "UPDATE files SET state = 'skipped', reason = ?, size = iif(?, -1, size) WHERE id = ?",
        *(problem.reason, problem.may_pass, reading.file_id),
    )


def _describe(db: Database, photo_id: int, file_id: int, *, keep_known: bool) -> None:
    """From the tags of all its files, those with a sidecar first. iNat24's metadata is kept."""
    sources = db.column(
        "SELECT tags FROM files WHERE id IN (SELECT ?2 UNION SELECT * FROM (SELECT id FROM files "
        "WHERE photo_id = ?1 AND +state = 'indexed' ORDER BY id LIMIT ?3)) AND tags NOT NULL "
        "ORDER BY sidecar IS NULL, id",
        *(photo_id, file_id, _COPIES_MERGED),
    )
    tags = merged([*map(Metadata.from_text, sources)])
    values = dict(zip(("latitude", "longitude"), tags.position or (None, None), strict=True))
    facts = {"taken_at": tags.taken_at, "camera": tags.camera, "serial": tags.serial}
    facts["keywords"] = json.dumps(tags.keywords) if tags.keywords else None
    setting = "{0} = coalesce({0}, ?)" if keep_known else "{0} = ?"
    knowledge.uncover(db, photo_id)
    db.run(
        f"UPDATE photos SET {', '.join(map(setting.format, [*values, *facts]))}, hidden = 0 "
        "WHERE id = ?",
        *(*values.values(), *facts.values(), photo_id),
    )


def _retire(db: Database, reading: Reading, new_id: int) -> None:
    """The file shows another picture now.

    If both were taken at the same time it was edited: the old version leaves the results, and its
    verdicts and what was imported about it go to the new. Otherwise a camera has used the name
    again, and the old photo stays, offline.
    """
    old_id = reading.earlier_id
    times = db.column("SELECT camera_time FROM photos WHERE id IN (?, ?)", old_id, new_id)
    if edited := times[0] == times[1] or bool(reading.paired_with):
        db.run(
            "INSERT OR IGNORE INTO statements SELECT ?, import_id, facts FROM statements "
            "WHERE photo_id = ?",
            *(new_id, old_id),
        )
    if db.value("SELECT 1 FROM files WHERE photo_id = ? AND id != ?", old_id, reading.file_id):
        return
    if edited:
        db.run("UPDATE photos SET hidden = 1 WHERE id = ?", old_id)
        db.run("INSERT OR REPLACE INTO successors VALUES (?, ?)", old_id, new_id)
    else:
        db.run(
            "INSERT INTO files (folder_id, name, size, mtime_ns, photo_id, state) "
            "SELECT folder_id, name, -1, 0, ?, 'replaced' FROM files WHERE id = ?",
            *(old_id, reading.file_id),
        )
