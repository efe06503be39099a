"""One file on its way through the pipeline, and the reading of it, here or on another computer."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.encoders.devices import Device
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.runtime import physical_cores
from fieldsearch.encoders.spec import ImageRecipe
from fieldsearch.media import decode
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.media.isolation import isolated
from fieldsearch.media.metadata import Metadata

_MAX_DECODERS = 8


@dataclass
class Reading:
    file_id: int
    root: Path
    path: Path
    # The photo that the file showed at the last look.
    earlier_id: int | None
    inat_key: str | None = None
    # The file of the same shot beside it, if one of the two is a RAW, and whether this one is.
    partner_id: int | None = None
    is_raw: bool = False
    # The partner's photo, once this file is known to show it too.
    paired_with: int | None = None
    sidecar_name: str | None = None
    sidecar: Metadata | None = None
    sidecar_problem: str | None = None
    problem: UnreadablePhoto | None = None
    file_hash: bytes | None = None
    metadata: Metadata | None = None
    # These four stay None when the file is recognised without being decoded.
    picture: bytes | None = None
    size: tuple[int, int] | None = None
    thumbnail: bytes | None = None
    pixels: Array | None = None
    vector: Floats | None = None
    device: Device | None = None
    # The earlier photo's picture, if that needs no new vector.
    encoded_picture: bytes | None = None

    @property
    def identity(self) -> object:
        """Equal for two decoded files of the same photo."""
        return self.inat_key or (self.picture, self.metadata and self.metadata.taken_at)


def examine(
    path: Path, data: bytes, recipe: ImageRecipe
) -> tuple[bytes, tuple[int, int], Metadata, bytes, Array]:
    """Runs in a helper process. Returns the digest, size, tags, thumbnail and model's pixels."""
    decoded = decode.decode(data, path, at_least=2 * recipe.size)
    small = (decode.thumbnail(decoded.picture), prepare(decoded.picture, recipe))
    return decoded.digest, decoded.size, decoded.metadata, *small


# Whether the file's hash is enough, so that it need not be decoded.
Recognise = Callable[[Reading], bool]


def read(
    reading: Reading, recipe: ImageRecipe, recognise: Recognise, stop: threading.Event | None = None
) -> None:
    try:
        data = decode.read_bytes(reading.path)
        reading.file_hash = hashlib.sha256(data).digest()[:16]
        if not recognise(reading):
            found = isolated(examine, reading.path, data, recipe, stop=stop)
            reading.picture, reading.size, reading.metadata, reading.thumbnail, reading.pixels = (
                found
            )
    except UnreadablePhoto as problem:
        reading.problem = problem.with_traceback(None)


class Readers(Protocol):
    """`threads` threads call `read`, each with `batch` files, and `ahead` batches are under way."""

    threads: int

    @property
    def batch(self) -> int: ...

    @property
    def ahead(self) -> int: ...

    def read(self, readings: list[Reading], recognise: Recognise, stop: threading.Event) -> None:
        """Leaves each with a problem, or recognised, or decoded and with pixels or a vector."""


class LocalReaders:
    batch = 1

    def __init__(self, recipe: ImageRecipe) -> None:
        self._recipe, self.threads = recipe, min(_MAX_DECODERS, max(2, physical_cores()))
        self.ahead = 4 * self.threads

    def read(self, readings: list[Reading], recognise: Recognise, stop: threading.Event) -> None:
        for reading in readings:
            read(reading, self._recipe, recognise, stop)
