"""Filters and events of clips and animal scores, on made rows."""

import numpy as np
import pytest

from fieldsearch import Filters, Job
from fieldsearch.base.errors import QueryError
from tests.support.made_rows import add, passing


def grouped(collection, kind):
    """Return the groups as a text such as "12 3", of the photos' ids."""
    groups = {}
    by_photo = collection.engine.selector.groups(kind, Job())
    for photo_id in range(1, len(collection) + 1):
        groups[by_photo[photo_id]] = groups.get(by_photo[photo_id], "") + str(photo_id)
    return " ".join(groups.values())


TRAP = {"camera": "Trap", "serial": "1"}
OTHER_TRAP = {"camera": "Trap", "serial": "2"}


def clip(at, seconds=10, **columns):
    return {"at": at, "duration_s": seconds} | columns


@pytest.mark.parametrize(
    ("rows", "events"),
    [
        ([TRAP | {"at": 0}, clip(2), clip(500)], "12 3"),
        ([clip(0), TRAP | {"at": 30}], "12"),
        ([TRAP | {"at": 0}, clip(2, 120), TRAP | {"at": 170}, TRAP | {"at": 240}], "123 4"),
        ([clip(0, 300), TRAP | {"at": 10}, TRAP | {"at": 350}], "123"),
        ([TRAP | {"at": 0}, clip(2, 60), clip(100, 60), clip(200)], "1234"),
        ([TRAP | {"at": 0}, OTHER_TRAP | {"at": 5}, clip(7)], "1 23"),
        ([TRAP | {"at": 0}, clip(2, folder=2)], "1 2"),
        ([TRAP | {"at": 0, "site": "A"}, clip(2, folder=2, site="A"), clip(3, site="B")], "12 3"),
        ([TRAP | {"at": 0}, clip(2, camera="Trap"), clip(3, camera="Phone")], "12 3"),
        ([TRAP | {"at": 0}, clip(2, **OTHER_TRAP)], "1 2"),
        ([{"at": 0, "sequence": "s"}, clip(2), clip(900)], "12 3"),
        ([TRAP | {"at": 0}, {"duration_s": 5}], "1 2"),
        ([{"duration_s": 5}], "1"),
    ],
)
def test_a_clip_is_of_the_event_beside_it_which_lasts_to_its_end(collection, rows, events):
    add(collection, *rows)
    assert grouped(collection, "events") == events


def test_photos_and_clips_are_filtered_and_counted_apart(cli, collection):
    add(collection, {}, clip(0), {})
    assert passing(collection, kind="photo") == [1, 3]
    found = cli("-c", collection.folder, "search", "red", "--kind", "video", "--json")
    assert [hit["id"] for hit in found] == [2]
    assert collection.counts(Filters(kind="video")).kinds == {"photo": 2, "video": 1}


@pytest.mark.parametrize(
    "wrong", [{"kind": "film"}, {"min_animal_score": 50}, {"min_animal_score": float("nan")}]
)
def test_a_wrong_kind_or_score_is_refused(wrong):
    with pytest.raises(QueryError):
        Filters(**wrong)


def test_a_least_animal_score_spares_the_unscored_and_counts_what_it_hides(cli, collection):
    add(collection, {"animal_score": 0.0}, {}, {"animal_score": 0.7}, {"animal_score": 0.9})
    assert passing(collection) == passing(collection, min_animal_score=0) == [1, 2, 3, 4]
    assert passing(collection, min_animal_score=0.7) == [2, 3, 4]
    counts = collection.counts(Filters(min_animal_score=0.8))
    assert (counts.hidden_by_animal_score, counts.with_animal_score) == (2, 3)
    for command in (["list"], ["search", "red"]):
        printed = cli("-c", collection.folder, *command, "--min-animal-score", 0.8)
        assert "low animal score: 2 photos" in printed.stderr
    listed = cli("-c", collection.folder, "list", "--sort", "animal-score", "--json")
    assert [photo["id"] for photo in listed] == [4, 3, 1, 2]


def test_with_no_query_an_event_shows_its_likeliest_animal(collection):
    add(
        collection,
        {"at": 0, "animal_score": 0.1},
        {"at": 1, "animal_score": 0.8},
        {"at": 500, "animal_score": 0.9},
        {"at": 501, "animal_score": 0.2, "subjects": ["animal"]},
    )
    assert collection.browse(collapse="events").ids.tolist() == [2, 4]


BLANK = {"animal_score": 0.01}
ANIMAL = {"animal_score": 0.95}


@pytest.mark.parametrize(
    ("rows", "groups"),
    [
        ([{}, {"folder": 2}, {"camera": "Phone"}, clip(0), {"site": "A"}], "123 4 5"),
        (
            [BLANK, BLANK | {"at": 900}, BLANK | {"folder": 2}, BLANK | TRAP, BLANK | OTHER_TRAP],
            "12 3 4 5",
        ),
        ([{"site": "A"}, {"site": "A", "folder": 2}, {"site": "B"}], "12 3"),
        (
            [
                BLANK | {"at": 0},
                ANIMAL | {"at": 1},
                ANIMAL | {"at": 2},
                ANIMAL | {"at": 900},
                BLANK | {"at": 1800},
                BLANK | {"at": 2700, "subjects": ["animal"]},
            ],
            "15 23 4 6",
        ),
    ],
)
def test_alike_photos_keep_to_their_camera_and_animals_to_their_event(collection, rows, groups):
    add(collection, *rows, vectors=np.full((len(rows), 64), 1 / 8))
    assert grouped(collection, "similar") == groups
