"""The time to identify an event, or undo that, and have the species filter show it.

python -m benchmarks.identified_filters [--photos 500000] [--identified 100000]

The photos are made rows, in bursts of three, each with a site, a camera and imported labels.
"""

import argparse
import json
import tempfile
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from benchmarks.meters import seconds
from fieldsearch import Collection, Filters, Job
from fieldsearch.survey import Survey

_SITES = 100
_SPECIES = 40
_FRAMES_A_BURST = 3
_TRIES = 20


def make(collection: Collection, photo_count: int, identified_count: int) -> Survey:
    """Fill an empty collection, and identify its first photos."""
    rows = []
    for photo_id in range(1, photo_count + 1):
        burst = photo_id // _FRAMES_A_BURST
        taken_at = (datetime(2020, 1, 1) + timedelta(minutes=burst)).isoformat()
        species = json.dumps([f"species {burst % _SPECIES}"])
        site = f"site {burst % _SITES}"
        rows.append((photo_id, f"made/{photo_id}", taken_at, site, site, species))
    collection.engine.store.db.run_many(
        "INSERT INTO photos (id, dataset_path, taken_at, site, camera, serial, species, subjects) "
        "VALUES (?, ?, ?, ?, 'Trap', ?, ?, '[\"animal\"]')",
        rows,
    )
    survey = Survey(collection)
    for number, part in enumerate(np.array_split(np.arange(1, identified_count + 1), _SPECIES)):
        survey.identify(f"species {number}", part.tolist(), new=True)
    return survey


def main(options: argparse.Namespace) -> None:
    """Print the median milliseconds as JSON."""
    with tempfile.TemporaryDirectory() as folder, Collection(folder) as collection:
        survey = make(collection, options.photos, options.identified)
        select = collection.engine.selector.select
        filters = {
            "species filter": Filters(species=["species 1"]),
            "unidentified filter": Filters(unidentified=True),
        }
        collection.counts()
        times: dict[str, list[float]] = {}
        for name, chosen in filters.items():
            for photo_id in range(options.photos - _TRIES, options.photos):
                steps = {
                    "identify": partial(survey.identify, "species 1", [photo_id], event=True),
                    "undo": survey.undo,
                }
                for step_name, step in steps.items():
                    step_seconds = seconds(step)
                    filter_seconds = seconds(partial(select, chosen, Job()))
                    times.setdefault(step_name, []).append(step_seconds)
                    times.setdefault(f"{step_name}, then {name}", []).append(
                        step_seconds + filter_seconds
                    )
    print(json.dumps({name: round(1000 * np.median(times[name]), 1) for name in times}, indent=2))


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--photos", type=int, default=500_000)
    arguments.add_argument("--identified", type=int, default=100_000)
    main(arguments.parse_args())
