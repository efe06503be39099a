"""Detection histories: sites by occasions for one species, with the effort, for `unmarked`.

A 0 claims that the site was watched and that everything it recorded is known to be something else.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from fieldsearch.base import wording
from fieldsearch.base.arguments import whole_number
from fieldsearch.base.disk import replacing
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath
from fieldsearch.base.tables.writer import write_rows
from fieldsearch.collection import Collection
from fieldsearch.filters.criteria import Filters
from fieldsearch.store.survey.species import SpeciesKind
from fieldsearch.survey.outputs.site_watches import SiteWatch, note_problems, site_watches
from fieldsearch.survey.outputs.survey_snapshot import (
    SurveyExport,
    SurveySnapshot,
    exportable_file,
    require_place_and_date,
)

USUAL_DAYS = 7
# The first occasion begins on the survey's first day, or on each site's own.
FIRST_DAYS = ("survey", "site")
_MOST_DAYS = 3660
_EFFORT_DECIMALS = 5
_NOT_KNOWN = "NA"


@dataclass(frozen=True)
class DetectionHistory:
    """Whether a species was recorded at each site in each occasion.

    Attributes:
        sites: The names of the rows.
        occasions: The names of the columns: each one's first day, or o1, o2 and so on if every
            site begins on its own first day.
        detections: For each site, 1, 0 or None for each occasion.
        effort: The trap-nights of the same cells. None where a site's periods are not known.
        notes: They tell why cells are None, and what is in no cell.
    """

    sites: list[str]
    occasions: list[str]
    detections: list[list[int | None]]
    effort: list[list[float | None]]
    notes: list[str]


def detection_history(
    collection: Collection,
    species: str,
    *,
    days: int = USUAL_DAYS,
    first_day: str = "survey",
    unidentified_as_absent: bool = False,
    filters: Filters | None = None,
    coarsen: float | None = None,
    include_people: bool = False,
    job: Job | None = None,
) -> DetectionHistory:
    """Make a species' detection history, from identifications and else from imported labels.

    Args:
        collection: The collection.
        species: Its common or scientific name.
        days: The length of an occasion, which runs from midnight to midnight.
        first_day: "survey" to begin all sites on one day, or "site" to begin each on its own.
        unidentified_as_absent: Whether events that nobody has identified still allow a 0.
        filters: Sites, folders, cameras, a box, dates and months.
        coarsen: Any grid in degrees, such as 0.1, gives the sites their codes.
        include_people: Whether `species` may be "person".
        job: For progress and cancelling.

    Returns:
        The history and its effort. An occasion is None if the site was not watched, or if what it
        recorded is not all known.

    Raises:
        QueryError: The species, a filter or `days` cannot be used, or no site has a period.
    """
    days = whole_number(days, "length of an occasion")
    if not 1 <= days <= _MOST_DAYS:
        raise QueryError(f"An occasion of {days} days cannot be. Give 1 to {_MOST_DAYS:,}.")
    if first_day not in FIRST_DAYS:
        raise QueryError(f"The first day is {first_day!r}. Give {' or '.join(FIRST_DAYS)}.")
    filters = replace(filters or Filters(), species=())
    require_place_and_date(filters, "A detection history")
    snapshot = SurveySnapshot(
        collection, replace(filters, species=[species]), job or Job(), coarsen=coarsen
    )
    is_person = any(one.kind is SpeciesKind.PERSON for one in snapshot.contents.named(species))
    if is_person and not include_people:
        raise QueryError("People are left out. Choose Include people (--include-people) first.")

    watches = site_watches(snapshot)
    watched = [watch for watch in watches if watch.nights_by_day]
    if not watched:
        raise QueryError(
            "A detection history needs to know when the sites were watched, and none has a start "
            "and an end within the filters. Give them in Stations, or import a sites table."
        )
    starts = {watch.name: min(watch.nights_by_day) for watch in watched}
    survey_start = min(starts.values())
    if first_day == "survey":
        starts = dict.fromkeys(starts, survey_start)
    longest = max(max(watch.nights_by_day) - starts[watch.name] for watch in watched)
    numbers = range(longest.days // days + 1)
    occasions = [f"o{number + 1}" for number in numbers]
    if first_day == "survey":
        occasions = [(survey_start + timedelta(number * days)).isoformat() for number in numbers]

    maker = _RowMaker(snapshot, days, len(occasions), unidentified_as_absent)
    rows = [maker.row(watch, starts.get(watch.name, survey_start)) for watch in watches]
    snapshot.note_unidentified()
    note_problems(snapshot, watches, "No occasion is 0")
    maker.add_notes()
    return DetectionHistory(
        sites=[snapshot.public_site(watch.name) for watch in watches],
        occasions=occasions,
        detections=[row.detections for row in rows],
        effort=[row.effort for row in rows],
        notes=snapshot.notes,
    )


def export_detections(
    collection: Collection,
    path: StrPath,
    species: str,
    *,
    days: int = USUAL_DAYS,
    first_day: str = "survey",
    unidentified_as_absent: bool = False,
    filters: Filters | None = None,
    coarsen: float | None = None,
    include_people: bool = False,
    job: Job | None = None,
) -> SurveyExport:
    """Write a detection history and its effort. Other arguments are `detection_history`'s.

    Args:
        collection: The collection.
        path: A new .csv or .xlsx file, or an earlier export. For fox.csv, the effort goes to
            fox-effort.csv.

    Returns:
        Both paths, the number of sites, and the notes.

    Raises:
        QueryError: The species, a filter or `days` cannot be used, or no site has a period.
        InputError: Writing would replace something that is not an export.
    """
    target = exportable_file(collection, path)
    effort_path = exportable_file(collection, target.with_stem(f"{target.stem}-effort"))
    history = detection_history(
        collection,
        species,
        days=days,
        first_day=first_day,
        unidentified_as_absent=unidentified_as_absent,
        filters=filters,
        coarsen=coarsen,
        include_people=include_people,
        job=job,
    )
    header = ["Station", *history.occasions]
    # Neither file is replaced until both are written, so that a full disk leaves a matching pair.
    with replacing(target) as scratch, replacing(effort_path) as effort_scratch:
        write_rows(scratch, target.name, header, _rows(history.sites, history.detections))
        write_rows(effort_scratch, effort_path.name, header, _rows(history.sites, history.effort))
    return SurveyExport(target, len(history.sites), "site", history.notes, effort_path)


def species_found(collection: Collection, *, job: Job | None = None) -> list[str]:
    """Return the names of the animals that any photo is identified or labelled as, in order."""
    snapshot = SurveySnapshot(collection, Filters(), job or Job())
    return sorted((species.name for species in snapshot.photos_by_species), key=str.casefold)


def _rows(sites: Sequence[str], cells: Sequence[Sequence[float | None]]) -> list[list[object]]:
    return [
        [site, *(_NOT_KNOWN if value is None else value for value in values)]
        for site, values in zip(sites, cells, strict=True)
    ]


@dataclass(frozen=True)
class _SiteRow:
    detections: list[int | None]
    effort: list[float | None]


class _RowMaker:
    """Makes each site's row, and keeps count of what the user has to be told."""

    def __init__(
        self, snapshot: SurveySnapshot, days: int, occasions: int, unidentified_as_absent: bool
    ) -> None:
        self._snapshot = snapshot
        self._days = days
        self._occasions = occasions
        self._unidentified_as_absent = unidentified_as_absent
        self._undated_by_site = snapshot.by_site(snapshot.in_place & (snapshot.columns.day == 0))
        self._outside_effort: list[int] = []
        self._undated_sites: list[str] = []
        self._doubtful_cells = 0

    def row(self, watch: SiteWatch, start: date) -> _SiteRow:
        """Return a site's row, whose first occasion begins on `start`."""
        nights: dict[int, float] = defaultdict(float)
        for day, part in watch.nights_by_day.items():
            nights[(day - start).days // self._days] += part
        detected = set()
        doubtful = set()
        for photo_id in watch.photo_ids:
            taken_on = self._snapshot.day_of(photo_id)
            if taken_on is None:
                continue
            number = (taken_on - start).days // self._days
            if self._shows_it(photo_id):
                if taken_on in watch.nights_by_day:
                    detected.add(number)
                else:  # The clock or the period is wrong, so this occasion cannot be trusted.
                    self._outside_effort.append(photo_id)
                    doubtful.add(number)
            elif self._is_open(photo_id):
                doubtful.add(number)

        undated = self._undated_by_site.get(watch.name, ())
        may_be_any_day = any(self._shows_it(one) or self._is_open(one) for one in undated)
        if may_be_any_day:
            self._undated_sites.append(watch.name)
        allows_zero = not (watch.problem or may_be_any_day)
        self._doubtful_cells += len((doubtful & nights.keys()) - detected)

        row = _SiteRow([], [])
        is_effort_known = watch.nights is not None
        for number in range(self._occasions):
            if number in detected:
                row.detections.append(1)
            elif allows_zero and number in nights and number not in doubtful:
                row.detections.append(0)
            else:
                row.detections.append(None)
            effort = round(nights.get(number, 0.0), _EFFORT_DECIMALS)
            row.effort.append(effort if is_effort_known else None)
        return row

    def add_notes(self) -> None:
        """Tell why cells are NA, and what is in none of them. Call it after the last row."""
        snapshot = self._snapshot
        if self._unidentified_as_absent and (snapshot.scope & snapshot.unidentified).any():
            snapshot.note("As you asked, unidentified events are taken not to show the species.")
        if self._doubtful_cells:
            snapshot.note(
                "NA in place of 0, for an unidentified event or a photo outside the periods: "
                f"{wording.count(self._doubtful_cells, 'occasion')}."
            )
        snapshot.note_sites(
            "No occasion is 0 where an undated photo shows the species or is unidentified",
            self._undated_sites,
            "Import their dates, or identify them.",
        )
        snapshot.note_photos(
            "Of this species, but on no day when the site is known to be watched, and so left out",
            self._outside_effort,
            "Check the periods and the clocks in Stations.",
        )
        siteless = snapshot.by_site(snapshot.scope).get(None, ())
        snapshot.note_photos(
            "Of this species or unidentified, but at no site, and so left out",
            [one for one in siteless if self._shows_it(one) or self._is_open(one)],
            "Give their folders a site in Stations.",
        )

    def _shows_it(self, photo_id: int) -> bool:
        observed = self._snapshot.contents.of(photo_id).observed
        return any(self._snapshot.counts_as_species(one.species) for one in observed)

    def _is_open(self, photo_id: int) -> bool:
        return not self._unidentified_as_absent and bool(self._snapshot.unidentified[photo_id])
