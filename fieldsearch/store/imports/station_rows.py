"""Stations as rows of a sites table, and which of the imported rows they take the place of."""

from collections.abc import Container, Sequence
from datetime import timedelta

from fieldsearch.store.imports.records import STATIONS_IMPORT_ID, Period, Site
from fieldsearch.store.imports.spelling import is_within, name_key, path_key
from fieldsearch.store.imports.stations import Station, StationPeriod

# A row's id is negative, and stays the same while other stations come and go.
_IDS_PER_STATION = 1_000_000


class StationRows:
    """One station, as the rows that give photos their site and a site its trap-nights.

    Args:
        station: The station.
        taken: The `name_key` of every station's present name, which is no other's former one.
    """

    def __init__(self, station: Station, taken: Container[str] = ()) -> None:
        self.station = station
        # The `name_key` of each name by which an import may mean it.
        former = [key for key in map(name_key, station.imported_as) if key not in taken]
        self.names = (name_key(station.name), *former)
        self._places = [path_key(folder) for folder in station.folders]
        self.sites: list[Site] = []
        for period in station.periods or (StationPeriod(),):
            places: Sequence[str | None] = self._places or (None,)
            for place in [path_key(period.folder)] if period.folder else places:
                self.sites.append(self._site(period, place))

    def displaces(self, site: Site) -> bool:
        """Say whether an imported row no longer counts.

        A row of the station's own site still does if it is about another folder at another time,
        as a later season's may be. Another site's row does unless the station has its folder for
        most of its time.
        """
        place = site.place
        in_its_folder = bool(place) and any(is_within(place or "", own) for own in self._places)
        if name_key(site.name) not in self.names:
            return in_its_folder and any(_mostly(own.period, site.period) for own in self.sites)
        if not self.station.periods:
            return False
        overlaps = any(own.period.overlap(site.period) > timedelta() for own in self.sites)
        return in_its_folder or overlaps or place is None

    def displaces_deployments_of(self, site_name: str) -> bool:
        """Say whether the periods that a package of labels gives a site no longer count."""
        return bool(self.station.periods) and name_key(site_name) in self.names

    def _site(self, period: StationPeriod, place: str | None) -> Site:
        station = self.station
        latitude, longitude = period.position or (station.latitude, station.longitude)
        correction = period.correction_seconds
        return Site(
            folder=place or "",
            name=station.name,
            latitude=latitude,
            longitude=longitude,
            period=Period(period.start, period.end),
            correction_seconds=station.correction_seconds if correction is None else correction,
            outages=(*station.outages, *period.outages),
            known_as=self.names,
            id=-((station.id or 0) * _IDS_PER_STATION + len(self.sites) + 1),
            import_id=STATIONS_IMPORT_ID,
            place=place,
        )


def _mostly(covering: Period, period: Period) -> bool:
    return covering.overlap(period) > period.length() / 2
