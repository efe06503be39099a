"""Which of a photo's views matched a query, and how a clip scores along its time line."""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Halves, Ints
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.index import exact
from fieldsearch.index.moments import Moments, RankedViews
from fieldsearch.store.vectors import Snapshot
from fieldsearch.store.vectors.snapshot import NO_ROW, PhotoIds
from fieldsearch.store.views import View, ViewReader

# In place of a row of the companion space, for a photo's main view.
_MAIN = -1


@dataclass(frozen=True)
class MomentScore:
    """How well one moment of a clip matches a query.

    Attributes:
        at_s: The moment, in seconds from the clip's start.
        score: The score of its whole frame and its best close-up together.
        box: The close-up that matched, or None if the whole frame did.
    """

    at_s: float
    score: float
    box: FrameBox | None = None


@dataclass(frozen=True)
class _ScoredViews:
    """Every view of some photos, the main ones included. Each array has one value for each."""

    rows: Ints
    scores: Floats
    # Its photo's place among those photos.
    places: Ints
    moments: Ints
    moment_scores: Floats

    def best_of_each(self, groups: Ints) -> Ints:
        """Return the best view of the best moment in each group, the earliest of equals."""
        best_first = np.lexsort((-self.scores, -self.moment_scores, groups))
        _, firsts = np.unique(groups[best_first], return_index=True)
        return best_first[firsts]


@dataclass(frozen=True, eq=False)
class ViewMatcher:
    """Picks one view of each photo, from the vectors of one moment. Any thread may use it.

    The view that *matched* is, of the photo's best moment, whichever of the whole frame and its
    close-ups scores highest. With no query, it is the close-up most likely to show an animal.
    """

    snapshot: Snapshot
    views: RankedViews
    reader: ViewReader
    query: Floats | None = None
    by_whole_frames: bool = False

    def matched_views(self, photo_ids: PhotoIds) -> list[View]:
        """Return the view of each of these photos that matched."""
        ids = np.asarray(photo_ids, np.int64)
        return self._described(ids, self._matched_rows(ids))

    def matched_vectors(self, photo_ids: PhotoIds) -> Halves:
        """Return the vectors of those views. Each of the photos must have a main vector."""
        ids = np.asarray(photo_ids, np.int64)
        rows = self._matched_rows(ids)
        vectors = self.snapshot.vectors_of(ids)
        vectors[rows != _MAIN] = self.views.snapshot.vectors.take(rows[rows != _MAIN])
        return vectors

    def timeline(self, photo_id: int) -> list[MomentScore]:
        """Return the score of each encoded moment of a clip, in order. A photo has none."""
        if self.query is None or not self.snapshot.has([photo_id])[0]:
            return []
        scored = self._scored(np.array([photo_id]), self.query)
        best = scored.best_of_each(scored.moments)
        views = self._described(np.full(len(best), photo_id), scored.rows[best])
        moments = [
            MomentScore(view.at_s, round(score, 6), view.box)
            for view, score in zip(views, scored.moment_scores[best].tolist(), strict=True)
            if view.at_s is not None
        ]
        return sorted(moments, key=lambda moment: moment.at_s)

    def _matched_rows(self, photo_ids: Ints) -> Ints:
        rows = np.full(len(photo_ids), _MAIN)
        views = self.views.rows_of(photo_ids)
        places, firsts = np.unique(views.places, return_index=True)
        if self.query is None:
            # A photo's close-ups are stored surest first, and a clip's poster's before its frames.
            rows[places] = np.where(views.is_frame[firsts], _MAIN, views.rows[firsts])
            return rows
        places = places[self.snapshot.rows_of(photo_ids[places]) != NO_ROW]
        if len(places):
            scored = self._scored(photo_ids[places], self.query)
            rows[places] = scored.rows[scored.best_of_each(scored.places)]
        return rows

    def _scored(self, photo_ids: Ints, query: Floats) -> _ScoredViews:
        views = self.views.rows_of(photo_ids)
        main_scores = exact.score_rows(self.snapshot, query, self.snapshot.rows_of(photo_ids))
        view_scores = exact.score_rows(self.views.snapshot.vectors, query, views.rows)
        moments = Moments.scored(
            main_scores, views, view_scores, by_whole_frames=self.by_whole_frames
        )
        moment_of_each = np.concatenate([moments.of_main_views, moments.of_views])
        return _ScoredViews(
            rows=np.concatenate([np.full(len(photo_ids), _MAIN), views.rows]),
            scores=np.concatenate([main_scores, view_scores]),
            places=np.concatenate([np.arange(len(photo_ids)), views.places]),
            moments=moment_of_each,
            moment_scores=moments.scores[moment_of_each],
        )

    def _described(self, photo_ids: Array, rows: Ints) -> list[View]:
        """Say what these rows show. One that has been replaced since gives the main view."""
        main_views = self.reader.main_views(photo_ids.tolist())
        if (rows == _MAIN).all():
            return main_views
        by_row = self.reader.views_at(rows)
        return [by_row.get(row, main) for row, main in zip(rows.tolist(), main_views, strict=True)]
