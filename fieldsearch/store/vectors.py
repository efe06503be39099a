"""A space's unit vectors: float16 rows in fixed-size segment files, only ever appended.

Rows are written at the committed offset and synced, and only then committed in SQLite, so a crash
leaves nothing but unclaimed bytes. Rows are never renumbered. When a photo has several, the last
one counts.
"""

import mmap
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from fieldsearch.base.arrays import Array, Halves, Ints, Mask
from fieldsearch.base.disk import blamed_on, exclusive, sync_folder
from fieldsearch.base.errors import CollectionBusy
from fieldsearch.base.jobs import Job
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.store import Store

SEGMENT_ROWS = 32_768
# A disk that lies about syncing loses the newest writes. A new writer checks this many rows.
_CHECKED_TAIL_ROWS = 131_072
# Vectors past this size may not stay in memory, and are then read from the disk row by row.
_UNCACHED_BYTES = 2_000_000_000
_COARSER = {"fp32": ("fp16", "int8"), "fp16": ("int8",)}
_ID = np.dtype("<u4")


@dataclass(frozen=True)
class Snapshot:
    """The vectors at one moment. It stays valid while more are written."""

    dimension: int
    segments: Sequence[Halves]
    # Each row's photo, and whether the row counts: it may be replaced, lost or forgotten.
    photo_ids: Array
    live: Mask
    count: int
    # Each photo's live row, or -1.
    row_by_photo: Array
    # By photo id, whether there is a vector. A forgotten photo keeps its own, for its return.
    kept: Mask

    @property
    def rows(self) -> int:
        return len(self.photo_ids)

    def rows_of(self, photo_ids: Sequence[int] | Array) -> Ints:
        ids = np.asarray(photo_ids, dtype=np.int64)
        known = (ids >= 0) & (ids < len(self.row_by_photo))
        return np.asarray(self.row_by_photo[np.where(known, ids, 0)], dtype=np.int64)

    def take(self, rows: Array) -> Halves:
        """The vectors of these rows, in the order given."""
        order = np.argsort(rows, kind="stable")
        ordered = rows[order]
        bounds = np.searchsorted(ordered, np.arange(len(self.segments) + 1) * SEGMENT_ROWS)
        vectors = np.empty((len(rows), self.dimension), np.float16)
        used = np.flatnonzero(np.diff(bounds)).tolist()
        parts = [(self.segments[n], slice(bounds[n], bounds[n + 1])) for n in used]
        within = ordered % SEGMENT_ROWS
        if 2 * self.rows * self.dimension > _UNCACHED_BYTES:
            for segment, part in parts:
                _ask_for(segment, within[part])
        for segment, part in parts:
            vectors[order[part]] = segment[within[part]]
        return vectors

    def sample(self, size: int) -> Halves:
        rows = np.flatnonzero(self.live)
        if len(rows) > size:
            rows = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
        return self.take(rows)


def _ask_for(segment: Halves, rows: Array) -> None:
    """Have the system fetch these scattered rows together, and nothing else.

    Left alone it would fetch them one at a time, each with a hundred of its neighbours.
    """
    mapped: object = segment
    while isinstance(mapped, np.ndarray):
        mapped = mapped.base
    is_scattered = 16 * len(rows) < rows[-1] - rows[0] + 32
    if sys.platform != "win32" and isinstance(mapped, mmap.mmap) and is_scattered:
        size = segment.strides[0]
        for start in (rows.astype(np.int64) * size).tolist():
            lead = start % mmap.PAGESIZE
            mapped.madvise(mmap.MADV_WILLNEED, start - lead, size + lead)


