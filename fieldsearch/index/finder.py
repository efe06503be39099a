"""The choice between exact search, the scan and the graph."""

import threading
import time
from contextlib import suppress

import numpy as np

from fieldsearch.base.arrays import Floats, Mask
from fieldsearch.base.errors import CollectionError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import WorkerDied
from fieldsearch.encoders.model import Model
from fieldsearch.index import exact, graph, scan
from fieldsearch.index.cache import DamagedCache, Manifest
from fieldsearch.index.exact import Ranking
from fieldsearch.index.upkeep import EXACT_ROWS, Upkeep
from fieldsearch.store.vectors import Snapshot, Space

INDEXES = ("auto", "exact", "hnsw", "scan")
# The graph is probed for the top 50 of everything, so `auto` trusts it for little else.
_GRAPH_DEPTH, _GRAPH_SHARE = 200, 0.95
# A filter's rows are scattered, and may each have to come from the disk.
_SCATTERED_ROWS = 10_000


class Finder:
    """Any thread may search. `auto` never waits for a cache: it answers by another path."""

    def __init__(self, space: Space, model: Model) -> None:
        self.upkeep = Upkeep(space, model)
        self._lock = threading.RLock()
        self._scan: scan.Scan | None = None
        self._graph: graph.HnswGraph | None = None
        self._scan_seconds: list[float] = []
        self._graph_failed = False

    def search(
        self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int, index: str, job: Job
    ) -> Ranking:
        """The best k of the allowed rows. A named index is built first if it has to be."""
        if index not in INDEXES:
            raise QueryError(f"There is no index {index!r}. Choose one of: {', '.join(INDEXES)}.")
        passing = int(np.count_nonzero(allowed))
        small = snapshot.rows <= EXACT_ROWS or passing <= _SCATTERED_ROWS
        small_or_deep = small or k > passing // 100
        if index == "exact" or not passing or (index == "auto" and small_or_deep):
            return exact.search(snapshot, query, allowed, k)
        suits_graph = k <= _GRAPH_DEPTH and passing >= _GRAPH_SHARE * snapshot.rows
        if index == graph.KIND or (index == "auto" and suits_graph):
            try:
                linked = self._named_graph(job) if index == graph.KIND else self._cheaper_graph()
                if linked and (ranking := linked.search(snapshot, query, allowed, k)):
                    return ranking
            except (DamagedCache, WorkerDied) as error:
                self._drop_graph(error)
        codes = self._current_scan()
        if codes is None and index == scan.KIND:
            self.upkeep.build(scan.KIND, job)
            codes = self._current_scan()
        if codes is None:
            return exact.search(snapshot, query, allowed, k)
        started = time.perf_counter()
        ranking = codes.search(snapshot, query, allowed, k)
        if suits_graph:
            self._scan_seconds = [*self._scan_seconds[-9:], time.perf_counter() - started]
        return ranking

    def warm_up(self) -> None:
        self._current_scan()

    def close(self) -> None:
        with self._lock:
            if self._graph:
                self._graph.close()
            self._graph = None

    def _current_scan(self) -> scan.Scan | None:
        cache = self.upkeep.caches[scan.KIND]
        with self._lock:
            manifest = cache.manifest()
            if manifest and (self._scan is None or self._scan.manifest != manifest):
                try:
                    self._scan = scan.Scan(cache, manifest, self._scan)
                except (DamagedCache, OSError):
                    self._withdraw(scan.KIND, manifest)
            return self._scan

    def _start_graph(self, manifest: Manifest) -> graph.HnswGraph:
        with self._lock:
            if self._graph is None or self._graph.manifest != manifest:
                self.close()
                if obstacle := self.upkeep.graph_obstacle():
                    raise CollectionError(obstacle)
                self._graph = graph.HnswGraph(self.upkeep.caches[graph.KIND], manifest)
            return self._graph

    def _cheaper_graph(self) -> graph.HnswGraph | None:
        """The graph, if it passed its probe, beats the scan on this computer and has loaded.

        Two scans come first, so that a single search from the command line never loads it.
        """
        if self._graph_failed or len(self._scan_seconds) < 2:
            return None
        manifest = self.upkeep.caches[graph.KIND].manifest()
        tuning = manifest and manifest["tuning"]
        if not manifest or not tuning or not tuning["passed"]:
            return None
        behind = self._scan and self._scan.manifest["rows"] - manifest["rows"] > EXACT_ROWS // 10
        if behind or tuning["seconds"] * _GRAPH_DEPTH / 50 > min(self._scan_seconds):
            return None
        try:
            linked = self._start_graph(manifest)
        except CollectionError:
            return None
        return linked if linked.is_ready() else None

    def _named_graph(self, job: Job) -> graph.HnswGraph | None:
        cache = self.upkeep.caches[graph.KIND]
        for _ in range(2):
            if not (manifest := cache.manifest()) or not manifest["tuning"]:
                self.upkeep.build(graph.KIND, job)
                manifest = cache.manifest()
                assert manifest
            linked = self._start_graph(manifest)
            try:
                if not linked.is_ready():
                    job.begin("Loading the hnswlib graph")
                while not linked.is_ready(wait=0.05):
                    job.check()
                return linked
            except DamagedCache as error:
                self._drop_graph(error)
        return None

    def _drop_graph(self, error: Exception) -> None:
        with self._lock:
            if self._graph and isinstance(error, DamagedCache):
                self._withdraw(graph.KIND, self._graph.manifest)
            self._graph_failed = isinstance(error, WorkerDied)
            self.close()

    def _withdraw(self, kind: str, manifest: Manifest) -> None:
        with suppress(CollectionError):  # A read-only collection can still be searched.
            self.upkeep.caches[kind].withdraw(manifest)
