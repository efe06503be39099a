"""One verdict in a long review, against one in a study that has just begun.

python -m benchmarks.judge_speed WORK

The two collections are copies, and differ only in how many verdicts their study has. The times are
processor seconds, so waiting for the disk to sync is left out of both.
"""

import json
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from click.testing import CliRunner

from benchmarks.meters import parser
from fieldsearch import Collection, review
from fieldsearch.cli.app import program
from fieldsearch.encoders.pack import find_spec

STUDY = "speed"
FEW_VERDICTS = 10
VERDICTS_AN_ACTION = 20
REPEATS = 21


def make_collection(work: Path, photos: int) -> Path:
    """Import so many random vectors as photos, and return the collection's folder."""
    source = work / "embeddings"
    for part in ("img_emb", "metadata"):
        (source / part).mkdir(parents=True)
    spec = find_spec()
    vectors = np.random.default_rng(0).standard_normal((photos, spec.dimension), np.float32)
    np.save(source / "img_emb" / "img_emb_0.npy", vectors.astype(np.float16))
    names = pyarrow.table({"image_path": [f"{number}.jpg" for number in range(photos)]})
    pyarrow.parquet.write_table(names, source / "metadata" / "metadata_0.parquet")
    with Collection(work / "few") as collection:
        collection.import_embeddings(source, model=spec.key)
        return collection.folder


def give_verdicts(folder: Path, count: int) -> None:
    """Judge the first `count` photos."""
    with Collection(folder) as collection:
        study = review.Study(collection, STUDY, create=True)
        ids = range(1, count + 1)
        for first in range(0, count, VERDICTS_AN_ACTION):
            study.judge(ids[first : first + VERDICTS_AN_ACTION], "no")


def median_seconds(judge: Callable[[int], object], first_id: int) -> float:
    """Return the median processor time of judging one photo that has no verdict yet."""
    seconds = []
    for photo_id in range(first_id, first_id + REPEATS):
        started = time.process_time()
        judge(photo_id)
        seconds.append(time.process_time() - started)
    return statistics.median(seconds)


def measure(folder: Path, first_id: int) -> dict[str, float]:
    """Return the time of a command, which opens the collection afresh, and of a library call."""

    def command(photo_id: int) -> None:
        arguments = ["-c", str(folder), "judge", STUDY, "yes", str(photo_id)]
        result = CliRunner().invoke(program, arguments, catch_exceptions=False)
        if result.exit_code:
            raise SystemExit(result.output)

    seconds = {"command": median_seconds(command, first_id)}
    with Collection(folder) as collection:
        study = review.Study(collection, STUDY)
        seconds["library"] = median_seconds(
            lambda photo_id: study.judge(photo_id, "yes"), first_id + REPEATS
        )
    return seconds


def main() -> None:
    """Print each way of judging, with its time in the long review as a ratio."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a new scratch folder")
    arguments.add_argument("--verdicts", type=int, default=100_000)
    options = arguments.parse_args()
    few = make_collection(options.work, options.verdicts + 2 * REPEATS)
    many = shutil.copytree(few, options.work / "many")
    give_verdicts(few, FEW_VERDICTS)
    give_verdicts(many, options.verdicts)
    baselines = measure(few, options.verdicts + 1)
    for way, seconds in measure(many, options.verdicts + 1).items():
        ratio = round(seconds / baselines[way], 2)
        line = {"from": way, "verdicts": options.verdicts, "seconds": round(seconds, 5)}
        print(json.dumps(line | {"times the baseline": ratio}))


if __name__ == "__main__":
    main()
