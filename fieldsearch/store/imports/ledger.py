"""A collection's imports taken together: which of their sites still hold, and how each is spelt."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fieldsearch.store.imports.records import SITES, DeploymentRecord, ImportRecord, Period, Site
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.imports.station_rows import StationRows
from fieldsearch.store.imports.stations import Station


class Ledger:
    """The imports as they are, or as they would be after one is added or undone.

    The user's stations count with them, and win over them.
    """

    def __init__(self, records: Iterable[ImportRecord], stations: Iterable[Station] = ()) -> None:
        # By id, the oldest first.
        self.records = {record.entry.id: record for record in records}
        self.stations = list(stations)
        taken = {name_key(station.name) for station in self.stations}
        self._station_rows = [StationRows(station, taken) for station in self.stations]

    def with_import(self, record: ImportRecord) -> "Ledger":
        """Return the ledger with one more import, the newest."""
        return Ledger([*self.records.values(), record], self.stations)

    def without_import(self, import_id: int) -> "Ledger":
        """Return the ledger as if an import had never been made."""
        undone = self.records[import_id].entry
        records = []
        for record in self.records.values():
            if record.entry.replaces == import_id:
                entry = replace(record.entry, replaces=undone.replaces)
                records.append(replace(record, entry=entry))
            elif record.entry.id != import_id:
                records.append(record)
        return Ledger(records, self.stations)

    def with_stations(self, stations: Iterable[Station]) -> "Ledger":
        """Return the ledger with these stations in place of its own."""
        return Ledger(self.records.values(), stations)

    def next_import_id(self) -> int:
        """Return the id for a new import."""
        return max(self.records, default=0) + 1

    def imports_of_file(self, path: Path, *, of_sites: bool) -> list[ImportRecord]:
        """Return the imports of sites, or else of labels, from one path, the oldest first."""
        return [
            record
            for record in self.records.values()
            if record.entry.path == path and (record.entry.kind == SITES) == of_sites
        ]

    @cached_property
    def all_sites(self) -> list[Site]:
        """Every row of every sites table, the oldest first."""
        return [site for record in self.records.values() for site in record.sites]

    @cached_property
    def sites(self) -> list[Site]:
        """The rows in force: the stations', and then the imported ones that they leave."""
        own = [site for rows in self._station_rows for site in rows.sites]
        return own + [site for site in self.imported_sites if not self.is_displaced(site)]

    def is_displaced(self, site: Site) -> bool:
        """Say whether a station has taken an imported row's place."""
        return any(rows.displaces(site) for rows in self._station_rows)

    @cached_property
    def imported_sites(self) -> list[Site]:
        """The rows that no later table has corrected or removed, from the newest table first."""
        withdrawn: set[int] = set()
        in_force = []
        for record in reversed(self.records.values()):
            in_force += [site for site in record.sites if site.id not in withdrawn]
            withdrawn.update(record.withdrawn_sites)
        return in_force

    @cached_property
    def deployments(self) -> list[DeploymentRecord]:
        """The deployments of the packages that no corrected one has replaced.

        One for which a sites table lists spells out of order is left to that table, and
        one whose site is a station to that station.
        """
        replaced = {record.entry.replaces for record in self.records.values()}
        current = (record for record in self.records.values() if record.entry.id not in replaced)
        in_tables: dict[str, list[Period]] = defaultdict(list)
        for site in self.sites:
            if site.outages:
                in_tables[name_key(site.name)].append(site.period)
        return [
            row
            for record in current
            for row in record.deployments
            if not any(map(row.period.is_about, in_tables[name_key(row.site)]))
            and not any(rows.displaces_deployments_of(row.site) for rows in self._station_rows)
        ]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each site's one spelling, by `name_key`: its station's, or else its first file's.

        A corrected file takes the place of the one that it replaces, and so can respell a site.
        """
        first_version: dict[int, int] = {}
        for import_id, record in self.records.items():
            first_version[import_id] = first_version.get(record.entry.replaces or 0, import_id)
        spellings: dict[str, str] = {}
        for import_id in sorted(self.records, key=lambda number: (first_version[number], -number)):
            for name in self.records[import_id].site_names:
                spellings.setdefault(name_key(name), name)
        for rows in self._station_rows:
            spellings |= dict.fromkeys(rows.names, rows.station.name)
        return spellings

    def spelled(self, site_name: str) -> str:
        """Return the spelling under which a site is shown and counted."""
        return self.spellings.get(name_key(site_name), site_name)
