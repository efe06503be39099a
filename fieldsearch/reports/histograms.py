"""Where and when some photos were taken, against the whole collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL.PngImagePlugin import PngInfo

from fieldsearch.base.arrays import Array
from fieldsearch.base.disk import exporting
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.collection import Collection
from fieldsearch.filters.columns import NOWHERE, Columns
from fieldsearch.filters.counts import by_hour, by_month
from fieldsearch.reports import world_map


@dataclass(frozen=True)
class Spread:
    """How some photos are spread over the year, the day and the world.

    Attributes:
        photos: How many there are.
        months: Those that have a date, by month from January.
        hours: Those that have a time of day, by the camera's hour from midnight.
        points: The positions of those that have one.
    """

    photos: int
    months: list[int]
    hours: list[int]
    points: world_map.Points

    @classmethod
    def of(cls, columns: Columns, chosen: Array) -> "Spread":
        """Count the photos that `chosen` picks out, as ids or as a mask."""
        latitudes = columns.latitude[chosen]
        longitudes = columns.longitude[chosen]
        placed = latitudes != NOWHERE
        return cls(
            photos=len(latitudes),
            months=by_month(columns.month[chosen]),
            hours=by_hour(columns.minute[chosen]),
            points=world_map.Points(longitudes[placed], latitudes[placed]),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the counts, without the positions."""
        return {
            "photos": self.photos,
            "with_position": len(self.points.latitudes),
            "with_date": sum(self.months),
            "with_hour": sum(self.hours),
            "months": self.months,
            "hours": self.hours,
        }


@dataclass(frozen=True)
class Overview:
    """The spread of some photos, and that of the whole collection."""

    chosen: Spread
    collection: Spread

    def whole_view(self, size: tuple[int, int]) -> world_map.MapExtent:
        """Return a view of this size, in pixels, that shows the whole collection."""
        return world_map.MapExtent.around(self.collection.points, size)

    def save_map(self, path: StrPath, size: tuple[int, int] = (1600, 900)) -> None:
        """Draw the chosen photos over the collection, and save the map as PNG.

        Args:
            path: A new file, or an earlier map.
            size: The width and height in pixels.

        Raises:
            InputError: Another file has that name.
        """
        tags = PngInfo()
        tags.add_text("Software", EXPORT_MARK)
        with exporting(path) as scratch:
            view = self.whole_view(size)
            picture = world_map.draw(view, self.collection.points, self.chosen.points)
            picture.save(scratch, "PNG", pnginfo=tags)

    def to_json(self) -> dict[str, Any]:
        """Return the counts under `chosen` and `collection`, as `overview --json` prints them."""
        return {"chosen": self.chosen.to_json(), "collection": self.collection.to_json()}


def overview(
    collection: Collection, photo_ids: Sequence[int] | Array, *, job: Job | None = None
) -> Overview:
    """Count photos by month and hour, and gather their positions for a map.

    Args:
        collection: The collection that holds them.
        photo_ids: The photos. Ids that the collection lacks are passed over.
        job: For progress and cancelling.

    Returns:
        Their histograms, beside the whole collection's. A photo with only a date has no hour.
    """
    columns = collection.engine.selector.columns.current(job or Job())
    ids = np.asarray(photo_ids, np.int64)
    ids = ids[(ids > 0) & (ids < len(columns.visible))]
    return Overview(
        chosen=Spread.of(columns, ids[columns.visible[ids]]),
        collection=Spread.of(columns, columns.visible),
    )
