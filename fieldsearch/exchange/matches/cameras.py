"""Telling apart the photos of different cameras, which all number their files alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from fieldsearch.base.times import has_hour, iso_time, without_offset
from fieldsearch.exchange.matches.paths import Candidate
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.imports.spool import SpooledRow

# Rows this near in time, of one name and camera, are of one photo.
_SAME_SHOT = timedelta(minutes=1)
_DAY = timedelta(days=1)
# Every time zone is a whole number of these from UTC, and none is further than the second.
_ZONE_STEP = timedelta(minutes=15)
_FURTHEST_ZONE = timedelta(hours=14)
_DATE_LENGTH = len("2024-01-31")
# What speaks for a photo. Each outweighs all the lesser ones together.
_SAME_DAY_POINTS = 1
_CAMERA_POINTS = 2
_SITE_POINTS = 4
_DEPLOYMENT_POINTS = 8
_SAME_TIME_POINTS = 16


class Origin(NamedTuple):
    """Where a row says that its photo is from, each part as a `name_key` or else empty."""

    site: str = ""
    deployment: str = ""
    camera: str = ""

    @classmethod
    def of_row(cls, row: SpooledRow) -> "Origin":
        """Return a row's origin."""
        return cls(
            name_key(row.site or ""), name_key(row.deployment or ""), name_key(row.camera or "")
        )


class TimeFit(IntEnum):
    """How a row's time compares with a photo's, the best last."""

    ANOTHER_DAY = 0
    ANOTHER_TIME = 1
    UNKNOWN = 2
    SAME_DAY = 3
    SAME_TIME = 4


@dataclass(slots=True, eq=False)
class Claim:
    """The rows of one name that are all about one photo."""

    origin: Origin
    taken_at: str | None
    numbers: list[int] = field(default_factory=list)


def claims_of(rows: Sequence[SpooledRow]) -> list[Claim]:
    """Group the rows of one name into those of one camera and one time."""
    origins = [Origin.of_row(row) for row in rows]
    if len(rows) == 1:
        return [Claim(origins[0], rows[0].taken_at, [rows[0].number])]
    stated = {origin for origin in origins if any(origin)}
    by_origin = defaultdict(list)
    for origin, row in zip(origins, rows, strict=True):
        # A row that names no origin goes with the others, if they have only one.
        by_origin[next(iter(stated)) if len(stated) == 1 else origin].append(row)
    claims: list[Claim] = []
    for origin, its_rows in by_origin.items():
        first_claim = len(claims)
        for row in sorted(its_rows, key=lambda row: (row.taken_at is None, row.taken_at or "")):
            if len(claims) == first_claim or not _are_one_shot(claims[-1].taken_at, row.taken_at):
                claims.append(Claim(origin, row.taken_at))
            claims[-1].numbers.append(row.number)
    return claims


def time_fit(taken_at: str | None, candidate: Candidate) -> TimeFit:
    """Compare a row's time with a photo's, both as its camera has it and as it is corrected."""
    if taken_at is None:
        return TimeFit.UNKNOWN
    if taken_at == candidate.file.camera_time and has_hour(taken_at):
        return TimeFit.SAME_TIME
    fits = (_compare(taken_at, time) for time in _times_of(candidate))
    return max(fits, default=TimeFit.UNKNOWN)


class TableOrigins:
    """The sites and cameras that one file names, by which its rows are held against folders."""

    def __init__(self) -> None:
        self.places: set[str] = set()
        self._cameras: set[str] = set()

    def add(self, origin: Origin) -> None:
        """Note the origin of one of the file's rows."""
        self.places.update(filter(None, (origin.site, origin.deployment)))
        if origin.camera:
            self._cameras.add(origin.camera)

    def is_elsewhere(self, origin: Origin, candidate: Candidate, name: Sequence[str]) -> bool:
        """Say whether a file lies in the folder of another of the file's sites or cameras.

        Args:
            origin: The row's origin.
            candidate: The file.
            name: The parts of the row's own path. A folder that it spells out is no surprise.
        """
        folders = candidate.folder.names
        own_places = {origin.site, origin.deployment} - {""}
        others: set[str] = set()
        if own_places and not own_places & folders:
            others |= folders & self.places
        if origin.camera and origin.camera not in folders:
            others |= (folders & self._cameras) - own_places
        return bool(others and others - set(map(name_key, name)))

    def pair_off(
        self, claims: Sequence[Claim], candidates: Sequence[Candidate], name: Sequence[str]
    ) -> dict[Claim, Candidate]:
        """Give each claim of a name the one photo that its time or its origin points to.

        A claim gets none if two photos fit it equally, or if another claim fits its photo as well.
        """
        index = _CandidateIndex(candidates)
        suitors: dict[int | None, list[tuple[int, Claim, Candidate]]] = defaultdict(list)
        for claim in claims:
            points = {file: self._points(claim, file, name) for file in index.likely_for(claim)}
            best = max(points.values(), default=0)
            favourites = [file for file in points if points[file] == best]
            if best and len({file.file.photo_id for file in favourites}) == 1:
                suitors[favourites[0].file.photo_id].append((best, claim, favourites[0]))
        pairs: dict[Claim, Candidate] = {}
        for rivals in suitors.values():
            best = max(points for points, _, _ in rivals)
            winners = [(claim, file) for points, claim, file in rivals if points == best]
            if len(winners) == 1:
                pairs.update(winners)
        return pairs

    def _points(self, claim: Claim, candidate: Candidate, name: Sequence[str]) -> int:
        fit = time_fit(claim.taken_at, candidate)
        points = origin_points(claim.origin, candidate)
        if fit == TimeFit.SAME_TIME:
            return points + _SAME_TIME_POINTS
        if self.is_elsewhere(claim.origin, candidate, name):
            return 0
        return points + _SAME_DAY_POINTS if fit == TimeFit.SAME_DAY else points


