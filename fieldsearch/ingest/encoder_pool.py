"""The encoder's streams, which work on photos in the background while the pipeline goes on."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.base.errors import ModelError
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.ingest.stages import Embedding
from fieldsearch.media.unreadable import UnreadablePhoto

# Each stream has one batch in hand and one waiting, so that it never idles.
_BATCHES_A_STREAM = 2

# None stands for a picture of which the model made no usable vector.
PromisedEmbedding = Future[Embedding | None]


class EncoderPool:
    """Gathers pictures into batches, and encodes those on other threads. One thread calls it."""

    def __init__(self, encoder: ImageEncoder, model_key: str) -> None:
        self._encoder = encoder
        self._model_key = model_key
        self._threads = ThreadPoolExecutor(encoder.streams, "fieldsearch-encode")
        self._batch: dict[PromisedEmbedding, Array] = {}
        self._running: set[Future[None]] = set()

    @property
    def has_room(self) -> bool:
        """Whether a stream could soon be idle for want of pictures."""
        return len(self._running) < _BATCHES_A_STREAM * self._encoder.streams

    def add(self, pixels: Array) -> PromisedEmbedding:
        """Queue a picture. Its batch starts once it is full, or at the next `flush`."""
        promise: PromisedEmbedding = Future()
        self._batch[promise] = pixels
        if len(self._batch) >= self._encoder.batch_size:
            self.flush()
        return promise

    def flush(self) -> None:
        """Start the batch that is being gathered, however small."""
        if self._batch:
            self._running.add(self._threads.submit(self._encode, self._batch))
            self._batch = {}

    def collect(self, seconds: float) -> None:
        """Wait at most this long for a batch to finish, and raise if one has failed."""
        done, self._running = wait(self._running, seconds, FIRST_COMPLETED)
        for future in done:
            future.result()

    def close(self) -> None:
        """Abandon what is under way."""
        self._encoder.abandon()
        self._threads.shutdown(cancel_futures=True)

    def _encode(self, batch: dict[PromisedEmbedding, Array]) -> None:
        embeddings = encode(self._encoder, list(batch.values()), self._model_key)
        for promise, embedding in zip(batch, embeddings, strict=True):
            promise.set_result(embedding)


def encode(
    encoder: ImageEncoder, pictures: Sequence[Array], model_key: str
) -> list[Embedding | None]:
    """Encode prepared pictures. One of which the model makes no usable vector gives None.

    Raises:
        ModelError: The model makes nothing of a plain test picture either.
    """
    embeddings: list[Embedding | None] = []
    for pixels, vector in zip(pictures, encoder.encode(pictures), strict=True):
        if not _is_usable(vector) and len(pictures) > 1:
            # Another picture of the batch may have spoilt it.
            [vector] = encoder.encode([pixels])
        if _is_usable(vector):
            embeddings.append(Embedding(vector, encoder.device))
        else:
            _require_working(encoder, pixels.shape, model_key)
            embeddings.append(None)
    return embeddings


def no_vector(path: Path, model_key: str) -> UnreadablePhoto:
    """Return the reason for skipping a picture of which the model made no usable vector."""
    reason = f"{model_key} gave no usable result for it. Refresh with the precision fp32."
    return UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.NO_VECTOR)


def _is_usable(vector: Floats) -> bool:
    return bool(np.isfinite(vector).all() and vector.any())


def _require_working(encoder: ImageEncoder, shape: tuple[int, ...], model_key: str) -> None:
    ramp = np.linspace(0, 255, int(np.prod(shape))).astype(np.uint8).reshape(shape)
    if not _is_usable(encoder.encode([ramp])[0]):
        raise ModelError(
            f"{model_key} gave no usable result ({encoder.device}). Choose the precision fp32, "
            f"or check the model with: fieldsearch doctor --model {model_key}"
        )
