"""Following a folder to its new path, and taking a folder out of a collection."""

from collections.abc import Callable
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.ingest import drives
from fieldsearch.ingest.report import IndexReport
from fieldsearch.ingest.scanner import require_folder
from fieldsearch.store import files
from fieldsearch.store.vectors import Space


def relink(
    space: Space, old: Path, new: Path, index: Callable[[list[Path]], IndexReport]
) -> IndexReport:
    """Point the collection's folders at `old` to `new`, and bring them up to date with `index`."""
    store = space.store
    require_folder(new)
    with space.writer():
        places, left_behind = drives.relink(store.db, old, new)
    store.studies.relink(old, new)
    report = index(places)
    files.drop_moved(store.db, left_behind, files.folders_under(store.db, places))
    report.offline = files.count_offline_photos(store.db, store.presence.away())
    return report


def forget(space: Space, folder: Path | None, *, offline_only: bool) -> int:
    """Take out a folder's photos, or only the offline ones, and return their number."""
    db = space.store.db
    away = space.store.presence.away() if offline_only else None
    if folder is None and not offline_only:
        raise InputError("Name the folder to forget.")
    ids = files.folders_under(db, [folder]) if folder else list(files.folder_paths(db))
    if folder and not ids:
        raise InputError(f"The collection has no photos from {folder}. Check the path.")
    with space.writer():
        return files.forget(db, ids, away)
