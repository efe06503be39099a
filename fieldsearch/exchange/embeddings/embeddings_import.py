"""Importing vectors that were computed elsewhere.

Everything is checked before anything is written. A row that the collection already holds, bit
for bit, is passed over, and that is how an import resumes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array, Halves, unit
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.embeddings import shard_reader
from fieldsearch.media import decode, pictures
from fieldsearch.store import datasets, files
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.vectors import Snapshot, Space, Writer

IMPORTED = "imported"
# Paths are looked up in sorted runs this long, which keeps SQLite's reads and writes in order.
_SLAB_ROWS = 64 * shard_reader.BLOCK_ROWS
_TRANSACTION_ROWS = 25_000
_ROW_BYTES = 300
_SPOT_CHECKS, _SPOT_CANDIDATES = 3, 200
# One model in two precisions agrees to about 0.99, and two models hardly at all.
_SAME_MODEL_COSINE = 0.9


@dataclass
class ImportReport:
    vectors: int = 0
    already_held: int = 0
    described: int = 0
    photos_saved: int = 0
    photos_attached: int = 0
    photos_encoded: int = 0
    model: str | None = None
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        counts = {
            "Photos described by the metadata": self.described,
            "Vectors imported": self.vectors,
            "Vectors already held": self.already_held,
            "Photos saved from the archive": self.photos_saved,
            "Photos attached without encoding": self.photos_attached,
            "Photos encoded": self.photos_encoded,
        }
        lines = [f"{label}: {number:,}." for label, number in counts.items() if number]
        return "\n".join([*(lines or ["Nothing was new."]), *self.notes])


def model_named_by(path: str | Path) -> str | None:
    """The model whose key stands in the last name of a path, or else in the one before."""
    keys = sorted(known_specs(), key=len, reverse=True)
    for name in reversed(Path(path).parts[-2:]):
        spaced = f"-{re.sub('[^a-z0-9]+', '-', name.lower())}-"
        for key in keys:
            if f"-{re.sub('[^a-z0-9]+', '-', key)}-" in spaced:
                return key
    return None


def import_embeddings(
    space: Space, model: Model, source: Path, report: ImportReport, job: Job
) -> None:
    db, source = space.store.db, _locate(source, model.spec.key)
    with space.writer() as writer, awake():
        by_file = datasets.ids_by_file_key(db)
        paths = _check(space, model, source, report, job)
        snapshot = space.snapshot()
        new_rows = max(0, sum(each.rows for each in paths.values()) - snapshot.rows)
        needed = new_rows * (2 * space.dimension + _ROW_BYTES)
        require_space(space.store.folder, needed, "Importing the embeddings")
        for part, content in shard_reader.parts(source, "Importing the embeddings", job):
            if part.is_vectors and (part.group, part.number) in paths:
                vectors = shard_reader.Vectors(part, content)
                for keys in paths[part.group, part.number].keys(_SLAB_ROWS):
                    ids, first = _photo_ids(db, keys, by_file, job), 0
                    for block in vectors.blocks(len(keys)):
                        _append(writer, snapshot, ids[first : first + len(block)], block, report)
                        first += len(block)


def _locate(source: Path, key: str) -> Path:
    """The archive, or the one folder of shards, that is meant."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Check the spelling, and its drive.")
    if source.is_file():
        return source
    found = [source.parent] if source.name == "img_emb" else shard_reader.shard_folders(source)
    found = found or sorted(path for path in source.glob("*.t*") if is_archive(path))
    named = [path for path in found if model_named_by(path) == key]
    if len(named or found) == 1:
        return (named or found)[0]
    if not found:
        raise _no_shards(source)
    choices = ", ".join(str(path) for path in found)
    raise InputError(
        f"{source} holds several sets of embeddings. Name the one for {key}: {choices}"
    )


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".tar", ".tar.gz", ".tgz")) and path.is_file()


