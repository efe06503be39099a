"""Reading embeddings in the clip-retrieval layout, from a folder or a tar archive.

`img_emb/img_emb_<n>.npy` pairs with `metadata/metadata_<n>.parquet` by number, and their rows
pair by position.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Halves, narrow, unit, widen
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.exchange import tar_stream
from fieldsearch.store.datasets import path_key

BLOCK_ROWS = 16_384
_MAX_METADATA_BYTES = 2_000_000_000
_SHARD = re.compile(r"img_emb/img_emb_(\d+)\.npy|metadata/metadata_(\d+)\.parquet", re.IGNORECASE)
_PATH_COLUMNS = ("image_path", "file_name", "path", "key")
_AGAIN = "Download the embeddings again."


@dataclass(frozen=True)
class Part:
    """One file of a shard. `group` is the folder above `img_emb`, usually named after the model."""

    name: str
    group: str
    number: int
    is_vectors: bool
    size: int


def shard_folders(folder: Path) -> list[Path]:
    """The folders that hold an `img_emb`, at most three levels down."""
    patterns = ("*/" * depth + "img_emb" for depth in range(4))
    found = (sorted(_glob_beside_photos(folder, pattern)) for pattern in patterns)
    return [path.parent for path in next(filter(None, found), [])]


def _glob_beside_photos(folder: Path, pattern: str) -> Iterator[Path]:
    """Never looks inside `train`, which may hold millions of files."""
    if "/" not in pattern:
        yield from folder.glob(pattern)
        return
    for child in folder.iterdir():
        if child.is_dir() and child.name.lower() != "train":
            yield from child.glob(pattern.removeprefix("*/"))


def parts(source: Path, stage: str, job: Job) -> Iterator[tuple[Part, IO[bytes]]]:
    """Each shard file of an archive, or of one folder that holds an `img_emb`, opened."""
    if source.is_file():
        with tar_stream.open_stream(source, stage, job) as stream:
            for member, content in tar_stream.members(stream):
                if part := _part(f"{source}/{member.name}", member.size):
                    yield part, content
        return
    paths = sorted([*source.glob("metadata/*"), *source.glob("img_emb/*")])
    found = [(p, part) for p in paths if (part := _part(p.as_posix(), p.stat().st_size))]
    job.begin(stage, sum(part.size for _, part in found), "bytes")
    for path, part in sorted(found, key=lambda each: (each[1].is_vectors, each[1].number)):
        with open(path, "rb") as file:
            yield part, _Followed(file, job)  # type: ignore[misc]


def blocks(source: Path, stage: str, job: Job) -> Iterator[tuple[list[str], Halves]]:
    """Every row's path and vector, in blocks, for a caller that keeps none of them."""
    folders = shard_folders(source) if source.is_dir() else [source] * source.is_file()
    if len(folders) != 1:
        raise InputError(
            f"{source} is not one set of embeddings. Choose the folder or tar archive that has "
            "img_emb/img_emb_0.npy and metadata/metadata_0.parquet."
        )
    paths = {
        (part.group, part.number): Paths(part, content)
        for part, content in parts(folders[0], "Reading the paths", job)
        if not part.is_vectors
    }
    for part, content in parts(folders[0], stage, job):
        if part.is_vectors:
            vectors, named = Vectors(part, content), paths.pop((part.group, part.number), None)
            if named is None or named.rows != vectors.rows:
                raise InputError(f"{part.name} has no metadata with as many rows. {_AGAIN}")
            for keys in named.keys(BLOCK_ROWS):
                yield keys, vectors.read(len(keys))
    if paths:
        raise InputError(f"{next(iter(paths.values())).name} has no partner in img_emb. {_AGAIN}")


class _Followed:
    def __init__(self, file: IO[bytes], job: Job) -> None:
        self._file, self._job = file, job

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self._job.advance(len(data))
        return data


