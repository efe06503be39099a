"""Checking a whole set of embeddings, before any of it is imported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Halves, Ints, unit
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.embeddings import shard_reader
from fieldsearch.exchange.embeddings.import_report import ImportReport
from fieldsearch.exchange.embeddings.shard_reader import ShardId, ShardMetadata, ShardVectors
from fieldsearch.ingest.imported_vectors import SAME_MODEL_COSINE, encode_file
from fieldsearch.store.inventory import named_photos
from fieldsearch.store.vectors import Space

_SPOT_CHECKS = 3
# The photos to encode again are looked for among about this many of the collection's files.
_SAMPLED_FILES = 20_000


@dataclass(frozen=True)
class CheckedShard:
    """A shard whose vectors have been read through once."""

    metadata: ShardMetadata
    # The rows that are NaN, infinite or all zero.
    unusable_rows: Ints


@dataclass(frozen=True)
class _ArraySummary:
    name: str
    rows: int
    unusable_rows: Ints


def model_named_by(path: str | Path) -> str | None:
    """Return the model whose key stands in the last name of a path, or else in the one before."""
    longest_first = sorted(known_specs(), key=len, reverse=True)
    for name in reversed(Path(path).parts[-2:]):
        for key in longest_first:
            if _as_words(key) in _as_words(name):
                return key
    return None


def no_shards(source: Path) -> InputError:
    """Return the error for a source that holds no embeddings."""
    return InputError(
        f"{source} holds no embeddings. Choose the folder or tar archive that has "
        "img_emb/img_emb_0.npy and metadata/metadata_0.parquet."
    )


def check(
    space: Space, model: Model, source: Path, report: ImportReport, job: Job
) -> dict[ShardId, CheckedShard]:
    """Read everything once, and return the shards if all is well.

    Raises:
        InputError: A file is damaged or missing, or the vectors are another model's.
    """
    key = model.spec.key
    other_model = None
    metadata: dict[ShardId, ShardMetadata] = {}
    arrays: dict[ShardId, _ArraySummary] = {}
    for file, content in shard_reader.shard_files(source, "Checking the embeddings", job):
        named_model = model_named_by(file.shard.group) or model_named_by(source)
        if named_model not in (None, key):
            other_model = named_model
        elif file.shard in (arrays if file.is_vectors else metadata):
            raise InputError(
                f"{file.name} repeats shard {file.shard.number}. Remove one of the two."
            )
        elif file.is_vectors:
            arrays[file.shard] = _read_through(ShardVectors(file, content), space, job)
        else:
            metadata[file.shard] = ShardMetadata(file, content)
    if not metadata and not arrays:
        if other_model:
            raise InputError(
                f"{source} is named after the model {other_model}, not {key}. Vectors of one "
                "model are meaningless to another. Choose that model, or correct the name."
            )
        raise no_shards(source)
    _check_pairs(source, metadata, arrays, report)
    _note_unusable_rows(list(arrays.values()), report)
    shards = {shard: CheckedShard(metadata[shard], arrays[shard].unusable_rows) for shard in arrays}
    test_photos = _find_test_photos(space, shards, job)
    compare_with_photos(model, _with_vectors(source, test_photos, job), str(source), report, job)
    return shards


def compare_with_photos(
    model: Model, pairs: Sequence[tuple[Path, Halves]], source: str, report: ImportReport, job: Job
) -> None:
    """Encode a few photos again, and note in the report how well their vectors agree.

    Args:
        model: The model that is said to have made the vectors.
        pairs: Files, each with the vector that is said to be its own.
        source: Where the vectors came from, for the message.
        report: Takes the note.
        job: For progress and cancelling.

    Raises:
        InputError: The model does not reproduce the vectors.
    """
    key = model.spec.key
    cosines = []
    if pairs and model.installed:
        job.begin("Encoding a few photos to compare", min(len(pairs), _SPOT_CHECKS))
        for path, imported in pairs[:_SPOT_CHECKS]:
            vector = encode_file(model, path)
            if vector is not None and np.isfinite(vector).all():
                cosines.append(float(vector @ unit(imported)))
            job.advance()
    if not cosines:
        cause = "none of their photos is here" if model.installed else "it is not installed"
        report.notes.append(f"The vectors were not compared with {key}: {cause}.")
        return
    typical = float(np.median(cosines))
    if typical < SAME_MODEL_COSINE:
        example, _ = pairs[0]
        raise InputError(
            f"The vectors in {source} are not those that {key} makes of the same "
            f"photos (cosine {typical:.2f}; for example {example}). Another model made them, "
            "or their rows are out of order. Choose the model that made them."
        )
    report.notes.append(f"Photos encoded again match the vectors (cosine {typical:.3f}).")


def _as_words(name: str) -> str:
    """Spell a name with a dash around each word, so that only whole words match within it."""
    return "-" + re.sub("[^a-z0-9]+", "-", name.lower()) + "-"


def _read_through(vectors: ShardVectors, space: Space, job: Job) -> _ArraySummary:
    if vectors.dimension != space.dimension:
        raise InputError(
            f"{vectors.name} has vectors of dimension {vectors.dimension}, and {space.model} "
            f"makes {space.dimension}. Choose the model that made these embeddings."
        )
    unusable = [np.empty(0, np.int64)]
    for block in vectors.blocks(vectors.rows):
        unusable.append(block.first_row + np.flatnonzero(~block.usable))
        job.check()
    return _ArraySummary(vectors.name, vectors.rows, np.concatenate(unusable))


def _check_pairs(
    source: Path,
    metadata: dict[ShardId, ShardMetadata],
    arrays: dict[ShardId, _ArraySummary],
    report: ImportReport,
) -> None:
    for shard in sorted(metadata.keys() | arrays.keys()):
        if shard not in arrays:
            name = metadata[shard].name
            raise InputError(f"{name} has no partner in img_emb. Download the rest.")
        if shard not in metadata:
            raise InputError(f"{arrays[shard].name} has no partner in metadata. Download the rest.")
        if metadata[shard].rows != arrays[shard].rows:
            raise InputError(
                f"{arrays[shard].name} has {arrays[shard].rows:,} rows, but its metadata "
                f"{metadata[shard].name} has {metadata[shard].rows:,}. Download both again."
            )
    if len({shard.group for shard in metadata}) > 1:
        raise InputError(f"{source} holds several sets of embeddings. Unpack it, and name one.")
    numbers = sorted(shard.number for shard in metadata)
    if numbers != list(range(len(numbers))):
        report.notes.append(
            f"The shards are numbered {', '.join(map(str, numbers))}, so some may be missing."
        )


def _note_unusable_rows(arrays: list[_ArraySummary], report: ImportReport) -> None:
    spoilt = [array for array in arrays if len(array.unusable_rows)]
    if not spoilt:
        return
    first = spoilt[0]
    count = sum(len(array.unusable_rows) for array in spoilt)
    if count == sum(array.rows for array in arrays):
        raise shard_reader.unusable_vector(first.name, first.unusable_rows[0])
    report.notes.append(
        f"Passed over {wording.count(count, 'vector')} of NaN, infinity or zeros, "
        f"such as row {first.unusable_rows[0]:,} (counting from 0) of {first.name}. Index their "
        "photos to search them."
    )


def _find_test_photos(
    space: Space, shards: dict[ShardId, CheckedShard], job: Job
) -> dict[ShardId, dict[int, Path]]:
    """Check every path, and return a few rows whose photos are at hand, with their files."""
    at_hand = named_photos.sample_of_files(space.store.db, _SAMPLED_FILES)
    found: dict[ShardId, dict[int, Path]] = {}
    lacking = _SPOT_CHECKS
    job.begin("Checking the paths", sum(shard.metadata.rows for shard in shards.values()))
    for shard_id, shard in shards.items():
        first_row = 0
        for named in shard.metadata.batches(shard_reader.BLOCK_ROWS):
            for row, key in enumerate(named.keys, first_row):
                if lacking and key in at_hand and row not in shard.unusable_rows:
                    found.setdefault(shard_id, {})[row] = at_hand[key]
                    lacking -= 1
            first_row += len(named.keys)
            job.advance(len(named.keys))
    return found


def _with_vectors(
    source: Path, test_photos: dict[ShardId, dict[int, Path]], job: Job
) -> list[tuple[Path, Halves]]:
    pairs: list[tuple[Path, Halves]] = []
    unread = dict(test_photos)
    if not unread:
        return pairs
    for file, content in shard_reader.shard_files(source, "Finding test photos", job):
        if not file.is_vectors or file.shard not in unread:
            continue
        paths = unread.pop(file.shard)
        for block in ShardVectors(file, content).blocks(max(paths) + 1):
            for row, path in paths.items():
                if 0 <= row - block.first_row < len(block.vectors):
                    pairs.append((path, block.vectors[row - block.first_row].copy()))
        if not unread:
            break
    return pairs
