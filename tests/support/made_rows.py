"""Photos that exist only as rows, for tests of filters and groups."""

import json

import numpy as np

from fieldsearch import Filters
from tests.support.made_views import add_photos, space_of


def add(collection, *rows, vectors=None):
    """Add a photo for each dict of columns. `at` is seconds past noon, and `folder` a number."""
    space = space_of(collection)
    db = space.store.db
    vectors = np.eye(space.dimension)[: len(rows)] if vectors is None else vectors
    for photo_id, row in zip(add_photos(space, vectors), rows, strict=True):
        values = dict(row)
        if "at" in values:
            minutes, seconds = divmod(values.pop("at"), 60)
            values["taken_at"] = f"2024-05-01T12:{minutes:02}:{seconds:02}"
        if "duration_s" in values:
            values["kind"] = "video"
        folder_id = values.pop("folder", 1)
        db.run("INSERT OR IGNORE INTO roots (id, path) VALUES (1, ?)", b"/made")
        db.run(
            "INSERT OR IGNORE INTO folders (id, root_id, path) VALUES (?, 1, ?)",
            folder_id,
            str(folder_id).encode(),
        )
        db.run(
            "INSERT INTO files (folder_id, name, photo_id, state) VALUES (?, ?, ?, 'indexed')",
            folder_id,
            f"{photo_id}.jpg".encode(),
            photo_id,
        )
        for column, value in values.items():
            stored = json.dumps(value) if isinstance(value, list) else value
            db.run(f"UPDATE photos SET {column} = ? WHERE id = ?", stored, photo_id)


def passing(collection, **filters):
    return collection.browse(Filters(**filters)).ids.tolist()
