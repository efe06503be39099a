"""What filters ask about every photo, as arrays, so that a filter takes milliseconds.

Each block of photos is cached in a file named after its revision, which SQLite changes by
trigger. A stale cache therefore cannot be read by mistake.
"""

import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldsearch.arrays import Array
from fieldsearch.disk import replacing
from fieldsearch.jobs import Job
from fieldsearch.store.schema import BLOCK_BITS
from fieldsearch.store.store import Store

# Positions are whole numbers of this many parts of a degree.
DEGREE = 10_000_000
NOWHERE = -(2**31)
_BLOCK = 1 << BLOCK_BITS
_FIELDS = {
    "visible": ("NOT hidden", np.bool_),
    "in_dataset": ("dataset_path IS NOT NULL", np.bool_),
    "taxon": ("coalesce(taxon_id, 0)", np.int32),
    "licence": ("coalesce(licence_id, 0)", np.int16),
    "day": ("coalesce(CAST(replace(substr(taken_at, 1, 10), '-', '') AS INT), 0)", np.int32),
    "month": ("coalesce(CAST(substr(taken_at, 6, 2) AS INT), 0)", np.uint8),
    "latitude": (f"coalesce(CAST(round(latitude * {DEGREE}) AS INT), {NOWHERE})", np.int32),
    "longitude": (f"coalesce(CAST(round(longitude * {DEGREE}) AS INT), {NOWHERE})", np.int32),
}
_LINKS = ("linked_photo", "linked_folder")


@dataclass(frozen=True)
class Columns:
    """Indexed by photo id, with 0 for what is unknown. `day` is written as 20241231."""

    visible: Array
    in_dataset: Array
    taxon: Array
    licence: Array
    day: Array
    month: Array
    latitude: Array
    longitude: Array
    # A photo may lie in several folders, so these two are a list of pairs.
    linked_photo: Array
    linked_folder: Array


class ColumnCache:
    def __init__(self, store: Store) -> None:
        self._db = store.db
        self._folder = store.cache_folder("columns")
        self._lock = threading.Lock()
        self._revisions: dict[int, int] = {}
        self._columns: Columns | None = None

    def current(self, job: Job) -> Columns:
        with self._lock:
            revisions = self._db.mapping("SELECT block, revision FROM photo_blocks")
            if self._columns is None or revisions != self._revisions:
                self._columns = self._assemble(revisions, job)
                self._revisions = revisions
            return self._columns

    def _assemble(self, revisions: dict[int, int], job: Job) -> Columns:
        old, blocks = self._columns, max(revisions, default=0) + 1
        stale = [n for n in range(blocks) if not old or revisions.get(n) != self._revisions.get(n)]
        arrays: dict[str, Array] = {
            n: np.zeros(blocks * _BLOCK, t) for n, (_, t) in _FIELDS.items()
        }
        links: dict[str, list[Array]] = {name: [] for name in _LINKS}
        if old:
            for name, array in arrays.items():
                array[: len(old.visible)] = getattr(old, name)
            kept = ~np.isin(old.linked_photo >> BLOCK_BITS, stale)
            links = {name: [getattr(old, name)[kept]] for name in _LINKS}
        if many := len(stale) > 2:
            job.begin("Preparing the filters", len(stale) * _BLOCK)
        for number in stale:
            block = self._block(number, revisions.get(number, 0))
            for name, array in arrays.items():
                array[number * _BLOCK : (number + 1) * _BLOCK] = block[name]
            for name in _LINKS:
                links[name].append(block[name])
            job.advance(_BLOCK if many else 0)
        return Columns(**arrays, **{name: np.concatenate(links[name]) for name in _LINKS})

    def _block(self, number: int, revision: int) -> dict[str, Array]:
        path = self._folder / f"{number}_{revision}.npz"
        # The archive's own checksums notice damage, which shows as any of these.
        damage = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)
        with suppress(*damage), zipfile.ZipFile(path) as archive:
            if not archive.testzip():
                with np.load(path) as saved:
                    return {name: saved[name] for name in (*_FIELDS, *_LINKS)}
        block = self._read(number)
        with suppress(OSError):  # A read-only collection does without the file.
            self._folder.mkdir(parents=True, exist_ok=True)
            for older in self._folder.glob(f"{number}_*.npz"):
                older.unlink()
            with replacing(path) as scratch, open(scratch, "wb") as file:
                np.savez(file, allow_pickle=False, **block)
        return block

    def _read(self, number: int) -> dict[str, Array]:
        first = number * _BLOCK
        span = (first, first + _BLOCK - 1)
        expressions = ", ".join(expression for expression, _ in _FIELDS.values())
        with self._db.transaction(write=False):
            rows = self._db.rows(
                f"SELECT id, {expressions} FROM photos WHERE id BETWEEN ? AND ?", *span
            )
            pairs = self._db.rows(
                "SELECT DISTINCT photo_id, folder_id FROM files WHERE photo_id BETWEEN ? AND ?",
                *span,
            )
        ids, *values = np.array(rows, np.int64).reshape(-1, 1 + len(_FIELDS)).T
        block: dict[str, Array] = {}
        for (name, (_, kind)), column in zip(_FIELDS.items(), values, strict=True):
            block[name] = np.zeros(_BLOCK, kind)
            block[name][ids - first] = column
        return block | dict(zip(_LINKS, np.array(pairs, np.int32).reshape(-1, 2).T, strict=True))
