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
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery, NameMatcher
from fieldsearch.bench.metrics import K
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.rankers import UNSCORED, Answer, ScoredPhoto
from fieldsearch.exchange.embeddings import shard_reader
from fieldsearch.store.datasets import path_key, species_of

MAX_NPZ_BYTES = 4_000_000_000


class OutsideVectors:
    """Ranks every image vector that it is given. Its attributes are set once it has answered.

    Attributes:
        found: The names of the labelled photos that have a vector.
        photos: How many vectors there are.
        inat_photos: How many of them have an iNat24 path.
    """

    def __init__(self, images: Path, queries: Path | None, benchmark: Benchmark, job: Job) -> None:
        if queries is None and images.suffix.lower() != ".npz":
            raise InputError(f"{images} holds no query vectors. Give those too, as an .npz file.")
        self.found: set[str] = set()
        self.photos = 0
        self.inat_photos = 0
        self._images = images
        self._queries = queries or images
        self._matcher = NameMatcher(benchmark.names)
        self._job = job

    def answers(self, queries: Sequence[BenchQuery], pool: Pool) -> Iterator[list[Answer]]:
        """Yield the queries' answers, from one pass over the image vectors.

        Raises:
            InputError: The vectors cannot be read, or do not fit together.
        """
        query_vectors = self._query_matrix(queries)
        # For each labelled photo, its score under every query.
        labelled: dict[str, Floats] = {}
        best: list[list[tuple[str, float]]] = [[] for _ in queries]
        for keys, block in self._blocks():
            if block.shape[1] != query_vectors.shape[1]:
                raise InputError(
                    f"{self._images} has vectors of dimension {block.shape[1]}, and the queries "
                    f"{query_vectors.shape[1]}. Give vectors of one model."
                )
            scores = query_vectors @ unit(block).T
            names = self._keep_labelled(keys, scores, labelled)
            best = [
                _best_of(earlier, names, row) for earlier, row in zip(best, scores, strict=True)
            ]
            self.photos += len(names)
            self.inat_photos += sum(species_of(name) is not None for name in names)
        self.found = set(labelled)

        answers = []
        for number, query in enumerate(queries):
            scored = best[number]
            if query.candidates:
                scored = [
                    (name, float(labelled[name][number]) if name in labelled else UNSCORED)
                    for name in query.candidates
                ]
            photos = [ScoredPhoto(pool.id_of(name), name, score) for name, score in scored]
            answers.append(Answer(query, photos))
        yield answers

    def _keep_labelled(
        self, keys: list[str], scores: Floats, labelled: dict[str, Floats]
    ) -> list[str]:
        """Add a block's labelled photos to `labelled`, and return the name of each of its rows."""
        names = []
        for column, key in enumerate(keys):
            name = self._matcher.match(key)
            if name in labelled:
                raise InputError(f"{self._images} has two vectors for {name}. Remove one.")
            if name:
                labelled[name] = scores[:, column].copy()
            names.append(name or key)
        return names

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
        source = self._images
        job = self._job
        if source.suffix.lower() == ".npz":
            paths, vectors = _read_npz(source, "image_path", "image")
            job.begin("Ranking the photos", len(paths))
            for first in range(0, len(paths), shard_reader.BLOCK_ROWS):
                part = slice(first, first + shard_reader.BLOCK_ROWS)
                yield [path_key(str(path)) for path in paths[part]], vectors[part]
                job.advance(len(paths[part]))
            return
        yield from shard_reader.blocks(source, "Ranking the photos", job)


def _best_of(
    earlier: list[tuple[str, float]], names: list[str], scores: Floats
) -> list[tuple[str, float]]:
    """Return the best `K` among the earlier best and a block's photos."""
    top = np.argpartition(-scores, min(K, len(scores)) - 1)[:K]
    arrivals = [(names[place], float(scores[place])) for place in sorted(top.tolist())]
    return sorted(earlier + arrivals, key=lambda scored: -scored[1])[:K]


def _read_npz(path: Path, labels: str, vectors: str) -> tuple[list[object], Array]:
    """Return the arrays that have these two names, after checking that they fit each other."""
    remedy = f"Save an .npz with the arrays {labels} (text or numbers) and {vectors} (floats)."
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the spelling.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise InputError(
                    f"{path} unpacks to over {wording.size(MAX_NPZ_BYTES)}. Save the image vectors "
                    "as shards, in the layout of iNat24's embeddings."
                )
        with np.load(path, allow_pickle=False) as arrays:
            if lacking := [name for name in (labels, vectors) if name not in arrays]:
                raise InputError(f"{path} has no array {' or '.join(lacking)}. {remedy}")
            names = arrays[labels]
            values = arrays[vectors]
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or holds Python objects. {remedy}") from None
    if values.ndim != 2 or values.dtype.kind != "f" or names.shape != values.shape[:1]:
        raise InputError(f"{path} does not have one row of {vectors} for each {labels}. {remedy}")
    is_usable = np.isfinite(values).all(axis=1) & values.any(axis=1)
    if not is_usable.all():
        raise InputError(
            f"{path} has a vector that is NaN, infinite or all zero, for {names[~is_usable][0]}. "
            "Compute it again."
        )
    if names.dtype.kind == "S":
        names = np.char.decode(names, errors="replace")
    return names.tolist(), values
