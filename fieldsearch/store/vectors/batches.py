"""The tables that say which spaces there are, and whose vector each row is."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import xxhash

from fieldsearch.base.arrays import Array, Halves
from fieldsearch.store.database import LISTED, Database, listed

PHOTO_ID = np.dtype("<u4")
# In place of a photo's id, for a row that is no longer anybody's.
NO_PHOTO = 0
_ROW_COUNT = f"length(photo_ids) / {PHOTO_ID.itemsize}"


@dataclass(frozen=True)
class Batch:
    """Rows that were committed together. Once they are all disowned, there is no checksum."""

    first_row: int
    photo_ids: Array
    checksum: str | None

    @property
    def end_row(self) -> int:
        """The row after its last."""
        return self.first_row + len(self.photo_ids)

    def disowned(self) -> "Batch":
        """Return the same rows as nobody's."""
        return Batch(self.first_row, np.full_like(self.photo_ids, NO_PHOTO), None)


@dataclass(frozen=True)
class BatchRun:
    """Consecutive batches, with their checksums joined into one text."""

    first_row: int
    end_row: int
    checksums: str


@dataclass(frozen=True)
class SpaceState:
    """`revision` rises whenever a committed row begins or ceases to count."""

    rows: int = 0
    revision: int = 0


def checksum_of(vectors: Halves) -> str:
    """Return the checksum that a batch of these contiguous vectors has."""
    return xxhash.xxh3_64_hexdigest(vectors.view(np.uint8).data)


def listed_spaces(db: Database) -> list[tuple[str, str, int]]:
    """Return each space's id, model and dimension, the oldest first, companions included."""
    return db.rows("SELECT id, model, dimension FROM spaces ORDER BY rowid")


def state_of(db: Database, space_id: str) -> SpaceState:
    """Return how many rows a space has committed, and its revision."""
    found = db.rows("SELECT rows, revision FROM spaces WHERE id = ?", space_id)
    return SpaceState(*found[0]) if found else SpaceState()


def register(db: Database, space_id: str, model: str, dimension: int, *, indexing: bool) -> None:
    """Record a space. An empty one that is not for `indexing` is marked as only for reranking."""
    with db.transaction():
        db.run(
            "INSERT INTO spaces (id, model, dimension, rows, revision) VALUES (?, ?, ?, 0, 0) "
            "ON CONFLICT DO NOTHING",
            space_id,
            model,
            dimension,
        )
        if indexing:
            db.run("DELETE FROM reranking_spaces WHERE id = ?", space_id)
        else:
            db.run(
                "INSERT OR IGNORE INTO reranking_spaces (id) "
                "SELECT id FROM spaces WHERE id = ? AND rows = 0",
                space_id,
            )


def only_reranks(db: Database, space_id: str) -> bool:
    """Tell whether a space holds only what reranking has encoded."""
    return bool(db.value("SELECT ? IN reranking_spaces", space_id))


def photo_ids_from(db: Database, space_id: str, first_row: int = 0) -> Array:
    """Return the photo of each row, from the start of a batch onwards."""
    blobs = db.column(
        "SELECT photo_ids FROM vector_batches WHERE space_id = ? AND first_row >= ? "
        "ORDER BY first_row",
        space_id,
        first_row,
    )
    return np.frombuffer(b"".join(blobs), PHOTO_ID)


def hidden_photos(db: Database) -> list[int]:
    """Return the ids of the photos that have been taken out of the collection."""
    return db.column("SELECT id FROM photos INDEXED BY photos_hidden WHERE hidden")


def runs_by_precision(
    db: Database, space_id: str, precisions: Iterable[str] | None = None
) -> list[tuple[str, slice]]:
    """Return the precision and the rows of each batch, or only of those in `precisions`."""
    rows = db.rows(
        f"SELECT precision, first_row, {_ROW_COUNT} FROM vector_batches "
        f"WHERE space_id = ? AND (? OR precision IN {LISTED})",
        space_id,
        precisions is None,
        listed(precisions or ()),
    )
    return [(precision, slice(first, first + count)) for precision, first, count in rows]


def stretch_between(db: Database, space_id: str, first_row: int, end_row: int) -> BatchRun | None:
    """Sum up the batches that begin within these rows, if any does."""
    [(first, end, checksums)] = db.rows(
        f"SELECT min(first_row), max(first_row + {_ROW_COUNT}), group_concat(checksum) "
        "FROM vector_batches WHERE space_id = ? AND first_row >= ? AND first_row < ?",
        space_id,
        first_row,
        end_row,
    )
    return None if first is None else BatchRun(first, end, checksums or "")


def batches_between(db: Database, space_id: str, first_row: int, end_row: int) -> list[Batch]:
    """Return the batches that begin within these rows, in order."""
    rows = db.rows(
        "SELECT first_row, photo_ids, checksum FROM vector_batches "
        "WHERE space_id = ? AND first_row >= ? AND first_row < ? ORDER BY first_row",
        space_id,
        first_row,
        end_row,
    )
    return [Batch(first, np.frombuffer(ids, PHOTO_ID), checksum) for first, ids, checksum in rows]


def add(db: Database, space_id: str, batch: Batch, precision: str) -> None:
    """Commit a batch at the end of a space."""
    with db.transaction():
        _insert(db, space_id, batch, precision)
        db.run("UPDATE spaces SET rows = ? WHERE id = ?", batch.end_row, space_id)


def revise(db: Database, space_id: str, revised: Iterable[Batch]) -> None:
    """Save new photo ids and checksums for batches that are committed already."""
    with db.transaction():
        db.run_many(
            "UPDATE vector_batches SET photo_ids = ?, checksum = ? "
            "WHERE space_id = ? AND first_row = ?",
            (
                (batch.photo_ids.tobytes(), batch.checksum, space_id, batch.first_row)
                for batch in revised
            ),
        )
        db.run("UPDATE spaces SET revision = revision + 1 WHERE id = ?", space_id)


def disown_runs(db: Database, space_id: str, runs: Iterable[range]) -> None:
    """Record that these runs of rows, each of which lies within one batch, are nobody's."""
    revised: dict[int, Batch] = {}
    for run in filter(None, runs):
        [(first_row, photo_ids, checksum)] = db.rows(
            "SELECT first_row, photo_ids, checksum FROM vector_batches "
            "WHERE space_id = ? AND first_row <= ? ORDER BY first_row DESC LIMIT 1",
            space_id,
            run.start,
        )
        stored = Batch(first_row, np.frombuffer(photo_ids, PHOTO_ID).copy(), checksum)
        batch = revised.setdefault(first_row, stored)
        batch.photo_ids[run.start - first_row : run.stop - first_row] = NO_PHOTO
    if revised:
        revise(db, space_id, revised.values())


def split(db: Database, space_id: str, parts: list[Batch]) -> None:
    """Replace a committed batch by parts that together cover its rows."""
    with db.transaction():
        precision = db.value(
            "DELETE FROM vector_batches WHERE space_id = ? AND first_row = ? RETURNING precision",
            space_id,
            parts[0].first_row,
        )
        for part in parts:
            _insert(db, space_id, part, precision)


def _insert(db: Database, space_id: str, batch: Batch, precision: str) -> None:
    db.run(
        "INSERT INTO vector_batches (space_id, first_row, precision, checksum, photo_ids) "
        "VALUES (?, ?, ?, ?, ?)",
        space_id,
        batch.first_row,
        precision,
        batch.checksum,
        batch.photo_ids.tobytes(),
    )
