"""How long a run will take, from timing a little of each part."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.bench.context import BenchmarkContext
from fieldsearch.bench.metrics import K
from fieldsearch.bench.rankers import BATCH
from fieldsearch.bench.settings import Settings
from fieldsearch.collection import Collection
from fieldsearch.encoders import speed
from fieldsearch.index import exact
from fieldsearch.store.vectors import SEGMENT_ROWS

_HARD_DISK_BYTES_A_SECOND = 1e8


@dataclass(frozen=True)
class Plan:
    queries: int
    photos: int
    to_encode: int
    seconds: float
    # At most, since some may have been scored before.
    to_rerank: int = 0

    def describe(self) -> str:
        queries = wording.count(self.queries, "query", "queries")
        photos = f" over {wording.count(self.photos, 'photo')}" if self.photos else ""
        new = f" {self.to_encode:,} must be indexed into the collection first."
        time_needed = wording.duration(self.seconds)
        second = f" Up to {self.to_rerank:,} will be reranked." * bool(self.to_rerank)
        return f"{queries}{photos}.{new if self.to_encode else ''}{second} About {time_needed}."


def plan(collection: Collection, settings: Settings, *, job: Job | None = None) -> Plan:
    """Work out the time needed. Nothing in the collection changes."""
    trial = BenchmarkContext(collection, settings, job or Job())
    queries, photos = trial.benchmark.queries, len(trial.pool.photo_ids)
    if settings.outside:
        source = Path(settings.outside)
        size = sum(p.stat().st_size for p in [source, *source.rglob("*.npy")] if p.is_file())
        return Plan(len(queries), 0, 0, size / _HARD_DISK_BYTES_A_SECOND)
    if settings.is_random:
        return Plan(len(queries), photos, 0, 0)
    trial.job.begin("Timing the model")
    model, snapshot = trial.searcher.model, trial.searcher.space.snapshot()
    texts = iter(("a warm-up", queries[0].text))
    seconds = len(queries) * _second_try(lambda: model.text.encode(next(texts), truncate=True))
    if to_encode := trial.to_encode:
        encoder = model.start_indexer(trial.settings.precision, trial.job)
        seconds += to_encode / speed.measure(encoder, trial.job)
    if settings.task == "fullrank" and photos > SEGMENT_ROWS:
        some = np.arange(snapshot.rows) < SEGMENT_ROWS
        probes = np.ones((BATCH, snapshot.dimension), np.float32)
        segment = _second_try(lambda: exact.search_many(snapshot, probes, some, K, Job()))
        seconds += segment * photos / SEGMENT_ROWS * -(-len(queries) // BATCH)
    if not (rerank := trial.settings.rerank):
        return Plan(len(queries), photos, to_encode, seconds)
    to_rerank = sum(min(rerank.depth, len(query.candidates) or photos) for query in queries)
    if rerank.is_server:
        from fieldsearch.search.rerank.server_check import try_out

        seconds += to_rerank * try_out(rerank, trial.job).seconds
    elif known := speed.speeds(trial.job).get(rerank.using):
        seconds += min(to_rerank, photos) / known.photos_a_second
    return Plan(len(queries), photos, to_encode, seconds, to_rerank)


def _second_try(work: Callable[[], object]) -> float:
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
