"""Near-duplicates. Each photo joins the earlier leader that it is most like, or becomes a leader.

Only leaders enter the hnswlib graph. So thousands of alike blank frames are one node, where they
would otherwise cut the graph apart, and a slow drift cannot chain unlike photos together.
"""

import os

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Floats, widen
from fieldsearch.base.disk import blamed_on, exclusive
from fieldsearch.base.errors import Cancelled, CollectionBusy, CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import run_in_worker
from fieldsearch.index.cache import Cache, Manifest
from fieldsearch.index.graph import HnswIndex, memory_needed, save
from fieldsearch.store.vectors import Snapshot, Space, SpaceAddress

KIND = "likeness"
LEAST_COSINE = 0.96
_WIDTH = 96
_BLOCK_ROWS = 1024
_CANDIDATES = 8
_LINKS = 12
_BUILD_EF = 48
_SEARCH_EF = 32
# In a large collection, so few new photos stand alone until there are more.
_LARGE_ROWS = 50_000
_TOLERATED_SHARE = 0.01


class Likeness:
    """The groups of near-duplicates in one space, which are found when first asked for."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._cache = Cache(space, KIND)
        self._leaders: Array = np.empty(0, np.int32)

    def group_by_photo(self, id_limit: int, job: Job) -> Array:
        """Return, for at least the photo ids below `id_limit`, a number that near-duplicates share.

        Raises:
            CollectionError: They have to be found, and there is too little memory, or the
                collection is read-only or busy.
        """
        snapshot = self._space.snapshot()
        groups = np.arange(max(id_limit, snapshot.id_limit), dtype=np.int32)
        leaders = self._leaders_by_row(snapshot, job)[snapshot.live]
        groups[snapshot.ids()] = len(groups) + leaders
        return groups

    def _leaders_by_row(self, snapshot: Snapshot, job: Job) -> Array:
        """Return, by row, the row of its group's leader."""
        if self._is_behind(snapshot):
            self._load()
        if self._is_behind(snapshot):
            self._build(snapshot.rows, job)
            self._load()
        leaders = self._leaders[: snapshot.rows]
        alone = np.arange(len(leaders), snapshot.rows, dtype=np.int32)
        return np.concatenate([leaders, alone])

    def _is_behind(self, snapshot: Snapshot) -> bool:
        tolerated = _TOLERATED_SHARE * snapshot.rows if snapshot.rows > _LARGE_ROWS else 0
        return snapshot.rows - len(self._leaders) > tolerated

    def _load(self) -> None:
        if manifest := self._cache.sound_manifest():
            self._leaders = np.load(self._cache.folder / manifest.leaders)

    def _build(self, rows: int, job: Job) -> None:
        import psutil

        self._space.store.db.require_writable()
        needed = memory_needed(rows, _WIDTH)
        if needed > psutil.virtual_memory().available:
            raise CollectionError(
                f"Finding near-duplicates among so many photos needs {wording.size(needed)} of "
                "memory. Close other programs, or collapse events instead."
            )
        busy = CollectionBusy("Another job is finding near-duplicates. Try again when it is done.")
        with exclusive(self._cache.folder / f"{KIND}.lock", busy):
            run_in_worker(_update, self._space.address, job=job)


def _update(address: SpaceAddress, *, job: Job) -> None:
    """Find the leader of each row that has none yet. It runs in a helper process."""
    import hnswlib

    space = address.open()
    cache = Cache(space, KIND)
    snapshot = space.snapshot()
    os.chdir(cache.folder)
    graph = hnswlib.Index("l2", _WIDTH)
    leaders = np.arange(snapshot.rows, dtype=np.int32)
    done = 0
    if manifest := cache.sound_manifest():
        graph.load_index(manifest.graph, max_elements=snapshot.rows)
        done = manifest.rows
        leaders[:done] = np.load(manifest.leaders)
    else:
        graph.init_index(snapshot.rows, M=_LINKS, ef_construction=_BUILD_EF)
    graph.set_ef(_SEARCH_EF)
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
        _publish(cache, graph, leaders[:done])
        raise
    _publish(cache, graph, leaders)


def _assign(graph: HnswIndex, snapshot: Snapshot, rows: Array, basis: Floats) -> Array:
    """Return the leader of each of these rows, and add the new leaders to the graph."""
    vectors = np.nan_to_num(widen(snapshot.take(rows)))
    projected = vectors @ basis
    leaders = rows.copy()
    if graph.element_count:
        nearest = _nearest(graph, projected)
        nearest_vectors = widen(snapshot.take(nearest.ravel())).reshape(*nearest.shape, -1)
        cosines = np.einsum("pkd,pd->pk", nearest_vectors, vectors)
        joins = cosines.max(axis=1) >= LEAST_COSINE
        leaders[joins] = nearest[joins, cosines[joins].argmax(axis=1)]
    left = np.flatnonzero(leaders == rows)
    leaders[left] = rows[left[_leaders_among(vectors[left])]]
    is_new_leader = leaders == rows
    if is_new_leader.any():
        graph.add_items(projected[is_new_leader], rows[is_new_leader])
    return leaders


def _leaders_among(vectors: Floats) -> Array:
    """Group these vectors by themselves, and return the place of each one's leader."""
    cosines = vectors @ vectors.T
    leader_of = np.arange(len(vectors))
    leaders: list[int] = []
    for place in range(len(vectors)):
        to_leaders = cosines[place, leaders]
        if leaders and to_leaders.max() >= LEAST_COSINE:
            leader_of[place] = leaders[to_leaders.argmax()]
        else:
            leaders.append(place)
    return leader_of


def _nearest(graph: HnswIndex, projected: Floats) -> Array:
    try:
        rows, _ = graph.knn_query(projected, k=min(_CANDIDATES, graph.element_count))
    except RuntimeError:  # It could not reach that many.
        rows, _ = graph.knn_query(projected, k=1)
    return np.asarray(rows, np.int64)


def _publish(cache: Cache, graph: HnswIndex, leaders: Array) -> None:
    path = cache.new_file(".npy")
    with blamed_on(path):
        np.save(path, leaders)
    cache.publish(Manifest(rows=len(leaders), leaders=path.name, graph=save(graph, cache)))
