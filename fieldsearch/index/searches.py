"""One query's search, by whole frames alone or by all views, along each of the three paths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.index import exact, graph, scan
from fieldsearch.index.exact import Ranking
from fieldsearch.index.graph_server import HnswGraph
from fieldsearch.index.moments import Moments, RankedViews
from fieldsearch.index.ranking import Candidates
from fieldsearch.index.scan import Scan

# A cutoff comes from a sample of one photo in so many, or fewer, and lets at least so many of the
# sample pass.
_LEAST_STRIDE = 64
_WANTED_IN_SAMPLE = 24
# It is set to let this many times the wanted photos pass, so that it seldom lets too few.
_CUTOFF_MARGIN = 2


class Search(Protocol):
    """Finds the best `k` candidates. Each path gives the same exact scores."""

    def exactly(self) -> Ranking:
        """Score every vector."""

    def by_graph(self, loaded: HnswGraph) -> Ranking | None:
        """Rescore what the graph proposes. Return None if it cannot answer."""

    def by_scan(self, codes: Scan | None) -> Ranking:
        """Rescore what the codes propose. Whatever has no codes is scored exactly."""


@dataclass(frozen=True)
class FrameSearch:
    """A `Search` by one vector a photo."""

    candidates: Candidates
    query: Floats
    k: int

    def exactly(self) -> Ranking:
        """Score every vector."""
        return exact.search(self.candidates.snapshot, self.query, self.candidates.allowed, self.k)

    def by_graph(self, loaded: HnswGraph) -> Ranking | None:
        """Rescore what the graph proposes. Return None if it cannot answer."""
        snapshot = self.candidates.snapshot
        rows = loaded.propose(snapshot, self.query, self.candidates.allowed, self.k)
        if rows is None:
            return None
        return exact.best_of(rows, exact.score_rows(snapshot, self.query, rows), self.k, graph.KIND)

    def by_scan(self, codes: Scan | None) -> Ranking:
        """Rescore what the codes propose."""
        if codes is None:
            return self.exactly()
        return codes.search(self.candidates.snapshot, self.query, self.candidates.allowed, self.k)


@dataclass(frozen=True)
class ViewSearch:
    """A `Search` by all of each photo's views.

    A photo may rank high though neither its whole frame nor its close-up would by itself. So every
    view gets an estimate, candidates are chosen by their estimates together, and then all views of
    each candidate are scored exactly.
    """

    candidates: Candidates
    views: RankedViews
    query: Floats
    k: int
    by_whole_frames: bool
    # Gives the companion's codes, if it has any.
    view_codes: Callable[[], Scan | None]

    def exactly(self) -> Ranking:
        """Score every vector."""
        return self._best_by(self._main_estimates(None), self._view_estimates(None), self.k)

    def by_graph(self, loaded: HnswGraph) -> Ranking | None:
        """Take whole frames from the graph, and further views from the companion's codes."""
        snapshot = self.candidates.snapshot
        rows = loaded.propose(snapshot, self.query, self.candidates.allowed, self.k)
        if rows is None:
            return None
        scores = exact.score_rows(snapshot, self.query, rows)
        # What the graph did not propose is taken to be as good as the last that it did.
        main_estimates = np.full(snapshot.rows, scores.min(), np.float32)
        main_estimates[rows] = scores
        return self._rescored(main_estimates, self._view_estimates(self.view_codes()), graph.KIND)

    def by_scan(self, codes: Scan | None) -> Ranking:
        """Rescore what the codes of both spaces propose."""
        view_codes = self.view_codes()
        if codes is None and view_codes is None:
            return self.exactly()
        return self._rescored(
            self._main_estimates(codes), self._view_estimates(view_codes), scan.KIND
        )

    def _main_estimates(self, codes: Scan | None) -> Floats:
        estimate = codes.estimates if codes else exact.scores_by_row
        return estimate(self.candidates.snapshot, self.query, self.candidates.allowed)

    def _view_estimates(self, codes: Scan | None) -> Floats:
        estimate = codes.estimates if codes else exact.scores_by_row
        return estimate(self.views.snapshot.vectors, self.query, self.candidates.allowed_views)

    def _rescored(self, main_estimates: Floats, view_estimates: Floats, finder: str) -> Ranking:
        def propose(count: int) -> Array:
            return self._best_by(main_estimates, view_estimates, count).rows

        def rescore(rows: Array) -> Ranking:
            snapshot = self.candidates.snapshot
            views = self.views.rows_of(snapshot.photo_ids[rows])
            moments = Moments.scored(
                exact.score_rows(snapshot, self.query, rows),
                views,
                exact.score_rows(self.views.snapshot.vectors, self.query, views.rows),
                by_whole_frames=self.by_whole_frames,
            )
            return exact.best_of(rows, moments.photo_scores(), self.k, finder)

        best = scan.rescore_until_settled(propose, rescore, self.candidates.count, self.k)
        return best or self.exactly()

    def _best_by(self, main_scores: Floats, view_scores: Floats, count: int) -> Ranking:
        """Return the `count` best candidates by these scores, which are by row of each space.

        No photo scores above its best view. So only those with a view at or above a cutoff need
        be looked at, provided that enough of them reach it.
        """
        allowed = self.candidates.allowed
        stride = max(_LEAST_STRIDE, _CUTOFF_MARGIN * count // _WANTED_IN_SAMPLE)
        sample = stride * np.flatnonzero(allowed[::stride])
        if len(sample) > _WANTED_IN_SAMPLE:
            sample_scores = self._photo_scores(main_scores, view_scores, sample)
            cutoff = np.partition(sample_scores, -_WANTED_IN_SAMPLE)[-_WANTED_IN_SAMPLE]
            rows = self._reaching(main_scores, view_scores, cutoff)
            scores = self._photo_scores(main_scores, view_scores, rows)
            if np.count_nonzero(scores >= cutoff) >= count:
                return exact.best_of(rows, scores, count)
        rows = np.flatnonzero(allowed)
        return exact.best_of(rows, self._photo_scores(main_scores, view_scores, rows), count)

    def _reaching(self, main_scores: Floats, view_scores: Floats, cutoff: float) -> Array:
        """Return the main rows of the candidates that have any view at or above the cutoff."""
        reaches = (main_scores >= cutoff) & self.candidates.allowed
        view_rows = np.flatnonzero((view_scores >= cutoff) & self.candidates.allowed_views)
        photo_ids = self.views.snapshot.vectors.photo_ids[view_rows]
        reaches[self.candidates.snapshot.row_by_photo[photo_ids]] = True
        return np.flatnonzero(reaches)

    def _photo_scores(self, main_scores: Floats, view_scores: Floats, rows: Array) -> Floats:
        views = self.views.rows_of(self.candidates.snapshot.photo_ids[rows])
        moments = Moments.scored(
            main_scores[rows], views, view_scores[views.rows], by_whole_frames=self.by_whole_frames
        )
        return moments.photo_scores()
