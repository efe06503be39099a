"""Reading what the collection knows about its photos."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.arrays import Mask
from fieldsearch.store.database import LISTED, Database, Row, listed
from fieldsearch.store.files import full_path

_PAGE = 2000
_SELECT = """
    SELECT p.id, p.width, p.height, p.taken_at, p.latitude, p.longitude, p.uncertainty, p.camera,
        t.name, t.common_name, l.name, p.rights_holder, p.inat_id, p.keywords, p.dataset_path,
        r.path, d.path, f.name, f.folder_id, f.state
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

    def to_json(self) -> dict[str, Any]:
        path = str(self.path) if self.has_file else self.path.as_posix()
        return {"id": self.id, "path": path, **vars(self)} | {
            "path": path,
            "keywords": [*self.keywords],
        }


def count(db: Database) -> int:
    # No photo is ever deleted, and counting five million rows takes seconds.
    return int(
        db.value(
            "SELECT coalesce((SELECT max(id) FROM photos), 0) "
            "- (SELECT count(*) FROM photos WHERE hidden)"
        )
    )


def by_id(db: Database, ids: Sequence[int], folders: Container[int] = ()) -> dict[int, Photo]:
    """Each photo through its best file: one in `folders` if it has one, and one that is there."""
    rows = db.rows(f"{_SELECT} WHERE p.id IN {LISTED} ORDER BY f.id DESC", listed(ids))
    rows.sort(key=lambda row: (row[-2] in folders, row[-1] == "indexed"))
    return {number: _photo(row) for number, row in {row[0]: row for row in rows}.items()}


def each_file(db: Database, passing: Mask | None = None) -> Iterator[Photo]:
    """One entry for each file, and one for each photo that has none."""
    last = db.value("SELECT max(id) FROM photos") or 0
    ids = np.arange(1, last + 1) if passing is None else np.flatnonzero(passing)
    sql = f"{_SELECT} WHERE p.id IN {LISTED} AND NOT p.hidden ORDER BY p.id, f.id"
    for first in range(0, len(ids), _PAGE):
        yield from map(_photo, db.rows(sql, listed(ids[first : first + _PAGE].tolist())))


def picture_digest(db: Database, photo_id: int) -> bytes | None:
    digest: bytes | None = db.value("SELECT picture FROM photos WHERE id = ?", photo_id)
    return digest


def _photo(row: Row) -> Photo:
    keywords, dataset_path, root, folder, name, _, state = row[13:]
    has_file = root is not None
    path = full_path(root, folder, name) if has_file else Path(_with_suffix(dataset_path or ""))
    words = tuple(json.loads(keywords)) if keywords else ()
    return Photo(*row[:13], words, path, has_file, state in ("offline", "replaced"))  # type: ignore[call-arg]


def _with_suffix(dataset_path: str) -> str:
    return dataset_path if "." in dataset_path[-5:] else f"{dataset_path}.jpg"
