"""A collection's imports taken together: which of their sites still hold, and how each is spelt."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fieldsearch.store.imports.records import SITES, DeploymentRecord, ImportRecord, Period, Site
from fieldsearch.store.imports.spelling import name_key


class Ledger:
    """The imports as they are, or as they would be after one is added or undone."""

    def __init__(self, records: Iterable[ImportRecord]) -> None:
        # By id, the oldest first.
        self.records = {record.entry.id: record for record in records}

    def with_import(self, record: ImportRecord) -> "Ledger":
        """Return the ledger with one more import, the newest."""
        return Ledger([*self.records.values(), record])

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
        return Ledger(records)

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

        One for which a sites table lists spells out of order is left to that table.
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
        ]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each site's one spelling, by `name_key`: that of the first file to name it.

        A corrected file takes the place of the one that it replaces, and so can respell a site.
        """
        first_version: dict[int, int] = {}
        for import_id, record in self.records.items():
            first_version[import_id] = first_version.get(record.entry.replaces or 0, import_id)
        spellings: dict[str, str] = {}
        for import_id in sorted(self.records, key=lambda number: (first_version[number], -number)):
            for name in self.records[import_id].site_names:
                spellings.setdefault(name_key(name), name)
        return spellings

    def spelled(self, site_name: str) -> str:
        """Return the spelling under which a site is shown and counted."""
        return self.spellings.get(name_key(site_name), site_name)
