"""Reading embeddings in the clip-retrieval layout, from a folder or a tar archive.

`img_emb/img_emb_<n>.npy` pairs with `metadata/metadata_<n>.parquet` by number, and their rows
pair by position.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Protocol

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Halves, Mask, narrow, unit, widen
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.exchange import tar_stream
from fieldsearch.store.datasets import path_key

BLOCK_ROWS = 16_384
# The column in which our own exports give each picture's digest, in hexadecimal.
PICTURE_COLUMN = "fieldsearch_picture"
_MAX_METADATA_BYTES = 2_000_000_000
_DEEPEST_SHARD_FOLDER = 3
_SHARD_FILE = re.compile(
    r"img_emb/img_emb_(?P<vectors>\d+)\.npy|metadata/metadata_(?P<metadata>\d+)\.parquet",
    re.IGNORECASE,
)
_PATH_COLUMNS = ("image_path", "file_name", "path", "key")
# A float16 vector whose squared length is this near to 1 was saved as a unit vector.
_UNIT_TOLERANCE = 0.01
_AGAIN = "Download the embeddings again."


class ByteSource(Protocol):
    """A file that is read once, from front to back."""

    def read(self, size: int = -1, /) -> bytes:
        """Return the next bytes, or all that are left."""


class ShardId(NamedTuple):
    """`group` is the folder above `img_emb`, which is usually named after the model."""

    group: str
    number: int


@dataclass(frozen=True)
class ShardFile:
    """A shard's vectors or its metadata."""

    name: str
    shard: ShardId
    is_vectors: bool
    size: int


@dataclass(frozen=True)
class NamedRows:
    """What the metadata says about some consecutive rows."""

    keys: list[str]
    # Each picture's digest, where it is given.
    pictures: list[bytes | None]


@dataclass(frozen=True)
class VectorBlock:
    """Some consecutive rows as unit vectors."""

    first_row: int
    vectors: Halves
    # False for a row that is NaN, infinite or all zero, whose vector means nothing.
    usable: Mask


def shard_folders(folder: Path) -> list[Path]:
    """Return the shallowest folders that hold an `img_emb`, at most three levels down."""
    if (folder / "img_emb").exists():
        return [folder]
    # `train` may hold millions of files.
    children = [
        child for child in folder.iterdir() if child.is_dir() and child.name.lower() != "train"
    ]
    pattern = PurePosixPath("img_emb")
    for _ in range(_DEEPEST_SHARD_FOLDER):
        if found := [path.parent for child in children for path in child.glob(str(pattern))]:
            return sorted(found)
        pattern = "*" / pattern
    return []


def shard_files(source: Path, stage: str, job: Job) -> Iterator[tuple[ShardFile, ByteSource]]:
    """Open each shard file of an archive, or of one folder that holds an `img_emb`, in turn."""
    if source.is_file():
        with tar_stream.open_stream(source, stage, job) as stream:
            for member, content in tar_stream.members(stream):
                if shard_file := _shard_file(f"{source}/{member.name}", member.size):
                    yield shard_file, content
        return
    found = {}
    for path in sorted([*source.glob("metadata/*"), *source.glob("img_emb/*")]):
        if shard_file := _shard_file(path.as_posix(), path.stat().st_size):
            found[shard_file] = path
    job.begin(stage, sum(shard_file.size for shard_file in found), "bytes")
    for shard_file in sorted(found, key=lambda file: (file.is_vectors, file.shard.number)):
        with open(found[shard_file], "rb") as file:
            yield shard_file, _CountedFile(file, job)


def blocks(source: Path, stage: str, job: Job) -> Iterator[tuple[list[str], Halves]]:
    """Yield every row's key and vector, in blocks, for a benchmark that needs them all.

    Raises:
        InputError: The source is not one whole set of embeddings, or has an unusable vector.
    """
    source = _only_set_in(source)
    unpaired = {
        file.shard: ShardMetadata(file, content)
        for file, content in shard_files(source, "Reading the paths", job)
        if not file.is_vectors
    }
    for file, content in shard_files(source, stage, job):
        if not file.is_vectors:
            continue
        vectors = ShardVectors(file, content)
        metadata = unpaired.pop(file.shard, None)
        if metadata is None or metadata.rows != vectors.rows:
            raise InputError(f"{file.name} has no metadata with as many rows. {_AGAIN}")
        for named in metadata.batches(BLOCK_ROWS):
            block = vectors.read(len(named.keys))
            if not block.usable.all():
                raise unusable_vector(file.name, block.first_row + int(block.usable.argmin()))
            yield named.keys, block.vectors
    for metadata in unpaired.values():
        raise InputError(f"{metadata.name} has no partner in img_emb. {_AGAIN}")


def unusable_vector(name: str, row: int) -> InputError:
    """Return the error for a set of embeddings that cannot do without a bad row."""
    return InputError(
        f"{name} has a vector that is NaN, infinite or all zero, in row {row:,} "
        f"(counting from 0). {_AGAIN}"
    )


def _only_set_in(source: Path) -> Path:
    if source.is_file():
        return source
    folders = shard_folders(source) if source.is_dir() else []
    if len(folders) != 1:
        raise InputError(
            f"{source} is not one set of embeddings. Choose the folder or tar archive that has "
            "img_emb/img_emb_0.npy and metadata/metadata_0.parquet."
        )
    return folders[0]


