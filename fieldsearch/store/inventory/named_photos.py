"""Joining the paths in a set of embeddings to the collection's photos and files."""

from collections.abc import Iterable
from pathlib import Path

from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.datasets import keys_of_file
from fieldsearch.store.files import NOT_INDEXED, PLACES, full_path, unpack

# Whether the name of the file `f` has shown another picture. Format 5 left only traces of that.
_NAME_WAS_REUSED = f"""(
    f.reused OR f.photo_id IN (SELECT successor_id FROM successors) OR (f.folder_id, f.name) IN
    (SELECT folder_id, name FROM files WHERE {NOT_INDEXED} AND state = 'replaced')
)"""


def any_awaiting_a_file(db: Database) -> bool:
    """Say whether any photo came from a data set, and has had no file decoded."""
    sql = "SELECT 1 FROM photos WHERE dataset_path IS NOT NULL AND picture IS NULL LIMIT 1"
    return bool(db.value(sql))


def awaiting_name(db: Database, keys: Iterable[str]) -> int | None:
    """Return the photo that awaits a file under the first of these keys, and has only its name."""
    for key in keys:
        photo_id: int | None = db.value(
            "SELECT id FROM photos WHERE dataset_path = ? "
            "AND picture IS NULL AND expected_picture IS NULL",
            key,
        )
        if photo_id:
            return photo_id
    return None


def awaiting_picture(db: Database, picture: bytes, keys: Iterable[str]) -> int | None:
    """Return a photo that awaits this very picture, at best under one of these keys."""
    photo_id: int | None = db.value(
        "SELECT id FROM photos WHERE expected_picture = ? "
        f"ORDER BY dataset_path IN {LISTED} DESC, id LIMIT 1",
        picture,
        listed(keys),
    )
    return photo_id


def expect_pictures(db: Database, pictures: dict[int, bytes]) -> None:
    """Record the digests that photos without a file will have, by id."""
    db.run_many(
        "UPDATE photos SET expected_picture = ? WHERE id = ? AND picture IS NULL",
        [(picture, photo_id) for photo_id, picture in pictures.items()],
    )


def give_keys(db: Database, keys: dict[int, str]) -> None:
    """Record data sets' keys for photos, by id, unless the photo has one or the key is taken."""
    db.run_many(
        "UPDATE OR IGNORE photos SET dataset_path = ? WHERE id = ? AND dataset_path IS NULL",
        [(key, photo_id) for photo_id, key in keys.items()],
    )


def show_again(db: Database, photo_ids: Iterable[int]) -> None:
    """Bring forgotten photos back. Those that an edit has superseded stay hidden."""
    db.run(
        f"UPDATE photos SET hidden = 0 WHERE hidden AND +id IN {LISTED} "
        "AND id NOT IN (SELECT photo_id FROM successors)",
        listed(photo_ids),
    )


def hide(db: Database, photo_ids: Iterable[int]) -> int:
    """Take photos out of the collection, and return how many were in it."""
    sql = f"UPDATE photos SET hidden = 1 WHERE id IN {LISTED} AND NOT hidden"
    return db.run(sql, listed(photo_ids))


def labelled_among(db: Database, photo_ids: Iterable[int]) -> set[int]:
    """Return those of these photos that an import says something about."""
    sql = f"SELECT DISTINCT photo_id FROM statements WHERE photo_id IN {LISTED}"
    return set(db.column(sql, listed(photo_ids)))


def photos_under_reused_names(db: Database) -> set[int]:
    """Return the photos of the files whose names have shown another picture before."""
    return set(db.column(f"SELECT photo_id FROM files f WHERE {_NAME_WAS_REUSED}"))


def sample_of_files(db: Database, about: int) -> dict[str, Path]:
    """Return a spread of the files whose names were never reused, under each of their keys."""
    step = 1 + (db.value("SELECT max(id) FROM files") or 0) // about
    found = {}
    for root, folder, name in db.rows(
        f"SELECT r.path, d.path, f.name FROM files f {PLACES} WHERE f.id % ? = 0 "
        f"AND f.state IN ('indexed', 'pending') AND {_NAME_WAS_REUSED} IS NOT TRUE",
        step,
    ):
        path = full_path(root, folder, name)
        for key in keys_of_file(Path(unpack(root)), path):
            found[key] = path
    return found


def photos_that_lost_their_name(db: Database) -> list[int]:
    """Return the photos whose only file's name another photo has taken."""
    return db.column(
        f"SELECT photo_id FROM files WHERE {NOT_INDEXED} AND state = 'replaced' AND NOT EXISTS "
        "(SELECT 1 FROM files o WHERE o.photo_id = files.photo_id AND o.state != 'replaced')"
    )


def paths_of(db: Database, photo_ids: Iterable[int], *, relative: bool) -> dict[int, Path]:
    """Return the path of each photo's best file. A `relative` one begins with its root's name."""
    paths = {}
    for photo_id, root, folder, name in db.rows(
        f"SELECT f.photo_id, r.path, d.path, f.name FROM files f {PLACES} "
        f"WHERE f.photo_id IN {LISTED} AND f.state != 'replaced' "
        "ORDER BY f.state = 'indexed', f.id DESC",
        listed(photo_ids),
    ):
        path = full_path(root, folder, name)
        paths[photo_id] = path.relative_to(Path(unpack(root)).parent) if relative else path
    return paths
