"""Candidates from a scan of int8 codes. It sees every row, so it suits any filter and depth."""

import numpy as np

from fieldsearch.base.arrays import Floats, Ints, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.index import exact
from fieldsearch.index.cache import Cache, Manifest, needs_new_projection, verify
from fieldsearch.index.exact import Ranking
from fieldsearch.index.projection import Projection, for_scan
from fieldsearch.store.vectors import SEGMENT_ROWS, Snapshot

KIND = "scan"
_LEAST_CANDIDATES = 2000
_PUBLISH_EVERY = 32


def update(cache: Cache, snapshot: Snapshot, probes: Floats | None, job: Job) -> None:
    """Give every row its code. There is one file of codes for each segment of vectors."""
    stage = "Preparing the search index"
    job.begin(stage)
    manifest = cache.sound_manifest()
    if manifest is None or needs_new_projection(manifest, snapshot.rows, probes is not None):
        path = cache.new_file(".npz")
        for_scan(snapshot, probes).save(path)
        manifest = {"projection": path.name, "codes": [], "rows": 0}
        manifest |= {"fitted_rows": snapshot.rows, "probed": probes is not None}
    if manifest["rows"] == snapshot.rows:
        return
    projection = Projection.load(cache.folder / manifest["projection"])
    names = manifest["codes"][: manifest["rows"] // SEGMENT_ROWS]
    job.begin(stage, snapshot.rows, done=len(names) * SEGMENT_ROWS)
    for segment in snapshot.segments[len(names) :]:
        codes = projection.apply(segment)
        path = cache.new_file(".i8")
        path.write_bytes(codes.round(out=codes).clip(-127, 127, out=codes).astype(np.int8).data)
        names = [*names, path.name]
        if len(names) % _PUBLISH_EVERY == 0 or len(names) == len(snapshot.segments):
            rows = min(snapshot.rows, len(names) * SEGMENT_ROWS)
            manifest |= {"codes": names, "rows": rows, "width": projection.width}
            manifest = cache.publish(manifest, [manifest["projection"], *names])
        job.advance(len(segment))


class Scan:
    def __init__(self, cache: Cache, manifest: Manifest, earlier: "Scan | None" = None) -> None:
        verify(cache.folder, manifest, skip=earlier.manifest["files"] if earlier else ())
        self.manifest: Manifest = manifest
        self._projection = Projection.load(cache.folder / manifest["projection"])
        self._codes = [
            np.asarray(np.memmap(cache.folder / name, np.int8, "r")).reshape(
                -1, self._projection.width
            )
            for name in manifest["codes"]
        ]

    def search(self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int) -> Ranking:
        """Rescore ever more candidates, until the later half of them adds nothing to the best k.

        So a query that the codes suit badly costs time, not matches.
        """
        coded = min(self.manifest["rows"], snapshot.rows)
        passing = int(np.count_nonzero(allowed[:coded]))
        newer = coded + np.flatnonzero(allowed[coded:])
        newest = exact.best_of(newer, exact.score_rows(snapshot, query, newer), k)
        rough = self._rough_scores(query, allowed[:coded])
        depth = max(_LEAST_CANDIDATES, 16 * k)
        while True:
            candidates = _highest(rough, allowed[:coded], min(depth, passing))
            scores = exact.score_rows(snapshot, query, candidates)
            rows = np.concatenate([candidates, newest.rows])
            best = exact.best_of(rows, np.concatenate([scores, newest.scores]), k, KIND)
            late = np.count_nonzero(np.isin(best.rows, candidates[depth // 2 :]))
            if depth >= passing or late <= k // 200:
                return best
            depth *= 4
            if depth > max(passing // 4, 64 * _LEAST_CANDIDATES):
                return exact.search(snapshot, query, allowed, k)

    def _rough_scores(self, query: Floats, allowed: Mask) -> Floats:
        projected = query @ self._projection.query_basis
        code = (projected * (127 / max(np.abs(projected).max(), 1e-30))).round().astype(np.int8)
        scores = np.zeros(len(allowed), np.float32)

        def score(first: int) -> None:
            part = slice(first, first + SEGMENT_ROWS)
            codes, out = self._codes[first // SEGMENT_ROWS], scores[part]
            if 8 * np.count_nonzero(allowed[part]) > len(out):
                exact.dot(codes[: len(out)], code, out)
            elif len(few := np.flatnonzero(allowed[part])):
                exact.dot(codes.take(few, axis=0), code, found := np.empty(len(few), np.float32))
                out[few] = found

        exact.in_parallel(score, range(0, len(allowed), SEGMENT_ROWS))
        return scores


def _highest(scores: Floats, allowed: Mask, count: int) -> Ints:
    """The allowed rows that score highest, best first. A sample's quantile spares a full sort."""
    stride = max(1, count // 50)
    sample = scores[::stride][allowed[::stride]]
    place = min(len(sample), 2 * count // stride)
    rows = np.flatnonzero(scores >= (np.partition(sample, -place)[-place] if place else np.inf))
    rows = rows[allowed[rows]]
    if len(rows) < count:
        rows = np.flatnonzero(allowed)
    return exact.best_of(rows, scores[rows], count).rows
