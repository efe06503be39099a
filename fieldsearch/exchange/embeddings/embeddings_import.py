"""Importing vectors that were computed elsewhere.

Everything is checked before anything is written. A row that the collection already holds, bit
for bit, is passed over, and that is how an import resumes.
"""

from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Halves, Ints, widen
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.encoders.model import Model
from fieldsearch.exchange.embeddings import shard_checks, shard_reader
from fieldsearch.exchange.embeddings.import_report import ImportReport as ImportReport
from fieldsearch.exchange.embeddings.row_owners import OwnerFinder, Trust
from fieldsearch.exchange.embeddings.shard_checks import CheckedShard, model_named_by
from fieldsearch.exchange.embeddings.shard_reader import ShardVectors
from fieldsearch.ingest.imported_vectors import SAME_MODEL_COSINE, SAME_PICTURE_COSINE
from fieldsearch.store.inventory import named_photos
from fieldsearch.store.vectors import Space, Writer

# The precision that is recorded for these vectors.
IMPORTED = "imported"
# The paths of this many rows are looked up together.
_SLAB_ROWS = 64 * shard_reader.BLOCK_ROWS
_BYTES_A_VALUE = 2
_DATABASE_BYTES_A_ROW = 300


def import_embeddings(
    space: Space, model: Model, source: Path, report: ImportReport, job: Job
) -> None:
    """Import a set of embeddings in the clip-retrieval layout.

    Args:
        space: Where the vectors go.
        model: The model that made them.
        source: A tar archive, or a folder that holds one set or several named after their models.
        report: Takes the counts and notes.
        job: For progress and cancelling.

    Raises:
        InputError: The set is incomplete, damaged or another model's. Nothing has been written.
    """
    source = _locate(source, model.spec.key)
    with space.writer() as writer, awake():
        shards = shard_checks.check(space, model, source, report, job)
        rows = sum(shard.metadata.rows for shard in shards.values())
        new_rows = max(0, rows - space.snapshot().count)
        row_bytes = _BYTES_A_VALUE * space.dimension + _DATABASE_BYTES_A_ROW
        require_space(space.store.folder, new_rows * row_bytes, "Importing the embeddings")
        importer = _ShardImporter(writer, report, job)
        for file, content in shard_reader.shard_files(source, "Importing the embeddings", job):
            if file.is_vectors and file.shard in shards:
                importer.add(shards[file.shard], ShardVectors(file, content))
        importer.note_misfits()


def is_archive(path: Path) -> bool:
    """Say whether a path is a file that is named as a tar archive."""
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz")) and path.is_file()


def _locate(source: Path, key: str) -> Path:
    """Return the archive, or the one folder of shards, that is meant."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the spelling, and its drive.")
    if source.is_file():
        return source
    found = [source.parent] if source.name == "img_emb" else shard_reader.shard_folders(source)
    if not found:
        found = sorted(path for path in source.glob("*.t*") if is_archive(path))
    if not found:
        raise shard_checks.no_shards(source)
    candidates = [path for path in found if model_named_by(path) == key] or found
    if len(candidates) > 1:
        choices = ", ".join(map(str, found))
        raise InputError(
            f"{source} holds several sets of embeddings. Name the one for {key}: {choices}"
        )
    return candidates[0]


class _ShardImporter:
    """Stores the rows of one set's shards that fit their photos."""

    def __init__(self, writer: Writer, report: ImportReport, job: Job) -> None:
        self._writer = writer
        self._report = report
        self._job = job
        self._db = writer.space.store.db
        self._finder = OwnerFinder(writer.space.store)
        self._before = writer.space.snapshot()
        self._misfits = 0
        self._first_misfit = ""

    def add(self, shard: CheckedShard, vectors: ShardVectors) -> None:
        slab_start = 0
        for named in shard.metadata.batches(_SLAB_ROWS):
            rows = np.arange(slab_start, slab_start + len(named.keys))
            owners = self._finder.owners(named, ~np.isin(rows, shard.unusable_rows), self._job)
            for block in vectors.blocks(len(rows)):
                places = block.first_row - slab_start + np.flatnonzero(block.usable)
                self._store(
                    [named.keys[place] for place in places],
                    owners.photo_ids[places],
                    owners.trust[places],
                    block.vectors[block.usable],
                )
            slab_start += len(rows)

    def note_misfits(self) -> None:
        if self._misfits:
            self._report.notes.append(
                f"Passed over {wording.count(self._misfits, 'vector')} whose path, such as "
                f"{self._first_misfit}, shows or has shown another picture. Refresh with "
                f"{self._writer.space.model} to encode the photos that are there now."
            )

    def _store(self, keys: list[str], ids: Ints, trust: Array, vectors: Halves) -> None:
        has_vector = self._before.has(ids)
        own = self._before.vectors_of(ids[has_vector])
        is_identical = np.zeros(len(ids), bool)
        is_identical[has_vector] = (own.view("u2") == vectors[has_vector].view("u2")).all(axis=1)
        cosines = np.zeros(len(ids))
        cosines[has_vector] = np.einsum("ij,ij->i", widen(own), widen(vectors[has_vector]))

        is_new = ~is_identical & (
            (trust == Trust.FULL)
            | (cosines >= SAME_PICTURE_COSINE)
            | ((trust == Trust.UNLESS_CONTRADICTED) & ~has_vector)
        )
        is_held = ~is_new & (cosines >= SAME_MODEL_COSINE)
        # A vector that is merely similar may be another frame's, which is no ground for its key.
        is_proven = is_new | is_identical
        with self._writer.appending(vectors[is_new], IMPORTED) as photo_ids:
            photo_ids += ids[is_new].tolist()
            named_photos.show_again(self._db, photo_ids)
            if self._finder.has_files:
                proven = np.flatnonzero(is_proven)
                named_photos.give_keys(self._db, {ids[place]: keys[place] for place in proven})
        self._report.vectors += int(is_new.sum())
        self._report.already_held += int(is_held.sum())
        for place in np.flatnonzero(~is_new & ~is_held):
            self._misfits += 1
            self._first_misfit = self._first_misfit or keys[place]
