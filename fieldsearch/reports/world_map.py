"""An offline map: Natural Earth's outlines, with photos counted into the dots that are drawn.

The world repeats to the east and west, so the date line is a meridian like any other.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from fieldsearch.base.arrays import Array
from fieldsearch.base.locations import bundled
from fieldsearch.filters.columns import DEGREE
from fieldsearch.filters.criteria import Box

_DOT, _SMOOTHING, _POINTS_AT_ONCE = 6, 2, 250_000
_CLOSEST_DEGREES_A_PIXEL, _LEAST_SPAN = 1e-5, 0.02
# Sea, land, borders, the collection and the chosen: light, then dark.
COLOURS = (
    ("#e3edf2", "#fbfbf8", "#bcc3bd", "#69736d", "#d9530b"),
    ("#131a1e", "#272c2a", "#4c5550", "#98a39c", "#ff9147"),
)


@dataclass(frozen=True)
class Points:
    """In parts of a degree, as the filter columns have them."""

    longitudes: Array
    latitudes: Array


@dataclass(frozen=True)
class View:
    """Its centre, the degrees of latitude in one pixel, and its size in pixels."""

    longitude: float
    latitude: float
    scale: float
    size: tuple[int, int]

    @classmethod
    def around(cls, points: Points, size: tuple[int, int]) -> "View":
        """It leaves out the widest gap between the longitudes, wherever that is."""
        if not len(points.latitudes):
            return cls(0, 0, 360, size).bounded()
        used = np.zeros(361, bool)
        used[points.longitudes // DEGREE + 180] = True
        degrees = np.flatnonzero(used)
        gaps = np.diff(degrees, append=degrees[0] + 360)
        cut = degrees[(int(gaps.argmax()) + 1) % len(degrees)] - 180 if gaps.max() > 30 else -180
        east_of_cut = (points.longitudes / DEGREE - cut) % 360
        west, east = cut + east_of_cut.min(), cut + east_of_cut.max()
        south, north = points.latitudes.min() / DEGREE, points.latitudes.max() / DEGREE
        wide, high = (max(_LEAST_SPAN, 1.25 * span) for span in (east - west, north - south))
        middle = (north + south) / 2
        view = cls((west + east) / 2, middle, max(wide / size[0], high / size[1]), size)
        return view.bounded()

    @property
    def across(self) -> float:
        """The degrees of longitude in one pixel. Close up, a kilometre is as wide as it is high."""
        closeness = max(0.0, 1 - self.scale * self.size[1] / 60)
        return self.scale / max(0.2, math.cos(math.radians(self.latitude * closeness)))

    def bounded(self) -> "View":
        widest = max(360 / self.size[0], 180 / self.size[1])
        scale = min(widest, max(_CLOSEST_DEGREES_A_PIXEL, self.scale))
        room = max(0.0, 90 - scale * self.size[1] / 2)
        return View(
            _wrapped(self.longitude), min(room, max(-room, self.latitude)), scale, self.size
        )

    def place(self, x: float, y: float) -> tuple[float, float]:
        """A pixel's longitude, which may lie beyond ±180, and latitude."""
        east, south = x - self.size[0] / 2, y - self.size[1] / 2
        return self.longitude + east * self.across, self.latitude - south * self.scale

    def pixel(self, longitude: Array | float, latitude: Array | float) -> tuple[Array, Array]:
        x = np.subtract(longitude, self.longitude) / self.across + self.size[0] / 2
        return x, np.subtract(self.latitude, latitude) / self.scale + self.size[1] / 2

    def moved(self, right: float, down: float) -> "View":
        longitude, latitude = self.place(self.size[0] / 2 - right, self.size[1] / 2 - down)
        return replace(self, longitude=longitude, latitude=latitude).bounded()

    def zoomed(self, factor: float, x: float, y: float) -> "View":
        """The place under this pixel stays under it."""
        closer = replace(self, scale=self.scale / factor).bounded()
        longitude, latitude = self.place(x, y)
        now_x, now_y = closer.pixel(longitude, latitude)
        return closer.moved(x - float(now_x), y - float(now_y))

    def box(self, left: float, top: float, right: float, bottom: float) -> Box:
        (west, north), (east, south) = self.place(left, top), self.place(right, bottom)
        west, east = (-180, 180) if east - west >= 360 else (_wrapped(west), _wrapped(east))
        south, north = (min(90, max(-90, edge)) for edge in (south, north))
        digits = max(1, math.ceil(-math.log10(self.scale)) + 1)
        return Box(*(round(float(edge), digits) for edge in (west, south, east, north)))

    def turns(self, west: float, east: float) -> list[int]:
        """The multiples of 360 by which something between these longitudes comes into view."""
        left, right = self.place(0, 0)[0], self.place(self.size[0], 0)[0]
        first, last = math.ceil((left - east) / 360), math.floor((right - west) / 360)
        return [360 * turn for turn in range(first, last + 1)]


