"""The encoder's streams, which work on photos in the background while the pipeline goes on."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import numpy as np

from fieldsearch.base.errors import ModelError
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.ingest.file_reader import Reading


class EncoderPool:
    """One thread calls it. A reading is finished once its `pixels` have become None."""

    def __init__(self, encoder: ImageEncoder, key: str) -> None:
        self._encoder, self._key = encoder, key
        self._pool = ThreadPoolExecutor(encoder.streams, "fieldsearch-encode")
        self._batch: list[Reading] = []
        self._running: set[Future[None]] = set()

    @property
    def has_room(self) -> bool:
        """Each stream has one batch in hand and one waiting, so that it never idles."""
        return len(self._running) < 2 * self._encoder.streams

    def add(self, reading: Reading) -> None:
        self._batch.append(reading)
        if len(self._batch) >= self._encoder.batch_size:
            self.flush()

    def flush(self) -> None:
        if self._batch:
            self._running.add(self._pool.submit(encode, self._encoder, self._batch, self._key))
            self._batch = []

    def collect(self, seconds: float) -> None:
        """Wait at most this long for a batch to finish, and raise if one has failed."""
        done, self._running = wait(self._running, seconds, FIRST_COMPLETED)
        for future in done:
            future.result()

    def close(self) -> None:
        self._encoder.abandon()
        self._pool.shutdown(cancel_futures=True)


def encode(encoder: ImageEncoder, batch: list[Reading], key: str) -> None:
    vectors = encoder.encode([each.pixels for each in batch if each.pixels is not None])
    if not np.isfinite(vectors).all():
        raise ModelError(
            f"{key} gave no usable result ({encoder.device}). Choose the precision fp32, "
            f"or check the model with: fieldsearch doctor --model {key}"
        )
    for reading, vector in zip(batch, vectors, strict=True):
        reading.vector, reading.device = vector, encoder.device
        reading.pixels = None
