"""The default model on the labelled photos: kills, fidelity, scores, and a cold start.

python -m benchmarks.labelled WORK

The whole set is indexed once, unbroken. Part of it is indexed again under twenty kills.
"""

import json
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.meters import parser, seconds
from fieldsearch import Collection, bench
from fieldsearch.base.arrays import Floats, unit

_COMMAND = [sys.executable, "-m", "fieldsearch"]
_KILLS = 20
# Importing fieldsearch here has switched the runtime's telemetry off for child processes too.
_BARE_IMPORTS = "import onnxruntime, sentencepiece"


def vectors_by_name(collection: Collection) -> dict[str, Floats]:
    snapshot = collection.engine.searcher().space.snapshot()
    photos = list(collection.photos())
    vectors = unit(snapshot.vectors_of([photo.id for photo in photos]))
    return dict(zip((photo.path.name for photo in photos), vectors, strict=True))


def fidelity(collection: Collection, wild: Path) -> dict:
    ours = vectors_by_name(collection)
    with np.load(wild / "reference_siglip2-b-16-224.npz") as reference:
        names = reference["image_path"]
        theirs = unit(reference["image"])
    cosines = [float(ours[Path(name).name] @ row) for name, row in zip(names, theirs, strict=True)]
    scores = {
        split: bench.run(collection, bench.Settings(data=wild, split=split)).summary["ap"]
        for split in ("val", "test", "all")
    }
    return {"mean cosine": np.mean(cosines), "least cosine": min(cosines), "AP@50": scores}


def kills(work: Path, unbroken: Collection, photos: list[Path]) -> dict:
    (folder := work / "some photos").mkdir()
    for path in photos:
        (folder / path.name).write_bytes(path.read_bytes())
    command = [*_COMMAND, "-c", work / "killed", "index", folder, "--precision", "fp32"]
    moments = random.Random(0)
    counts = []
    for _ in range(_KILLS):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            time.sleep(moments.uniform(0.5, 10))
            assert job.poll() is None, "the job ended before it could be killed"
            job.kill()
        with Collection(work / "killed") as killed:
            counts.append(killed.status().photos)
    subprocess.run(command, check=True, capture_output=True)
    with Collection(work / "killed") as killed:
        ours = vectors_by_name(killed)
        theirs = vectors_by_name(unbroken)
        same = len(killed) == len(photos) and ours.keys() == {path.name for path in photos}
    least = min(float(ours[name] @ theirs[name]) for name in ours)
    return {"photos after each kill": counts, "same photos": same, "least cosine": least}


def cold_search(collection: Path) -> dict:
    """Beside a process that only imports the libraries that a search cannot do without."""
    commands = {
        "search": [*_COMMAND, "-c", collection, "search", "a male lion"],
        "imports": [
            sys.executable,
            "-c",
            _BARE_IMPORTS,
        ],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    times = {
        name: np.median([seconds(partial(run, c)) for _ in range(7)])
        for name, c in commands.items()
    }
    return {
        "seconds": times["search"],
        "times the bare imports": times["search"] / times["imports"],
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a scratch folder")
    steps = ("fidelity", "cold", "kills")
    arguments.add_argument("--steps", nargs="+", choices=steps, default=steps)
    options = arguments.parse_args()
    wild = options.data / "wild"
    with Collection(options.work / "collection") as collection:
        started = time.perf_counter()
        if encoded := collection.add(wild / "train", precision="fp32").encoded:
            print(
                json.dumps({"photos a second": encoded / (time.perf_counter() - started)}),
                flush=True,
            )
        work = {
            "fidelity": partial(fidelity, collection, wild),
            "cold": partial(cold_search, collection.folder),
            "kills": partial(kills, options.work, collection, sorted(wild.glob("train/*/*"))[:300]),
        }
        for step in options.steps:
            print(json.dumps({step: work[step]()}), flush=True)


if __name__ == "__main__":
    main()
