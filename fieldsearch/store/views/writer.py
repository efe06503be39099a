"""Committing photos' views, each photo's all at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from fieldsearch.base.arrays import Halves
from fieldsearch.base.jobs import Job
from fieldsearch.store.vectors import Writer, batches
from fieldsearch.store.vectors.batches import NO_PHOTO
from fieldsearch.store.vectors.damage import unusable
from fieldsearch.store.vectors.space import WrittenRows
from fieldsearch.store.views import tables
from fieldsearch.store.views.view import View, ViewSet


@dataclass(frozen=True)
class Owners:
    """Lists for the caller to fill with a photo id, or `NO_PHOTO`, for each vector and each set."""

    of_vectors: list[int] = field(default_factory=list)
    of_sets: list[int] = field(default_factory=list)


class ViewWriter:
    """Appends to a space and its companion. The space's own lock covers both.

    Making one records which of the newest views are damaged, so that they are made again.
    """

    def __init__(self, writer: Writer) -> None:
        self._main = writer
        self._space = writer.space.companion
        self._companion = Writer(self._space)
        self._db = writer.space.store.db
        self.disown_damaged()

    @contextmanager
    def appending(
        self, vectors: Halves, sets: Sequence[ViewSet], precision: str
    ) -> Iterator[Owners]:
        """Write main vectors and views, then open a transaction in which the caller names owners.

        All of it is committed at the end of the block, or none. A set replaces its photo's last.

        Raises:
            ValueError: A clip's close-up has a moment that none of its frames has.
        """
        ordered = [_in_row_order(view_set, self._space.dimension) for view_set in sets]
        view_vectors = [vector for view_set in ordered for vector in view_set.vectors]
        main_rows = self._main.write(vectors)
        view_rows = self._companion.write(np.array(view_vectors, np.float16))
        owners = Owners()
        with self._db.transaction():
            yield owners
            self._main.commit(main_rows, owners.of_vectors, precision)
            self._commit_sets(view_rows, ordered, owners.of_sets, precision)

    def add(self, sets: Mapping[int, ViewSet], precision: str) -> None:
        """Commit these sets, given by photo id, for photos that have their main vector already."""
        no_vectors = np.empty((0, self._space.dimension), np.float16)
        with self.appending(no_vectors, list(sets.values()), precision) as owners:
            owners.of_sets.extend(sets)

    def remove(self, photo_ids: Iterable[int]) -> None:
        """Take away these photos' sets, as though they had never been looked at."""
        with self._db.transaction():
            sets = tables.sets_of(self._db, self._space.id, photo_ids)
            if not sets:
                return
            tables.remove_sets(self._db, self._space.id, sets)
            runs = [range(old.first_row, old.first_row + old.size) for old in sets.values()]
            batches.disown_runs(self._db, self._space.id, runs)

    def disown_damaged(self, thorough: Job | None = None) -> None:
        """Record which views are lost. With a job to advance by rows, all of them are read."""
        self._companion.disown_damaged(thorough)

    def _commit_sets(
        self, written: WrittenRows, sets: list[ViewSet], photo_ids: list[int], precision: str
    ) -> None:
        space = self._space
        photo_ids = [int(photo_id) for photo_id in photo_ids]
        self.remove(photo_ids)
        owned: dict[int, ViewSet] = {}
        first_rows: dict[int, int] = {}
        row_owners: list[int] = []
        for view_set, photo_id in zip(sets, photo_ids, strict=True):
            # Two copies of one photo may come in one commit.
            owner = NO_PHOTO if photo_id in owned else photo_id
            if owner != NO_PHOTO:
                owned[owner] = view_set
                first_rows[owner] = written.first_row + len(row_owners)
            row_owners += [owner] * len(view_set.views)
        tables.add_sets(self._db, space.id, first_rows, owned)
        if row_owners:
            batches.register(self._db, space.id, space.model, space.dimension, indexing=True)
            self._companion.commit(written, row_owners, precision)


def _in_row_order(view_set: ViewSet, dimension: int) -> ViewSet:
    """Put a set in the order that `ViewSnapshot` describes.

    A view whose vector no search could use is left out, and a frame takes its close-ups with it.
    """
    poster_at_s = view_set.poster_at_s
    vectors = np.array(view_set.vectors, np.float16).reshape(len(view_set.views), dimension)
    moments = {poster_at_s} | {view.at_s for view in view_set.views if not view.box}
    if any(view.at_s not in moments for view in view_set.views):
        raise ValueError("A close-up's moment is neither the poster's nor a frame's.")
    usable = {
        view: vector
        for view, vector, is_bad in zip(view_set.views, vectors, unusable(vectors), strict=True)
        if not is_bad
    }
    usable.pop(View(at_s=poster_at_s), None)  # The poster itself lies in the main space.
    views = [view for view in usable if view.at_s == poster_at_s or View(at_s=view.at_s) in usable]
    views.sort(key=lambda view: (view.at_s != poster_at_s, view.at_s or 0, bool(view.box)))
    return ViewSet(view_set.recipe, views, [usable[view] for view in views], poster_at_s)
