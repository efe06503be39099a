"""A study at one moment, as the rows that every export is made from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import FieldsearchError
from fieldsearch.base.jobs import Job
from fieldsearch.review import tally
from fieldsearch.review.study import Study
from fieldsearch.review.verdicts import UNSEEN, YES, Verdict
from fieldsearch.store import knowledge, photos
from fieldsearch.store.photos import Photo

_PAGE, _UNRANKED, _METRES_A_DEGREE = 2000, 2**31 - 1, 111_320
COLUMNS = (
    *("id", "path", "verdict", "labels", "note", "reviewer", "judged_at", "judged_as", "rank"),
    *("score", "query", "model", "taken_at", "latitude", "longitude", "uncertainty_m", "taxon"),
    *("common_name", "site", "event", "camera", "licence", "rights_holder", "inat_id", "in_study"),
)


class StudySnapshot:
    def __init__(
        self,
        study: Study,
        job: Job,
        coarsen: float | None,
        unseen: int | None,
        scientific_name: str,
    ) -> None:
        self.study, self.collection, self.job = study, study.collection, job
        self.coarsen, self.unseen, self.scientific_name = coarsen, unseen, scientific_name
        selector = self.collection.engine.selector
        self.columns, self.model = selector.columns.current(job), study.model
        size = len(self.columns.visible)  # Photos may be added meanwhile.
        self.scope, self.events = (
            study.record.scope(job)[:size],
            selector.groups("events", job)[:size],
        )
        self.every_verdict = {n: each for n, each in study.verdicts().items() if n < size}
        self.verdicts = {n: each for n, each in self.every_verdict.items() if self.scope[n]}
        self.tally = tally.progress(study, job=job)
        self.notes = self.tally.notes
        self._queries = study.queries

    @cached_property
    def matches(self) -> list[int]:
        return self.best_first([n for n, each in self.verdicts.items() if each.verdict == YES])

    def best_first(self, photo_ids: Sequence[int] | Array) -> list[int]:
        ids = np.asarray(photo_ids, np.int64)
        return list(ids[np.lexsort((ids, self._ranking[0][ids]))].tolist())

    def photos(self, photo_ids: Sequence[int], stage: str) -> Iterator[Photo]:
        self.job.begin(stage, len(photo_ids))
        for first in range(0, len(photo_ids), _PAGE):
            known = photos.by_id(
                self.collection.engine.store, ids := photo_ids[first : first + _PAGE]
            )
            for number in ids:
                yield known[number]
                self.job.advance()

    def discreet(self, photo: Photo) -> Photo:
        """When coarsening, without whatever would give its place away."""
        if not (grid := self.coarsen):
            return photo
        name = Path(f"photo-{photo.id}{photo.path.suffix}")
        photo = replace(photo, path=name, inat_id=None, site=self.site_name(photo.site))
        if photo.latitude is None or photo.longitude is None:
            return photo
        latitude, longitude = (
            round(max(-most, min(most, (math.floor(round(degrees / grid, 9)) + 0.5) * grid)), 6)
            for degrees, most in ((photo.latitude, 90), (photo.longitude, 180))
        )
        narrowing = math.cos(math.radians(max(0, abs(latitude) - grid / 2)))
        to_corner = math.ceil(grid / 2 * _METRES_A_DEGREE * math.hypot(1, narrowing))
        uncertainty = to_corner + max(0, photo.uncertainty_m or 0)
        return replace(photo, latitude=latitude, longitude=longitude, uncertainty_m=uncertainty)

    def site_name(self, site: str | None) -> str | None:
        return site and (self._site_codes[site] if self.coarsen else site)

    def row(self, photo: Photo) -> dict[str, Any]:
        said, photo = (
            self.every_verdict.get(photo.id, Verdict(UNSEEN, via="")),
            self.discreet(photo),
        )
        rank, score, query = (each[photo.id].item() for each in self._ranking)
        facts = vars(photo) | {
            "path": str(photo.path),
            "verdict": said.verdict,
            "labels": "; ".join(said.labels),
            "note": said.note,
            "reviewer": said.reviewer,
            "judged_at": said.time,
            "judged_as": said.via,
            "taxon": photo.taxon or "; ".join(photo.species),
            "event": int(self.events[photo.id]),
            "in_study": bool(self.scope[photo.id]),
        }
        if rank != _UNRANKED:
            facts |= {"rank": rank, "score": round(score, 6), "model": self.model}
            facts["query"] = self._queries[query].describe()
        return {name: None if facts.get(name) == "" else facts.get(name) for name in COLUMNS}

    @cached_property
    def _site_codes(self) -> dict[str, str]:
        names = {name for kind, name in self.columns.labels if kind == "sites"}
        names |= {site for site, _, _ in knowledge.deployments(self.collection.engine.store.db)}
        return {name: f"site {number}" for number, name in enumerate(sorted(names), 1)}

    @cached_property
    def _ranking(self) -> tuple[Array, Array, Array]:
        """By photo id: its best rank under any query, that score and that query, unlearned."""
        size, filters = len(self.scope), self.study.filters
        ranks, scores = np.full(size, _UNRANKED, np.int32), np.zeros(size, np.float32)
        queries = np.zeros(size, np.int16)
        for number, query in enumerate(self._queries):
            self.job.begin("Ranking the photos", len(self._queries), "queries", number)
            try:
                results = self.collection.search(
                    query.text,
                    like=query.like,
                    without=query.without,
                    filters=filters,
                    model=self.model,
                    index="exact",
                )
            except FieldsearchError as error:  # The verdicts must get out all the same.
                self.notes.append(f"It has no ranks for “{query.describe()}”. {error}")
                continue
            ids, found = results.scored_ids(len(results))
            places = np.flatnonzero(ids < size)
            places = places[places + 1 < ranks[ids[places]]]
            ranks[ids[places]], scores[ids[places]] = places + 1, found[places]
            queries[ids[places]] = number
        return ranks, scores, queries
