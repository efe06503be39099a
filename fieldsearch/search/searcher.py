"""One space, ready to answer queries."""

from dataclasses import replace
from functools import partial

import numpy as np

from fieldsearch.base.arrays import Array, Floats, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.model import Model
from fieldsearch.filters.selection import Selection
from fieldsearch.index.finder import Finder
from fieldsearch.index.near_duplicates import Likeness
from fieldsearch.search.feedback import Learner
from fieldsearch.search.groups import Groups
from fieldsearch.search.query import Query, QueryEncoder
from fieldsearch.search.results import Coverage, Results
from fieldsearch.store import files, photos
from fieldsearch.store.vectors import Snapshot, Spaces


class Searcher:
    def __init__(self, spaces: Spaces, model: Model) -> None:
        spec = model.spec
        self.model, self.queries = model, QueryEncoder(model)
        self.space = spaces.get(spec.space_id, spec.key, spec.dimension)
        self.finder = Finder(self.space, model)
        self._likeness, self.learner = Likeness(self.space), Learner()
        self._last: tuple[Snapshot, Selection, Mask] | None = None

    def check(self, query: Query) -> None:
        """Raise now what searching would raise about the query's words or example files."""
        paths = tuple(example for example in query.like if not isinstance(example, int))
        if query.text or paths:
            self.queries.vector(replace(query, like=paths), self.space.snapshot())

    def alike(self, size: int, job: Job) -> Array:
        """By photo id, a number that near-duplicates share."""
        snapshot = self.space.snapshot()
        groups = np.arange(max(size, len(snapshot.row_by_photo)), dtype=np.int32)
        leaders = self._likeness.groups(snapshot, job)[snapshot.live]
        groups[snapshot.photo_ids[snapshot.live]] = len(groups) + leaders
        return groups

    def allowed_rows(self, snapshot: Snapshot, selection: Selection | None) -> Mask:
        if selection is None:
            return snapshot.live
        last = self._last
        if last and last[0] is snapshot and last[1] is selection:
            return last[2]
        # A photo newer than the selection lands on the spare place at the end, and is left out.
        passing = np.append(selection.passing, False)
        allowed: Mask = passing.take(snapshot.photo_ids, mode="clip") & snapshot.live
        self._last = (snapshot, selection, allowed)
        return allowed

    def search(
        self,
        snapshot: Snapshot,
        vector: Floats,
        selection: Selection | None,
        *,
        query: Query,
        index: str,
        depth: int,
        groups: tuple[str, Array] | None,
        job: Job,
    ) -> Results:
        db, allowed = self.space.store.db, self.allowed_rows(snapshot, selection)
        searched = int(np.count_nonzero(allowed))
        folder_ids = selection.folder_ids if selection else frozenset()
        known = selection.count if selection else photos.count(db)
        unread = files.count_unread(db, folder_ids)
        results = Results(
            partial(self.finder.search, snapshot, vector, allowed, index=index, job=job),
            snapshot.photo_ids,
            partial(photos.by_id, self.space.store, folders=folder_ids),
            depth=depth,
            query=query,
            model=self.model.spec.key,
            coverage=Coverage(searched, max(0, known - searched) + unread),
            notes=selection.notes if selection else (),
            groups=Groups(*groups, snapshot.photo_ids[allowed]) if groups else None,
        )
        if index not in ("auto", results.index) and searched:
            results.notes.append(
                f"The {index} index could not answer this, so {results.index} did."
            )
        return results
