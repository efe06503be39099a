"""Reading what the collection knows about its photos."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Mask
from fieldsearch.store.database import LISTED, Database, Row, listed
from fieldsearch.store.files import full_path
from fieldsearch.store.store import Store

_PAGE = 2000
_SELECT = """
    SELECT p.id, p.width, p.height, p.taken_at, p.latitude, p.longitude, p.uncertainty, p.camera,
        t.name, t.common_name, l.name, p.rights_holder, p.inat_id, p.keywords, p.dataset_path,
        p.serial, p.site, p.species, p.subjects, p.time_source,
        r.path, d.path, f.name, r.id, f.folder_id, f.state
    FROM photos p
    LEFT JOIN taxa t ON t.id = p.taxon_id
    LEFT JOIN licences l ON l.id = p.licence_id
    LEFT JOIN files f ON f.photo_id = p.id
    LEFT JOIN folders d ON d.id = f.folder_id
    LEFT JOIN roots r ON r.id = d.root_id
"""


@dataclass(frozen=True)
class Photo:
    """A photo, seen through one of its files. Whatever is unknown is None."""

    id: int
    width: int | None
    height: int | None
    taken_at: str | None
    latitude: float | None
    longitude: float | None
    uncertainty_m: int | None
    camera: str | None
    taxon: str | None
    common_name: str | None
    licence: str | None
    rights_holder: str | None
    inat_id: int | None
    keywords: tuple[str, ...]
    # Absolute, or a data set's own relative path for a photo that came without a file.
    path: Path
    has_file: bool
    offline: bool
    _: KW_ONLY
    camera_serial: str | None = None
    site: str | None = None
    # Where `taken_at` came from: a value of `TimeSource`.
    time_source: str | None = None
    # From imports. `subjects` holds animal, blank, person or vehicle.
    species: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    # In a collapsed list, how many photos this one stands for, itself included.
    group_size: int = 1

    @property
    def can_be_opened(self) -> bool:
        return self.has_file and not self.offline

    def to_json(self) -> dict[str, Any]:
        path = str(self.path) if self.has_file else self.path.as_posix()
        lists = {name: [*value] for name, value in vars(self).items() if isinstance(value, tuple)}
        return {"id": self.id, "path": path, **vars(self)} | lists | {"path": path}


def count(db: Database) -> int:
    # No photo is ever deleted, and counting five million rows takes seconds.
    return int(
        db.value(
            "SELECT coalesce((SELECT max(id) FROM photos), 0) "
            "- (SELECT count(*) FROM photos WHERE hidden)"
        )
    )


def by_id(store: Store, ids: Sequence[int], folders: Container[int] = ()) -> dict[int, Photo]:
    """Each photo through its best file: one in `folders` if it has one, and one that is there."""
    away = store.presence.away()
    rows = store.db.rows(f"{_SELECT} WHERE p.id IN {LISTED} ORDER BY f.id DESC", listed(ids))

    def merit(row: Row) -> tuple[bool, ...]:
        name, root, folder, state = row[-4:]
        is_jpeg = bool(name) and name.lower().endswith((b".jpg", b".jpeg"))  # Quicker than its RAW.
        return folder in folders, state == "indexed" and root not in away, is_jpeg

    rows.sort(key=merit)
    return {number: _photo(row, away) for number, row in {row[0]: row for row in rows}.items()}


def each_file(store: Store, passing: Mask | None = None) -> Iterator[Photo]:
    """One entry for each file, and one for each photo that has none."""
    db, away = store.db, store.presence.away()
    last = db.value("SELECT max(id) FROM photos") or 0
    ids = np.arange(1, last + 1) if passing is None else np.flatnonzero(passing)
    sql = f"{_SELECT} WHERE p.id IN {LISTED} AND NOT p.hidden ORDER BY p.id, f.id"
    for first in range(0, len(ids), _PAGE):
        rows = db.rows(sql, listed(ids[first : first + _PAGE].tolist()))
        yield from (_photo(row, away) for row in rows)


def visible_among(db: Database, ids: list[int]) -> list[int]:
    return db.column(f"SELECT id FROM photos WHERE id IN {LISTED} AND NOT hidden", listed(ids))


def picture_digest(db: Database, photo_id: int) -> bytes | None:
    digest: bytes | None = db.value("SELECT picture FROM photos WHERE id = ?", photo_id)
    return digest


def _photo(row: Row, away: Container[int]) -> Photo:
    keywords, dataset_path, serial, site, species, subjects, time_source = row[13:20]
    *place, root_id, _, state = row[20:]
    has_file = root_id is not None
    path = full_path(*place) if has_file else Path(_with_suffix(dataset_path or ""))
    offline = state in ("offline", "replaced") or root_id in away
    values: Row = (*row[:13], _listed(keywords), path, has_file, offline)
    return Photo(
        *values,
        camera_serial=serial,
        site=site,
        time_source=time_source,
        species=_listed(species),
        subjects=_listed(subjects),
    )


def _listed(stored: str | None) -> tuple[str, ...]:
    return tuple(json.loads(stored)) if stored else ()


def _with_suffix(dataset_path: str) -> str:
    return dataset_path if "." in dataset_path[-5:] else f"{dataset_path}.jpg"
