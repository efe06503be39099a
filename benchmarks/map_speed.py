"""Drawing the map of five million points, against binning them with numpy's own histogram.

python -m benchmarks.map_speed
"""

import json

import numpy as np

from benchmarks.meters import parser, timed
from fieldsearch.filters.columns import DEGREE
from fieldsearch.reports import world_map

SIZE = (800, 400)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--points", type=int, default=5_000_000)
    count, random = arguments.parse_args().points, np.random.default_rng(0)
    degrees = (random.uniform(-180, 180, count), random.uniform(-60, 75, count))
    points = world_map.Points(*((each * DEGREE).astype(np.int32) for each in degrees))
    chosen = world_map.Points(points.longitudes[:200], points.latitudes[:200])
    whole = world_map.View.around(points, SIZE)
    baseline = timed(lambda _: np.histogram2d(*degrees, SIZE), range(3))[1]
    date_line = whole.zoomed(20, *map(float, whole.pixel(180, -17)))
    for name, view in (("the world", whole), ("over the date line", date_line)):
        took = timed(lambda view: world_map.draw(view, points, chosen), [view] * 5)[1]
        print(json.dumps({"view": name, "seconds": took, "times the baseline": took / baseline}))


if __name__ == "__main__":
    main()
