"""How the time of `export counts` grows with the sites, against a study with a quarter of them.

Linear growth gives a ratio near 4, and growth with the square one near 16. The photos are
stand-in vectors, so no photo is decoded, and the times are the processor's.

python -m benchmarks.export_counts
"""

import csv
import json
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

from benchmarks.meters import parser
from fieldsearch import Collection, review
from fieldsearch.base.arrays import unit
from fieldsearch.encoders.pack import find_spec

PHOTOS_A_SITE = 12
LABELS = ("adult", "young", "pair")
REPEATS = 3


def main() -> None:
    """Print the seconds at both sizes, and their ratio."""
    arguments = parser(__doc__)
    arguments.add_argument("--sites", type=int, default=600)
    sites = arguments.parse_args().sites
    baseline = seconds_to_count(sites // 4)
    took = seconds_to_count(sites)
    figures = {"sites": sites, "seconds": took, "seconds at a quarter": baseline}
    print(json.dumps(figures | {"times the baseline": took / baseline}))


def seconds_to_count(sites: int) -> float:
    """Return the least processor time that exporting the counts of a year at these sites takes."""
    with tempfile.TemporaryDirectory() as name, Collection(Path(name, "collection")) as collection:
        folder = Path(name)
        fill(collection, folder, sites)
        study = review.Study(collection, "counts", create=True)
        photo_ids = collection.browse().ids.tolist()
        study.judge(photo_ids, "no")
        for number, label in enumerate(LABELS):
            study.judge(photo_ids[number::7], "yes", labels=[label])
        times = []
        for _ in range(REPEATS):
            started = time.process_time()
            review.export(study, "counts", folder / "counts.csv")
            times.append(time.process_time() - started)
        return min(times)


def fill(collection: Collection, folder: Path, sites: int) -> None:
    """Give the collection a photo a month at each site, through a Camtrap DP package."""
    media = [
        (f"{site}-{month}", f"site{site}", f"2023-{month:02}-15T03:00:00+01:00")
        for site in range(sites)
        for month in range(1, PHOTOS_A_SITE + 1)
    ]
    paths = [f"{site}/{media_id}.jpg" for media_id, site, _ in media]
    spec = find_spec()
    vectors = unit(np.random.default_rng(0).normal(size=(len(paths), spec.dimension)))
    for part in ("img_emb", "metadata"):
        (folder / "vectors" / part).mkdir(parents=True)
    np.save(folder / "vectors/img_emb/img_emb_0.npy", vectors.astype(np.float16))
    names = pyarrow.table({"image_path": paths})
    pyarrow.parquet.write_table(names, folder / "vectors/metadata/metadata_0.parquet")
    collection.import_embeddings(folder / "vectors", model=spec.key)

    year = ("2023-01-01T12:00:00+01:00", "2023-12-31T12:00:00+01:00")
    write_csv(
        folder / "deployments.csv",
        ("deploymentID", "latitude", "longitude", "deploymentStart", "deploymentEnd"),
        ((f"site{site}", 50, 5, *year) for site in range(sites)),
    )
    write_csv(
        folder / "media.csv",
        ("mediaID", "deploymentID", "timestamp", "filePath"),
        ((*row, path) for row, path in zip(media, paths, strict=True)),
    )
    write_csv(folder / "observations.csv", ("deploymentID", "observationType", "mediaID"), [])
    collection.import_labels(folder)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write one of the package's tables."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


if __name__ == "__main__":
    main()
