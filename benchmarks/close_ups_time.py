"""How much longer indexing takes by default than with close-ups off, for traps and for wild.

python -m benchmarks.close_ups_time WORK [--photos N]

Whole folders are drawn at random until they hold that many photos. Starting the model counts.
"""

import json
import random
import shutil
import time
from pathlib import Path

from benchmarks.meters import parser
from fieldsearch import Collection

_WARM_UP_PHOTOS = 3


def copy_sample(source: Path, destination: Path, photos: int) -> int:
    """Copy folders, none of over a third of the sample, and return how many photos they hold."""
    folders = sorted({path.parent for path in source.rglob("*.jpg")})
    random.Random(0).shuffle(folders)
    copied = 0
    for folder in folders:
        count = len(list(folder.iterdir()))
        if copied < photos and count <= photos / 3:
            shutil.copytree(folder, destination / folder.relative_to(source))
            copied += count
    return copied


def index(collection_folder: Path, photos: Path, close_ups: str) -> tuple[float, int]:
    """Index into a new collection. Return the seconds, and how many photos got an animal score."""
    with Collection(collection_folder) as collection:
        started = time.perf_counter()
        collection.add(photos, close_ups=close_ups)
        seconds = time.perf_counter() - started
        return seconds, sum(photo.animal_score is not None for photo in collection.photos())


def main() -> None:
    """Print the figures as JSON."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="an empty scratch folder")
    arguments.add_argument("--photos", type=int, default=150, help="how many of each set")
    options = arguments.parse_args()
    # Otherwise the first timed run would pay for imports, and for reading the model from disk.
    warm_up = options.work / "warm-up"
    copy_sample(options.data / "traps" / "train", warm_up, _WARM_UP_PHOTOS)
    index(options.work / "warm-up-auto", warm_up, "auto")
    figures = {}
    for name in ("traps", "wild"):
        sample = options.work / name
        photos = copy_sample(options.data / name / "train", sample, options.photos)
        seconds_auto, scored = index(options.work / f"{name}-auto", sample, "auto")
        seconds_off, _ = index(options.work / f"{name}-off", sample, "off")
        figures[name] = {
            "photos": photos,
            "taken for a fixed camera's": scored,
            "seconds with close-ups off": round(seconds_off, 1),
            "ratio": round(seconds_auto / seconds_off, 2),
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
