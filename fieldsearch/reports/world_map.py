"""An offline map: Natural Earth's outlines, with photos counted into the dots that are drawn.

The world repeats to the east and west, so the date line is a meridian like any other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from fieldsearch.base.arrays import Array
from fieldsearch.filters.columns import DEGREE
from fieldsearch.filters.criteria import Box
from fieldsearch.reports import country_outlines

_DOT_PIXELS = 6
# A dot's radius, as a share of its cell: for one photo, and what the fullest cell adds.
_COLLECTION_RADIUS = 0.3
_CHOSEN_RADIUS = 0.4
_RADIUS_GROWTH = 0.25
# The map is drawn this many times too large and then reduced, which smooths its edges.
_OVERSAMPLING = 2
# `bincount` holds the GIL, so it is given few enough points not to stall the window.
_POINTS_AT_ONCE = 250_000
_CLOSEST_DEGREES_A_PIXEL = 1e-5
_LEAST_SPAN_DEGREES = 0.02
_SPAN_WITH_MARGIN = 1.25
# Points that leave no wider gap than this go round the world, and get the usual map.
_LEAST_GAP_DEGREES = 30
# A view this high or higher is not corrected for the narrowing of the meridians.
_FLAT_VIEW_DEGREES = 60
_MOST_NARROWING = 0.2
# Outlines are cut this far outside the view, so that the cut is not drawn as a border.
_CLIP_MARGIN_PIXELS = 2


class MapColours(NamedTuple):
    """The colours of a map. `collection` and `chosen` are for the two kinds of dot."""

    sea: str
    land: str
    border: str
    collection: str
    chosen: str


# Light, then dark.
COLOURS = (
    MapColours("#e3edf2", "#fbfbf8", "#bcc3bd", "#69736d", "#d9530b"),
    MapColours("#131a1e", "#272c2a", "#4c5550", "#98a39c", "#ff9147"),
)


@dataclass(frozen=True)
class Points:
    """Positions in parts of a degree, as the filter columns have them."""

    longitudes: Array
    latitudes: Array


@dataclass(frozen=True)
class MapExtent:
    """The part of the world that a map shows.

    Attributes:
        longitude: Of its centre.
        latitude: Of its centre.
        scale: The degrees of latitude in one pixel.
        size: Its width and height in pixels.
    """

    longitude: float
    latitude: float
    scale: float
    size: tuple[int, int]

    @classmethod
    def around(cls, points: Points, size: tuple[int, int]) -> "MapExtent":
        """Return a view of all the points, which leaves out the widest gap between longitudes."""
        if not len(points.latitudes):
            return cls(0, 0, 360, size).bounded()
        cut = _end_of_widest_gap(points)
        east_of_cut = (points.longitudes / DEGREE - cut) % 360
        west = cut + east_of_cut.min()
        east = cut + east_of_cut.max()
        south = points.latitudes.min() / DEGREE
        north = points.latitudes.max() / DEGREE
        degrees_wide = max(_LEAST_SPAN_DEGREES, _SPAN_WITH_MARGIN * (east - west))
        degrees_high = max(_LEAST_SPAN_DEGREES, _SPAN_WITH_MARGIN * (north - south))
        width, height = size
        scale = max(degrees_wide / width, degrees_high / height)
        return cls((west + east) / 2, (north + south) / 2, scale, size).bounded()

    @property
    def width(self) -> int:
        """The width in pixels."""
        return self.size[0]

    @property
    def height(self) -> int:
        """The height in pixels."""
        return self.size[1]

    @property
    def across(self) -> float:
        """The degrees of longitude in one pixel. Close up, a kilometre is as wide as it is high."""
        closeness = max(0.0, 1 - self.scale * self.height / _FLAT_VIEW_DEGREES)
        narrowing = math.cos(math.radians(self.latitude * closeness))
        return self.scale / max(_MOST_NARROWING, narrowing)

    def bounded(self) -> "MapExtent":
        """Return the nearest view that is neither too close, too far nor beyond a pole."""
        widest = max(360 / self.width, 180 / self.height)
        scale = min(widest, max(_CLOSEST_DEGREES_A_PIXEL, self.scale))
        furthest_latitude = max(0.0, 90 - scale * self.height / 2)
        latitude = _within(self.latitude, furthest_latitude)
        return MapExtent(_wrapped(self.longitude), latitude, scale, self.size)

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Return a pixel's longitude, which may lie beyond ±180, and its latitude."""
        longitude = self.longitude + (x - self.width / 2) * self.across
        latitude = self.latitude - (y - self.height / 2) * self.scale
        return longitude, latitude

    def pixel(self, longitude: Array | float, latitude: Array | float) -> tuple[Array, Array]:
        """Return the x and y of a position, or of arrays of positions, given in degrees."""
        x = np.subtract(longitude, self.longitude) / self.across + self.width / 2
        y = np.subtract(self.latitude, latitude) / self.scale + self.height / 2
        return x, y

    def moved(self, right: float, down: float) -> "MapExtent":
        """Return the view after the map is dragged by so many pixels."""
        longitude, latitude = self.place(self.width / 2 - right, self.height / 2 - down)
        return replace(self, longitude=longitude, latitude=latitude).bounded()

    def zoomed(self, factor: float, x: float, y: float) -> "MapExtent":
        """Return a view `factor` times closer, in which the place under this pixel stays there."""
        closer = replace(self, scale=self.scale / factor).bounded()
        longitude, latitude = self.place(x, y)
        new_x, new_y = closer.pixel(longitude, latitude)
        return closer.moved(x - float(new_x), y - float(new_y))

    def box(self, left: float, top: float, right: float, bottom: float) -> Box:
        """Return a rectangle of pixels as a filter's box, with no more digits than it can mean."""
        west, north = self.place(left, top)
        east, south = self.place(right, bottom)
        if east - west >= 360:
            west, east = -180, 180
        else:
            west, east = _wrapped(west), _wrapped(east)
        digits = max(1, math.ceil(-math.log10(self.scale)) + 1)
        return Box(
            west=round(float(west), digits),
            south=round(float(_within(south, 90)), digits),
            east=round(float(east), digits),
            north=round(float(_within(north, 90)), digits),
        )

    def turns(self, west: float, east: float) -> list[int]:
        """Return the multiples of 360 that bring something between these longitudes into view."""
        left, _ = self.place(0, 0)
        right, _ = self.place(self.width, 0)
        first = math.ceil((left - east) / 360)
        last = math.floor((right - west) / 360)
        return [360 * turn for turn in range(first, last + 1)]