class Space:
    """The vectors that one set of weights made. Any thread may read them."""

    def __init__(self, store: Store, space_id: str, model: str, dimension: int) -> None:
        self.store, self.id, self.model, self.dimension = store, space_id, model, dimension
        self.folder = store.folder / "vectors" / space_id
        self._lock = threading.Lock()
        self._maps: dict[int, Halves] = {}
        self._snapshot: Snapshot | None = None
        self._stamp = (0, 0)

    def snapshot(self) -> Snapshot:
        db = self.store.db
        with self._lock, db.transaction(write=False):
            found = db.rows("SELECT rows, revision FROM spaces WHERE id = ?", self.id)
            rows, revision = found[0] if found else (0, 0)
            if self._snapshot is None or self._stamp != (rows, revision):
                earlier = self._snapshot if self._stamp[1] == revision else None
                self._snapshot = self._load(earlier.photo_ids if earlier else np.empty(0, _ID))
                self._stamp = (rows, revision)
            return self._snapshot

    def precisions(self, rows: Mask) -> dict[str, int]:
        """How many of these rows were computed in each precision."""
        counts: dict[str, int] = {}
        for first, size, precision in self.store.db.rows(
            "SELECT first_row, length(photo_ids), precision FROM vector_batches WHERE space_id = ?",
            self.id,
        ):
            if number := int(np.count_nonzero(rows[first : first + size // _ID.itemsize])):
                counts[precision] = counts.get(precision, 0) + number
        return counts

    def committed_photos(self) -> Array:
        """The ids of the photos that were given a vector, whatever has become of its file."""
        sql = "SELECT photo_ids FROM vector_batches WHERE space_id = ?"
        ids = np.frombuffer(b"".join(self.store.db.column(sql, self.id)), _ID)
        return np.unique(ids[ids > 0])

    def wanting(self, snapshot: Snapshot, precision: str) -> Callable[[Array], Mask]:
        """A test of photo ids: which have no live vector, or a coarser one than `precision`."""
        coarse = np.zeros(snapshot.rows + 1, bool)
        coarse[-1] = True  # For the row -1.
        for first, size in self.store.db.rows(
            "SELECT first_row, length(photo_ids) FROM vector_batches WHERE space_id = ? "
            f"AND first_row < ? AND precision IN {LISTED}",
            *(self.id, snapshot.rows, listed(_COARSER.get(precision, ()))),
        ):
            coarse[first : first + size // _ID.itemsize] = True
        return lambda photo_ids: coarse[snapshot.rows_of(photo_ids)]

    @property
    def only_reranks(self) -> bool:
        """Whether it holds no more than the few photos that have been reranked."""
        return bool(self.store.db.value("SELECT ? IN reranking_spaces", self.id))

    @contextmanager
    def writer(self, *, indexing: bool = True) -> Iterator["Writer"]:
        """Only `indexing` makes it a space that the collection's searches may change over to."""
        busy = CollectionBusy(
            f"Another job is already adding photos to {self.store.folder} with {self.model}. "
            "Wait for it to finish, or stop it. Searching works meanwhile."
        )
        self.store.db.require_writable()
        with exclusive(self.folder / "writer.lock", busy):
            self.store.db.run(
                "INSERT INTO spaces VALUES (?, ?, ?, 0, 0) ON CONFLICT DO NOTHING",
                *(self.id, self.model, self.dimension),
            )
            if indexing:
                self.store.db.run("DELETE FROM reranking_spaces WHERE id = ?", self.id)
            else:
                empty = "SELECT id FROM spaces WHERE id = ? AND rows = 0"
                self.store.db.run(f"INSERT OR IGNORE INTO reranking_spaces {empty}", self.id)
            writer = Writer(self)
            writer.drop_torn_batches()
            yield writer

    def segment_path(self, number: int) -> Path:
        return self.folder / f"{number:05d}.f16"

    @property
    def segment_bytes(self) -> int:
        return SEGMENT_ROWS * self.dimension * 2

    def _load(self, known_ids: Array) -> Snapshot:
        db = self.store.db
        blobs = db.column(
            "SELECT photo_ids FROM vector_batches WHERE space_id = ? AND first_row >= ? "
            "ORDER BY first_row",
            *(self.id, len(known_ids)),
        )
        photo_ids = np.concatenate([known_ids, np.frombuffer(b"".join(blobs), _ID)])
        segments = []
        for first in range(0, len(photo_ids), SEGMENT_ROWS):
            segment, intact = self._segment(first // SEGMENT_ROWS)
            photo_ids[first + intact : first + SEGMENT_ROWS] = 0
            segments.append(segment[: len(photo_ids) - first])
        row_by_photo = np.full(int(photo_ids.max(initial=0)) + 1, -1, np.int32)
        for first in range(0, len(photo_ids), SEGMENT_ROWS):  # In parts, as it holds the GIL.
            ids = photo_ids[first : first + SEGMENT_ROWS].astype(np.intp)
            np.maximum.at(row_by_photo, ids, np.arange(first, first + len(ids), dtype=np.int32))
        kept = row_by_photo >= 0
        kept[0] = False
        sql = "SELECT id FROM photos INDEXED BY photos_hidden WHERE hidden AND id < ?"
        hidden = db.column(sql, len(row_by_photo))
        row_by_photo[[0, *hidden]] = -1
        live = np.zeros(len(photo_ids), bool)
        live[row_by_photo[row_by_photo >= 0]] = True
        count = int(np.count_nonzero(live))
        return Snapshot(self.dimension, segments, photo_ids, live, count, row_by_photo, kept)

    def _segment(self, number: int) -> tuple[Halves, int]:
        """A segment, and how many of its rows the file still holds."""
        path, shape = self.segment_path(number), (SEGMENT_ROWS, self.dimension)
        if _size(path) >= self.segment_bytes:
            if number not in self._maps:
                self._maps[number] = np.asarray(np.memmap(path, "<f2", "r", shape=shape))
            return self._maps[number], SEGMENT_ROWS
        # Reading a map past the end of its file would kill the process.
        self._maps.pop(number, None)
        segment, intact = np.zeros(shape, np.float16), _size(path) // (2 * self.dimension)
        if intact:
            values = np.fromfile(path, "<f2", intact * self.dimension)
            segment[:intact] = values.reshape(intact, self.dimension)
        return segment, intact


class Spaces:
    """One object for each of a collection's spaces, so that each is loaded once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._opened: dict[str, Space] = {}

    def get(self, space_id: str, model: str, dimension: int) -> Space:
        return self._opened.setdefault(space_id, Space(self._store, space_id, model, dimension))

    def all(self) -> list[Space]:
        rows = self._store.db.rows("SELECT id, model, dimension FROM spaces ORDER BY rowid")
        return [self.get(*row) for row in rows]

    def counts(self) -> dict[str, int]:
        """How many photos each model can search."""
        return {each.model: count for each in self.all() if (count := each.snapshot().count)}


class Writer:
    """Exists only while its process holds the space's lock."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._db = space.store.db
        self._row_bytes = space.dimension * 2

    @contextmanager
    def appending(self, vectors: Halves, precision: str) -> Iterator[list[int]]:
        """Write the vectors, then open a transaction in which the caller lists their photos."""
        space, first = self.space, self._committed_rows()
        data = np.ascontiguousarray(vectors, "<f2").reshape(-1).view(np.uint8).data
        self._write(first, data)
        photo_ids: list[int] = []
        with self._db.transaction():
            yield photo_ids
            assert len(photo_ids) == len(vectors)
            if photo_ids:
                self._db.run(
                    "INSERT INTO vector_batches VALUES (?, ?, ?, ?, ?)",
                    *(space.id, first, precision, xxhash.xxh3_64_hexdigest(data)),
                    np.array(photo_ids, _ID).tobytes(),
                )
                rows = first + len(photo_ids)
                self._db.run("UPDATE spaces SET rows = ? WHERE id = ?", rows, space.id)

    def drop_torn_batches(self, thorough: Job | None = None) -> None:
        """Disown the rows whose bytes are not those committed, so that they are made again.

        Only the newest are read, unless there is a job to follow.
        """
        space, rows = self.space, self._committed_rows()
        short = [
            first
            for first in range(0, rows, SEGMENT_ROWS)
            if _size(space.segment_path(first // SEGMENT_ROWS)) < space.segment_bytes
        ]
        for first, size, checksum in self._db.rows(
            "SELECT first_row, length(photo_ids), checksum FROM vector_batches WHERE space_id = ? "
            "AND checksum IS NOT NULL AND first_row + length(photo_ids) / 4 > ?",
            *(space.id, 0 if thorough else min([rows - _CHECKED_TAIL_ROWS, *short])),
        ):
            if thorough:
                thorough.advance(size // _ID.itemsize)
            if self._checksum(first, size // _ID.itemsize) != checksum:
                with self._db.transaction():
                    self._db.run(
                        "UPDATE vector_batches SET photo_ids = zeroblob(?), checksum = NULL "
                        "WHERE space_id = ? AND first_row = ?",
                        *(size, space.id, first),
                    )
                    self._db.run("UPDATE spaces SET revision = revision + 1 WHERE id = ?", space.id)
        for first in short:
            self._grow(space.segment_path(first // SEGMENT_ROWS))

    def _committed_rows(self) -> int:
        return int(self._db.value("SELECT rows FROM spaces WHERE id = ?", self.space.id))

    def _spans(self, first: int, count: int) -> Iterator[tuple[Path, int, int]]:
        """The file, offset and length of each piece of a run of rows."""
        while count:
            number, within = divmod(first, SEGMENT_ROWS)
            rows = min(count, SEGMENT_ROWS - within)
            yield self.space.segment_path(number), within * self._row_bytes, rows * self._row_bytes
            first, count = first + rows, count - rows

    def _write(self, first: int, data: memoryview) -> None:
        for path, offset, length in self._spans(first, len(data) // self._row_bytes):
            self._grow(path)
            with blamed_on(path), open(path, "r+b") as file:
                file.seek(offset)
                file.write(data[:length])
                file.flush()
                os.fsync(file.fileno())
            data = data[length:]

    def _grow(self, path: Path) -> None:
        if _size(path) < self.space.segment_bytes:
            with open(path, "ab") as file:
                file.truncate(self.space.segment_bytes)
            sync_folder(path.parent)

    def _checksum(self, first: int, count: int) -> str:
        digest = xxhash.xxh3_64()
        for path, offset, length in self._spans(first, count):
            if path.exists():
                with open(path, "rb") as file:
                    file.seek(offset)
                    digest.update(file.read(length))
        return digest.hexdigest()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
