"""Finding committed vectors that the disk has lost, or that no search can use.

A disk that lies about syncing loses the newest writes, so the newest rows are read before any of
them counts as searched. What was found sound is noted in the cache, and is read again only once
its file has changed or the computer has been restarted since it was written.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from fieldsearch.base.arrays import Halves, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.store.database import Database
from fieldsearch.store.vectors import batches
from fieldsearch.store.vectors.batches import NO_PHOTO, Batch, BatchRun
from fieldsearch.store.vectors.segments import SEGMENT_ROWS, SegmentFiles

# The newest vectors are read up to this size. The older ones wait for a check of the collection.
CHECKED_BYTES = 1_000_000_000
# Less than this is as quickly read again as looked up.
_NOTED_BYTES = 1_000_000
# A file that changed so recently may change again without its times showing it, as on FAT.
_SETTLING_SECONDS = 2
# A float16 without its sign, and the least such value that is infinite or NaN.
_MAGNITUDE_BITS = 0x7FFF
_NOT_FINITE = 0x7C00


def unusable(vectors: Halves) -> Mask:
    """Return which vectors are all zero, or hold a value that is not finite."""
    largest = (vectors.view("<u2") & _MAGNITUDE_BITS).max(axis=1)
    return np.asarray((largest == 0) | (largest >= _NOT_FINITE))


class DamageFinder:
    """Compares one space's files with its committed batches."""

    def __init__(self, db: Database, space_id: str, files: SegmentFiles, notes: Path) -> None:
        self._db = db
        self._space_id = space_id
        self._files = files
        self._notes = notes
        # By segment, for a collection in which no note can be written.
        self._found_sound: dict[int, str] = {}

    def recent_damage(self, first_row: int, end_row: int) -> Iterator[Batch]:
        """Yield each damaged batch as it should now be recorded, with its lost rows disowned.

        Only the newest batches between the two rows are read, and those in a file that is short.
        """
        oldest_checked = end_row - CHECKED_BYTES // self._files.row_bytes
        for stretch in self._stretches(first_row, end_row):
            is_cut = any(map(self._files.is_short, self._paths(stretch)))
            if is_cut:
                yield from self._examine(stretch)
            elif stretch.end_row > oldest_checked:
                yield from self._examine_unless_noted(stretch)

    def all_damage(self, end_row: int, job: Job) -> Iterator[Batch]:
        """Read every row, and yield batches as `recent_damage` does. Advances `job` by rows."""
        for stretch in self._stretches(0, end_row):
            yield from self._examine(stretch)
            job.advance(stretch.end_row - stretch.first_row)

    def _stretches(self, first_row: int, end_row: int) -> Iterator[BatchRun]:
        """Group the batches by the segment in which they begin."""
        while first_row < end_row:
            next_segment = (first_row // SEGMENT_ROWS + 1) * SEGMENT_ROWS
            until = min(end_row, next_segment)
            if stretch := batches.stretch_between(self._db, self._space_id, first_row, until):
                yield stretch
            first_row = until

    def _paths(self, stretch: BatchRun) -> list[Path]:
        spans = self._files.spans(stretch.first_row, stretch.end_row - stretch.first_row)
        return [span.path for span in spans]

    def _examine(self, stretch: BatchRun) -> list[Batch]:
        vectors = self._files.read(stretch.first_row, stretch.end_row - stretch.first_row)
        is_unusable = unusable(vectors)
        any_unusable = bool(is_unusable.any())
        damaged = []
        for batch in batches.batches_between(
            self._db, self._space_id, stretch.first_row, stretch.end_row
        ):
            part = slice(batch.first_row - stretch.first_row, batch.end_row - stretch.first_row)
            if batch.checksum is None:
                continue
            if batches.checksum_of(vectors[part]) != batch.checksum:
                damaged.append(batch.disowned())
            elif any_unusable and batch.photo_ids[is_unusable[part]].any():
                photo_ids = batch.photo_ids.copy()
                photo_ids[is_unusable[part]] = NO_PHOTO
                damaged.append(Batch(batch.first_row, photo_ids, batch.checksum))
        return damaged

    def _examine_unless_noted(self, stretch: BatchRun) -> list[Batch]:
        fingerprint = self._fingerprint(stretch)
        if fingerprint is None:
            return self._examine(stretch)
        number = stretch.first_row // SEGMENT_ROWS
        note = self._notes / f"sound-{number:05d}"
        if self._found_sound.get(number) == fingerprint:
            return []
        with suppress(OSError):
            if note.read_bytes() == fingerprint.encode():
                return []
        damaged = self._examine(stretch)
        if not damaged:
            self._found_sound[number] = fingerprint
            self._write_note(note, fingerprint)
        return damaged

    def _write_note(self, note: Path, fingerprint: str) -> None:
        if self._db.writable:
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_bytes(fingerprint.encode())

    def _fingerprint(self, stretch: BatchRun) -> str | None:
        """Sum up all that a finding rests on. None if it is not worth noting, or not safe to."""
        if (stretch.end_row - stretch.first_row) * self._files.row_bytes < _NOTED_BYTES:
            return None
        import psutil

        facts: list[object] = [stretch]
        for path in self._paths(stretch):
            status = path.stat()
            if abs(time.time() - max(status.st_mtime, status.st_ctime)) < _SETTLING_SECONDS:
                return None
            may_be_only_in_memory = status.st_mtime > psutil.boot_time()
            facts.append((status.st_mtime_ns, status.st_ctime_ns, may_be_only_in_memory))
        return xxhash.xxh3_128_hexdigest(repr(facts).encode())