def counts(view: MapExtent, points: Points) -> Array:
    """Return the number of points under each dot of the map, by row and column."""
    columns = math.ceil(view.width / _DOT_PIXELS)
    rows = math.ceil(view.height / _DOT_PIXELS)
    by_dot = np.zeros(rows * columns, np.int64)
    left, _ = view.place(0, 0)
    for first in range(0, len(points.latitudes), _POINTS_AT_ONCE):
        part = slice(first, first + _POINTS_AT_ONCE)
        longitudes = (points.longitudes[part] / DEGREE - left) % 360 + left
        x, y = view.pixel(longitudes, points.latitudes[part] / DEGREE)
        inside = (x < view.width) & (y >= 0) & (y <= view.height)
        column = (x[inside] / _DOT_PIXELS).astype(np.int64)
        row = np.minimum((y[inside] / _DOT_PIXELS).astype(np.int64), rows - 1)
        by_dot += np.bincount(row * columns + column, minlength=len(by_dot))
    return by_dot.reshape(rows, columns)


def draw(
    view: MapExtent, everything: Points, chosen: Points, *, dark: bool = False, ratio: float = 1
) -> Image.Image:
    """Draw the map, with the chosen points in colour over the collection's in grey.

    Args:
        view: The part of the world to show.
        everything: The positions of the whole collection.
        chosen: The positions to pick out.
        dark: Whether to use the dark theme's colours.
        ratio: The screen's pixels for each of the view's.
    """
    colours = COLOURS[dark]
    zoom = max(_OVERSAMPLING, math.ceil(ratio))
    picture = Image.new("RGB", (view.width * zoom, view.height * zoom), colours.sea)
    pen = ImageDraw.Draw(picture)
    outlines = [(outline * zoom).ravel().tolist() for outline in _outlines_in(view)]
    for outline in outlines:
        pen.polygon(outline, colours.land)
    for outline in outlines:
        pen.line(outline, colours.border, width=1)
    cell = _DOT_PIXELS * zoom
    _draw_dots(pen, counts(view, everything), cell, _COLLECTION_RADIUS, colours.collection)
    _draw_dots(pen, counts(view, chosen), cell, _CHOSEN_RADIUS, colours.chosen)
    size = (round(view.width * ratio), round(view.height * ratio))
    return picture.resize(size, Image.Resampling.BOX)


