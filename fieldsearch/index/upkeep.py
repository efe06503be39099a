"""Deciding which of a space's caches need work, and doing it."""

from fieldsearch.base import wording
from fieldsearch.base.disk import blamed_on, exclusive, free_space, require_space
from fieldsearch.base.errors import CollectionBusy, CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import run_in_worker
from fieldsearch.encoders.model import Model
from fieldsearch.index import graph, scan
from fieldsearch.index.cache import Cache, needs_new_projection
from fieldsearch.index.probes import probe_vectors
from fieldsearch.index.projection import WIDTHS
from fieldsearch.store.vectors import Space

# Up to this many rows, exact search is as quick as anything.
EXACT_ROWS = 50_000
# Up to this many, a graph is searched to its last node and needs no probe.
_UNPROBED_ROWS = 10_000
# A larger graph takes minutes or hours, so it waits to be asked for.
_QUICK_GRAPH_ROWS = 200_000
# Rows that a cache lacks are scored exactly. A few are not worth rewriting it for.
_TOLERATED_ROWS = 2000
_SPARE_MEMORY = 1_500_000_000


class Upkeep:
    def __init__(self, space: Space, model: Model) -> None:
        self._space, self._model = space, model
        self.caches = {kind: Cache(space, kind) for kind in (scan.KIND, graph.KIND)}

    def due(self, *, large_graph: bool) -> list[str]:
        """The caches worth building now. This is quick: it reads none of their files."""
        rows, kinds = self._space.snapshot().rows, []
        if rows > EXACT_ROWS and self._is_behind(scan.KIND):
            kinds.append(scan.KIND)
        wanted = large_graph or rows <= _QUICK_GRAPH_ROWS
        if wanted and self._is_behind(graph.KIND) and not self.graph_obstacle(building=True):
            kinds.append(graph.KIND)
        return kinds

    def unmet(self) -> str | None:
        """Why the graph stays behind, if it does so for lack of room."""
        return self.graph_obstacle(building=True) if self._is_behind(graph.KIND) else None

    def withdraw_damaged(self) -> None:
        """Read every cache file, and mark those caches for rebuilding that fail their checksum."""
        for cache in self.caches.values():
            if (manifest := cache.manifest()) and not cache.sound_manifest():
                cache.withdraw(manifest)

    def build(self, kind: str, job: Job) -> None:
        """Bring a cache up to date, from the start if it is damaged."""
        space, cache = self._space, self.caches[kind]
        busy = CollectionBusy(
            f"Another job is building the {kind} index of {space.store.folder}. Wait for it to "
            "finish. Searching with the index set to auto works meanwhile."
        )
        with exclusive(cache.folder / f"{kind}.lock", busy), blamed_on(cache.folder):
            probes = probe_vectors(space, self._model, job) if self._can_probe() else None
            if kind == scan.KIND:
                rows = space.snapshot().rows
                require_space(cache.folder, rows * WIDTHS[0], "The search index")
                scan.update(cache, space.snapshot(), probes, job)
            elif obstacle := self.graph_obstacle(building=True):
                raise CollectionError(obstacle)
            else:
                identity = (space.id, space.model, space.dimension)
                run_in_worker(graph.update, space.store.folder, identity, probes, job=job)

    def graph_obstacle(self, *, building: bool = False) -> str | None:
        """Why this computer cannot hold the graph now, if it cannot."""
        import psutil

        cache = self.caches[graph.KIND]
        width = (cache.manifest() or {}).get("width") or self._likely_width()
        needed = graph.memory_needed(self._space.snapshot().rows, width)
        free = {"memory": psutil.virtual_memory().available - min(needed, _SPARE_MEMORY)}
        if building:
            free["disk space"] = free_space(cache.folder) // 2  # Two generations meet.
        for resource, amount in free.items():
            if needed > amount:
                return (
                    f"The hnswlib graph needs {wording.size(needed)} and there is too little "
                    f"free {resource}. Use the index auto, which finds the same photos without it."
                )
        return None

    def _likely_width(self) -> int:
        """The scan's probe has met the same vectors."""
        return int((self.caches[scan.KIND].manifest() or {}).get("width", WIDTHS[1]))

    def _can_probe(self) -> bool:
        return self._space.snapshot().count > _UNPROBED_ROWS and self._model.installed

    def _is_behind(self, kind: str) -> bool:
        snapshot, cache = self._space.snapshot(), self.caches[kind]
        manifest = cache.manifest()
        if not snapshot.count:
            return False
        return (
            manifest is None
            or not cache.is_present(manifest)
            or snapshot.rows - manifest["rows"] > min(_TOLERATED_ROWS, snapshot.rows // 10)
            or needs_new_projection(manifest, snapshot.rows, self._can_probe())
            or (kind == graph.KIND and not manifest["tuning"])
        )
