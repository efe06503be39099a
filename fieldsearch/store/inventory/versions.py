"""Files that have come to show another picture, and the photos that an edit has superseded.

A replacement is a question: was the file edited? Until it is answered, the earlier photo stays in
the collection, offline. A successor is the answer yes: the earlier photo is hidden, and its
verdicts count for the later.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.files import NOT_INDEXED, unpack
from fieldsearch.store.inventory.listings import UNKNOWN_SIZE
from fieldsearch.store.inventory.readings import FileRecord


@dataclass(frozen=True)
class FileReplacement:
    """One file's change from one photo to another."""

    id: int
    folder_id: int
    earlier_id: int
    later_id: int
    earlier_hash: bytes | None
    later_hash: bytes
    # Whether no file had shown the later picture before.
    later_is_new: bool


@dataclass(frozen=True)
class Succession:
    """A link from a photo to the one that it became when its file was edited."""

    earlier_id: int
    later_id: int
    # False for a link that format 5 made, which may be wrong.
    checked: bool


@dataclass(frozen=True)
class ShowingFile:
    """A file that still shows a photo, as far as is known."""

    id: int
    folder_id: int
    name: str


def add_replacement(
    db: Database, file: FileRecord, later_id: int, later_hash: bytes, *, later_is_new: bool
) -> None:
    """Record that a file, given as it was before, shows another photo now."""
    db.run(
        "INSERT INTO replacements (folder_id, earlier_id, later_id, earlier_hash, later_hash, "
        "later_is_new) VALUES (?, ?, ?, ?, ?, ?)",
        file.folder_id,
        file.photo_id,
        later_id,
        file.hash,
        later_hash,
        later_is_new,
    )


def keep_offline(db: Database, photo_id: int, file_id: int) -> None:
    """Leave a photo that has no other file at the place of one whose name it has lost."""
    db.run(
        "INSERT INTO files (folder_id, name, size, mtime_ns, photo_id, state) "
        "SELECT folder_id, name, ?1, 0, ?2, 'replaced' FROM files "
        "WHERE id = ?3 AND NOT EXISTS (SELECT 1 FROM files WHERE photo_id = ?2)",
        UNKNOWN_SIZE,
        photo_id,
        file_id,
    )


def answerable_replacements(db: Database) -> list[FileReplacement]:
    """Return the replacements in roots with no unread file, where no picture can still turn up."""
    rows = db.rows(
        f"""
        SELECT id, folder_id, earlier_id, later_id, earlier_hash, later_hash, later_is_new
        FROM replacements WHERE folder_id NOT IN (
            SELECT id FROM folders WHERE root_id IN (
                SELECT root_id FROM files JOIN folders d ON d.id = folder_id
                WHERE {NOT_INDEXED} AND state = 'pending'
            )
        )
        ORDER BY id
        """
    )
    return [FileReplacement(*row) for row in rows]


def close_replacement(db: Database, replacement: FileReplacement) -> bool:
    """Take a replacement off the list. Returns False if another job has done so already."""
    sql = "DELETE FROM replacements WHERE id = ? AND later_hash = ?"
    return db.run(sql, replacement.id, replacement.later_hash) > 0


def files_showing(db: Database, photo_id: int) -> list[ShowingFile]:
    """Return the files that showed a photo when last read, and have not been missed since."""
    rows = db.rows(
        "SELECT id, folder_id, name FROM files "
        "WHERE photo_id = ? AND +state IN ('indexed', 'pending') ORDER BY id",
        photo_id,
    )
    return [ShowingFile(file_id, folder_id, unpack(name)) for file_id, folder_id, name in rows]


def supersede(db: Database, earlier_id: int, later_id: int) -> None:
    """Hide a photo behind its later version, which takes over any files that still show it."""
    with db.transaction():
        db.run(
            "UPDATE file_hashes SET photo_id = ?1 WHERE hash IN "
            "(SELECT hash FROM files WHERE photo_id = ?2 AND +state = 'indexed')",
            later_id,
            earlier_id,
        )
        db.run(
            "DELETE FROM files WHERE photo_id = ? AND +state IN ('offline', 'replaced')", earlier_id
        )
        db.run(
            "UPDATE files SET photo_id = iif(state = 'indexed', ?, NULL) WHERE photo_id = ?",
            later_id,
            earlier_id,
        )
        db.run("UPDATE photos SET hidden = 1 WHERE id = ?", earlier_id)
        drop_succession(db, later_id)
        db.run(
            "INSERT OR REPLACE INTO successors (photo_id, successor_id, checked) VALUES (?, ?, 1)",
            earlier_id,
            later_id,
        )


def successions(db: Database) -> dict[int, Succession]:
    """Return every link that is in force, by its earlier photo, which is hidden."""
    rows = db.rows(
        "SELECT photo_id, successor_id, checked FROM successors "
        "JOIN photos ON id = photo_id AND hidden"
    )
    return {earlier: Succession(earlier, later, checked) for earlier, later, checked in rows}


def succession_from(db: Database, photo_id: int) -> Succession | None:
    """Return the link from a photo, if the photo is hidden and has one."""
    for later_id, checked in db.rows(
        "SELECT successor_id, checked FROM successors JOIN photos ON id = photo_id AND hidden "
        "WHERE photo_id = ?",
        photo_id,
    ):
        return Succession(photo_id, later_id, checked)
    return None


def earlier_versions(db: Database, photo_ids: Iterable[int]) -> set[int]:
    """Return the photos from which a chain of links leads to any of these."""
    return set(
        db.column(
            f"""
            WITH RECURSIVE earlier (id) AS (
                SELECT photo_id FROM successors WHERE successor_id IN {LISTED}
                UNION SELECT photo_id FROM successors JOIN earlier ON successor_id = earlier.id
            )
            SELECT id FROM earlier
            """,
            listed(photo_ids),
        )
    )


def unchecked_successions(db: Database) -> list[Succession]:
    """Return the links that format 5 made and that nothing has checked yet."""
    rows = db.rows("SELECT photo_id, successor_id FROM successors WHERE NOT checked ORDER BY 2")
    return [Succession(earlier_id, later_id, checked=False) for earlier_id, later_id in rows]


def confirm_succession(db: Database, earlier_id: int) -> None:
    """Record that the link from a photo has been found right."""
    db.run("UPDATE successors SET checked = 1 WHERE photo_id = ?", earlier_id)


def drop_succession(db: Database, earlier_id: int) -> None:
    """Delete the link from a photo, if there is one."""
    db.run("DELETE FROM successors WHERE photo_id = ?", earlier_id)


def restore_offline(db: Database, photo_id: int, usurper_id: int) -> None:
    """Bring a hidden photo back, offline, at the place of the photo that took its name."""
    file_id = db.value("SELECT min(id) FROM files WHERE photo_id = ?", usurper_id)
    if file_id is not None:  # Otherwise the folder has been forgotten since.
        keep_offline(db, photo_id, file_id)
        db.run("UPDATE photos SET hidden = 0 WHERE id = ?", photo_id)


def photos_revision(db: Database) -> float:
    """Return a number that changes whenever any photo is added or changed."""
    return float(db.value("SELECT total(revision) FROM photo_blocks"))