def _no_shards(source: Path) -> InputError:
    return InputError(
        f"{source} holds no embeddings. Choose the folder or tar archive that has "
        "img_emb/img_emb_0.npy and metadata/metadata_0.parquet."
    )


def _check(
    space: Space, model: Model, source: Path, report: ImportReport, job: Job
) -> dict[tuple[str, int], shard_reader.Paths]:
    """Read everything once, and return each shard's paths if all is well."""
    key, other_model = model.spec.key, None
    paths: dict[tuple[str, int], shard_reader.Paths] = {}
    arrays: dict[tuple[str, int], shard_reader.Vectors] = {}
    for part, content in shard_reader.parts(source, "Checking the embeddings", job):
        shard, named = (part.group, part.number), model_named_by(part.group)
        if (named := named or model_named_by(source)) not in (None, key):
            other_model = named
        elif shard in (arrays if part.is_vectors else paths):
            raise InputError(f"{part.name} repeats shard {part.number}. Remove one of the two.")
        elif part.is_vectors:
            vectors = arrays[shard] = shard_reader.Vectors(part, content)
            if vectors.dimension != space.dimension:
                raise InputError(
                    f"{part.name} has vectors of dimension {vectors.dimension}, and {key} makes "
                    f"{space.dimension}. Choose the model that made these embeddings."
                )
            for _ in vectors.blocks(vectors.rows):
                job.check()
        else:
            paths[shard] = shard_reader.Paths(part, content)
    if not paths and not arrays:
        if other_model:
            raise InputError(
                f"{source} is named after the model {other_model}, not {key}. Vectors of one "
                "model are meaningless to another. Choose that model, or correct the name."
            )
        raise _no_shards(source)
    _check_pairs(source, paths, arrays, report)
    _spot_check(space, model, source, paths, report, job)
    return paths


def _check_pairs(
    source: Path,
    paths: dict[tuple[str, int], shard_reader.Paths],
    arrays: dict[tuple[str, int], shard_reader.Vectors],
    report: ImportReport,
) -> None:
    for shard in sorted({*paths, *arrays}):
        if shard not in paths or shard not in arrays:
            name = (paths.get(shard) or arrays[shard]).name
            lacking = "img_emb" if shard in paths else "metadata"
            raise InputError(f"{name} has no partner in {lacking}. Download the rest.")
        if paths[shard].rows != arrays[shard].rows:
            raise InputError(
                f"{arrays[shard].name} has {arrays[shard].rows:,} rows, but its metadata "
                f"{paths[shard].name} has {paths[shard].rows:,}. Download both again."
            )
    if len({group for group, _ in paths}) > 1:
        raise InputError(f"{source} holds several sets of embeddings. Unpack it, and name one.")
    numbers = sorted(number for _, number in paths)
    if numbers != list(range(len(numbers))):
        report.notes.append(
            f"The shards are numbered {', '.join(map(str, numbers))}, so some may be missing."
        )


def _spot_check(
    space: Space,
    model: Model,
    source: Path,
    paths: dict[tuple[str, int], shard_reader.Paths],
    report: ImportReport,
    job: Job,
) -> None:
    """Check every path, and encode a few photos again if any of them is at hand."""
    at_hand = _files_by_key(space.store.db)
    wanted: dict[tuple[str, int], dict[int, Path]] = {}
    job.begin("Checking the paths", sum(each.rows for each in paths.values()))
    for shard, each in paths.items():
        first = 0
        for keys in each.keys(shard_reader.BLOCK_ROWS):
            if sum(map(len, wanted.values())) < _SPOT_CHECKS:
                found = {first + n: at_hand[key] for n, key in enumerate(keys) if key in at_hand}
                wanted.setdefault(shard, {}).update(list(found.items())[:_SPOT_CHECKS])
            first += len(keys)
            job.advance(len(keys))
    wanted = {shard: rows for shard, rows in wanted.items() if rows}
    pairs: list[tuple[Path, Halves]] = []
    for part, content in shard_reader.parts(source, "Finding test photos", job) if wanted else ():
        if part.is_vectors and (rows := wanted.pop((part.group, part.number), None)):
            vectors, first = shard_reader.Vectors(part, content), 0
            for block in vectors.blocks(max(rows) + 1):
                within = [row for row in rows if 0 <= row - first < len(block)]
                pairs += [(rows[row], block[row - first].copy()) for row in within]
                first += len(block)
        if not wanted:
            break
    compare_with_photos(model, pairs, str(source), report, job)


