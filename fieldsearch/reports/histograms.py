"""Where and when some photos were taken, against the whole collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.disk import replacing, require_replaceable
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.collection import Collection
from fieldsearch.filters.columns import NOWHERE, Columns
from fieldsearch.filters.selection import by_hour, by_month
from fieldsearch.reports import world_map


@dataclass(frozen=True)
class Spread:
    """Photos by month from January and by hour from midnight, and those that have a position."""

    photos: int
    months: list[int]
    hours: list[int]
    points: world_map.Points

    @classmethod
    def of(cls, columns: Columns, chosen: Array) -> "Spread":
        latitude, longitude = columns.latitude[chosen], columns.longitude[chosen]
        placed = latitude != NOWHERE
        return cls(
            len(latitude),
            by_month(columns.month[chosen]),
            by_hour(columns.minute[chosen]),
            world_map.Points(longitude[placed], latitude[placed]),
        )

    def to_json(self) -> dict[str, Any]:
        counts = {"photos": self.photos, "with_position": len(self.points.latitudes)}
        return counts | {"months": self.months, "hours": self.hours}


@dataclass(frozen=True)
class Overview:
    chosen: Spread
    collection: Spread

    def whole_view(self, size: tuple[int, int]) -> world_map.View:
        return world_map.View.around(self.collection.points, size)

    def save_map(self, path: StrPath, size: tuple[int, int] = (1600, 900)) -> None:
        """As PNG."""
        require_replaceable(path := absolute(path), ())
        picture = world_map.draw(self.whole_view(size), self.collection.points, self.chosen.points)
        with replacing(path) as scratch:
            picture.save(scratch, "PNG")

    def to_json(self) -> dict[str, Any]:
        return {"chosen": self.chosen.to_json(), "collection": self.collection.to_json()}


def overview(
    collection: Collection, photo_ids: Sequence[int] | Array, *, job: Job | None = None
) -> Overview:
    columns, ids = (
        collection.engine.selector.columns.current(job or Job()),
        np.asarray(photo_ids, np.int64),
    )
    ids = ids[(ids > 0) & (ids < len(columns.visible))]
    return Overview(
        Spread.of(columns, ids[columns.visible[ids]]), Spread.of(columns, columns.visible)
    )