def _draw_dots(
    pen: ImageDraw.ImageDraw, by_dot: Array, cell: int, least_radius: float, colour: str
) -> None:
    rows, columns = np.nonzero(by_dot)
    fullness = np.log(by_dot[rows, columns]) / math.log(max(2, by_dot.max()))
    radii = cell * (least_radius + _RADIUS_GROWTH * fullness)
    for row, column, radius in zip(rows.tolist(), columns.tolist(), radii.tolist(), strict=True):
        pen.circle(((column + 0.5) * cell, (row + 0.5) * cell), radius, colour)


def _end_of_widest_gap(points: Points) -> int:
    """Return the whole degree of longitude at which the points begin, going east."""
    used = np.zeros(361, bool)
    used[points.longitudes // DEGREE + 180] = True
    degrees = np.flatnonzero(used)
    gaps = np.diff(degrees, append=degrees[0] + 360)
    if gaps.max() <= _LEAST_GAP_DEGREES:
        return -180
    after_the_gap = (int(gaps.argmax()) + 1) % len(degrees)
    return int(degrees[after_the_gap]) - 180


def _outlines_in(view: MapExtent) -> Iterator[Array]:
    """Yield the parts of the countries' outlines that the view shows, as closed rings of pixels."""
    _, north = view.place(0, 0)
    _, south = view.place(0, view.height)
    for outline in country_outlines.outlines():
        extent = max(outline.east - outline.west, outline.north - outline.south)
        if outline.south >= north or outline.north <= south or extent <= view.scale:
            continue
        longitudes, latitudes = outline.ring.T
        for turn in view.turns(outline.west, outline.east):
            ring = np.column_stack(view.pixel(longitudes + turn, latitudes))
            for axis, length in enumerate(view.size):
                ring = _clipped(ring, axis, edge=-_CLIP_MARGIN_PIXELS, inward=1)
                ring = _clipped(ring, axis, edge=length + _CLIP_MARGIN_PIXELS, inward=-1)
            if len(ring) > 2:
                yield np.vstack([ring, ring[:1]])


def _clipped(ring: Array, axis: int, edge: float, inward: int) -> Array:
    """Return the part of a polygon on one side of a line, by Sutherland and Hodgman's method."""
    depth = (ring[:, axis] - edge) * inward
    inside = depth >= 0
    if inside.all():
        return ring
    crosses = inside != np.roll(inside, -1)
    following = np.roll(ring, -1, axis=0)
    share = depth / np.where(crosses, depth - np.roll(depth, -1), 1)
    crossings = ring + share[:, None] * (following - ring)
    corners_and_crossings = np.stack([ring, crossings], axis=1)
    return np.asarray(corners_and_crossings[np.column_stack([inside, crosses])])


def _within(value: float, limit: float) -> float:
    return min(limit, max(-limit, value))


def _wrapped(longitude: float) -> float:
    return (longitude + 180) % 360 - 180
