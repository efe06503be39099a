"""Reading the names that photos are filtered and grouped by."""

import json
from typing import NamedTuple

from fieldsearch.store.database import Database


class PhotoLabels(NamedTuple):
    """The names that one photo has, from its own tags and from imports."""

    photo_id: int
    sequence: str | None
    site: str | None
    camera: str | None
    serial: str | None
    keywords: list[str]
    species: list[str]
    subjects: list[str]


def between(db: Database, first_id: int, last_id: int) -> list[PhotoLabels]:
    """Return the labels of the photos in this span of ids, leaving out those that have none."""
    rows = db.rows(
        "SELECT id, sequence, site, camera, serial, keywords, species, subjects FROM photos "
        "WHERE id BETWEEN ? AND ? "
        "AND coalesce(sequence, site, camera, serial, keywords, species, subjects) NOT NULL",
        first_id,
        last_id,
    )
    return [
        PhotoLabels(
            photo_id,
            sequence,
            site,
            camera,
            serial,
            _list(keywords),
            _list(species),
            _list(subjects),
        )
        for photo_id, sequence, site, camera, serial, keywords, species, subjects in rows
    ]


def _list(stored: str | None) -> list[str]:
    return json.loads(stored) if stored else []
