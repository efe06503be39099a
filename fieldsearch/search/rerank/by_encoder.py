"""Reranking with a stronger encoder, whose vectors are kept in a space of their own."""

import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from fieldsearch.base.arrays import Floats, narrow, widen
from fieldsearch.base.errors import CollectionError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.image import ImageEncoder, prepare
from fieldsearch.media import pictures
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.search.query import Query
from fieldsearch.search.rerank.reranker import Opinion, Opinions, why_unavailable
from fieldsearch.search.searcher import Searcher
from fieldsearch.store import photos as stored
from fieldsearch.store.photos import Photo
from fieldsearch.store.vectors import Writer

_POLL_SECONDS, _SAVE_SECONDS = 0.1, 0.5
# On a GPU, decoding is the slower part.
_GPU_THREADS = 4


class EncoderReranker:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher, self._space = searcher, searcher.space
        self.model = self.name = searcher.model.spec.key
        self._encoder: ImageEncoder | None = None
        self._writer: Writer | None = None
        self._held = ExitStack()
        # Those of the present query's photos.
        self._vectors: dict[int, Floats] = {}

    def known(self, query: Query, photos: Sequence[Photo]) -> Opinions:
        snapshot, ids = self._space.snapshot(), np.array([photo.id for photo in photos], np.int64)
        rows = snapshot.rows_of(ids)
        vectors = widen(snapshot.take(rows[rows >= 0]))
        self._vectors = dict(zip(ids[rows >= 0].tolist(), vectors, strict=True))
        return self._opinions(query)

    def start(self, job: Job) -> None:
        if self._encoder is None:
            self._encoder = self._searcher.model.start_indexer("auto", job)
            # If the collection is read-only, or this model is indexing it, nothing is kept.
            with suppress(CollectionError):
                self._writer = self._held.enter_context(self._space.writer(indexing=False))

    def score(self, query: Query, photos: Sequence[Photo], job: Job) -> Generator[Opinions]:
        encoder = self._encoder
        assert encoder
        threads = encoder.streams if encoder.device.is_cpu else _GPU_THREADS
        pool = ThreadPoolExecutor(threads, "fieldsearch-refine")
        waiting, running = iter(photos), dict[Future[Floats], int]()
        new: dict[int, Floats] = {}
        try:
            left, saved_at = len(photos), 0.0
            while left:
                for photo in islice(waiting, threads - len(running)):
                    running[pool.submit(_encode, encoder, photo)] = photo.id
                done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
                for future in done:
                    number = running.pop(future)
                    try:
                        new[number] = future.result()
                    except UnreadablePhoto as problem:
                        yield {number: Opinion(None, problem.reason)}
                left -= len(done)
                if new and (not left or time.monotonic() - saved_at > _SAVE_SECONDS):
                    self._save(new, encoder)
                    saved_at = time.monotonic()
                    yield self._opinions(query)
                job.advance(len(done)) if done else job.check()
        finally:
            if running:
                encoder.abandon()
                self._encoder = None
            pool.shutdown()
            self._save(new, encoder)

    def close(self) -> None:
        self._held.close()
        self._encoder = self._writer = None

    def _save(self, new: dict[int, Floats], encoder: ImageEncoder) -> None:
        ids, halves = list(new), narrow(np.array([*new.values()], np.float32))
        new.clear()
        self._vectors.update(zip(ids, widen(halves), strict=True))
        if ids and self._writer:
            with self._writer.appending(halves, encoder.device.precision) as photo_ids:
                photo_ids += ids

    def _opinions(self, query: Query) -> Opinions:
        """All of them anew, since the parts of a query are weighed by the vectors that exist."""
        vector = self._searcher.queries.vector(self._with_files(query), self._space.snapshot())
        return {number: Opinion(float(each @ vector)) for number, each in self._vectors.items()}

    def _with_files(self, query: Query) -> Query:
        """An example that this model has not seen is read from its file."""
        ids, snapshot = [e for e in query.like if isinstance(e, int)], self._space.snapshot()
        unseen = stored.by_id(self._space.store, [n for n in ids if snapshot.rows_of([n])[0] < 0])
        for photo in unseen.values():
            if why_unavailable(photo):
                raise QueryError(
                    f"The example {photo.path} cannot be read, and {self.name} has not seen it. "
                    "Plug in its drive, or choose another."
                )
        like = (unseen[e].path if isinstance(e, int) and e in unseen else e for e in query.like)
        return replace(query, like=tuple(like))


def _encode(encoder: ImageEncoder, photo: Photo) -> Floats:
    picture = pictures.picture(photo.path, 2 * encoder.recipe.size)
    vector: Floats = encoder.encode([prepare(picture, encoder.recipe)])[0]
    if not np.isfinite(vector).all():
        raise UnreadablePhoto(photo.path, "The model gave no usable result for it.")
    return vector
