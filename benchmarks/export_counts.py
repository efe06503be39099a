"""How the time of `export counts` grows with the sites, against a study with a quarter of them.

Linear growth gives a ratio near 4, and growth with the square one near 16. The photos are indexed
with the tests' tiny model, and the times are the processor's.

python -m benchmarks.export_counts
"""

import json
import os
import tempfile
import time
from pathlib import Path

from benchmarks.fault_scene import install_tiny_model
from benchmarks.meters import parser
from fieldsearch import Collection, review
from tests.support import making

YEAR = ("2023-01-01", "2023-12-31")
MONTHS_WITH_A_PHOTO = (3, 9)
LABELS = ("adult", "young", "pair")
REPEATS = 3


def main() -> None:
    """Print the seconds at both sizes, and their ratio."""
    arguments = parser(__doc__)
    arguments.add_argument("--sites", type=int, default=600)
    sites = arguments.parse_args().sites
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FIELDSEARCH_HOME"] = str(Path(folder, "home"))
        install_tiny_model(Path(folder, "home"))
        baseline = seconds_to_count(Path(folder, "quarter"), sites // 4)
        took = seconds_to_count(Path(folder, "whole"), sites)
    figures = {"sites": sites, "seconds": took, "seconds at a quarter": baseline}
    print(json.dumps(figures | {"times the baseline": took / baseline}))


def seconds_to_count(folder: Path, sites: int) -> float:
    """Return the least processor time that exporting the counts of a year at these sites takes."""
    with Collection(folder / "collection") as collection:
        study = judged_survey(collection, folder, sites)
        times = []
        for _ in range(REPEATS):
            started = time.process_time()
            exported = review.export(study, "counts", folder / "counts.csv")
            times.append(time.process_time() - started)
            if exported.notes or exported.count < sites * (1 + len(LABELS)):
                raise SystemExit(f"Not every site was counted. {exported.describe()}")
        return min(times)


def judged_survey(collection: Collection, folder: Path, sites: int) -> review.Study:
    """Index photos from each site, import the sites' periods, and judge every photo."""
    names = [f"site{number}" for number in range(sites)]
    for name in names:
        for month in MONTHS_WITH_A_PHOTO:
            path = folder / "photos" / name / f"{name}-{month}.jpg"
            making.photo(path, taken=f"2023:{month:02}:15 03:00:00")
    collection.add(folder / "photos")
    periods = [(name, *YEAR) for name in names]
    collection.import_sites(making.table(folder / "sites.csv", ("folder", "start", "end"), periods))
    study = review.Study(collection, "counts", create=True)
    photo_ids = collection.browse().ids.tolist()
    study.judge(photo_ids, "no")
    for number, label in enumerate(LABELS):
        study.judge(photo_ids[number :: 2 * len(LABELS)], "yes", labels=[label])
    return study


if __name__ == "__main__":
    main()
