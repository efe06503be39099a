import shutil

import numpy as np
import pytest

from fieldsearch import Filters
from fieldsearch.base.arrays import unit
from fieldsearch.encoders.model import Model
from tests.support import making


@pytest.fixture
def bursts(collection, tmp_path):
    """In each of two folders, a burst with one blue frame, a later photo, and one with no time."""
    times = ("00:00", "00:50", "01:40", "03:00", None)
    for folder in "ab":
        for number, clock in enumerate(times):
            making.photo(
                tmp_path / "in" / folder / f"{folder}{number}.jpg",
                "blue" if number == 1 else "green",
                taken=clock and f"2023:06:01 12:{clock}",
            )
    collection.add(tmp_path / "in")
    return collection


def test_an_event_collapses_into_the_photo_that_matches_best(bursts):
    results = bursts.search("blue", collapse="events", depth=1)
    assert sorted((hit.path.stem, hit.group_size) for hit in results[:2]) == [("a1", 3), ("b1", 3)]
    assert len(results) == 6
    assert sum(hit.group_size for hit in results) == 10
    members = bursts.search("blue", filters=Filters(event_of=results[0].id))
    assert sorted(hit.path.stem[1] for hit in members) == ["0", "1", "2"]


def test_the_gap_the_site_and_the_camera_decide_an_event(cli, bursts, tmp_path):
    def count(*arguments):
        return cli("-c", bursts.folder, "events", *arguments, "--json")["events"]

    assert [count(), count("--gap", 10), count("--gap", 80), count()] == [4, 8, 2, 2]
    bursts.import_sites(
        making.table(tmp_path / "s.csv", ["folder", "site"], [["a", "S"], ["b", "S"]])
    )
    assert count() == 1
    bursts.import_labels(
        making.table(tmp_path / "c.csv", ["file", "camera"], [["a2.jpg", "Other"]])
    )
    assert count() == 2


def test_photos_with_no_time_of_day_are_not_counted_as_events(cli, collection, folder, bursts):
    printed = cli("-c", bursts.folder, "events", "--json")
    assert (printed["events"], printed["photos_without_event"]) == (4, 2)
    collection.add(folder)
    undated = collection.count_events(Filters(folders=[folder]))
    assert undated.to_json() == {"events": None, "photos_without_event": 12}
    assert "12 events" not in " ".join(
        collection.browse(Filters(folders=[folder]), collapse="events").notes
    )


@pytest.mark.parametrize(
    "copies",
    [
        {"0 best": ["a1"]},
        {"z best": ["a1"]},
        {"0 best": ["a1", "b1"]},
        {"0 backup": ["a0", "a1", "a2"], "0 best": ["a1"]},
    ],
)
def test_copies_in_other_folders_neither_split_nor_join_events(collection, tmp_path, copies):
    for folder in "ab":
        for number, clock in enumerate(("00:00", "00:50", "01:40")):
            path = tmp_path / "in" / folder / f"{folder}{number}.jpg"
            making.photo(path, taken=f"2023:06:01 12:{clock}")
    for folder, names in copies.items():
        (tmp_path / "in" / folder).mkdir()
        for name in names:
            shutil.copy(tmp_path / "in" / name[0] / f"{name}.jpg", tmp_path / "in" / folder)
    collection.add(tmp_path / "in")
    assert [photo.group_size for photo in collection.browse(collapse="events")[:]] == [3, 3]


def test_two_folders_that_share_a_bursts_middle_frame_hold_one_event(collection, tmp_path):
    for folder, clocks in {"a": ("00:00", "00:50"), "b": ("00:50", "01:40")}.items():
        for clock in clocks:
            name = f"{clock.replace(':', '')}.jpg"
            making.photo(tmp_path / "in" / folder / name, taken=f"2023:06:01 12:{clock}")
    collection.add(tmp_path / "in")
    assert [photo.group_size for photo in collection.browse(collapse="events")[:]] == [3]


def test_browsing_shows_an_events_animal_rather_than_its_blank(cli, bursts, tmp_path):
    bursts.import_labels(
        making.table(tmp_path / "l.csv", ["file", "subject"], [["a2.jpg", "animal"]])
    )
    listed = cli("-c", bursts.folder, "list", "--collapse", "events", "--json")
    assert [each["path"][-6:-4] for each in listed if each["group_size"] == 3] == ["a2", "b0"]


def test_2000_alike_blanks_break_neither_search_nor_grouping(collection, tmp_path):
    random, query = np.random.default_rng(0), Model().text.encode("red")
    blank = unit(query + 0.2 * random.normal(size=64))
    blanks = unit(blank + random.normal(0, 0.003, (2000, 64)) * (np.arange(2000) % 2)[:, None])
    others = unit(
        np.concatenate([random.normal(size=(300, 64)), query + random.normal(0, 0.08, (5, 64))])
    )
    vectors = random.permutation(np.concatenate([blanks, others]))
    for part, rows in enumerate((slice(1500), slice(1500, None))):
        names = [f"{part}/{n}" for n in range(len(vectors[rows]))]
        making.embeddings(tmp_path / str(part), names, vectors[rows])
        collection.import_embeddings(tmp_path / str(part), model="tiny")
        collection.search("red", collapse="similar")
    exact = [hit.score for hit in collection.search("red", index="exact")[:50]]
    for index in ("auto", "hnsw", "scan"):
        assert [hit.score for hit in collection.search("red", index=index)[:50]] == exact
        hits = list(collection.search("red", index=index, collapse="similar", depth=10))
        assert [hit.group_size for hit in hits] == [1] * 5 + [2000] + [1] * 300
    assert len(collection.browse(Filters(similar_to=hits[5].id))) == 2000
