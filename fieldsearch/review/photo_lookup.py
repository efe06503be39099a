"""Which photos a reviewer means."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.collection import Collection
from fieldsearch.store import datasets, files
from fieldsearch.store import photos as stored
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.photos import Photo

MAX_AT_ONCE = 100_000
Named = int | np.integer | StrPath | Photo


def photo_ids(collection: Collection, photos: Named | Iterable[Named]) -> list[int]:
    """Raises if any is unknown, so that a command judges all of its photos or none."""
    given = [photos] if isinstance(photos, str) or not isinstance(photos, Iterable) else [*photos]
    require_few_enough(len(given))
    paths = [each for each in given if isinstance(each, str | os.PathLike)]
    found = iter(_by_path(collection, paths))

    def id_of(named: Named) -> int:
        if isinstance(named, str | os.PathLike):
            return next(found)
        return named.id if isinstance(named, Photo) else int(named)

    return list(dict.fromkeys(min(id_of(each), 2**62) for each in given))


def require_few_enough(count: int) -> None:
    if count > MAX_AT_ONCE:
        raise QueryError(f"That is {count:,} photos. Judge at most {MAX_AT_ONCE:,} at once.")


def with_their_events(collection: Collection, ids: list[int]) -> list[int]:
    events = collection.engine.selector.groups("events", Job())
    wanted = events[[number for number in ids if 0 < number < len(events)]]
    members = np.flatnonzero(np.isin(events, wanted, kind="table")).tolist()
    require_few_enough(len(members))
    return list(dict.fromkeys([*ids, *members]))


def frames_around(collection: Collection, photo_id: int, most: int) -> tuple[list[Photo], int]:
    """The nearest frames of a photo's event in the order they were taken, and the event's size."""
    events = collection.engine.selector.groups("events", Job())
    if not 0 < photo_id < len(events):
        return [], 0
    members = np.flatnonzero(events == events[photo_id])
    moments = collection.engine.selector.columns.current(Job()).moment[members]
    ids = members[np.argsort(moments, kind="stable")].tolist()
    first = max(0, min(ids.index(photo_id) - most // 2, len(ids) - most))
    known = stored.by_id(collection.engine.store, ids[first : first + most])
    return [known[number] for number in ids[first : first + most]], len(ids)


def _by_path(collection: Collection, paths: list[StrPath]) -> Iterable[int]:
    db, folders = collection.engine.store.db, dict[str, list[int]]()
    for number, place in files.folder_paths(db).items() if paths else ():
        folders.setdefault(os.path.normcase(place), []).append(number)
    listings: dict[str, dict[str, int]] = {}

    def look_up(path: Path) -> int | None:
        if (folder := os.path.normcase(path.parent)) not in listings:
            rows = db.rows(
                f"SELECT name, photo_id FROM files WHERE folder_id IN {LISTED} "
                "AND state != 'replaced' ORDER BY state = 'indexed'",
                listed(folders.get(folder, ())),
            )
            listings[folder] = {os.path.normcase(files.unpack(name)): n for name, n in rows}
        return listings[folder].get(os.path.normcase(path.name))

    for given in paths:
        # The file may itself be a link, or lie below one, and is indexed under that name.
        plain, key = Path(os.path.abspath(given)), datasets.path_key(os.fspath(given))
        spellings = (plain, absolute(plain.parent) / plain.name, absolute(given))
        found = next(filter(None, map(look_up, spellings)), None)
        if not (found := found or datasets.ids_of(db, [key]).get(key)):
            remedy = "Index its folder first." if os.path.isfile(plain) else "Check the path."
            raise InputError(
                f"{plain} is no photo of {collection.folder}. {remedy} Nothing was judged."
            )
        yield found
