"""Candidates from an hnswlib graph, which only ever lives in a helper process.

hnswlib holds the GIL while it loads and saves, and crashes on a damaged file. The helper works
in the cache's folder, because the library mishandles paths that are not ASCII on Windows.
"""

import os
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Mask
from fieldsearch.base.disk import blamed_on
from fieldsearch.base.errors import Cancelled, CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import Channel, Worker
from fieldsearch.encoders.runtime import physical_cores
from fieldsearch.index import exact
from fieldsearch.index.cache import Cache, DamagedCache, Manifest, needs_new_projection, verify
from fieldsearch.index.exact import Ranking
from fieldsearch.index.projection import Projection, for_graph
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import Snapshot, Space

KIND = "hnsw"
MAX_EF = 65_536
_LINKS, _BUILD_EF = 16, 100
_ADD_ROWS = 2048
_CHECKPOINT_SECONDS = 600
_PROBE_K = 50
# Above the 0.99 promised, since a user's queries are not the probe's.
_PROBE_MEAN, _PROBE_FIFTH_PERCENTILE = 0.997, 0.98


def memory_needed(rows: int, width: int) -> int:
    """A node's vector, links and label, and the locks and tables that hnswlib keeps beside it."""
    return rows * (4 * width + 260)


def update(folder: Path, space: tuple[str, str, int], probes: Floats | None, *, job: Job) -> None:
    """Add the rows that the graph lacks, and tune it. Call this only in a helper process."""
    stage = "Building the hnswlib graph"
    job.begin(stage)
    opened = Space(Store(folder), *space)
    cache, snapshot = Cache(opened, KIND), opened.snapshot()
    manifest = cache.sound_manifest()
    if manifest is None or needs_new_projection(manifest, snapshot.rows, probes is not None):
        path = cache.new_file(".npz")
        with blamed_on(path):
            for_graph(snapshot, probes).save(path)
        manifest = {"projection": path.name, "graph": None, "rows": 0}
        manifest |= {"fitted_rows": snapshot.rows, "probed": probes is not None}
    projection = Projection.load(cache.folder / manifest["projection"])
    graph = _open(cache.folder, manifest["graph"], projection.width, snapshot.rows)
    job.begin(stage, snapshot.rows, done=manifest["rows"])
    saved_at = time.monotonic()
    for first in range(manifest["rows"], snapshot.rows, _ADD_ROWS):
        rows = np.arange(first, min(snapshot.rows, first + _ADD_ROWS))
        graph.add_items(projection.apply(snapshot.take(rows)), rows, physical_cores())
        try:
            job.advance(len(rows))
        except Cancelled:
            _save(graph, cache, manifest)
            raise
        if rows[-1] + 1 == snapshot.rows or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            manifest, saved_at = _save(graph, cache, manifest), time.monotonic()
    tuning = _tune(graph, projection, snapshot, probes, job)
    cache.publish(manifest | {"tuning": tuning}, list(manifest["files"]))


def _open(folder: Path, name: str | None, width: int, capacity: int) -> Any:
    import hnswlib

    os.chdir(folder)
    graph = hnswlib.Index(space="ip", dim=width)
    if name:
        graph.load_index(name, max_elements=capacity)
    else:
        graph.init_index(capacity, _LINKS, _BUILD_EF)
    return graph


def save(graph: Any, cache: Cache) -> str:
    """The working folder must be the cache's. Returns the new file's name."""
    path = cache.new_file(".bin")
    graph.save_index(path.name)
    # hnswlib does not report a failed save.
    if not path.exists() or path.stat().st_size != graph.index_file_size():
        path.unlink(missing_ok=True)
        raise CollectionError(
            f"The hnswlib graph could not be saved in {cache.folder}. Free some disk space. "
            "Searching works without it."
        )
    return path.name


