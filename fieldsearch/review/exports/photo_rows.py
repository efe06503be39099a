"""The row that describes one photo, in the table, in GeoJSON and beside the copies."""

from typing import NamedTuple

from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.review.ranks import UNRANKED
from fieldsearch.review.verdicts import UNSEEN, Verdict
from fieldsearch.store.photos import Photo

_NO_VERDICT = Verdict(UNSEEN, via="", seen=False)


class PhotoRow(NamedTuple):
    """The fields are the columns that `docs/exports.md` explains. None is an empty cell."""

    id: int
    path: str
    verdict: str
    labels: str | None
    note: str | None
    reviewer: str | None
    judged_at: str | None
    judged_as: str | None
    rank: int | None
    score: float | None
    query: str | None
    model: str | None
    taken_at: str | None
    latitude: float | None
    longitude: float | None
    uncertainty_m: int | None
    taxon: str | None
    common_name: str | None
    site: str | None
    event: int | None
    camera: str | None
    licence: str | None
    rights_holder: str | None
    inat_id: int | None
    in_study: bool
    seen: bool
    event_verdict: str | None
    time_source: str | None
    kind: str
    duration_s: float | None
    at_s: float | None


COLUMNS = PhotoRow._fields


class PhotoRows:
    """Makes the rows of one export."""

    def __init__(self, snapshot: StudySnapshot) -> None:
        self._snapshot = snapshot
        self._ranks = snapshot.ranks
        self._queries = [snapshot.public_query(query) for query in self._ranks.queries]
        outside = snapshot.study.record.counted_within(~snapshot.scope, snapshot.job)
        self._counted_ids = snapshot.counted.keys() | outside.keys()

    def row(self, original: Photo, verdict: Verdict | None = None) -> PhotoRow:
        """Return a photo's row, with its own verdict unless another is given.

        A frame that only received its event's verdict is unseen, and has that verdict under
        `event_verdict`. So the rows that say yes are as many as the matches.
        """
        snapshot = self._snapshot
        photo = snapshot.public_photo(original)
        verdict = verdict or snapshot.every_verdict.get(photo.id, _NO_VERDICT)
        verdict = snapshot.public_verdict(verdict)
        counts = photo.id in self._counted_ids
        rank = int(self._ranks.rank[photo.id])
        is_ranked = rank != UNRANKED
        at_s = None
        if photo.is_clip and is_ranked:
            at_s = self._ranks.views_of([photo.id])[photo.id].at_s
        return PhotoRow(
            id=photo.id,
            path=str(photo.path),
            verdict=verdict.verdict if counts else UNSEEN,
            labels="; ".join(verdict.labels) if counts and verdict.labels else None,
            note=verdict.note or None,
            reviewer=verdict.reviewer or None,
            judged_at=verdict.time or None,
            judged_as=verdict.via or None,
            rank=rank if is_ranked else None,
            score=round(float(self._ranks.score[photo.id]), 6) if is_ranked else None,
            query=self._queries[self._ranks.query_number[photo.id]] if is_ranked else None,
            model=snapshot.model if is_ranked else None,
            taken_at=photo.taken_at,
            latitude=photo.latitude,
            longitude=photo.longitude,
            uncertainty_m=photo.uncertainty_m,
            taxon=photo.taxon or "; ".join(photo.species) or None,
            common_name=photo.common_name,
            site=photo.site,
            event=int(snapshot.events[photo.id]) if snapshot.has_event[photo.id] else None,
            camera=photo.camera,
            licence=photo.licence,
            rights_holder=photo.rights_holder,
            inat_id=photo.inat_id,
            in_study=bool(snapshot.scope[photo.id]),
            seen=verdict.seen,
            event_verdict=verdict.verdict if verdict.for_event else None,
            time_source=photo.time_source,
            kind=photo.kind,
            duration_s=photo.duration_s,
            at_s=at_s,
        )
