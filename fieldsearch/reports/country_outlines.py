"""Natural Earth's outlines of countries, decoded from the bundled TopoJSON."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.locations import bundled


@dataclass(frozen=True)
class Outline:
    """A closed ring of longitudes and latitudes, with its bounds.

    One that crosses the date line goes on beyond ±180.
    """

    ring: Array
    west: float
    south: float
    east: float
    north: float


@cache
def outlines() -> list[Outline]:
    """Return every ring of every country."""
    world = json.loads((bundled("resources") / "countries-50m.json").read_bytes())
    transform = world["transform"]
    arcs = [
        np.cumsum(steps, axis=0) * transform["scale"] + transform["translate"]
        for steps in world["arcs"]
    ]
    found = []
    for country in world["objects"]["countries"]["geometries"]:
        polygons = country["arcs"] if country["type"] == "MultiPolygon" else [country["arcs"]]
        for polygon in polygons:
            found += [_outline(arcs, arc_numbers) for arc_numbers in polygon]
    return found


def _outline(arcs: list[Array], arc_numbers: list[int]) -> Outline:
    # In TopoJSON, -1 is the first arc backwards, -2 the second, and so on.
    ring = np.vstack(
        [arcs[number] if number >= 0 else arcs[~number][::-1] for number in arc_numbers]
    )
    ring[:, 0] = np.unwrap(ring[:, 0], period=360)
    first_longitude = ring[0, 0]
    last_longitude = ring[-1, 0]
    if abs(first_longitude - last_longitude) > 180:  # Antarctica closes over the pole.
        ring = np.vstack([ring, [(last_longitude, -90), (first_longitude, -90)]])
    west, south = ring.min(axis=0).tolist()
    east, north = ring.max(axis=0).tolist()
    return Outline(ring, west, south, east, north)
