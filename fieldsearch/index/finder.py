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
from fieldsearch.index.graph_server import HnswGraph
from fieldsearch.index.ranking import Candidates, PhotoRanking, in_photo_ids
from fieldsearch.index.upkeep import EXACT_ROWS, Upkeep
from fieldsearch.store.vectors import Snapshot, Space

AUTO = "auto"
INDEXES = (AUTO, exact.KIND, graph.KIND, scan.KIND)
# The graph is probed for the top 50 of everything, so `auto` trusts it for little else.
_GRAPH_DEPTH = 200
_GRAPH_SHARE = 0.95
# Rows that the graph lacks are scored exactly. With more than these, the scan is quicker.
_GRAPH_LAG_ROWS = EXACT_ROWS // 10
# A filter's rows are scattered, and may each have to come from the disk.
_SCATTERED_ROWS = 10_000
# Ranking deeper than one in so many of the photos, an index saves nothing.
_DEEP_ONE_IN = 100
# So many scans come first, so that a single search from the command line never loads the graph.
_SCANS_BEFORE_GRAPH = 2
_SCANS_REMEMBERED = 10
_POLL_SECONDS = 0.05


class Finder:
    """Searches one space, from any thread. `auto` never waits for a cache: it takes another way."""

    def __init__(self, space: Space, model: Model) -> None:
        self.upkeep = Upkeep(space, model)
        self._lock = threading.RLock()
        self._scan: scan.Scan | None = None
        self._graph: HnswGraph | None = None
        self._scan_seconds: list[float] = []
        self._graph_failed = False

    def rank(
        self, candidates: Candidates, query: Floats, k: int, index: str, job: Job
    ) -> PhotoRanking:
        """Return the best `k` of the candidates.

        Args:
            candidates: The photos to choose from.
            query: A unit vector.
            k: How many photos to return, at most.
            index: One of `INDEXES`. An index that is named is built first if it has to be.
            job: Follows any building or loading.

        Raises:
            QueryError: There is no such index.
        """
        ranking = self.search(candidates.snapshot, query, candidates.allowed, k, index, job)
        return in_photo_ids(candidates.snapshot, ranking)

    def search(
        self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int, index: str, job: Job
    ) -> Ranking:
        """Do what `rank` does, in rows."""
        if index not in INDEXES:
            raise QueryError(f"There is no index {index!r}. Choose one of: {', '.join(INDEXES)}.")
        passing = int(np.count_nonzero(allowed))
        is_small = snapshot.rows <= EXACT_ROWS or passing <= _SCATTERED_ROWS
        is_deep = k > passing // _DEEP_ONE_IN
        if index == exact.KIND or not passing or (index == AUTO and (is_small or is_deep)):
            return exact.search(snapshot, query, allowed, k)
        suits_graph = k <= _GRAPH_DEPTH and passing >= _GRAPH_SHARE * snapshot.rows
        if index == graph.KIND or (index == AUTO and suits_graph):
            try:
                loaded = self._named_graph(job) if index == graph.KIND else self._quicker_graph()
                if loaded and (ranking := loaded.search(snapshot, query, allowed, k)):
                    return ranking
            except (DamagedCache, WorkerDied) as error:
                self._drop_graph(error)
        codes = self._named_scan(job) if index == scan.KIND else self._current_scan()
        if codes is None:
            return exact.search(snapshot, query, allowed, k)
        started = time.perf_counter()
        ranking = codes.search(snapshot, query, allowed, k)
        if suits_graph:
            seconds = time.perf_counter() - started
            self._scan_seconds = [*self._scan_seconds, seconds][-_SCANS_REMEMBERED:]
        return ranking

    def warm_up(self) -> None:
        """Verify and map the scan's files, so that the first search need not."""
        self._current_scan()

    def close(self) -> None:
        """Stop the graph's helper process, if there is one."""
        with self._lock:
            if self._graph:
                self._graph.close()
            self._graph = None

    def _named_scan(self, job: Job) -> scan.Scan | None:
        if self._current_scan() is None:
            self.upkeep.build(scan.KIND, job)
        return self._current_scan()

    def _current_scan(self) -> scan.Scan | None:
        cache = self.upkeep.caches[scan.KIND]
        with self._lock:
            manifest = cache.manifest()
            if manifest and (self._scan is None or self._scan.manifest != manifest):
                try:
                    self._scan = scan.Scan(cache, manifest, self._scan)
                except (DamagedCache, FileNotFoundError):
                    self._withdraw(scan.KIND, manifest)
                except OSError:
                    pass  # It may well be sound. The next search tries again.
            return self._scan

    def _start_graph(self, manifest: Manifest) -> HnswGraph:
        with self._lock:
            if self._graph is None or self._graph.manifest != manifest:
                self.close()
                if obstacle := self.upkeep.graph_obstacle():
                    raise CollectionError(obstacle)
                self._graph = HnswGraph(self.upkeep.caches[graph.KIND].folder, manifest)
            return self._graph

    def _quicker_graph(self) -> HnswGraph | None:
        """Return the graph, if it passed its probe, beats the scan here and has loaded."""
        if self._graph_failed or len(self._scan_seconds) < _SCANS_BEFORE_GRAPH:
            return None
        manifest = self.upkeep.caches[graph.KIND].manifest()
        if manifest is None or manifest.tuning is None or not manifest.tuning.passed:
            return None
        if self._scan and self._scan.manifest.rows - manifest.rows > _GRAPH_LAG_ROWS:
            return None
        seconds_at_worst = manifest.tuning.seconds * _GRAPH_DEPTH / graph.PROBE_DEPTH
        if seconds_at_worst > min(self._scan_seconds):
            return None
        try:
            started = self._start_graph(manifest)
            return started if started.is_ready() else None
        except (CollectionError, OSError):
            self.close()
            return None

    def _named_graph(self, job: Job) -> HnswGraph | None:
        """Wait for the graph. If it turns out damaged, build it again, once."""
        try:
            return self._wait_for_graph(job)
        except DamagedCache as error:
            self._drop_graph(error)
        return self._wait_for_graph(job)

    def _wait_for_graph(self, job: Job) -> HnswGraph | None:
        cache = self.upkeep.caches[graph.KIND]
        manifest = cache.manifest()
        if manifest is None or manifest.tuning is None:
            self.upkeep.build(graph.KIND, job)
            manifest = cache.manifest()
        if manifest is None:
            return None
        started = self._start_graph(manifest)
        if not started.is_ready():
            job.begin("Loading the hnswlib graph")
        while not started.is_ready(wait=_POLL_SECONDS):
            job.check()
        return started

    def _drop_graph(self, error: Exception) -> None:
        with self._lock:
            if self._graph and isinstance(error, DamagedCache):
                self._withdraw(graph.KIND, self._graph.manifest)
            self._graph_failed = isinstance(error, WorkerDied)
            self.close()

    def _withdraw(self, kind: str, manifest: Manifest) -> None:
        with suppress(CollectionError):  # A read-only collection can still be searched.
            self.upkeep.caches[kind].withdraw(manifest)
