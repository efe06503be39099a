"""How often the right species is among the three suggestions, and the keypresses that saves.

python -m benchmarks.suggestions WORK [--data ../shared/data]

The labels of `traps` play the user, on every event that has an animal. The first run indexes the
frames into WORK, which takes some minutes. Later runs use that collection.
"""

import json
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.meters import parser
from fieldsearch import Collection
from fieldsearch.base.tables import read_table, write_table
from fieldsearch.survey import Survey

DRAWS = 5
_COLUMNS = ("image_path", "site", "sequence", "species")


def prepare(collection: Collection, traps: Path, work: Path) -> dict[int, str]:
    """Index the frames with their sites and events, and return a frame and label of each event."""
    rows = read_table(traps / "images.csv", _COLUMNS)
    if not collection.imports():
        collection.add(traps / "train")
        events = work / "events.csv"
        places = [
            (
                str(traps / row.text("image_path")),
                row.text("site"),
                row.text("sequence") or row.text("image_path"),
            )
            for row in rows
        ]
        write_table(events, ("file", "site", "sequence"), places)
        collection.import_labels(events)
    ids = {photo.path: photo.id for photo in collection.photos()}
    frames = defaultdict(list)
    for row in rows:
        if row.text("species") != "blank":
            frames[row.text("sequence") or row.text("image_path")].append(row)
    truth = {}
    for its_rows in frames.values():
        [(species, _)] = Counter(row.text("species") for row in its_rows).most_common(1)
        truth[ids[traps / its_rows[0].text("image_path")]] = species
    return truth


def keys_by_first_letters(survey: Survey, name: str) -> int:
    """Count the letters after which a species comes first, and Enter."""
    for letters in range(1, len(name)):
        if survey.species.starting_with(name[:letters])[0].name == name:
            return letters + 1
    return len(name) + 1


def score(survey: Survey, truth: Mapping[int, str], asked: Sequence[int]) -> dict[str, float]:
    """Return the shares of right suggestions, and the keys a user presses for each event."""
    first = []
    in_three = []
    keys = []
    for photo_id in asked:
        offered = [suggestion.species.name for suggestion in survey.suggest(photo_id)]
        first.append(offered[0] == truth[photo_id])
        in_three.append(truth[photo_id] in offered)
        keys.append(1 if in_three[-1] else keys_by_first_letters(survey, truth[photo_id]))
    return {
        "first": statistics.mean(first),
        "in_three": statistics.mean(in_three),
        "keys_an_event": statistics.mean(keys),
    }


def measure(survey: Survey, truth: Mapping[int, str]) -> dict[str, object]:
    """Score the suggestions with nothing identified, and with a random quarter."""
    for name in sorted(set(truth.values())):
        if not survey.species.find(name):
            survey.species.add(name)
    events = list(truth)
    survey.clear(events, event=True)
    before = score(survey, truth, events)
    draws = []
    for seed in range(DRAWS):
        known = random.Random(seed).sample(events, len(events) // 4)
        for photo_id in known:
            survey.identify(truth[photo_id], photo_id, event=True)
        draws.append(score(survey, truth, [event for event in events if event not in known]))
        survey.clear(known, event=True)
    names = truth.values()
    return {
        "events": len(events),
        "nothing_identified": before,
        "a_quarter_identified": {
            key: statistics.mean(draw[key] for draw in draws) for key in before
        },
        "keys_for_whole_names": statistics.mean(len(name) + 1 for name in names),
        "keys_for_first_letters": statistics.mean(
            keys_by_first_letters(survey, name) for name in names
        ),
    }


def main() -> None:
    """Print the figures."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path)
    given = arguments.parse_args()
    work = given.work.resolve()
    with Collection(work / "suggestions") as collection:
        truth = prepare(collection, (given.data / "traps").resolve(), work)
        print(json.dumps(measure(Survey(collection), truth), indent=1))


if __name__ == "__main__":
    main()
