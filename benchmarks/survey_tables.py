"""The processor time of a large survey's records, summary, detection history and package.

python -m benchmarks.survey_tables [--photos 500000] [--identified 100000]

The photos are made rows at 100 sites. The baseline is listing them all once.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.identified_filters import make
from fieldsearch import Collection
from fieldsearch.survey import outputs


def processor_seconds(step: Callable[[], object]) -> float:
    """Return the processor time that a step takes."""
    start = time.process_time()
    step()
    return round(time.process_time() - start, 2)


def main(options: argparse.Namespace) -> None:
    """Print the seconds as JSON."""
    with tempfile.TemporaryDirectory() as name, Collection(Path(name, "survey")) as collection:
        folder = Path(name)
        make(collection, options.photos, options.identified)
        collection.engine.store.db.run("UPDATE photos SET latitude = 60, longitude = 11")
        sites = folder / "sites.csv"
        rows = (f"site {number},2020-01-01,2020-06-01\n" for number in range(100))
        sites.write_text("site,start,end\n" + "".join(rows), "utf-8")
        collection.import_sites(sites)
        collection.counts()
        project = outputs.Project("Made rows", "Nobody", "opportunistic", "UTC")
        steps: dict[str, Callable[[], object]] = {
            "baseline": lambda: sum(1 for _ in collection.photos()),
            "records": lambda: outputs.export_records(collection, folder / "records.csv"),
            "summary": lambda: outputs.summarise(collection),
            "detections": lambda: outputs.detection_history(collection, "species 1"),
            "package": lambda: outputs.export_camtrap_dp(collection, folder / "package", project),
        }
        print(json.dumps({name: processor_seconds(step) for name, step in steps.items()}, indent=2))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--photos", type=int, default=500_000)
    arguments.add_argument("--identified", type=int, default=100_000)
    main(arguments.parse_args())
