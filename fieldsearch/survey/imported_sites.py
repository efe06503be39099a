"""Imported sites as stations, which say all that their rows said and so can be edited."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from fieldsearch.store.database import Database
from fieldsearch.store.imports import folder_contents
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import DeploymentMedia, Period, Site
from fieldsearch.store.imports.site_lookup import SiteLookup
from fieldsearch.store.imports.spelling import name_key, path_key
from fieldsearch.store.imports.stations import Station, StationPeriod
from fieldsearch.store.survey import station_photos


def imported_stations(db: Database, ledger: Ledger) -> list[Station]:
    """Return, without ids, the sites that imports give and that are no station of the ledger."""
    rows: dict[str, list[Site]] = defaultdict(list)
    for site in ledger.sites:
        rows[ledger.spelled(site.name)].append(site)
    for deployment in ledger.deployments:
        if deployment.media != DeploymentMedia.NOT_INDEXED:
            name = ledger.spelled(deployment.site)
            rows[name].append(Site(folder="", name=name, period=deployment.period))
    positions = station_photos.positions_by_site(db)
    folders = _folders_by_row(db, ledger)
    own = {station.name for station in ledger.stations}
    imported = []
    for name in {*rows, *map(ledger.spelled, positions)} - own:
        sites = rows.get(name, [])
        given = [site.position for site in sites if site.position]
        position = given[0] if given else positions.get(name)
        imported.append(_station(name, position, sites, folders))
    return imported


def _station(
    name: str,
    position: tuple[float, float] | None,
    sites: Sequence[Site],
    folders: Mapping[int, list[Path]],
) -> Station:
    """What all the rows share is the station's, and the rest stays with its own period."""
    all_folders = sorted({folder for site in sites for folder in folders.get(site.id, ())})
    timed = [site for site in sites if site.period.is_dated] or sites
    corrections = {site.correction_seconds for site in timed}
    correction = corrections.pop() if len(corrections) == 1 else 0
    outages = _shared_outages(timed)
    periods = []
    for site in timed:
        has_own_correction = site.correction_seconds != correction
        homes: Sequence[Path | None] = folders.get(site.id) or [None]
        for folder in [None] if homes == all_folders else homes:
            period = StationPeriod(
                start=site.period.start,
                end=site.period.end,
                folder=folder,
                correction_seconds=site.correction_seconds if has_own_correction else None,
                position=None if site.position == position else site.position,
                outages=tuple(outage for outage in site.outages if outage not in outages),
            )
            periods.append(period)
    if all(period == StationPeriod(folder=period.folder) for period in periods):
        periods = []
    other_names = {other for site in sites for other in site.known_as} - {name_key(name)}
    return Station(
        name=name,
        folders=tuple(all_folders),
        latitude=position[0] if position else None,
        longitude=position[1] if position else None,
        periods=tuple(sorted(dict.fromkeys(periods), key=lambda period: period.start or "")),
        outages=outages,
        correction_seconds=correction,
        imported_as=(name, *sorted(other_names)),
    )


def _shared_outages(sites: Sequence[Site]) -> tuple[Period, ...]:
    """Return the spells in which no other camera of the site went on working."""
    return tuple(
        dict.fromkeys(
            outage
            for site in sites
            for outage in site.outages
            if not any(_works_during(other, outage) for other in sites)
        )
    )


def _works_during(site: Site, outage: Period) -> bool:
    return outage not in site.outages and site.period.overlap(outage).total_seconds() > 0


def _folders_by_row(db: Database, ledger: Ledger) -> dict[int, list[Path]]:
    """Return the folders, as the computer spells them, to which each imported row applies."""
    lookup = SiteLookup(ledger.sites)
    folders: dict[int, set[Path]] = defaultdict(set)
    with_photos = station_photos.folder_ids_with_photos(db)
    rows_with_photos: set[int] = set()
    for folder in folder_contents.indexed_folders(db):
        found = lookup.in_folder(path_key(folder.path))
        if folder.id in with_photos:
            rows_with_photos.update(site.id for site in found.sites)
        for above in (folder.path, *folder.path.parents):
            if found.place and path_key(above) == found.place:
                for site in found.sites:
                    folders[site.id].add(above)
    # A row's photos may have moved to a folder of another name.
    homeless = [site for site in ledger.sites if site.place and site.id not in rows_with_photos]
    photos = folder_contents.photos_of_sites(db, {site.import_id for site in homeless})
    for site in homeless:
        if moved_to := station_photos.folders_of(db, photos.get(site.id, ())):
            folders[site.id] = moved_to
    return {site_id: sorted(paths) for site_id, paths in folders.items()}
