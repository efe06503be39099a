"""Trap-nights: for how long each site was watched, within a study's filters.

A night counts once for a site, however many cameras or rows of a table cover it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from enum import StrEnum

from fieldsearch.filters.criteria import Filters
from fieldsearch.store.database import Database
from fieldsearch.store.imports import folder_contents, history
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import DeploymentMedia, Period, Site
from fieldsearch.store.imports.site_lookup import SiteLookup
from fieldsearch.store.imports.spelling import name_key, path_key

_DAY = timedelta(days=1)
# From the first of any month, this leads into the next.
_INTO_NEXT_MONTH = timedelta(days=32)

# A start and an end.
Span = tuple[datetime, datetime]


class EffortProblem(StrEnum):
    """Why a site's trap-nights can give no rate. Each value can follow the site's name."""

    NO_PHOTOS = "has no indexed photos"
    STILL_INDEXING = "has photos that are not indexed yet"
    OPEN_PERIOD = "has no start or no end"
    DOUBTFUL_DATES = "has a start or an end whose year looks mistyped"


@dataclass(frozen=True)
class SiteEffort:
    """One site's trap-nights.

    Attributes:
        name: The site, spelled as its photos have it.
        nights_by_month: By month, as in 2024-05. Empty if the site's dates cannot be used.
        problem: Why no rate may be given for it, or None.
        idle_periods: How many of its periods were left out, as their photos are not indexed.
        spans: When it was watched, by the camera's clock. They are in order and do not overlap.
    """

    name: str
    nights_by_month: Mapping[str, float] = field(default_factory=dict)
    problem: EffortProblem | None = None
    idle_periods: int = 0
    spans: Sequence[Span] = ()

    @property
    def nights(self) -> float:
        """The trap-nights of all months together."""
        return sum(self.nights_by_month.values())


@dataclass(frozen=True)
class _Deployment:
    """One camera's period at a site, from a sites table or from a package."""

    import_id: int | None
    period: Period
    outages: Sequence[Period] = ()
    # Whether the collection has the photos that it took, if it took any.
    is_indexed: bool = True
    is_being_indexed: bool = False
    caught_nothing: bool = False


def by_site(db: Database, filters: Filters, with_photos: Collection[str]) -> dict[str, SiteEffort]:
    """Return the trap-nights of each site that a sites table or a package of labels gives.

    Args:
        db: The collection.
        filters: A study's filters, whose dates, months and sites limit the nights.
        with_photos: The sites that have photos which pass the filters. If the filters choose by
            place, folder or camera, the other sites are left out.

    Returns:
        Each site's effort, by its name.
    """
    with db.transaction(write=False):
        ledger = history.read_ledger(db)
        if not (ledger.sites or ledger.deployments):
            return {}
        days = folder_contents.days_by_site(db)
        deployments = _deployments_by_site(db, ledger, days)
    named = {name_key(name) for name in filters.sites}
    passing = {name_key(name) for name in with_photos}
    chooses_by_place = filters.box or filters.folders or filters.cameras
    efforts = {}
    for name, its_deployments in deployments.items():
        key = name_key(name)
        if (not named or key in named) and (not chooses_by_place or key in passing):
            efforts[name] = _site_effort(name, its_deployments, days.get(name), filters)
    return efforts


def site_names(db: Database) -> set[str]:
    """Return every site that a sites table or a package gives, with photos or without."""
    ledger = history.read_ledger(db)
    names = [site.name for site in ledger.sites] + [row.site for row in ledger.deployments]
    return set(map(ledger.spelled, names))


def _deployments_by_site(
    db: Database, ledger: Ledger, days: Mapping[str, list[str]]
) -> dict[str, list[_Deployment]]:
    by_folder = _sites_by_folder(db, ledger)
    # A row's photos may have moved to a folder of another name.
    with_a_folder = folder_contents.sites_imported_with_photos(
        db, {site.import_id for site in ledger.sites}
    )
    with_a_folder.update(site.id for sites in by_folder.values() for site in sites)
    busy_folders = folder_contents.folders_being_indexed(db)
    unfinished = {site.id for folder_id in busy_folders for site in by_folder[folder_id]}
    deployments = defaultdict(list)
    for site in ledger.sites:
        name = ledger.spelled(site.name)
        is_indexed = site.id in with_a_folder
        if site.known_as and not is_indexed:
            is_indexed = _has_a_day_in(site.period, days.get(name, []))
        deployment = _Deployment(
            import_id=site.import_id,
            period=site.period,
            outages=site.outages,
            is_indexed=is_indexed,
            is_being_indexed=site.id in unfinished,
        )
        deployments[name].append(deployment)
    for row in ledger.deployments:
        deployment = _Deployment(
            import_id=None,
            period=row.period,
            is_indexed=row.media != DeploymentMedia.NOT_INDEXED,
            caught_nothing=row.media == DeploymentMedia.NONE_LISTED,
        )
        deployments[ledger.spelled(row.site)].append(deployment)
    return deployments


