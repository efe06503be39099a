"""What a Dask worker runs. It is the code of a local run, and never opens the collection."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fieldsearch.base.errors import FieldsearchError, explain
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import runtime
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import read_pack
from fieldsearch.ingest import file_reader as readings
from fieldsearch.ingest.encoder_pool import encode
from fieldsearch.ingest.file_reader import Reading


@dataclass(frozen=True)
class Order:
    """What a worker has to agree with. `space_id` stands for the weights and the image recipe."""

    version: str
    model: str
    space_id: str
    precision: str


class Refused(FieldsearchError):
    """This worker must be given no more."""


_lock = threading.Lock()
# The one model of this process, and a turn for each photo that it should encode at once.
_loaded: dict[Order, tuple[ImageEncoder, threading.Semaphore]] = {}


def admit(order: Order, folders: Sequence[Path] = ()) -> tuple[str | None, bool]:
    """Why this worker cannot serve, if it cannot, and whether it has a GPU."""
    try:
        if (own := version("fieldsearch")) != order.version:
            raise Refused(f"It has fieldsearch {own}, and not {order.version}. Install the same.")
        if read_pack(order.model).spec.space_id != order.space_id:
            raise Refused(
                f"Its {order.model} has other weights or another recipe. Copy this computer's to "
                "it, with `models save` and `models load`."
            )
        if unseen := [folder for folder in folders if not folder.is_dir()]:
            raise Refused(f"It does not see {unseen[0]}. Mount it there under the same path.")
    except FieldsearchError as error:
        return str(error), False
    return None, bool(runtime.accelerators())


def hash_files(order: Order, batch: list[Reading]) -> list[Reading]:
    recipe = Model(order.model).spec.image
    for reading in batch:
        readings.read(reading, recipe, lambda _: True)
    return batch


def encode_files(order: Order, batch: list[Reading]) -> list[Reading]:
    try:
        encoder, turns = _encoder(order)
        for reading in batch:
            readings.read(reading, encoder.recipe, lambda _: False)
            if reading.picture == reading.encoded_picture:
                reading.pixels = None
        if wanted := [reading for reading in batch if reading.pixels is not None]:
            with turns:
                encode(encoder, wanted, order.model)
    except (FieldsearchError, MemoryError, OSError) as error:
        raise Refused(explain(error)) from None
    return batch


def _encoder(order: Order) -> tuple[ImageEncoder, threading.Semaphore]:
    with _lock:
        if order not in _loaded:
            if problem := admit(order)[0]:
                raise Refused(problem)
            _loaded.clear()
            encoder = Model(order.model).start_indexer(order.precision, Job())
            _loaded[order] = (encoder, threading.Semaphore(encoder.streams))
        return _loaded[order]