def _save(graph: Any, cache: Cache, manifest: Manifest) -> Manifest:
    name = save(graph, cache)
    changes = {"graph": name, "rows": graph.element_count, "width": graph.dim, "tuning": None}
    return cache.publish(manifest | changes, [manifest["projection"], name])


def _neighbours(graph: Any, projected: Floats, count: int) -> Array:
    """No rows at all if hnswlib cannot reach `count` of them, as among identical vectors."""
    graph.set_ef(count)
    try:
        return np.asarray(graph.knn_query(projected, count, 1)[0][0], dtype=np.int64)
    except RuntimeError:
        return np.empty(0, np.int64)


def _tune(
    graph: Any, projection: Projection, snapshot: Snapshot, probes: Floats | None, job: Job
) -> dict[str, Any]:
    """The least `ef` at which text queries find what exact search finds."""
    if probes is None:
        return {"ef": min(snapshot.rows, MAX_EF), "passed": False}
    job.begin("Testing the graph against exact search", snapshot.count)
    truths = exact.search_many(snapshot, probes, snapshot.live, _PROBE_K, job)
    job.begin("Tuning the graph")
    ef = 512
    while True:
        ef, recalls, started = min(2 * ef, snapshot.rows), [], time.perf_counter()
        for probe, truth in zip(probes, truths, strict=True):
            found = _neighbours(graph, probe @ projection.query_basis, ef)
            exact.score_rows(snapshot, probe, found)  # Rescoring is part of a query's cost.
            recalls.append(exact.recall(found, truth.rows))
            job.check()
        seconds = (time.perf_counter() - started) / len(probes)
        mean, low = float(np.mean(recalls)), float(np.percentile(recalls, 5))
        passed = mean >= _PROBE_MEAN and low >= _PROBE_FIFTH_PERCENTILE
        if passed or ef >= min(MAX_EF, snapshot.rows):
            return {"ef": ef, "passed": passed, "recall": mean, "seconds": seconds}


class HnswGraph:
    """A graph that is being loaded, or has been. Any thread may search it."""

    def __init__(self, cache: Cache, manifest: Manifest) -> None:
        self.manifest = manifest
        self._lock = threading.Lock()
        self._ready = False
        self._worker = Worker(_serve, cache.folder, manifest)

    def is_ready(self, wait: float = 0) -> bool:
        """Raises `DamagedCache` or `WorkerDied` if it never will be."""
        with self._lock:
            if not self._ready:
                answer = self._worker.receive(wait)
                if answer == "damaged":
                    raise DamagedCache(self.manifest["graph"])
                self._ready = answer == "ready"
            return self._ready

    def search(self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int) -> Ranking | None:
        """None if the graph cannot give enough candidates for this depth and filter."""
        linked = self.manifest["rows"]
        share = max(1, int(np.count_nonzero(allowed[:linked]))) / linked
        wanted = min(linked, round(self.manifest["tuning"]["ef"] * max(1, k / _PROBE_K) / share))
        if wanted > 4 * MAX_EF:
            return None
        with self._lock:
            self._worker.send((query, wanted))
            found = self._worker.receive()
        if not len(found):
            return None
        found = found[found < snapshot.rows]
        rows = np.concatenate(
            [np.sort(found[allowed[found]]), linked + np.flatnonzero(allowed[linked:])]
        )
        if len(rows) < min(k, int(np.count_nonzero(allowed))):
            return None
        return exact.best_of(rows, exact.score_rows(snapshot, query, rows), k, KIND)

    def close(self) -> None:
        self._worker.close()


def _serve(channel: Channel, folder: Path, manifest: Manifest) -> None:
    try:
        verify(folder, manifest)
    except DamagedCache:
        channel.send("damaged")
        return
    projection = Projection.load(folder / manifest["projection"])
    graph = _open(folder, manifest["graph"], projection.width, manifest["rows"])
    channel.send("ready")
    while True:
        query, count = channel.receive()
        channel.send(_neighbours(graph, query @ projection.query_basis, count))
