"""Searching an hnswlib graph that a helper process holds."""

import threading
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Mask
from fieldsearch.base.workers import Channel, Worker
from fieldsearch.index import graph
from fieldsearch.index.cache import DamagedCache, Manifest, verify
from fieldsearch.index.projection import Projection
from fieldsearch.store.vectors import Snapshot

# Past this many candidates, the scan is the better way.
_MOST_CANDIDATES = 4 * graph.MAX_EF


class _Loaded(Enum):
    """The helper's first message."""

    READY = auto()
    DAMAGED = auto()


@dataclass(frozen=True)
class _NeighboursWanted:
    """A message to the helper, which answers with an array of rows."""

    query: Floats
    count: int


class HnswGraph:
    """A tuned graph that is being loaded, or has been. Any thread may search it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self._ef = manifest.tuning.ef if manifest.tuning else graph.MAX_EF
        self._lock = threading.Lock()
        self._ready = False
        self._worker = Worker(_serve, folder, manifest)

    def is_ready(self, wait: float = 0) -> bool:
        """Tell whether the graph has loaded, waiting up to `wait` seconds.

        Raises:
            DamagedCache: Its files are damaged.
            WorkerDied: The helper process has ended.
        """
        with self._lock:
            if not self._ready:
                answer = self._worker.receive(wait)
                if answer is _Loaded.DAMAGED:
                    raise DamagedCache(self.manifest.graph)
                self._ready = answer is _Loaded.READY
            return self._ready

    def propose(self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int) -> Array | None:
        """Return allowed rows among which the best `k` lie, or None if the graph finds too few."""
        linked_rows = self.manifest.rows
        allowed_share = max(1, int(np.count_nonzero(allowed[:linked_rows]))) / linked_rows
        depth_factor = max(1, k / graph.PROBE_DEPTH)
        wanted = min(linked_rows, round(self._ef * depth_factor / allowed_share))
        if wanted > _MOST_CANDIDATES:
            return None
        with self._lock:
            self._worker.send(_NeighboursWanted(query, wanted))
            found: Array = self._worker.receive()
        if not len(found):
            return None
        found = found[found < snapshot.rows]
        newer = linked_rows + np.flatnonzero(allowed[linked_rows:])
        rows = np.concatenate([np.sort(found[allowed[found]]), newer])
        if len(rows) < min(k, int(np.count_nonzero(allowed))):
            return None
        return rows

    def close(self) -> None:
        """Stop the helper process."""
        self._worker.close()


def _serve(channel: Channel, folder: Path, manifest: Manifest) -> None:
    try:
        verify(folder, manifest)
    except DamagedCache:
        channel.send(_Loaded.DAMAGED)
        return
    projection = Projection.load(folder / manifest.projection)
    loaded = graph.load(folder, manifest, projection.width, manifest.rows)
    channel.send(_Loaded.READY)
    while True:
        wanted: _NeighboursWanted = channel.receive()
        channel.send(graph.neighbours(loaded, wanted.query @ projection.query_basis, wanted.count))
