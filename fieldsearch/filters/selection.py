"""Which photos pass the filters, and how many each other choice would leave."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial, reduce
from operator import or_
from pathlib import Path

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Mask
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.filters import events, label_lookup
from fieldsearch.filters.collapse import require_collapse
from fieldsearch.filters.columns import DEGREE, NOWHERE, ColumnCache, Columns
from fieldsearch.filters.criteria import Box, Filters, licence_code
from fieldsearch.filters.label_columns import KINDS as LABELS
from fieldsearch.store import datasets, files
from fieldsearch.store.store import Store
from fieldsearch.store.taxonomy import Taxon, Taxonomy


@dataclass(frozen=True)
class Selection:
    """`passing` is indexed by photo id. `notes` tell of photos that a filter could not judge."""

    passing: Mask
    count: int
    folder_ids: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()

    def narrowed(self, photo_ids: Sequence[int], *, keep: bool) -> "Selection":
        """To these photos alone, or to all but them."""
        named = _lookup(photo_ids, len(self.passing))[: len(self.passing)]
        passing = self.passing & (named == keep)
        return replace(self, passing=passing, count=_count(passing))


@dataclass(frozen=True)
class Counts:
    """The photos that pass. Each breakdown applies every filter but those of its own kind."""

    passing: int
    taxonomy: Taxonomy
    by_species_id: Array
    months: dict[int, int]
    years: dict[int, int]
    licences: dict[str, int]
    # Each folder's photos with those of its subfolders. A copy in two folders counts in both.
    folders: dict[str, int]
    roots: list[Path]
    with_position: int
    # For each kind of label, such as "sites", the photos that have each name.
    labels: dict[str, dict[str, int]]
    # By the hour of the day.
    hours: dict[int, int]

    def of_taxon(self, taxon: Taxon) -> int:
        return int(self.by_species_id[taxon.species_ids].sum())


class Selector:
    """Any thread may use it."""

    def __init__(self, store: Store, alike: Callable[[int, Job], Array]) -> None:
        """`alike` gives, for ids below a limit, the group of near-duplicates that each is in."""
        self._store, self._db, self._alike = store, store.db, alike
        self._events: tuple[Columns, float, Array] | None = None
        self.columns = ColumnCache(store)
        self._lock = threading.Lock()
        self._taxonomy: tuple[Columns, dict[int, datasets.Species], Taxonomy] | None = None
        self._last: tuple[Columns, Filters, Selection] | None = None

    def taxonomy(self, job: Job) -> Taxonomy:
        """The taxa that have photos."""
        columns = self.columns.current(job)
        with self._lock:
            if self._taxonomy is None or self._taxonomy[0] is not columns:
                species = datasets.all_species(self._db)
                used = _lookup(columns.taxon[columns.visible], max(species, default=0))
                species = {number: each for number, each in species.items() if used[number]}
                same = self._taxonomy and self._taxonomy[1] == species
                taxonomy = self._taxonomy[2] if self._taxonomy and same else Taxonomy(species)
                self._taxonomy = (columns, species, taxonomy)
            return self._taxonomy[2]

    @property
    def event_gap(self) -> float:
        return float(self._store.setting("event_gap") or events.USUAL_GAP_SECONDS)

    def groups(self, kind: str, job: Job) -> Array:
        """By photo id, a number that the photos of one event, or near-duplicates, share."""
        require_collapse(kind)
        columns, gap, held = self.columns.current(job), self.event_gap, self._events
        if kind == "similar":
            return self._alike(len(columns.visible), job)
        if not held or held[0] is not columns or held[1] != gap:
            held = self._events = (columns, gap, events.find_events(columns, gap))
        return held[2]

    def select(self, filters: Filters, job: Job) -> Selection:
        columns, last = self.columns.current(job), self._last
        grouped = filters.event_of or filters.similar_to  # These may change by themselves.
        if last and last[0] is columns and last[1] == filters and not grouped:
            return last[2]
        folder_ids = self._folder_ids(filters)
        masks = self._masks(columns, filters, folder_ids, job)
        passing, notes = _all_but(columns, masks), _unjudged(columns, masks)
        selection = Selection(passing, _count(passing), frozenset(folder_ids), tuple(notes))
        self._last = (columns, filters, selection)
        return selection

    def counts(self, filters: Filters, job: Job) -> Counts:
        taxonomy, columns = self.taxonomy(job), self.columns.current(job)
        masks = self._masks(columns, filters, self._folder_ids(filters), job)

        def tally(values: Array, kind: str, least: int = 0) -> Array:
            return _tally(values[_all_but(columns, masks, kind)], least)

        licences, paths = datasets.all_licences(self._db), files.folder_paths(self._db)
        by_licence = tally(columns.licence, "licences", max(licences, default=0) + 1)
        linked = _all_but(columns, masks, "folders")[columns.linked_photo]
        by_folder = _tally(columns.linked_folder[linked], max(paths, default=0) + 1)
        roots = list(dict.fromkeys(root.path for root in files.roots(self._db)))
        years = tally(columns.day // 10_000, "dates")
        return Counts(
            _count(_all_but(columns, masks)),
            taxonomy,
            tally(columns.taxon, "taxa", (self._db.value("SELECT max(id) FROM taxa") or 0) + 1),
            dict(enumerate(by_month(columns.month[_all_but(columns, masks, "months")]), 1)),
            {year: int(years[year]) for year in np.flatnonzero(years).tolist() if year},
            {name: int(by_licence[number]) for number, (name, _) in licences.items()},
            _with_subfolders(paths, by_folder, {str(root) for root in roots}),
            roots,
            _count(_all_but(columns, masks, "box") & (columns.latitude != NOWHERE)),
            {k: label_lookup.tally(columns, k, _all_but(columns, masks, k)) for k in LABELS},
            dict(enumerate(by_hour(columns.minute[_all_but(columns, masks, "hours")]))),
        )

    def _folder_ids(self, filters: Filters) -> list[int]:
        ids = []
        for folder in filters.folders:
            if not (found := files.folders_under(self._db, [Path(folder)])):
                raise QueryError(
                    f"The collection has no photos from {os.fspath(folder)}. Check the path, or "
                    "index that folder first."
                )
            ids += found
        return ids

    def _masks(
        self, columns: Columns, filters: Filters, folder_ids: list[int], job: Job
    ) -> dict[str, Mask]:
        masks = {}
        for kind in ("taxa", *LABELS):
            if names := getattr(filters, kind):
                masks[kind] = reduce(or_, (self._named(columns, kind, name, job) for name in names))
        if filters.hours:
            start, end = (60 * each.hour + each.minute for each in filters.hours)
            after, before = columns.minute > start, columns.minute <= end
            masks["hours"] = (columns.minute > 0) & (
                (after & before) if start < end else (after | before)
            )
        for kind, number in (("events", filters.event_of), ("similar", filters.similar_to)):
            if number:
                if not (0 < number < len(columns.visible) and columns.visible[number]):
                    raise QueryError(f"There is no photo {number} in the collection. Check the id.")
                groups = self.groups(kind, job)[: len(columns.visible)]
                masks[kind] = groups == groups[number]
        if filters.date_from or filters.date_to:
            first, last = _day(filters.date_from or date.min), _day(filters.date_to or date.max)
            masks["dates"] = (columns.day >= first) & (columns.day <= last)
        if filters.months:
            masks["months"] = _among(columns.month, filters.months)
        if filters.box:
            masks["box"] = _inside(columns, filters.box)
        if filters.folders:
            inside = columns.linked_photo[_among(columns.linked_folder, folder_ids)]
            masks["folders"] = _lookup(inside, len(columns.visible) - 1)
        if filters.licences:
            ids = [number for name in filters.licences for number in self._licence_ids(name)]
            masks["licences"] = _among(columns.licence, ids)
        return masks

    def _named(self, columns: Columns, kind: str, name: str, job: Job) -> Mask:
        """A taxon and an imported species are each found by either filter."""
        of_species = kind in ("taxa", "species")
        numbers = label_lookup.matching(columns, "species" if of_species else kind, name)
        mask = label_lookup.having(columns, numbers)
        if of_species:
            taxonomy = self.taxonomy(job)
            only_taxa = not numbers and (
                taxonomy.taxa or not label_lookup.in_use(columns, "species")
            )
            if only_taxa or taxonomy.matches(name):
                return mask | _among(columns.taxon, taxonomy.find(name).species_ids)
        if not numbers:
            raise label_lookup.unknown(columns, "species" if of_species else kind, name)
        return mask

    def _licence_ids(self, wanted: str) -> list[int]:
        licences = datasets.all_licences(self._db)
        ids = [number for number, (name, _) in licences.items() if name == wanted] or [
            number
            for number, spellings in licences.items()
            if licence_code(wanted) in (licence_code(each) for each in spellings if each)
        ]
        if not ids:
            known = "; ".join(name for name, _ in licences.values()) or "none is recorded"
            raise QueryError(f"No photo here has the licence “{wanted}”. The licences: {known}.")
        return ids


def _unjudged(columns: Columns, masks: dict[str, Mask]) -> Iterator[str]:
    """How many photos each filter left out only because it had nothing to judge them by."""

    def labelled(kind: str) -> Mask:
        return label_lookup.having(columns, [*label_lookup.in_use(columns, kind)])

    tests: dict[str, tuple[set[str], Callable[[], Array]]] = {
        "species": ({"taxa", "species"}, lambda: labelled("species") | (columns.taxon > 0)),
        "date": ({"dates", "months"}, lambda: columns.day > 0),
        "time of day": ({"hours"}, lambda: columns.minute > 0),
        "position": ({"box"}, lambda: columns.latitude != NOWHERE),
        "licence": ({"licences"}, lambda: columns.licence > 0),
    }
    tests |= {LABELS[k]: ({k}, partial(labelled, k)) for k in ("sites", "cameras", "subjects")}
    for noun, (kinds, known) in tests.items():
        if kinds & masks.keys() and (n := _count(_all_but(columns, masks, *kinds) & ~known())):
            yield f"Left out for having no {noun}: {wording.count(n, 'photo')}."


def _with_subfolders(paths: dict[int, str], counts: Array, roots: set[str]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for number, path in paths.items():
        count, below = int(counts[number]), None
        while path != below and below not in roots:
            totals[path] = totals.get(path, 0) + count
            below, path = path, os.path.dirname(path)
    return totals


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


def by_month(months: Array) -> list[int]:
    """How many of the month column's values fall in each, from January."""
    return list(_tally(months, 13)[1:].tolist())


