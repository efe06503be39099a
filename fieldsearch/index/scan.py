"""Candidates from a scan of int8 codes. It sees every row, so it suits any filter and depth."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Ints, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.base.mapped_files import map_file
from fieldsearch.index import exact
from fieldsearch.index.cache import Cache, Manifest, verify
from fieldsearch.index.exact import Ranking
from fieldsearch.index.projection import LARGEST_CODE, Projection, for_scan
from fieldsearch.store.vectors import SEGMENT_ROWS, Snapshot

KIND = "scan"
_LEAST_CANDIDATES = 2000
_CANDIDATES_PER_RESULT = 16
# The candidates are enough when at most one result in so many came from their later half.
_LATE_ONE_IN = 200
_WIDENING = 4
# Past both of these, exact search is as quick as more candidates.
_MANY_CANDIDATES = 128_000
_MANY_ONE_IN = 4
# Scoring every code in place is quicker than gathering more than one in so many.
_GATHERED_ONE_IN = 8
# The sample that sets a cutoff holds about so many of the rows that are wanted.
_WANTED_IN_SAMPLE = 50
_PUBLISH_EVERY_SEGMENTS = 32
_STAGE = "Preparing the search index"


def update(cache: Cache, snapshot: Snapshot, probes: Floats | None, job: Job) -> None:
    """Give every row its code. There is one file of codes for each segment of vectors."""
    job.begin(_STAGE)
    can_probe = probes is not None
    manifest = cache.sound_manifest()
    if manifest is None or manifest.needs_new_projection(snapshot.rows, can_probe):
        path = cache.new_file(".npz")
        for_scan(snapshot, probes).save(path)
        manifest = Manifest(projection=path.name, fitted_rows=snapshot.rows, probed=can_probe)
    if manifest.rows == snapshot.rows:
        return
    projection = Projection.load(cache.folder / manifest.projection)
    full_segments = manifest.rows // SEGMENT_ROWS
    names = list(manifest.codes[:full_segments])
    job.begin(_STAGE, snapshot.rows, done=full_segments * SEGMENT_ROWS)
    for segment in snapshot.segments[full_segments:]:
        codes = projection.apply(segment)
        codes.round(out=codes)
        codes.clip(-LARGEST_CODE, LARGEST_CODE, out=codes)
        path = cache.new_file(".i8")
        path.write_bytes(codes.astype(np.int8).data)
        names.append(path.name)
        if len(names) % _PUBLISH_EVERY_SEGMENTS == 0 or len(names) == len(snapshot.segments):
            rows = min(snapshot.rows, len(names) * SEGMENT_ROWS)
            manifest = replace(manifest, codes=tuple(names), rows=rows, width=projection.width)
            manifest = cache.publish(manifest)
        job.advance(len(segment))


class Scan:
    """The verified codes of a manifest. Files that an `earlier` scan read are skipped."""

    def __init__(self, cache: Cache, manifest: Manifest, earlier: "Scan | None" = None) -> None:
        verify(cache.folder, manifest, skip=earlier.manifest.files if earlier else ())
        self.manifest: Manifest = manifest
        self._projection = Projection.load(cache.folder / manifest.projection)
        self._codes = [self._map(cache.folder / name) for name in manifest.codes]

    def search(self, snapshot: Snapshot, query: Floats, allowed: Mask, k: int) -> Ranking:
        """Rescore ever more candidates, until the later half of them adds nothing to the best `k`.

        So a query that the codes suit badly costs time, not matches.
        """
        coded_rows = min(self.manifest.rows, snapshot.rows)
        passing = int(np.count_nonzero(allowed[:coded_rows]))
        newer = coded_rows + np.flatnonzero(allowed[coded_rows:])
        best_newer = exact.best_of(newer, exact.score_rows(snapshot, query, newer), k)
        rough = self._rough_scores(query, allowed[:coded_rows])
        depth = max(_LEAST_CANDIDATES, _CANDIDATES_PER_RESULT * k)
        while True:
            candidates = _highest(rough, allowed[:coded_rows], min(depth, passing))
            scores = exact.score_rows(snapshot, query, candidates)
            rows = np.concatenate([candidates, best_newer.rows])
            best = exact.best_of(rows, np.concatenate([scores, best_newer.scores]), k, KIND)
            late = np.count_nonzero(np.isin(best.rows, candidates[depth // 2 :]))
            if depth >= passing or late <= k // _LATE_ONE_IN:
                return best
            depth *= _WIDENING
            if depth > max(passing // _MANY_ONE_IN, _MANY_CANDIDATES):
                return exact.search(snapshot, query, allowed, k)

    def _map(self, path: Path) -> Array:
        codes = map_file(path, path.stat().st_size).view(np.int8)
        return codes.reshape(-1, self._projection.width)

    def _rough_scores(self, query: Floats, allowed: Mask) -> Floats:
        projected = query @ self._projection.query_basis
        largest = np.abs(projected).max() or 1
        query_code = (projected / largest * LARGEST_CODE).round().astype(np.int8)
        scores = np.zeros(len(allowed), np.float32)

        def score(first: int) -> None:
            part = slice(first, first + SEGMENT_ROWS)
            codes = self._codes[first // SEGMENT_ROWS]
            segment_scores = scores[part]
            passing = np.count_nonzero(allowed[part])
            if _GATHERED_ONE_IN * passing > len(segment_scores):
                segment_scores[:] = exact.dot(codes[: len(segment_scores)], query_code)
            elif passing:
                rows = np.flatnonzero(allowed[part])
                segment_scores[rows] = exact.dot(codes.take(rows, axis=0), query_code)

        exact.in_parallel(score, range(0, len(allowed), SEGMENT_ROWS))
        return scores


def _highest(scores: Floats, allowed: Mask, count: int) -> Ints:
    """Return the allowed rows that score highest, best first.

    A sample gives a cutoff that about twice as many pass, which spares a full sort.
    """
    stride = max(1, count // _WANTED_IN_SAMPLE)
    sample = scores[::stride][allowed[::stride]]
    place = min(len(sample), 2 * count // stride)
    cutoff = np.partition(sample, -place)[-place] if place else np.inf
    rows = np.flatnonzero(scores >= cutoff)
    rows = rows[allowed[rows]]
    if len(rows) < count:
        rows = np.flatnonzero(allowed)
    return exact.best_of(rows, scores[rows], count).rows
