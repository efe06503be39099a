"""Reading the tags of some photos, as a share of indexing them. The aim is at most a twentieth.

python -m benchmarks.tag_reading [FOLDER] [--model KEY]

Loading the model is not counted. Indexing uses every core and the tags are read on one, so the
ratio errs on the high side.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.meters import parser, seconds
from fieldsearch import Collection
from fieldsearch.media.metadata import describe_file
from fieldsearch.media.rereads import reread
from fieldsearch.media.sidecar_names import sidecars_among
from fieldsearch.media.sidecars import read_sidecar

_ROUNDS = 5


def index(folder: Path, model: str | None) -> list[Path]:
    """Index a folder into a new collection, and return the files that are photos."""
    with tempfile.TemporaryDirectory() as work, Collection(Path(work)) as collection:
        collection.add(folder, model=model)
        return [photo.path for photo in collection.photos() if not photo.is_clip]


def read_all_tags(paths: list[Path]) -> None:
    """Read each file's tags, sidecars and name, and settle its time."""
    folders = {path.parent for path in paths}
    sidecars = {
        folder: sidecars_among([child.name for child in folder.iterdir()]) for folder in folders
    }
    for path in paths:
        names = sidecars[path.parent].get(path.name, ())
        beside = [read_sidecar(path.with_name(name)) for name in names]
        describe_file(path.name, reread(path).metadata, beside).settled_time()


def main() -> None:
    """Print both times and their ratio as JSON."""
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path, nargs="?", help="by default, formats in the data")
    arguments.add_argument("--model", help="by default, the default model")
    options = arguments.parse_args()
    folder = options.folder or options.data / "formats"
    paths = index(folder, options.model)  # This also warms the disk's cache and the decoders.
    with tempfile.TemporaryDirectory() as single:
        shutil.copy(paths[0], single)
        starting = seconds(lambda: index(Path(single), options.model))
    indexing = seconds(lambda: index(folder, options.model)) - starting
    tags = float(np.median([seconds(lambda: read_all_tags(paths)) for _ in range(_ROUNDS)]))
    figures = {
        "photos": len(paths),
        "indexing seconds": indexing,
        "tag seconds": tags,
        "ratio": tags / indexing,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