def by_hour(minutes: Array) -> list[int]:
    """How many of the minute column's values fall in each, from midnight."""
    return list(_tally(minutes, 1441)[1:].reshape(24, 60).sum(axis=1).tolist())


def _tally(values: Array, least: int) -> Array:
    """`bincount`, in parts, because it holds the GIL and would stall the window."""
    size = max(least, int(values.max(initial=0)) + 1)
    parts = np.array_split(values, 1 + len(values) // 250_000)
    return np.asarray(sum(np.bincount(part, minlength=size) for part in parts))


def _day(day: date) -> int:
    return day.year * 10_000 + day.month * 100 + day.day


def _lookup(ids: Sequence[int] | Array, highest: int) -> Mask:
    table = np.zeros(max(highest, int(np.max(ids, initial=0))) + 1, bool)
    table[np.asarray(ids, dtype=np.int32)] = True
    return table


def _among(values: Array, ids: Sequence[int]) -> Mask:
    return np.asarray(_lookup(ids, int(values.max(initial=0)))[values])


def _all_but(columns: Columns, masks: dict[str, Mask], *kinds: str) -> Mask:
    passing: Mask = columns.visible
    for kind, mask in masks.items():
        passing = passing if kind in kinds else passing & mask
    return passing


def _inside(columns: Columns, box: Box) -> Mask:
    west, south, east, north = (round(edge * DEGREE) for edge in vars(box).values())
    eastward, westward = columns.longitude >= west, columns.longitude <= east
    between = (eastward & westward) if west <= east else (eastward | westward)
    return np.asarray(between & (columns.latitude >= south) & (columns.latitude <= north))
