"""Drawing the map of five million points, against binning them with numpy's own histogram.

python -m benchmarks.map_speed
"""

import json

import numpy as np

from benchmarks.meters import parser, timed
from fieldsearch.filters.columns import DEGREE
from fieldsearch.reports import world_map

SIZE = (800, 400)
CHOSEN_POINTS = 200
FIJI = (180, -17)


def main() -> None:
    """Print the time of each view, and its ratio to the baseline."""
    arguments = parser(__doc__)
    arguments.add_argument("--points", type=int, default=5_000_000)
    count = arguments.parse_args().points
    random = np.random.default_rng(0)
    longitudes = random.uniform(-180, 180, count)
    latitudes = random.uniform(-60, 75, count)
    points = world_map.Points(
        (longitudes * DEGREE).astype(np.int32), (latitudes * DEGREE).astype(np.int32)
    )
    chosen = world_map.Points(points.longitudes[:CHOSEN_POINTS], points.latitudes[:CHOSEN_POINTS])
    whole = world_map.MapExtent.around(points, SIZE)
    x, y = whole.pixel(*FIJI)
    views = {"the world": whole, "over the date line": whole.zoomed(20, float(x), float(y))}

    _, baseline = timed(lambda _: np.histogram2d(longitudes, latitudes, SIZE), range(3))
    for name, view in views.items():
        _, took = timed(lambda view: world_map.draw(view, points, chosen), [view] * 5)
        print(json.dumps({"view": name, "seconds": took, "times the baseline": took / baseline}))


if __name__ == "__main__":
    main()
