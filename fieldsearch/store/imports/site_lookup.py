"""Which rows of the sites tables apply to a photo."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fieldsearch.store.imports.records import Site
from fieldsearch.store.imports.spelling import is_within, name_key, parent_of


@dataclass(frozen=True)
class FolderSites:
    """The rows that apply below one folder, a station's first, and then the newest table's."""

    # The folder's `path_key`.
    place: str = ""
    sites: tuple[Site, ...] = ()


class SiteLookup:
    """Finds a photo's sites by its folder, or by the site that another import gave it."""

    def __init__(self, sites: Sequence[Site]) -> None:
        """`sites` are those in force, from the newest table first."""
        self._by_id = {site.id: site for site in sites}
        self._by_folder: dict[str, list[Site]] = defaultdict(list)
        self._by_place: dict[str, list[Site]] = defaultdict(list)
        self._by_name: dict[str, list[Site]] = defaultdict(list)
        self._stations_by_place: dict[str, list[Site]] = defaultdict(list)
        for site in sites:
            if not site.is_a_stations:
                self._by_folder[site.folder].append(site)
            if site.place:
                by_place = self._stations_by_place if site.is_a_stations else self._by_place
                by_place[site.place].append(site)
            for name in site.known_as:
                self._by_name[name].append(site)
        self._found: dict[tuple[str, tuple[int, ...]], FolderSites] = {}

    def in_folder(self, folder: str, site_ids: tuple[int, ...] = ()) -> FolderSites:
        """Return the rows of the nearest folder that has any, at or above a photo's own.

        Args:
            folder: The `path_key` of the photo's folder.
            site_ids: The rows whose folder held the photo when they were imported. They come
                before other rows for a folder of that name, which may be another season's.
        """
        if (folder, site_ids) not in self._found:
            imported = self._nearest(folder, self.with_ids(site_ids))
            sites = self._of_stations(folder) + imported.sites
            self._found[folder, site_ids] = FolderSites(imported.place, sites)
        return self._found[folder, site_ids]

    def with_ids(self, site_ids: Iterable[int]) -> tuple[Site, ...]:
        """Return those of these rows that are in force, from the newest table first."""
        return _newest_first(self._by_id[number] for number in site_ids if number in self._by_id)

    def named(self, site_name: str, folders: Sequence[str]) -> tuple[Site, ...]:
        """Return the rows, of tables that name no folders, for a site with photos in `folders`."""
        sites = self._by_name.get(name_key(site_name), ())
        # Two projects may both have a site of this name, and each keeps its table with it.
        near = [site for site in sites if any(is_within(path, site.reach) for path in folders)]
        return tuple(near or (site for site in sites if not site.place))

    def _of_stations(self, folder: str) -> tuple[Site, ...]:
        while folder and folder not in self._stations_by_place:
            folder = parent_of(folder)
        return tuple(self._stations_by_place.get(folder, ()))

    def _nearest(self, folder: str, own_sites: tuple[Site, ...]) -> FolderSites:
        names = folder.split("/")
        for depth in range(len(names), 0, -1):
            place = "/".join(names[:depth])
            tails = ["/".join(names[start:depth]) for start in range(depth)]
            own = [site for site in own_sites if site.place == place or site.folder in tails]
            sites = self._with_earlier_rows(own) or self._for_a_new_photo(place, tails)
            if sites:
                return FolderSites(place, sites)
        return FolderSites()

    def _with_earlier_rows(self, own_sites: list[Site]) -> tuple[Site, ...]:
        """Add the earlier tables' rows for the same folder, for a photo indexed after them."""
        sites = list(own_sites)
        for site in own_sites:
            neighbours = self._by_place.get(site.place or "", ())
            sites += [other for other in neighbours if other.import_id < site.import_id]
        return _newest_first(sites)

    def _for_a_new_photo(self, place: str, tails: list[str]) -> tuple[Site, ...]:
        if place in self._by_place:
            return tuple(self._by_place[place])
        return _newest_first(
            site
            for tail in tails
            for site in self._by_folder.get(tail, ())
            if is_within(place, site.reach) and place not in site.passed_over
        )


def _newest_first(sites: Iterable[Site]) -> tuple[Site, ...]:
    distinct = {site.id: site for site in sites}
    return tuple(sorted(distinct.values(), key=lambda site: (-site.import_id, site.id)))