def counts(view: View, points: Points) -> Array:
    """The photos under each dot, by row and column."""
    columns, rows = (-(-length // _DOT) for length in view.size)
    found, left = np.zeros(rows * columns, np.int64), view.place(0, 0)[0]
    for first in range(0, len(points.latitudes), _POINTS_AT_ONCE):  # bincount holds the GIL.
        part = slice(first, first + _POINTS_AT_ONCE)
        longitudes = (points.longitudes[part] / DEGREE - left) % 360 + left
        x, y = view.pixel(longitudes, points.latitudes[part] / DEGREE)
        inside = (x < view.size[0]) & (y >= 0) & (y <= view.size[1])
        x, y = ((each[inside] / _DOT).astype(np.int64) for each in (x, y))
        found += np.bincount(np.minimum(y, rows - 1) * columns + x, minlength=len(found))
    return found.reshape(rows, columns)


def draw(
    view: View, everything: Points, chosen: Points, *, dark: bool = False, ratio: float = 1
) -> Image.Image:
    """`ratio` is the screen's pixels for each of the view's."""
    sea, land, border, *inks = COLOURS[dark]
    fine = max(_SMOOTHING, math.ceil(ratio))
    picture = Image.new("RGB", (view.size[0] * fine, view.size[1] * fine), sea)
    pen = ImageDraw.Draw(picture)
    outlines = [(outline * fine).ravel().tolist() for outline in _in_view(view)]
    for outline in outlines:
        pen.polygon(outline, land)
    for outline in outlines:
        pen.line(outline, border, 1)
    for points, ink, least in zip((everything, chosen), inks, (0.3, 0.4), strict=True):
        found = counts(view, points)
        rows, columns = np.nonzero(found)
        weights = np.log(found[rows, columns]) / math.log(max(2, found.max()))
        radii = _DOT * fine * (least + 0.25 * weights)
        centres = ((each + 0.5) * _DOT * fine for each in (columns, rows))
        for x, y, radius in zip(*(each.tolist() for each in (*centres, radii)), strict=True):
            pen.circle((x, y), radius, ink)
    return picture.resize([round(length * ratio) for length in view.size], Image.Resampling.BOX)


def _in_view(view: View) -> Iterator[Array]:
    north, south = view.place(0, 0)[1], view.place(0, view.size[1])[1]
    for ring, (west, lowest), (east, highest) in _rings():
        if lowest < north and highest > south and max(east - west, highest - lowest) > view.scale:
            for turn in view.turns(west, east):
                outline = np.column_stack(view.pixel(ring[:, 0] + turn, ring[:, 1]))
                for axis in (0, 1):
                    outline = _clipped(
                        _clipped(outline, axis, -2, 1), axis, view.size[axis] + 2, -1
                    )
                if len(outline) > 2:
                    yield np.vstack([outline, outline[:1]])


def _clipped(ring: Array, axis: int, edge: float, inward: int) -> Array:
    """The part of a polygon on one side of a line, by Sutherland and Hodgman's method."""
    depth = (ring[:, axis] - edge) * inward
    if (inside := depth >= 0).all():
        return ring
    crosses, following = inside != np.roll(inside, -1), np.roll(ring, -1, axis=0)
    share = depth / np.where(crosses, depth - np.roll(depth, -1), 1)
    both = np.stack([ring, ring + share[:, None] * (following - ring)], axis=1)
    return np.asarray(both[np.column_stack([inside, crosses])])


@cache
def _rings() -> list[tuple[Array, list[float], list[float]]]:
    """Each country's outlines with their corners, decoded from TopoJSON."""
    world = json.loads((bundled("resources") / "countries-50m.json").read_bytes())
    scale, shift = world["transform"]["scale"], world["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in world["arcs"]]
    rings = []
    for country in world["objects"]["countries"]["geometries"]:
        for polygon in country["arcs"] if country["type"] == "MultiPolygon" else [country["arcs"]]:
            for numbers in polygon:
                ring = np.vstack([arcs[n] if n >= 0 else arcs[~n][::-1] for n in numbers])
                ring[:, 0] = np.unwrap(ring[:, 0], period=360)
                if abs(ring[0, 0] - ring[-1, 0]) > 180:  # Antarctica closes over the pole.
                    ring = np.vstack([ring, [(ring[-1, 0], -90), (ring[0, 0], -90)]])
                rings.append((ring, ring.min(axis=0).tolist(), ring.max(axis=0).tolist()))
    return rings


def _wrapped(longitude: float) -> float:
    return (longitude + 180) % 360 - 180
