"""Trap-nights: how long each site's cameras ran, within a study's filters."""

from collections import Counter
from datetime import datetime, timedelta

from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.label_columns import plain
from fieldsearch.store import knowledge
from fieldsearch.store.database import Database

_DAY = timedelta(days=1)
# A period any longer is a slip of the pen.
_LONGEST = 100 * 366 * _DAY


def trap_nights(db: Database, filters: Filters, with_photos: set[str]) -> dict[str, Counter[str]]:
    """By site, and then by month as in 2024-05. A site with any open period is left out.

    A camera that ran and caught nothing counts, unless the filters choose photos by place.
    """
    by_place = filters.box or filters.folders or filters.cameras
    named = {plain(name) for name in filters.sites}
    nights: dict[str, Counter[str]] = {}
    unknown = set()
    for site, start, end in knowledge.deployments(db):
        if (named and plain(site) not in named) or (by_place and site not in with_photos):
            continue
        if not (start and end) or not timedelta() <= _moment(end) - _moment(start) < _LONGEST:
            unknown.add(site)
            continue
        at, last, months = _moment(start), _moment(end), nights.setdefault(site, Counter())
        while at < last:
            day = at.date()
            following = min(last, datetime(day.year, day.month, day.day) + _DAY)
            in_season = not filters.months or day.month in filters.months
            if in_season and (filters.date_from or day) <= day <= (filters.date_to or day):
                months[day.isoformat()[:7]] += (following - at) / _DAY  # type: ignore[assignment]
            at = following
    return {site: months for site, months in nights.items() if site not in unknown}


def _moment(written: str) -> datetime:
    """By the clock as written. A bare date means noon, so that 1 to 3 May is two nights."""
    return datetime.fromisoformat(written[:19] if "T" in written else f"{written[:10]}T12:00")
