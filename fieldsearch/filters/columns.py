"""What filters ask about every photo, as arrays, so that a filter takes milliseconds.

Each block of photos is cached in a file named after its revision, which SQLite changes by
trigger. A stale cache therefore cannot be read by mistake.
"""

import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.disk import replacing
from fieldsearch.base.jobs import Job
from fieldsearch.filters import label_columns as labels
from fieldsearch.store.schema import BLOCK_BITS
from fieldsearch.store.store import Store

# Positions are whole numbers of this many parts of a degree.
DEGREE = 10_000_000
NOWHERE = -(2**31)
_BLOCK = 1 << BLOCK_BITS
_MOMENT = "iif(length(taken_at) < 19, NULL, strftime('%s', substr(taken_at, 1, 19)) + 0)"
_FIELDS = {
    "visible": ("NOT hidden", np.bool_),
    "in_dataset": ("dataset_path IS NOT NULL", np.bool_),
    "taxon": ("coalesce(taxon_id, 0)", np.int32),
    "licence": ("coalesce(licence_id, 0)", np.int16),
    "day": ("coalesce(CAST(replace(substr(taken_at, 1, 10), '-', '') AS INT), 0)", np.int32),
    "month": ("coalesce(CAST(substr(taken_at, 6, 2) AS INT), 0)", np.uint8),
    "minute": (f"coalesce(({_MOMENT} % 86400 + 86400) % 86400 / 60 + 1, 0)", np.int16),
    "moment": (f"coalesce({_MOMENT}, 0)", np.int64),
    "latitude": (f"coalesce(CAST(round(latitude * {DEGREE}) AS INT), {NOWHERE})", np.int32),
    "longitude": (f"coalesce(CAST(round(longitude * {DEGREE}) AS INT), {NOWHERE})", np.int32),
}
_KINDS = {name: kind for name, (_, kind) in _FIELDS.items()} | {"stream": np.int64}
# Each list of pairs, by its column of photos.
_LINKS = {"linked_folder": "linked_photo", "label": "labelled_photo"}
_PAIRED = (*_LINKS, *_LINKS.values())


@dataclass(frozen=True)
class Columns:
    """Indexed by photo id, with 0 for what is unknown. `day` is written as 20241231."""

    visible: Array
    in_dataset: Array
    taxon: Array
    licence: Array
    day: Array
    month: Array
    # The minute of the day from 1, and the seconds since 1970, both by the clock as written.
    minute: Array
    moment: Array
    stream: Array
    latitude: Array
    longitude: Array
    # A photo may lie in several folders, so these two are a list of pairs.
    linked_photo: Array
    linked_folder: Array
    # So are these. A label is a place in `labels`.
    labelled_photo: Array
    label: Array
    labels: tuple[labels.Label, ...]


class ColumnCache:
    def __init__(self, store: Store) -> None:
        self._db = store.db
        self._folder = store.cache_folder("columns")
        self._lock = threading.Lock()
        self._revisions: dict[int, int] = {}
        self._columns: Columns | None = None
        self._registry = labels.Registry()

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
        arrays: dict[str, Array] = {n: np.zeros(blocks * _BLOCK, t) for n, t in _KINDS.items()}
        links: dict[str, list[Array]] = {name: [] for name in _PAIRED}
        if old:
            for name, array in arrays.items():
                array[: len(old.visible)] = getattr(old, name)
            for pair in _LINKS.items():
                kept = ~np.isin(getattr(old, pair[1]) >> BLOCK_BITS, stale)
                links |= {name: [getattr(old, name)[kept]] for name in pair}
        if many := len(stale) > 2:
            job.begin("Preparing the filters", len(stale) * _BLOCK)
        for number in stale:
            block = self._block(number, revisions.get(number, 0))
            for name, array in arrays.items():
                array[number * _BLOCK : (number + 1) * _BLOCK] = block[name]
            block["label"] = self._registry.renumber(block)
            for name in _PAIRED:
                links[name].append(block[name])
            job.advance(_BLOCK if many else 0)
        arrays |= {name: np.concatenate(links[name]) for name in _PAIRED}
        return Columns(**arrays, labels=tuple(self._registry.labels))

    def _block(self, number: int, revision: int) -> dict[str, Array]:
        path = self._folder / f"{number}_{revision}.npz"
        # The archive's own checksums notice damage, which shows as any of these.
        damage = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile)
        with suppress(*damage), zipfile.ZipFile(path) as archive:
            if not archive.testzip():
                with np.load(path) as saved:
                    return {name: saved[name] for name in (*_KINDS, *_PAIRED, "label_names")}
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
            block = labels.read_block(self._db, first, _BLOCK)
        ids, *values = np.array(rows, np.int64).reshape(-1, 1 + len(_FIELDS)).T
        for (name, (_, kind)), column in zip(_FIELDS.items(), values, strict=True):
            block[name] = np.zeros(_BLOCK, kind)
            block[name][ids - first] = column
        block["linked_photo"], block["linked_folder"] = np.array(pairs, np.int32).reshape(-1, 2).T
        return block