def _files_by_key(db: Database) -> dict[str, Path]:
    """A spread of the collection's files, under each path by which a data set might name them."""
    step = 1 + (db.value("SELECT max(id) FROM files") or 0) // (100 * _SPOT_CANDIDATES)
    found = {}
    for place in db.rows(
        f"SELECT r.path, d.path, f.name FROM files f {files.PLACES} "
        "WHERE f.id % ? = 0 AND f.state IN ('indexed', 'pending')",
        step,
    ):
        path = files.full_path(*place)
        found.update(dict.fromkeys(datasets.keys_of_file(Path(files.unpack(place[0])), path), path))
    return found


def compare_with_photos(
    model: Model, pairs: Sequence[tuple[Path, Halves]], source: str, report: ImportReport, job: Job
) -> None:
    """Refuse vectors that the model does not reproduce from their photos."""
    recipe, cosines = model.spec.image, []
    if pairs and model.installed:
        job.begin("Encoding a few photos to compare", min(len(pairs), _SPOT_CHECKS))
        for path, vector in pairs[:_SPOT_CHECKS]:
            try:
                picture = pictures.picture(path, 2 * recipe.size)
            except decode.UnreadablePhoto:
                continue
            cosines.append(float(model.image.encode([prepare(picture, recipe)])[0] @ unit(vector)))
            job.advance()
    if not cosines:
        cause = "none of their photos is here" if model.installed else "it is not installed"
        report.notes.append(f"The vectors were not compared with {model.spec.key}: {cause}.")
    elif (typical := float(np.median(cosines))) < _SAME_MODEL_COSINE:
        raise InputError(
            f"The vectors in {source} are not those that {model.spec.key} makes of the same "
            f"photos (cosine {typical:.2f}; for example {pairs[0][0]}). Another model made them, "
            "or their rows are out of order. Choose the model that made them."
        )
    else:
        report.notes.append(f"Photos encoded again match the vectors (cosine {typical:.3f}).")


def _photo_ids(db: Database, keys: list[str], by_file: dict[str, int | None], job: Job) -> Array:
    ids = np.zeros(len(keys), np.int64)
    order = sorted(range(len(keys)), key=keys.__getitem__)
    for first in range(0, len(keys), _TRANSACTION_ROWS):
        rows = order[first : first + _TRANSACTION_ROWS]
        run = [keys[row] for row in rows]
        with db.transaction():
            joined = {key: number for key in run if (number := by_file.get(key))} if by_file else {}
            db.run_many(
                "UPDATE OR IGNORE photos SET dataset_path = coalesce(dataset_path, ?) WHERE id = ?",
                joined.items(),
            )
            found = joined | datasets.ensure_photos(db, [key for key in run if key not in joined])
        ids[rows] = [found[key] for key in run]
        job.check()
    return ids


def _append(
    writer: Writer, before: Snapshot, ids: Array, block: Halves, report: ImportReport
) -> None:
    rows = before.rows_of(ids)
    held = rows >= 0
    if held.any():
        held[held] = (before.take(rows[held]).view("u2") == block[held].view("u2")).all(axis=1)
        ids, block = ids[~held], block[~held]
    with writer.appending(block, IMPORTED) as photo_ids:
        photo_ids += ids.tolist()
        writer.space.store.db.run(
            f"UPDATE photos SET hidden = 0 WHERE hidden AND +id IN {LISTED}", listed(photo_ids)
        )
    report.vectors += len(ids)
    report.already_held += int(held.sum())