def _shard_file(name: str, size: int) -> ShardFile | None:
    path = PurePosixPath(name)
    match = _SHARD_FILE.fullmatch(f"{path.parent.name}/{path.name}")
    if not match:
        return None
    shard = ShardId(str(path.parent.parent), int(match["vectors"] or match["metadata"]))
    return ShardFile(name, shard, is_vectors=bool(match["vectors"]), size=size)


class _CountedFile:
    """Advances a job by the bytes that are read."""

    def __init__(self, file: ByteSource, job: Job) -> None:
        self._file = file
        self._job = job

    def read(self, size: int = -1, /) -> bytes:
        data = self._file.read(size)
        self._job.advance(len(data))
        return data


class ShardMetadata:
    """A shard's Parquet file, kept compressed until its paths are wanted.

    Raises:
        InputError: It is too large, is damaged, or has no column of paths.
    """

    def __init__(self, file: ShardFile, content: ByteSource) -> None:
        import pyarrow.parquet

        self.name = file.name
        if file.size > _MAX_METADATA_BYTES:
            limit = wording.size(_MAX_METADATA_BYTES)
            raise InputError(f"{self.name} is over {limit}. Split the shard into smaller ones.")
        data = pyarrow.BufferReader(content.read())
        try:
            self._parquet = pyarrow.parquet.ParquetFile(data)
        except (pyarrow.ArrowException, OSError, ValueError):
            raise InputError(f"{self.name} is damaged or is not Parquet. {_AGAIN}") from None
        columns = {name.strip().lower(): name for name in self._parquet.schema_arrow.names}
        path_columns = [columns[name] for name in _PATH_COLUMNS if name in columns]
        if not path_columns:
            raise InputError(
                f"{self.name} has no column image_path, only: {', '.join(columns)}. Without it "
                "the vectors cannot be joined to photos. Name the column of paths image_path."
            )
        self._path_column = path_columns[0]
        self._picture_column = columns.get(PICTURE_COLUMN)
        self.rows: int = self._parquet.metadata.num_rows

    def batches(self, size: int) -> Iterator[NamedRows]:
        """Yield the rows, up to `size` at a time.

        Raises:
            InputError: A row has no path, or the file is damaged.
        """
        import pyarrow

        columns = [name for name in (self._path_column, self._picture_column) if name]
        try:
            for batch in self._parquet.iter_batches(size, columns=columns):
                yield self._named_rows(batch.to_pydict())
        except (pyarrow.ArrowException, OSError, ValueError, TypeError):
            raise InputError(f"{self.name} is damaged. {_AGAIN}") from None

    def _named_rows(self, columns: dict[str, list[Any]]) -> NamedRows:
        paths = columns[self._path_column]
        if not all(isinstance(path, str) and path.strip() for path in paths):
            raise InputError(f"{self.name} has a row without an image_path. {_AGAIN}")
        digests = columns[self._picture_column] if self._picture_column else [None] * len(paths)
        return NamedRows(
            keys=list(map(path_key, paths)),
            pictures=[bytes.fromhex(digest) if digest else None for digest in digests],
        )


class ShardVectors:
    """A shard's array, read from front to back.

    Raises:
        InputError: It is damaged, or is no matrix of floats.
    """

    def __init__(self, file: ShardFile, content: ByteSource) -> None:
        self.name = file.name
        self._content = content
        self._next_row = 0
        npy: Any = np.lib.format
        try:
            is_first_version = npy.read_magic(content) == (1, 0)
            read_header = (
                npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            )
            shape, by_column, self._type = read_header(content)
        except (ValueError, SyntaxError, TypeError):
            raise InputError(f"{self.name} is damaged or is not a NumPy array. {_AGAIN}") from None
        if len(shape) != 2 or self._type.kind != "f" or by_column or min(shape) < 0:
            raise InputError(
                f"{self.name} holds {self._type} values of shape {shape}. Save the vectors as "
                "floats, one row a photo, in C order."
            )
        self.rows: int = shape[0]
        self.dimension: int = shape[1]

    def read(self, rows: int) -> VectorBlock:
        """Return the next rows. Those that are unit float16 already keep their bits."""
        wanted = rows * self.dimension * self._type.itemsize
        data = self._content.read(wanted)
        if len(data) != wanted:
            raise InputError(f"{self.name} is cut off. {_AGAIN}")
        stored = np.frombuffer(data, self._type).reshape(rows, self.dimension)
        first_row = self._next_row
        self._next_row += rows
        is_half = self._type == np.float16
        with np.errstate(all="ignore"):
            floats = widen(stored) if is_half else stored.astype(np.float32)
            squares = np.einsum("ij,ij->i", floats, floats)
            usable = np.isfinite(squares) & (squares > 0)
            if is_half and (np.abs(squares[usable] - 1) < _UNIT_TOLERANCE).all():
                return VectorBlock(first_row, stored, usable)
            return VectorBlock(first_row, narrow(unit(floats)), usable)

    def blocks(self, rows: int) -> Iterator[VectorBlock]:
        """Yield the next rows, up to `BLOCK_ROWS` at a time."""
        for first in range(0, rows, BLOCK_ROWS):
            yield self.read(min(BLOCK_ROWS, rows - first))
