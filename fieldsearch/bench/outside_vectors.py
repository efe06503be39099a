"""Scoring a model that we cannot run, from its own image and query vectors."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Floats, unit
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery, Names
from fieldsearch.bench.metrics import K
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.rankers import UNSCORED, Answer, Ranked
from fieldsearch.exchange.embeddings import shard_reader
from fieldsearch.store.datasets import path_key, species_of

MAX_NPZ_BYTES = 4_000_000_000


class OutsideVectors:
    """Ranks every image vector given. `found` and the counts are known once it has answered."""

    def __init__(self, images: Path, queries: Path | None, benchmark: Benchmark, job: Job) -> None:
        self._images, self._benchmark, self._job = images, benchmark, job
        if queries is None and images.suffix.lower() != ".npz":
            raise InputError(f"{images} holds no query vectors. Give those too, as an .npz file.")
        self._queries = queries or images
        self.found: set[str] = set()
        self.photos = self.inat_photos = 0

    def answers(self, queries: Sequence[BenchQuery], pool: Pool) -> Iterator[list[Answer]]:
        matrix, names = self._query_matrix(queries), Names(self._benchmark.names)
        scored: dict[str, Floats] = {}
        best: list[list[tuple[float, str]]] = [[] for _ in queries]
        for keys, block in self._blocks():
            if block.shape[1] != matrix.shape[1]:
                raise InputError(
                    f"{self._images} has vectors of dimension {block.shape[1]}, and the queries "
                    f"{matrix.shape[1]}. Give vectors of one model."
                )
            scores = matrix @ unit(block).T
            for at, key in enumerate(keys):
                if name := names.match(key):
                    if name in scored:
                        raise InputError(f"{self._images} has two vectors for {name}. Remove one.")
                    keys[at], scored[name] = name, scores[:, at].copy()
            for held, row in zip(best, scores, strict=True):
                top = np.argpartition(-row, min(K, len(row)) - 1)[:K].tolist()
                held += [(float(row[at]), keys[at]) for at in sorted(top)]
                held[:] = sorted(held, key=lambda each: -each[0])[:K]
            self.photos += len(keys)
            self.inat_photos += sum(species_of(key) is not None for key in keys)
        self.found = set(scored)
        for number, query in enumerate(queries):
            if query.candidates:
                values = (
                    float(scored[n][number]) if n in scored else UNSCORED for n in query.candidates
                )
                best[number] = list(zip(values, query.candidates, strict=True))
        yield [
            Answer(query, [Ranked(pool.id_of(name), name, score) for score, name in held])
            for query, held in zip(queries, best, strict=True)
        ]

    def _query_matrix(self, queries: Sequence[BenchQuery]) -> Floats:
        labels, vectors = _read_npz(self._queries, "query_id", "query")
        rows = {str(label).strip().removesuffix(".0"): row for row, label in enumerate(labels)}
        if lacking := [query.id for query in queries if query.id not in rows]:
            raise InputError(
                f"{self._queries} has no vector for {len(lacking):,} of the queries, such as "
                f"query_id {lacking[0]}. Add them, or choose the other split."
            )
        return unit(vectors[[rows[query.id] for query in queries]])

    def _blocks(self) -> Iterator[tuple[list[str], Array]]:
        source, job = self._images, self._job
        if source.suffix.lower() == ".npz":
            paths, vectors = _read_npz(source, "image_path", "image")
            job.begin("Ranking the photos", len(paths))
            for first in range(0, len(paths), shard_reader.BLOCK_ROWS):
                part = slice(first, first + shard_reader.BLOCK_ROWS)
                yield [path_key(str(path)) for path in paths[part]], vectors[part]
                job.advance(len(paths[part]))
            return
        yield from shard_reader.blocks(source, "Ranking the photos", job)


def _read_npz(path: Path, labels: str, vectors: str) -> tuple[list[object], Array]:
    remedy = f"Save an .npz with the arrays {labels} (text or numbers) and {vectors} (floats)."
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the spelling.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_NPZ_BYTES:
                raise InputError(
                    f"{path} unpacks to over {wording.size(MAX_NPZ_BYTES)}. Save the image vectors "
                    "as shards, in the layout of iNat24's embeddings."
                )
        with np.load(path, allow_pickle=False) as arrays:
            if lacking := [name for name in (labels, vectors) if name not in arrays]:
                raise InputError(f"{path} has no array {' or '.join(lacking)}. {remedy}")
            names, values = arrays[labels], arrays[vectors]
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or holds Python objects. {remedy}") from None
    if values.ndim != 2 or values.dtype.kind != "f" or names.shape != values.shape[:1]:
        raise InputError(f"{path} does not have one row of {vectors} for each {labels}. {remedy}")
    if len(bad := np.flatnonzero(~(np.isfinite(values).all(axis=1) & values.any(axis=1)))):
        raise InputError(
            f"{path} has a vector that is NaN, infinite or all zero, for {names[bad[0]]}. "
            "Compute it again."
        )
    return [n.decode(errors="replace") if type(n) is bytes else n for n in names.tolist()], values
