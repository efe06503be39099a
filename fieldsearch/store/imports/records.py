"""The values that are stored for an import: its entry, its sites and its deployments."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any

from fieldsearch.base.times import Position, TimeClues, has_hour, settle_time, without_offset
from fieldsearch.store.imports.spelling import name_key

# What one import says about one photo, by column. It is stored as JSON.
Facts = dict[str, Any]
# A site, a start and an end, as a package of labels gives them.
Deployment = tuple[str, str | None, str | None]

# The kind of an import that is a table of sites.
SITES = "sites"
# The fact that lists the ids of the `Site`s whose folder held the photo when they were imported.
SITE_IDS = "site_ids"
# The `import_id` of the rows that stand for the user's own stations. It outranks any import's.
STATIONS_IMPORT_ID = 2**62
_MIDNIGHT = "T00:00:00"
_NOON = time(12)
_DAY = timedelta(days=1)
# A period any longer has a mistyped year, unless its site's photos span half of it.
_LONGEST_UNPROVEN = timedelta(days=5 * 366)
# A table may give the day on which a camera is to be fetched, but not further ahead than this.
_FURTHEST_AHEAD = timedelta(days=366)


@dataclass(frozen=True)
class Import:
    """One import of labels or sites.

    Attributes:
        id: The number by which it can be undone.
        path: The file that was imported.
        kind: The file's format, or "sites".
        imported_at: When it was imported, in ISO 8601.
        photos: How many photos it spoke of.
        replaces: The id of the earlier import of the same file that this one corrects, if any.
    """

    id: int
    path: Path
    kind: str
    imported_at: str
    photos: int
    replaces: int | None = None


def new_import(import_id: int, path: Path, kind: str, photos: int, replaces: int | None) -> Import:
    """Return the entry of an import that is being made now."""
    now = datetime.now().astimezone().isoformat(timespec="seconds")
    return Import(import_id, path, kind, now, photos, replaces)


@dataclass(frozen=True)
class Period:
    """From one date or time to another, by the clock as written. Either end may be open."""

    start: str | None = None
    end: str | None = None

    @property
    def is_dated(self) -> bool:
        """Whether it has a start or an end."""
        return bool(self.start or self.end)

    @property
    def is_closed(self) -> bool:
        """Whether it has both a start and an end."""
        return bool(self.start and self.end)

    def covers(self, taken_at: str) -> bool:
        """Say whether a time lies within it. A bare date stands for its whole day."""
        clock = without_offset(taken_at)
        if self.start and clock < without_offset(self.start)[: len(clock)]:
            return False
        if not self.end:
            return True
        end = without_offset(self.end)
        return clock[: len(end)] <= end

    def looks_mistyped(self, days_with_photos: Sequence[str] = ()) -> bool:
        """Say whether it ends far in the future, or lasts for more years than its photos bear out.

        Args:
            days_with_photos: The days on which its site has photos, in order.
        """
        if not self.is_closed:
            return False
        start, end = self.bounds()
        if end < start or end - datetime.now() > _FURTHEST_AHEAD:
            return True
        if end - start <= _LONGEST_UNPROVEN:
            return False
        days = [day for day in days_with_photos if self.covers(day)]
        return not days or Period(days[0], days[-1]).length() < (end - start) / 2

    def in_whole_days(self) -> "Period":
        """Read an end at midnight as the bare date that spreadsheets and databases mean by it."""
        return Period(self.start, self.end and without_offset(self.end).removesuffix(_MIDNIGHT))

    def overlap(self, other: "Period") -> timedelta:
        """Return how long it and another both last, which is negative if there is a gap."""
        start, end = self.bounds()
        other_start, other_end = other.bounds()
        return min(end, other_end) - max(start, other_start)

    def is_version_of(self, other: "Period", leeway: timedelta = _DAY) -> bool:
        """Say whether it is mostly the same time as another, and begins or ends with it.

        Args:
            other: The other period.
            leeway: Their starts, or their ends, must be nearer than this.
        """
        if not other.is_dated or self.overlap(other) < min(self.length(), other.length()) / 2:
            return False
        start, end = self.bounds()
        other_start, other_end = other.bounds()
        same_start = bool(self.start) and abs(start - other_start) < leeway
        same_end = bool(self.end) and abs(end - other_end) < leeway
        return same_start or same_end

    def is_about(self, other: "Period") -> bool:
        """Say whether it begins and ends with another, give or take the hour and the time zone."""
        pairs = zip(self.bounds(), other.bounds(), strict=True)
        return all(abs(ours - theirs) < _DAY for ours, theirs in pairs)

    def length(self) -> timedelta:
        """Return how long it lasts. An open period lasts for millennia."""
        return self.overlap(self)

    def bounds(self) -> tuple[datetime, datetime]:
        """Return its two ends for measuring it, with the limits of the calendar for open ones.

        A camera is set and fetched by day, so 1 to 3 May runs from noon to noon: two nights.
        """
        start = _moment(self.start) if self.start else datetime.min
        end = _moment(self.end) if self.end else datetime.max
        return start, end


def _moment(written: str) -> datetime:
    moment = datetime.fromisoformat(without_offset(written))
    return moment if has_hour(written) else datetime.combine(moment, _NOON)


@dataclass(frozen=True, kw_only=True)
class Site:
    """A camera's place for a period: one row of a sites table, applied to one folder.

    Folders are spelled as `spelling.path_key` gives them.
    """

    # The last names of the folder's path, as the table gave them.
    folder: str
    name: str
    latitude: float | None = None
    longitude: float | None = None
    period: Period = Period()
    # Added to the camera's clock.
    correction_seconds: int = 0
    # The spells in which the camera was out of order.
    outages: tuple[Period, ...] = ()
    # For a table that names no folders: the row also applies to photos that have one of these
    # sites from another import. Each is a `spelling.name_key`.
    known_as: tuple[str, ...] = ()

    # The rest is filled in when the row is matched to the collection's folders.
    id: int = 0
    import_id: int = 0
    # The full path of the folder that it was given to. None until there is one.
    place: str | None = None
    # Folders of its name that are added later get it too, if they lie below this one.
    reach: str = ""
    # Folders of its name that were there at the import, and belong to another project or season.
    passed_over: tuple[str, ...] = ()

    @property
    def is_a_stations(self) -> bool:
        """Whether it stands for a period of one of the user's stations, and was not imported."""
        return self.import_id == STATIONS_IMPORT_ID

    @property
    def position(self) -> Position | None:
        """The latitude and the longitude, if the table gave them."""
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude

    def covers_clock(self, camera_time: str | None) -> bool:
        """Say whether a camera's time, once it is corrected, is known to lie within the period."""
        if camera_time and self.correction_seconds:
            clues = TimeClues(camera=camera_time)
            camera_time = settle_time(clues, None, self.correction_seconds).taken_at
        return camera_time is not None and self.period.in_whole_days().covers(camera_time)

    def is_known_as(self, name: str) -> bool:
        """Say whether another import means this site by a name: its folder's or its own."""
        key = name_key(name)
        return key in self.known_as or key == name_key(self.folder)


class DeploymentMedia(StrEnum):
    """What became of the photos that a package lists for a deployment. The values are stored."""

    MATCHED = "matched"
    NONE_LISTED = "none listed"
    NOT_INDEXED = "not indexed"


@dataclass(frozen=True)
class DeploymentRecord:
    """A period in which a camera ran, from a package of labels."""

    site: str
    period: Period
    media: DeploymentMedia = DeploymentMedia.MATCHED


@dataclass(frozen=True)
class ImportRecord:
    """All that is stored of an import, but for its statements about single photos."""

    entry: Import
    # Each site that it names, as it spells it.
    site_names: tuple[str, ...] = ()
    sites: tuple[Site, ...] = ()
    deployments: tuple[DeploymentRecord, ...] = ()
    # The ids of the earlier imports' sites that it corrects or removes.
    withdrawn_sites: tuple[int, ...] = ()