def _part(name: str, size: int) -> Part | None:
    path = PurePosixPath(name)
    match = _SHARD.fullmatch("/".join(path.parts[-2:]))
    if not match:
        return None
    return Part(name, str(path.parent.parent), int(match[1] or match[2]), bool(match[1]), size)


class Paths:
    """A shard's metadata, kept compressed until its paths are wanted."""

    def __init__(self, part: Part, content: IO[bytes]) -> None:
        import pyarrow.parquet

        self.name = part.name
        if part.size > _MAX_METADATA_BYTES:
            limit = wording.size(_MAX_METADATA_BYTES)
            raise InputError(f"{self.name} is over {limit}. Split the shard into smaller ones.")
        data = pyarrow.BufferReader(content.read())
        try:
            self._file = pyarrow.parquet.ParquetFile(data)
        except (pyarrow.ArrowException, OSError, ValueError):
            raise InputError(f"{self.name} is damaged or is not Parquet. {_AGAIN}") from None
        names = {name.strip().lower(): name for name in self._file.schema_arrow.names}
        self._column = next((names[name] for name in _PATH_COLUMNS if name in names), None)
        if self._column is None:
            raise InputError(
                f"{self.name} has no column image_path, only: {', '.join(names)}. Without it "
                "the vectors cannot be joined to photos. Name the column of paths image_path."
            )
        self.rows: int = self._file.metadata.num_rows

    def keys(self, size: int) -> Iterator[list[str]]:
        import pyarrow

        try:
            for batch in self._file.iter_batches(size, columns=[self._column]):
                paths: list[Any] = batch.column(0).to_pylist()
                if not all(isinstance(path, str) and path.strip() for path in paths):
                    raise InputError(f"{self.name} has a row without an image_path. {_AGAIN}")
                yield list(map(path_key, paths))
        except (pyarrow.ArrowException, OSError, ValueError):
            raise InputError(f"{self.name} is damaged. {_AGAIN}") from None


class Vectors:
    """A shard's array, read from front to back."""

    def __init__(self, part: Part, content: IO[bytes]) -> None:
        self.name, self._content, self._next_row = part.name, content, 0
        formats = np.lib.format
        try:
            old = formats.read_magic(content) == (1, 0)
            header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
            shape, by_column, self._type = header(content)
        except (ValueError, SyntaxError, TypeError):
            raise InputError(f"{self.name} is damaged or is not a NumPy array. {_AGAIN}") from None
        if len(shape) != 2 or self._type.kind != "f" or by_column or min(shape) < 0:
            raise InputError(
                f"{self.name} holds {self._type} values of shape {shape}. Save the vectors as "
                "floats, one row a photo, in C order."
            )
        self.rows, self.dimension = shape

    def read(self, rows: int) -> Halves:
        """The next rows as unit vectors. Those that are unit float16 already keep their bits."""
        wanted = rows * self.dimension * self._type.itemsize
        data = self._content.read(wanted)
        if len(data) != wanted:
            raise InputError(f"{self.name} is cut off. {_AGAIN}")
        block = np.frombuffer(data, self._type).reshape(rows, self.dimension)
        is_half = self._type == np.float16
        with np.errstate(all="ignore"):
            floats = widen(block) if is_half else block.astype(np.float32)
            squares = np.einsum("ij,ij->i", floats, floats)
        if len(bad := np.flatnonzero(~(np.isfinite(squares) & (squares > 0)))):
            raise InputError(
                f"{self.name} has a vector that is NaN, infinite or all zero, in row "
                f"{self._next_row + bad[0]:,} (counting from 0). {_AGAIN}"
            )
        self._next_row += rows
        return block if is_half and np.abs(squares - 1).max() < 0.01 else narrow(unit(floats))

    def blocks(self, rows: int) -> Iterator[Halves]:
        for first in range(0, rows, BLOCK_ROWS):
            yield self.read(min(BLOCK_ROWS, rows - first))
