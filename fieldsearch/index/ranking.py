"""What a search is given and what it returns, in photo ids. Vector rows stay in this package."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Ints, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.index import exact
from fieldsearch.index.moments import RankedViews
from fieldsearch.store.vectors.snapshot import NO_ROW, PhotoIds, Snapshot


@dataclass(frozen=True)
class PhotoRanking:
    """Photos and their exact scores, best first, and the finder that proposed them."""

    photo_ids: Ints
    scores: Floats
    finder: str = "exact"

    def recall_of(self, truth: "PhotoRanking", k: int) -> float:
        """Return the share of the true best `k` that are among this ranking's best `k`."""
        return exact.recall(self.photo_ids[:k], truth.photo_ids[:k])


@dataclass(frozen=True, eq=False)
class Candidates:
    """The photos that a search may return: those that pass a filter and have a vector.

    Making one takes a pass over the collection, so keep it while the filter stays the same.
    """

    snapshot: Snapshot
    # By row. It is for this package.
    allowed: Mask
    # Without them, photos are ranked by their whole frames, and clips by their posters.
    views: RankedViews | None = None

    @classmethod
    def everything(cls, snapshot: Snapshot) -> "Candidates":
        """Return all the photos that have a vector."""
        return cls(snapshot, snapshot.live)

    @classmethod
    def of_photos(cls, snapshot: Snapshot, photo_ids: PhotoIds) -> "Candidates":
        """Return those of these photos that have a vector."""
        rows = snapshot.rows_of(photo_ids)
        allowed = np.zeros(snapshot.rows, bool)
        allowed[rows[rows != NO_ROW]] = True
        return cls(snapshot, allowed)

    def passing(self, passes: Mask) -> "Candidates":
        """Keep the photos that a mask by photo id lets pass. Ids beyond its end do not."""
        with_spare_place = np.append(passes, False)
        by_row = with_spare_place.take(self.snapshot.photo_ids, mode="clip")
        return replace(self, allowed=by_row & self.allowed)

    def with_views(self, views: RankedViews) -> "Candidates":
        """Return the same photos, to be ranked by their further views too."""
        return replace(self, views=views)

    @cached_property
    def allowed_views(self) -> Mask:
        """By row of the companion space, whether the view counts. It is for this package."""
        if self.views is None or not len(self.views.in_use):
            return np.zeros(0, bool)
        rows = self.snapshot.rows_of(self.views.snapshot.vectors.photo_ids)
        with_spare_place = np.append(self.allowed, False)
        return np.asarray(self.views.in_use & with_spare_place[rows])

    @cached_property
    def view_count(self) -> int:
        """How many further views the photos are ranked by."""
        return int(np.count_nonzero(self.allowed_views))

    @cached_property
    def count(self) -> int:
        """How many photos there are."""
        return int(np.count_nonzero(self.allowed))

    @cached_property
    def photo_ids(self) -> Array:
        """Their ids, in no particular order."""
        return self.snapshot.photo_ids[self.allowed]

    def rank_exactly(self, queries: Floats, k: int, job: Job) -> list[PhotoRanking]:
        """Return the true best `k` for each row of `queries`, by whole frames, in one pass.

        `job` is advanced by photos.
        """
        rankings = exact.search_many(self.snapshot, queries, self.allowed, k, job)
        return [in_photo_ids(self.snapshot, ranking) for ranking in rankings]


def in_photo_ids(snapshot: Snapshot, ranking: exact.Ranking) -> PhotoRanking:
    """Turn a ranking of rows into one of their photos."""
    photo_ids = snapshot.photo_ids[ranking.rows].astype(np.int64)
    return PhotoRanking(photo_ids, ranking.scores, ranking.finder)