def _sites_by_folder(db: Database, ledger: Ledger) -> dict[int, tuple[Site, ...]]:
    """Return the rows that apply to each folder of the collection, by the folder's id."""
    lookup = SiteLookup(ledger.sites)
    folders = folder_contents.indexed_folders(db)
    return {folder.id: lookup.in_folder(path_key(folder.path)).sites for folder in folders}


def _has_a_day_in(period: Period, days: Sequence[str]) -> bool:
    """Say whether any of some sorted days lies within a period."""
    start, _ = period.bounds()
    first = bisect_left(days, start.date().isoformat())
    return first < len(days) and period.covers(days[first])


def _site_effort(
    name: str, deployments: list[_Deployment], days: list[str] | None, filters: Filters
) -> SiteEffort:
    """`days` are those of the site's photos, in order, or None if it has no photos."""
    indexed = [deployment for deployment in deployments if deployment.is_indexed]
    counted = indexed or deployments
    closed = [deployment for deployment in counted if deployment.period.is_closed]
    if not _are_all_dated(counted, closed, days or []):
        return SiteEffort(name, problem=EffortProblem.OPEN_PERIOD)
    if any(deployment.period.looks_mistyped(days or []) for deployment in closed):
        return SiteEffort(name, problem=EffortProblem.DOUBTFUL_DATES)

    working = _merged(span for deployment in closed for span in _working_spans(deployment))
    pieces = list(_by_month(working, filters))
    nights = _nights_by_month(pieces)
    spans = _merged(pieces)
    if any(deployment.is_being_indexed for deployment in counted):
        return SiteEffort(name, nights, EffortProblem.STILL_INDEXING, spans=spans)
    ran_empty = all(deployment.caught_nothing for deployment in counted)
    if not (ran_empty or (indexed and days is not None)):
        return SiteEffort(name, nights, EffortProblem.NO_PHOTOS, spans=spans)
    return SiteEffort(name, nights, idle_periods=len(deployments) - len(indexed), spans=spans)


def _are_all_dated(
    deployments: list[_Deployment], closed: list[_Deployment], days: Sequence[str]
) -> bool:
    """Say whether the closed periods are all the time for which a site was watched.

    A row with no dates may only be there for its position, if another file has the dates.
    """
    if len(closed) == len(deployments):
        return True
    with_dates = {deployment.import_id for deployment in closed}
    for deployment in deployments:
        period = deployment.period
        if not period.is_closed and (period.is_dated or deployment.import_id in with_dates):
            return False
    periods = [deployment.period for deployment in closed]
    return bool(closed) and all(any(period.covers(day) for period in periods) for day in days)


def _working_spans(deployment: _Deployment) -> Iterator[Span]:
    """Yield the parts of a period in which the camera was not out of order."""
    start, end = deployment.period.bounds()
    for broke, mended in _merged(outage.bounds() for outage in deployment.outages):
        yield start, min(broke, end)
        start = max(start, mended)
    yield start, end


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Return the time that any of some spans covers, as spans that do not overlap, in order."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if start >= end:
            continue
        if merged and start <= merged[-1][1]:
            earlier_start, earlier_end = merged.pop()
            merged.append((earlier_start, max(earlier_end, end)))
        else:
            merged.append((start, end))
    return merged


def _by_month(spans: Iterable[Span], filters: Filters) -> Iterator[Span]:
    """Cut spans at the months' ends, and yield the pieces within the filters' dates and months."""
    earliest = datetime.combine(filters.date_from or datetime.min, time.min)
    latest = datetime.max
    if filters.date_to and filters.date_to < latest.date():
        latest = datetime.combine(filters.date_to, time.min) + _DAY
    for start, end in spans:
        moment = max(start, earliest)
        while moment < min(end, latest):
            month = datetime(moment.year, moment.month, 1)
            until = min(end, latest, (month + _INTO_NEXT_MONTH).replace(day=1))
            if not filters.months or month.month in filters.months:
                yield moment, until
            moment = until


def _nights_by_month(pieces: Iterable[Span]) -> dict[str, float]:
    lengths: dict[str, timedelta] = defaultdict(timedelta)
    for start, end in pieces:
        lengths[f"{start.year:04}-{start.month:02}"] += end - start
    return {month: length / _DAY for month, length in lengths.items()}
