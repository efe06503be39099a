"""Identifying an event and undoing that, with the next filter, in a large survey.

python -m benchmarks.identify_speed WORK [--photos 500000] [--identifications 100000]

The photos are made-up rows, in events of three frames at 100 sites. Each time is the median of
several, by the wall clock, and includes the wait for the disk. The baseline is what one write to
`photos` costs the next filter, which laying identifications over the columns avoids.
"""

import json
import statistics
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.meters import parser
from fieldsearch import Collection, Filters
from fieldsearch.store.database import Database
from fieldsearch.survey import Survey

FRAMES_AN_EVENT = 3
SITES = 100
SPECIES = 40
REPEATS = 21
_EVENTS_AN_ACTION = 2500
_BETWEEN_EVENTS = timedelta(hours=2)

Clock = Callable[[], float]


def add_photos(db: Database, count: int) -> None:
    """Write the rows of so many photos, which have no files."""

    def row(number: int) -> tuple[int, str, bytes, str]:
        event, frame = divmod(number, FRAMES_AN_EVENT)
        visit, site = divmod(event, SITES)
        taken_at = datetime(2023, 1, 1) + visit * _BETWEEN_EVENTS + timedelta(seconds=frame)
        return number + 1, taken_at.isoformat(), number.to_bytes(16), f"site {site}"

    db.run_many(
        "INSERT INTO photos (id, taken_at, camera_time, picture, site) VALUES (?1, ?2, ?2, ?3, ?4)",
        map(row, range(count)),
    )


def identify_events(survey: Survey, count: int) -> None:
    """Identify the first so many events."""
    species = [survey.species.add(f"animal {number}") for number in range(SPECIES)]
    first_frames = range(1, count * FRAMES_AN_EVENT, FRAMES_AN_EVENT)
    for action, first in enumerate(range(0, count, _EVENTS_AN_ACTION)):
        frames = first_frames[first : first + _EVENTS_AN_ACTION]
        survey.identify(species[action % SPECIES], frames, event=True)


def milliseconds(step: Callable[[], object], clock: Clock) -> float:
    """Return how long one step takes."""
    started = clock()
    step()
    return round(1000 * (clock() - started), 1)


def measure(folder: Path, clock: Clock) -> dict[str, float]:
    """Open the collection afresh, and time each step."""
    with Collection(folder) as collection:
        survey = Survey(collection)
        species = Filters(species=["animal 0"])
        frames: list[int] = []

        def identify() -> None:
            survey.identify("animal 0", frames[0], event=True)
            collection.browse(species)

        def undo() -> None:
            survey.undo()
            collection.browse(species)

        def go_on() -> None:
            frames[:] = survey.next_event(frames[0] if frames else None)

        def write_to_photos() -> None:
            collection.engine.store.db.run("UPDATE photos SET camera = random() WHERE id = 1")
            collection.browse(species)

        figures = {"first_filter_ms": milliseconds(lambda: collection.browse(species), clock)}
        go_on()
        steps = {"identify_and_filter": identify, "undo_and_filter": undo, "next_event": go_on}
        times = [[milliseconds(step, clock) for step in steps.values()] for _ in range(REPEATS)]
        for name, its_times in zip(steps, zip(*times, strict=True), strict=True):
            figures[f"{name}_ms"] = statistics.median(its_times)
            figures[f"{name}_slowest_ms"] = max(its_times)
        baseline = statistics.median(milliseconds(write_to_photos, clock) for _ in range(3))
        figures["write_to_photos_and_filter_ms"] = baseline
        figures["ratio"] = round(figures["identify_and_filter_ms"] / baseline, 3)
        return figures


def main() -> None:
    """Make the collection unless an earlier run did, and print the figures."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path)
    arguments.add_argument("--photos", type=int, default=500_000)
    arguments.add_argument("--identifications", type=int, default=100_000)
    arguments.add_argument("--processor-time", action="store_true", help="For a busy machine.")
    given = arguments.parse_args()
    folder = given.work / f"survey_{given.photos}_{given.identifications}"
    if not folder.exists():
        with Collection(folder) as collection:
            add_photos(collection.engine.store.db, given.photos)
            identify_events(Survey(collection), given.identifications)
    clock = time.process_time if given.processor_time else time.perf_counter
    print(json.dumps(measure(folder, clock), indent=1))


if __name__ == "__main__":
    main()
