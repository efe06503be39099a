"""Near-duplicates. Each photo joins the earlier leader that it is most like, or becomes a leader.

Only leaders enter the hnswlib graph. So thousands of alike blank frames are one node, where they
would otherwise cut the graph apart, and a slow drift cannot chain unlike photos together.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Floats, widen
from fieldsearch.base.disk import blamed_on, exclusive
from fieldsearch.base.errors import Cancelled, CollectionBusy, CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import run_in_worker
from fieldsearch.index import graph as graphs
from fieldsearch.index.cache import Cache
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import Snapshot, Space

KIND = "likeness"
LEAST_COSINE = 0.96
_WIDTH, _BLOCK_ROWS, _CANDIDATES = 96, 1024, 8
# In a large collection, so few new photos stand alone until there are more.
_TOLERATED_SHARE, _LARGE_ROWS = 0.01, 50_000


class Likeness:
    def __init__(self, space: Space) -> None:
        self._space, self._cache = space, Cache(space, KIND)
        self._leaders: Array = np.empty(0, np.int32)

    def groups(self, snapshot: Snapshot, job: Job) -> Array:
        """By row, the row of its group's leader."""
        lag = _TOLERATED_SHARE * snapshot.rows if snapshot.rows > _LARGE_ROWS else 0
        for build in (False, True):
            if snapshot.rows - len(self._leaders) <= lag:
                break
            if build:
                self._build(snapshot.rows, job)
            if manifest := self._cache.sound_manifest():
                self._leaders = np.load(self._cache.folder / manifest["leaders"])
        leaders = self._leaders[: snapshot.rows]
        return np.concatenate([leaders, np.arange(len(leaders), snapshot.rows, dtype=np.int32)])

    def _build(self, rows: int, job: Job) -> None:
        import psutil

        space = self._space
        space.store.db.require_writable()
        if (needed := graphs.memory_needed(rows, _WIDTH)) > psutil.virtual_memory().available:
            raise CollectionError(
                f"Finding near-duplicates among so many photos needs {wording.size(needed)} of "
                "memory. Close other programs, or collapse events instead."
            )
        busy = CollectionBusy("Another job is finding near-duplicates. Try again when it is done.")
        with exclusive(self._cache.folder / f"{KIND}.lock", busy):
            identity = (space.id, space.model, space.dimension)
            run_in_worker(_update, space.store.folder, identity, job=job)


def _update(folder: Path, space: tuple[str, str, int], *, job: Job) -> None:
    import hnswlib

    opened = Space(Store(folder), *space)
    cache, snapshot = Cache(opened, KIND), opened.snapshot()
    os.chdir(cache.folder)
    graph, leaders, done = hnswlib.Index("l2", _WIDTH), np.arange(snapshot.rows, dtype=np.int32), 0
    if manifest := cache.sound_manifest():
        graph.load_index(manifest["graph"], max_elements=snapshot.rows)
        leaders[: (done := manifest["rows"])] = np.load(manifest["leaders"])
    else:
        graph.init_index(snapshot.rows, 12, 48)
    graph.set_ef(32)
    # A random projection keeps short distances short, and needs no fitting.
    basis = np.random.default_rng(0).standard_normal((snapshot.dimension, _WIDTH), np.float32)
    job.begin("Finding near-duplicates", snapshot.rows, done=done)
    try:
        while done < snapshot.rows:
            rows = np.arange(done, min(snapshot.rows, done + _BLOCK_ROWS))
            leaders[rows] = _assign(graph, snapshot, rows, basis)
            done += len(rows)
            job.advance(len(rows))
    except Cancelled:
        _save(cache, graph, leaders[:done])
        raise
    _save(cache, graph, leaders)


def _assign(graph: Any, snapshot: Snapshot, rows: Array, basis: Floats) -> Array:
    vectors, leaders = np.nan_to_num(widen(snapshot.take(rows))), rows.copy()
    projected = vectors @ basis
    if graph.element_count:
        near = _nearest(graph, projected)
        theirs = widen(snapshot.take(near.ravel())).reshape(*near.shape, -1)
        cosines = np.einsum("pkd,pd->pk", theirs, vectors)
        found = cosines.max(axis=1) >= LEAST_COSINE
        leaders[found] = near[found, cosines[found].argmax(axis=1)]
    left = np.flatnonzero(leaders == rows)
    among, new = vectors[left] @ vectors[left].T, list[int]()
    for place, at in enumerate(left):
        if new and (cosines := among[place, new]).max() >= LEAST_COSINE:
            leaders[at] = rows[left[new[cosines.argmax()]]]
        else:
            new.append(place)
    if new:
        graph.add_items(projected[left[new]], rows[left[new]])
    return leaders


def _nearest(graph: Any, projected: Floats) -> Array:
    try:
        found = graph.knn_query(projected, min(_CANDIDATES, graph.element_count))
    except RuntimeError:  # It could not reach that many.
        found = graph.knn_query(projected, 1)
    return np.asarray(found[0], np.int64)


def _save(cache: Cache, graph: Any, leaders: Array) -> None:
    with blamed_on(listed := cache.new_file(".npy")):
        np.save(listed, leaders)
    names = {"leaders": listed.name, "graph": graphs.save(graph, cache)}
    cache.publish(names | {"rows": len(leaders)}, list(names.values()))