def origin_points(origin: Origin, candidate: Candidate) -> int:
    """Return how much speaks for an origin in a file's folders and its photo's site, or 0."""
    names = _names_of(candidate)
    points = 0
    if origin.deployment in names:
        points += _DEPLOYMENT_POINTS
    if origin.site in names:
        points += _SITE_POINTS
    if origin.camera in names:
        points += _CAMERA_POINTS
    return points


class _CandidateIndex:
    """Finds the few files worth comparing with a claim, among a thousand of one name."""

    def __init__(self, candidates: Iterable[Candidate]) -> None:
        self._by_name: dict[str, list[Candidate]] = defaultdict(list)
        self._by_time: dict[object, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            for name in _names_of(candidate):
                self._by_name[name].append(candidate)
            for time in _times_of(candidate):
                keys = [time[:_DATE_LENGTH]]
                if has_hour(time):
                    keys += [_minute_of(time), _zoneless_part(time)]
                for key in keys:
                    self._by_time[key].append(candidate)

    def likely_for(self, claim: Claim) -> list[Candidate]:
        """Return the files of the claim's very time, or else those of its origin or its day."""
        time = claim.taken_at
        if time and has_hour(time):
            near = self._by_time[_minute_of(time)] + self._by_time[_zoneless_part(time)]
            same = [file for file in near if time_fit(time, file) == TimeFit.SAME_TIME]
            if same:
                return same
        origin = claim.origin
        for name in (origin.deployment, origin.site, origin.camera):
            if self._by_name[name]:
                return self._by_name[name]
        return self._by_time[time[:_DATE_LENGTH]] if time else []


def _names_of(candidate: Candidate) -> frozenset[str]:
    site = candidate.file.site
    return candidate.folder.names | {name_key(site)} if site else candidate.folder.names


def _times_of(candidate: Candidate) -> list[str]:
    stored = {candidate.file.camera_time, candidate.file.taken_at}
    return [time for time in map(iso_time, stored) if time]


def _clock(time: str) -> datetime:
    return datetime.fromisoformat(without_offset(time))


def _minute_of(time: str) -> str:
    return without_offset(time).rpartition(":")[0]


def _zoneless_part(time: str) -> str:
    """Return the part of a time that is the same in every time zone."""
    return str((_clock(time) - datetime.min) % _ZONE_STEP)


def _are_one_shot(first: str | None, second: str | None) -> bool:
    if first is None or second is None:
        return True
    if not (has_hour(first) and has_hour(second)):
        return first[:_DATE_LENGTH] == second[:_DATE_LENGTH]
    return abs(_clock(first) - _clock(second)) <= _SAME_SHOT


def _compare(row_time: str, photo_time: str) -> TimeFit:
    apart = abs(_clock(row_time) - _clock(photo_time))
    if not (has_hour(row_time) and has_hour(photo_time)):
        days_apart = abs(_clock(row_time).date() - _clock(photo_time).date())
        if days_apart > _DAY:
            return TimeFit.ANOTHER_DAY
        return TimeFit.UNKNOWN if days_apart else TimeFit.SAME_DAY
    lost_its_seconds = not _clock(row_time).second and _minute_of(row_time) == _minute_of(
        photo_time
    )
    has_a_zone = row_time != without_offset(row_time)
    in_another_zone = has_a_zone and apart <= _FURTHEST_ZONE and not apart % _ZONE_STEP
    if not apart or lost_its_seconds or in_another_zone:
        return TimeFit.SAME_TIME
    return TimeFit.ANOTHER_TIME if apart <= _DAY else TimeFit.ANOTHER_DAY
