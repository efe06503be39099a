import numpy as np
import pytest

from fieldsearch import Collection
from fieldsearch.base.jobs import Job
from fieldsearch.store.vectors import batches
from fieldsearch.store.views import View, ViewReader, ViewSet, ViewWriter
from tests.support.made_views import (
    LEFT,
    RIGHT,
    add_photos,
    close_ups,
    give_views,
    random_vectors,
    space_of,
    view_set,
)
from tests.support.tiny_model import KEY


@pytest.fixture
def space(collection):
    """Three photos: one with two close-ups, one found to have none, and one not looked at."""
    space = space_of(collection)
    add_photos(space, random_vectors(space, 3), {0: close_ups(space), 1: ViewSet("first")})
    return space


def test_views_come_back_with_their_vectors(space):
    reader = ViewReader(space)
    views, vectors = reader.views_of(1)
    assert views == [View(LEFT), View(RIGHT)]
    assert np.array_equal(vectors, close_ups(space).vectors)
    assert reader.views_of(2)[0] == reader.views_of(99)[0] == []
    assert reader.lacking([1, 2, 3], "first") == [3]
    assert reader.lacking([1, 2, 3], "second") == [1, 2, 3]


def test_a_clips_close_ups_are_stored_after_their_frames(space):
    given = [View(LEFT, 9.0), View(at_s=9.0), View(at_s=1.0), View(RIGHT, 4.0)]
    give_views(space, {3: view_set(space, given, poster_at_s=4.0)})
    reader = ViewReader(space)
    views, vectors = reader.views_of(3)
    assert views == given[::-1]
    assert np.array_equal(vectors, view_set(space, given).vectors[::-1])
    assert reader.main_views([3, 1]) == [View(at_s=4.0), View()]
    with pytest.raises(ValueError, match="moment"):
        give_views(space, {3: view_set(space, [View(LEFT, 2.0)], poster_at_s=4.0)})


def test_a_new_set_replaces_all_of_the_old(space):
    reader = ViewReader(space)
    assert reader.snapshot().vectors.count == 2
    give_views(space, {1: view_set(space, [View(RIGHT)], recipe="second")})
    assert reader.views_of(1)[0] == [View(RIGHT)]
    give_views(space, {1: ViewSet("third")})
    assert reader.snapshot().vectors.count == 0
    assert reader.recipes([1]) == {1: "third"}


def test_a_failure_at_the_last_step_commits_neither_the_photo_nor_its_views(space, monkeypatch):
    add = batches.add

    def fail_for_views(db, space_id, *rest):
        if space_id == space.companion.id:
            raise KeyboardInterrupt
        add(db, space_id, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(batches, "add", fail_for_views)
        with pytest.raises(KeyboardInterrupt):
            add_photos(space, random_vectors(space, 1), {0: close_ups(space, seed=7)})
    assert space.snapshot().count == 3
    assert ViewReader(space).recipes([4]) == {}
    add_photos(space, random_vectors(space, 1), {0: close_ups(space, seed=8)})
    assert np.array_equal(ViewReader(space).views_of(4)[1], close_ups(space, seed=8).vectors)


def test_an_unusable_vector_costs_only_its_own_view(space):
    spoilt = close_ups(space)
    spoilt.vectors[0] = np.nan
    give_views(space, {3: spoilt})
    assert ViewReader(space).views_of(3)[0] == [View(RIGHT)]


def test_a_photo_with_a_damaged_view_has_none_until_they_are_made_again(collection, space):
    give_views(space, {3: close_ups(space)})
    with open(space.companion.files.path(0), "r+b") as file:
        file.write(bytes(4))
    with Collection(collection.folder) as reopened:
        space = space_of(reopened)
        reader = ViewReader(space)
        assert reader.views_of(1)[0] == []
        assert reader.lost().tolist() == reader.lacking([1, 2, 3], "first") == [1]
        assert "of 1 photo are damaged" in reopened.search("red").notes[0]
        with space.writer() as writer:
            ViewWriter(writer).disown_damaged(Job())
        give_views(space, {1: close_ups(space)})
        assert reader.lost().tolist() == reopened.search("red").notes == []


def test_counts_and_exports_ignore_the_companion(collection, space, tmp_path):
    assert collection.status().searchable == {KEY: 3}
    assert collection.engine.spaces.all() == [space]
    assert collection.export_embeddings(tmp_path / "out") == 3


def test_a_backup_has_the_views_but_for_those_of_forgotten_photos(collection, space, tmp_path):
    give_views(space, {3: close_ups(space, seed=5)})
    space.store.db.run("UPDATE photos SET hidden = 1 WHERE id = 1")
    assert ViewReader(space).views_of(1)[0] == []
    with Collection(collection.backup(tmp_path / "copy")) as copy:
        copied = space_of(copy)
        assert np.array_equal(ViewReader(copied).views_of(3)[1], close_ups(space, seed=5).vectors)
        assert not copied.companion.files.read(0, 2).any()
        assert copied.store.db.column("SELECT DISTINCT photo_id FROM views") == [3]
