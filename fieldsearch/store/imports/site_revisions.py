"""How a new sites table bears on the earlier ones: what it corrects, and what it only follows."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from fieldsearch.store.database import Database
from fieldsearch.store.imports import folder_contents
from fieldsearch.store.imports.folder_tree import FolderTree, last_name
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import Site
from fieldsearch.store.imports.spelling import ends_with, name_key

# How far a corrected file may move both the start and the end of a deployment.
_SLIP_OF_THE_PEN = timedelta(days=31)


class EarlierSites:
    """The rows of the earlier tables, as seen from a table that is being imported from `path`."""

    def __init__(self, db: Database, ledger: Ledger, tree: FolderTree, path: Path) -> None:
        self._tree = tree
        self.versions = ledger.imports_of_file(path, of_sites=True)
        self._version_ids = {record.entry.id for record in self.versions}
        self._in_force = {site.id for site in ledger.imported_sites}
        self._photos = folder_contents.photos_of_sites(
            db, {site.import_id for site in ledger.all_sites}
        )
        self._by_last_name: dict[str, list[Site]] = defaultdict(list)
        # Rows whose folder is nowhere, by their site's name: it may have been mistyped.
        self._homeless: dict[str, list[Site]] = defaultdict(list)
        for site in ledger.all_sites:
            for name in {last_name(site.folder), last_name(site.place or site.folder)}:
                self._by_last_name[name].append(site)
            if self.is_of_this_file(site) and not tree.places_named(site.folder):
                self._homeless[name_key(site.name)].append(site)

    def is_of_this_file(self, site: Site) -> bool:
        """Say whether a row came from the same path as the new table."""
        return site.import_id in self._version_ids

    def is_in_force(self, site: Site) -> bool:
        """Say whether no table so far has corrected or removed a row."""
        return site.id in self._in_force

    def photos_kept_by_others(self, withdrawn: Container[int]) -> set[int]:
        """Return the photos of the rows that stay in force when some are withdrawn."""
        staying = (site_id for site_id in self._in_force if site_id not in withdrawn)
        return {photo for site_id in staying for photo in self._photos.get(site_id, ())}

    def holding(self, place: str) -> list[Site]:
        """Return the rows in force that belong to a folder."""
        return [site for site in self._ever_holding(place) if self.is_in_force(site)]

    def corrected_by(self, new: Site) -> list[Site]:
        """Return the rows of which a new row is a better version, whether in force or not."""
        rows = self._of_the_same_folder(new)
        if self.rows_continued_by(new):
            return [old for old in rows if not old.period.is_dated]
        return [old for old in rows if self._corrects(new, old)]

    def rows_continued_by(self, new: Site) -> list[Site]:
        """Return a folder's dated rows, if an undated one is for photos that have come since."""
        if new.period.is_dated or not new.place:
            return []
        rows = [row for row in self.holding(new.place) if row.period.is_dated]
        if not rows:
            return []
        known = set().union(*(self._photos.get(row.id, ()) for row in rows))
        for photo_id, time in self._tree.photos(new.place).items():
            if time and photo_id not in known and not any(row.covers_clock(time) for row in rows):
                return rows
        return []

    def completed(self, new: Site, *, has_correction: bool) -> Site:
        """Give a row the position and the clock correction that another file gave its deployment.

        Args:
            new: The row.
            has_correction: Whether its table has a column for the correction.
        """
        others = [
            old
            for old in self._of_the_same_folder(new)
            if self.is_in_force(old) and not self.is_of_this_file(old) and _same_name(old, new)
        ]
        others = [old for old in others if self._corrects(new, old) or not new.period.is_dated]
        positions = {old.position for old in others}
        if new.position is None and len(positions) == 1:
            new = replace(new, latitude=others[0].latitude, longitude=others[0].longitude)
        corrections = {old.correction_seconds for old in others}
        if not has_correction and len(corrections) == 1 and not self.rows_continued_by(new):
            new = replace(new, correction_seconds=corrections.pop())
        return new

    def _ever_holding(self, place: str) -> list[Site]:
        """A row belongs to the folder that has its photos, which may have changed its path."""
        holders = []
        for site in self._by_last_name.get(last_name(place), ()):
            its_photos = self._photos.get(site.id)
            if not its_photos:
                holds = site.place == place
            elif site.place == place or ends_with(place, site.folder):
                there = self._tree.photos(place).keys()
                shared = len(its_photos & there)
                holds = shared > 0 and 2 * shared >= min(len(its_photos), len(there))
            else:
                holds = False
            if holds:
                holders.append(site)
        return holders

    def _of_the_same_folder(self, new: Site) -> list[Site]:
        rows = self._ever_holding(new.place) if new.place else []
        for old in self._by_last_name.get(last_name(new.folder), ()):
            is_waiting = old.place is None and old.folder == new.folder
            if is_waiting and (self.is_of_this_file(old) or old.reach == new.reach):
                rows.append(old)
        if new.place:
            rows += self._homeless.get(name_key(new.name), ())
        return list({row.id: row for row in rows}.values())

    def _corrects(self, new: Site, old: Site) -> bool:
        if not new.period.is_dated:
            # Another file may only add a position to a site whose dates are known.
            return not old.period.is_dated or self.is_of_this_file(old) or not _same_name(old, new)
        if new.period.is_version_of(old.period):
            return True
        if self.is_of_this_file(old) and new.period.is_version_of(old.period, _SLIP_OF_THE_PEN):
            return True
        times = self._times_of(old, new.place)
        covered = sum(map(new.covers_clock, times))
        if not old.period.is_dated:
            return not times or 2 * covered > len(times)
        # Dates that fitted none of the folder's photos were mistyped.
        return self.is_of_this_file(old) and covered > 0 and not any(map(old.covers_clock, times))

    def _times_of(self, site: Site, place: str | None) -> list[str]:
        """Return the times of the photos that a row was imported for, and that are in a folder."""
        there = self._tree.photos(place) if place else {}
        times = (there.get(photo_id) for photo_id in self._photos.get(site.id, ()))
        return [time for time in times if time]


def withdrawn_rows(earlier: EarlierSites, sites: Sequence[Site]) -> tuple[list[Site], int | None]:
    """Work out which earlier rows a new table takes the place of.

    Each row replaces those that it corrects. If the table brings no new deployment at all, it is
    a corrected copy of an earlier import of its file, and the rows that it leaves out go too.

    Returns:
        The rows, and the id of the latest import of which the table is a corrected copy.
    """
    corrected = [earlier.corrected_by(site) for site in sites]
    withdrawn = [old for rows in corrected for old in rows]
    replaces = None
    for version in earlier.versions:
        if all(_any_from(rows, version.entry.id) for rows in corrected):
            withdrawn += version.sites
            replaces = version.entry.id
    return list({site.id: site for site in withdrawn}.values()), replaces


def _any_from(sites: Iterable[Site], import_id: int) -> bool:
    return any(site.import_id == import_id for site in sites)


def _same_name(first: Site, second: Site) -> bool:
    return name_key(first.name) == name_key(second.name)
