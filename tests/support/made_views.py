"""Collections of made vectors and views, with no files and no encoding."""

import numpy as np

from fieldsearch.base.arrays import unit
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.store.views import View, ViewSet, ViewWriter
from tests.support.tiny_model import KEY

LEFT = FrameBox(0.0, 0.25, 0.25, 0.5)
RIGHT = FrameBox(0.5, 0.25, 0.5, 0.5)


def space_of(collection):
    return collection.engine.searcher(KEY).space


def random_vectors(space, count, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, space.dimension))).astype("f2")


def view_set(space, views, seed=1, poster_at_s=None, recipe="first"):
    return ViewSet(recipe, views, random_vectors(space, len(views), seed), poster_at_s)


def close_ups(space, seed=1, recipe="first"):
    return view_set(space, [View(LEFT), View(RIGHT)], seed, recipe=recipe)


def add_photos(space, vectors, sets=None):
    """Add a photo for each vector, and return their ids. `sets` are by place in `vectors`."""
    sets = sets or {}
    db = space.store.db
    first = 1 + (db.value("SELECT max(id) FROM photos") or 0)
    ids = list(range(first, first + len(vectors)))
    with (
        space.writer() as writer,
        ViewWriter(writer).appending(vectors, list(sets.values()), "fp32") as owners,
    ):
        db.run_many(
            "INSERT INTO photos (id, dataset_path) VALUES (?, ?)",
            [(number, f"made/{number}") for number in ids],
        )
        owners.of_vectors.extend(ids)
        owners.of_sets.extend(ids[place] for place in sets)
    return ids


def give_views(space, sets):
    with space.writer() as writer:
        ViewWriter(writer).add(sets, "fp32")
