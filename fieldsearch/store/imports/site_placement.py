"""Which folders the rows of a sites table mean, when several have the same name."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from fieldsearch.store.database import Database
from fieldsearch.store.imports.folder_tree import FolderTree
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import Site
from fieldsearch.store.imports.site_revisions import EarlierSites, withdrawn_rows
from fieldsearch.store.imports.spelling import is_within, name_key, parent_of, path_key

# A table in a project's folder, or up to so many folders below it, belongs to that project.
_LEVELS_ABOVE_A_TABLE = 2


@dataclass(frozen=True)
class SiteRow:
    """One row of a sites table, as it was read."""

    site: Site
    # Its folder as the table spells it.
    written: str
    # The ends of paths to look for, each a `path_key`. The first that any folder has is used.
    tails: tuple[str, ...]
    # Whether the table has a column for the clock correction.
    has_correction: bool = True


@dataclass(frozen=True)
class PlacedRow:
    """The folders that a row was given, and those of its name that it was not, by their paths."""

    row: SiteRow
    folders: tuple[str, ...]
    passed_over: tuple[str, ...]


@dataclass(frozen=True)
class SitePlan:
    """What importing a sites table comes to."""

    rows: list[PlacedRow]
    # One for each row and folder, and one for each row that has no folder yet.
    sites: tuple[Site, ...]
    # The ids of the sites whose folder holds each photo, by the photo's id.
    site_ids: dict[int, list[int]]
    withdrawn: tuple[int, ...]
    # The earlier import of which this is a corrected copy.
    replaces: int | None
    # How many rows in force it takes the place of, and how many from the same path still hold.
    rows_replaced: int
    rows_kept: int


@dataclass(frozen=True)
class SitesFile:
    """A sites table to be placed.

    Attributes:
        path: Where it lies, which tells which project it belongs to.
        rows: Its rows.
        inside: The only folder to which it may apply, if the user named one.
        takes_all: Give each row every folder of its name in that project, as format 5 did.
    """

    path: Path
    rows: Sequence[SiteRow]
    inside: Path | None = None
    takes_all: bool = False


def plan_sites(db: Database, ledger: Ledger, table: SitesFile, import_id: int) -> SitePlan:
    """Work out what a table would do to a collection with some imports, and change nothing."""
    tree = FolderTree(db)
    earlier = EarlierSites(db, ledger, tree, table.path)
    chooser = _FolderChooser(tree, earlier, table)
    next_id = max((site.id for site in ledger.all_sites), default=0) + 1
    placed_rows = []
    sites: list[Site] = []
    for row in table.rows:
        tail, namesakes = chooser.namesakes(row)
        places = chooser.places_of(row)
        passed_over = tuple(place for place in namesakes if place not in places)
        shown = tuple(map(tree.shown, places))
        placed_rows.append(PlacedRow(row, shown, tuple(map(tree.shown, passed_over))))
        # A row that has no folder yet is kept once, to wait for one.
        homes: Sequence[str | None] = places or (None,)
        for place in homes:
            site = replace(
                row.site,
                folder=tail,
                id=next_id + len(sites),
                import_id=import_id,
                place=place,
                reach=chooser.reach(tail, place),
                passed_over=passed_over,
            )
            sites.append(earlier.completed(site, has_correction=row.has_correction))
    withdrawn, replaces = withdrawn_rows(earlier, sites)
    withdrawn_ids = {site.id for site in withdrawn}
    of_this_file = (site for site in ledger.imported_sites if earlier.is_of_this_file(site))
    return SitePlan(
        rows=placed_rows,
        sites=tuple(sites),
        site_ids=_site_ids_by_photo(tree, earlier, sites, withdrawn_ids),
        withdrawn=tuple(sorted(withdrawn_ids)),
        replaces=replaces,
        rows_replaced=sum(map(earlier.is_in_force, withdrawn)),
        rows_kept=sum(site.id not in withdrawn_ids for site in of_this_file),
    )


def _site_ids_by_photo(
    tree: FolderTree, earlier: EarlierSites, sites: Sequence[Site], withdrawn: set[int]
) -> dict[int, list[int]]:
    site_ids = defaultdict(list)
    of_other_rows = earlier.photos_kept_by_others(withdrawn)
    for site in sites:
        if site.place is None:
            continue
        last_season = earlier.rows_continued_by(site)
        present = tree.photos(site.place)
        for photo_id, time in tree.photos_with_absent(site.place).items():
            if photo_id in of_other_rows and photo_id not in present:
                continue  # It is of the card or season that had this path before.
            own_row = next((row for row in last_season if row.covers_clock(time)), site)
            site_ids[photo_id].append(own_row.id)
    return dict(site_ids)


class _FolderChooser:
    """Narrows the folders of each row's name down, by one kind of evidence after another."""

    def __init__(self, tree: FolderTree, earlier: EarlierSites, table: SitesFile) -> None:
        self._tree = tree
        self._earlier = earlier
        self._table = table
        self._inside = path_key(table.inside or "")
        self._project = table.inside or self._folder_of_the_project()
        self._scope = path_key(self._project or "")
        # Where the table's names are found once more, outside its project.
        self._other_projects: set[str] = set()
        named: set[str] = set()
        for row in table.rows:
            _, places = self.namesakes(row)
            named.update(places)
            if self._is_in(row, self._project):
                outside = (place for place in places if not is_within(place, self._scope))
                self._other_projects.update(map(parent_of, outside))
        self._named = named
        self._named_below = Counter(map(parent_of, named))
        self._is_of_one_project = all(
            is_within(place, self._scope) for row in table.rows for place in self._in_project(row)
        )

    def namesakes(self, row: SiteRow) -> tuple[str, list[str]]:
        """Return the end of a path by which a row's folder is known, and the folders with it."""
        for tail in row.tails:
            places = self._tree.places_named(tail)
            if any(is_within(place, self._inside) for place in places):
                return tail, places
        return row.site.folder, self._tree.places_named(row.site.folder)

    def places_of(self, row: SiteRow) -> list[str]:
        """Return the folders that a row means, or none if that cannot be told."""
        places = self._in_project(row)
        if len(places) <= 1 or self._table.takes_all:
            return places
        places = self._with_photos_in_period(row.site, places) or places
        places = self._best_fitting(places)
        if len(places) > 1:
            places = self._not_of_another_table(row.site, places)
        is_clear = len({self._tree.archive_of(place) for place in places}) == 1
        return places if is_clear or self._inside or self._were_its_own(places) else []

    def reach(self, tail: str, place: str | None) -> str:
        """Return the folder below which a row also applies to folders that are added later."""
        scope = self._scope if self._is_of_one_project else ""
        if place is None or "/" in tail or self._table.takes_all:
            return scope
        # A name such as cam1 comes again in every project.
        return max(scope, self._tree.archive_of(place), key=len)

    def _folder_of_the_project(self) -> Path | None:
        """Return the nearest folder above the table that holds any of the folders it names."""
        for folder in self._table.path.parents[: _LEVELS_ABOVE_A_TABLE + 1]:
            # A whole drive, or a home folder with Downloads in it, is no project.
            if folder == folder.parent or Path(os.path.expanduser("~")).is_relative_to(folder):
                return None
            if any(self._is_in(row, folder) for row in self._table.rows):
                return folder
        return None

    def _is_in(self, row: SiteRow, folder: Path | None) -> bool:
        """Say whether a row's folder is below another, in the collection or else on the disk."""
        if folder is None:
            return False
        key = path_key(folder)
        _, places = self.namesakes(row)
        if any(is_within(parent_of(place), key) for place in places):
            return True
        on_disk = folder / row.written.replace("\\", "/")
        return on_disk.is_relative_to(folder) and os.path.isdir(on_disk)

    def _in_project(self, row: SiteRow) -> list[str]:
        _, places = self.namesakes(row)
        within = [place for place in places if is_within(place, self._scope)]
        if within or self._inside or self._is_in(row, self._project):
            return within
        return [place for place in places if not self._is_of_another_project(place)]

    def _is_of_another_project(self, place: str) -> bool:
        holders = self._earlier.holding(place)
        is_taken = bool(holders) and not any(map(self._earlier.is_of_this_file, holders))
        return is_taken or parent_of(place) in self._other_projects

    def _with_photos_in_period(self, site: Site, places: list[str]) -> list[str]:
        if not site.period.is_dated:
            return places
        return [
            place
            for place in places
            if any(map(site.covers_clock, self._tree.photos(place).values()))
        ]

    def _best_fitting(self, places: list[str]) -> list[str]:
        """Drop a folder if the table names fewer of those beside it, and leaves others out."""
        best = max(self._named_below[parent_of(place)] for place in places)
        return [
            place
            for place in places
            if self._named_below[parent_of(place)] == best
            or self._tree.children(parent_of(place)) <= self._named
        ]

    def _not_of_another_table(self, site: Site, places: list[str]) -> list[str]:
        """Prefer the folders that have no row yet for that time, as a new season's have none."""
        rivals = {place: self._rivals(site, place) for place in places}
        own_rows = [
            row for rows in rivals.values() for row in rows if self._earlier.is_of_this_file(row)
        ]
        declined = {place for row in own_rows for place in row.passed_over}
        free = [place for place in places if not rivals[place] and place not in declined]
        if free:
            return [
                place
                for place in places
                if place in free or any(_is_the_same_deployment(site, row) for row in rivals[place])
            ]
        if own_rows:
            latest = max(row.import_id for row in own_rows)
            return [
                place for place in places if any(row.import_id == latest for row in rivals[place])
            ]
        name = name_key(site.name)
        return [
            place for place in places if any(name_key(row.name) == name for row in rivals[place])
        ]

    def _rivals(self, site: Site, place: str) -> list[Site]:
        holders = self._earlier.holding(place)
        return [row for row in holders if row.period.overlap(site.period) > timedelta()]

    def _were_its_own(self, places: list[str]) -> bool:
        """Say whether earlier imports of the same file have had all but one of these folders."""
        new = [
            place
            for place in places
            if not any(map(self._earlier.is_of_this_file, self._earlier.holding(place)))
        ]
        return len(new) <= 1


def _is_the_same_deployment(new: Site, old: Site) -> bool:
    """Say whether two rows for overlapping periods cannot be of two seasons or two projects."""
    if name_key(new.name) != name_key(old.name):
        return False
    if new.period.is_closed and old.period.is_closed:
        return True
    return (new.position, new.correction_seconds) == (old.position, old.correction_seconds)
