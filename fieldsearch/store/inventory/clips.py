"""Clips' files, and the photos beside them, which may give them a time or own them."""

from collections.abc import Iterable
from typing import NamedTuple

from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.files import READER_VERSION, FileState, unpack
from fieldsearch.store.inventory.close_up_folders import CloseUpChoice


class ClipPlace(NamedTuple):
    """Where a clip's file lies, and how large it is."""

    folder_id: int
    choice: CloseUpChoice
    size: int


class TaggedFile(NamedTuple):
    """A file that has been read."""

    id: int
    folder_id: int
    photo_id: int
    name: str
    mtime_ns: int
    # As `Metadata.to_text` wrote them.
    tags: str
    duration_s: float | None


_SELECT = "SELECT f.id, f.folder_id, p.id, f.name, f.mtime_ns, f.tags, p.duration_s"


def places_of(db: Database, file_ids: Iterable[int]) -> dict[int, ClipPlace]:
    """Return these files' places by id."""
    rows = db.rows(
        "SELECT f.id, f.folder_id, d.close_ups, max(f.size, 1) "
        f"FROM files f JOIN folders d ON d.id = f.folder_id WHERE f.id IN {LISTED}",
        listed(file_ids),
    )
    return {
        file_id: ClipPlace(folder_id, CloseUpChoice(choice), size)
        for file_id, folder_id, choice, size in rows
    }


def clips_in(db: Database, folder_ids: Iterable[int]) -> list[TaggedFile]:
    """Return the files of the clips that are in these folders, a folder after another."""
    return _tagged(
        db,
        f"{_SELECT} FROM photos p INDEXED BY photos_clips CROSS JOIN files f ON f.photo_id = p.id "
        f"WHERE p.kind = 'video' AND +f.state = 'indexed' AND +f.folder_id IN {LISTED} "
        "ORDER BY f.folder_id",
        listed(folder_ids),
    )


def stills_in(db: Database, folder_id: int) -> list[TaggedFile]:
    """Return the files of the photos that are in a folder, without its clips."""
    return _tagged(
        db,
        f"{_SELECT} FROM files f CROSS JOIN photos p ON p.id = f.photo_id "
        "WHERE f.folder_id = ? AND +f.state = 'indexed' AND p.kind = 'photo' AND f.tags NOT NULL",
        folder_id,
    )


def set_tags(db: Database, file_id: int, tags: str) -> None:
    """Replace the tags that are recorded for a file."""
    db.run("UPDATE files SET tags = ? WHERE id = ?", tags, file_id)


def mark_live(db: Database, file_id: int) -> None:
    """Record that a file is the moving part of a Live Photo, and no item of its own."""
    db.run(
        "UPDATE files SET state = ?, reason = NULL, skip_code = NULL, reader_version = ? "
        "WHERE id = ?",
        FileState.LIVE_CLIP.value,
        READER_VERSION,
        file_id,
    )


def _tagged(db: Database, sql: str, parameter: object) -> list[TaggedFile]:
    return [
        TaggedFile(file_id, folder_id, photo_id, unpack(name), mtime_ns, tags, duration_s)
        for file_id, folder_id, photo_id, name, mtime_ns, tags, duration_s in db.rows(
            sql, parameter
        )
    ]
