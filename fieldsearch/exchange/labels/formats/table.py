"""Any table with a column of file names, and those of the programs in `programs`."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from fieldsearch.base import wording
from fieldsearch.base.tables import BadCells, Record
from fieldsearch.exchange.labels import boxes, cells
from fieldsearch.exchange.labels.formats import programs, taxon_names
from fieldsearch.exchange.labels.formats.context import ReaderContext
from fieldsearch.exchange.labels.formats.table_layout import HIGHER_RANKS, Layout
from fieldsearch.exchange.labels.meanings import SUBJECTS, Meaning
from fieldsearch.exchange.labels.statements import StatedSighting, Statement
from fieldsearch.store.imports.detections import StatedBox
from fieldsearch.store.imports.records import Deployment

_UNUSED_LENGTH = 300
_LARGEST_OFFSET_HOURS = 14
_IN_UTC = re.compile(r"(?<![a-z])(utc|gmt)(?! ?[-+]\d)(?![a-z])", re.IGNORECASE)
_DAY_FIRST = re.compile(r"(dd|tt|jj)\W?mm\W?(yy|jj|aa)", re.IGNORECASE)
_MONTH_FIRST = re.compile(r"(?<!y\W)mm\W?dd\W?yy", re.IGNORECASE)
# Timelapse numbers a photo within its episode, as in 7:2|5.
_PLACE_IN_EPISODE = re.compile(r":\d+\|\d+$")
_TALLIED = re.compile(r"true|yes|[tyx]|0*[1-9]\d*([.,]\d*)?", re.IGNORECASE)
_MACHINE_IDENTIFIER = "computer vision"


class TableReader:
    """Turns the rows of one table into statements.

    The table is read twice. The first pass settles what only all its rows can: the order of day
    and month, and whether its species are animals.

    Args:
        layout: The table and its columns.
        context: The import's choices, labels and progress.
    """

    def __init__(self, layout: Layout, context: ReaderContext) -> None:
        self._layout = layout
        self._options = context.options
        self._vocabulary = context.vocabulary
        self._result = context.result
        self._job = context.job
        self._places = dict(layout.places)
        self._more_species = [f"species {place + 1}" for place in layout.more_species]
        self._places.update(zip(self._more_species, layout.more_species, strict=True))
        self._places.update({f"“{tally.label}”": tally.place for tally in layout.tallies})
        time_headings = f"{layout.heading_with_unit('date')} {layout.heading_with_unit('time')}"
        self._is_in_utc = bool(_IN_UTC.search(time_headings))
        is_predicted = "predict" in layout.heading_with_unit("species").lower()
        self._is_by_machine = layout.program.is_detector or is_predicted
        # Only a camera trap's table marks blanks, and only there is a species surely an animal.
        self._of_animals = layout.program is not programs.ANY_TABLE or bool(layout.tallies)
        self._roots: set[str] = set()
        self._row_count = 0
        self._labels_from_sequence = 0
        self._periods: dict[Deployment, None] = {}

    def statements(self) -> Iterator[tuple[Record, Statement]]:
        """Yield each row with what it says.

        Raises:
            InputError: Some cells cannot be read. It names them.
        """
        name = self._layout.table.rows.name
        self._job.begin(f"Looking through {name}", unit="rows")
        order = self._options.date_order or self._date_order_in_heading()
        times = cells.Times(self._survey(), order, self._layout.program.short_year_order)
        shared_root = _shared_folder(self._roots)
        self._job.begin(f"Reading {name}", self._row_count, "rows")
        with BadCells() as bad_cells:
            for record in self.records(bad_cells):
                statement = bad_cells.attempt(_located, record, shared_root)
                if statement:
                    statement.taken_at = bad_cells.attempt(self._time, record, times)
                    statement.position = bad_cells.attempt(cells.position, record)
                    bad_cells.attempt(self._identify, statement, record)
                    bad_cells.attempt(self._note_period, record, times)
                    yield record, statement
                self._job.advance()
        self._finish()

    def records(self, bad_cells: BadCells) -> Iterator[Record]:
        """Yield the table's rows under the names of their fields."""
        return self._layout.table.records(self._places, ["file"], bad_cells)

    def labels(self, record: Record) -> list[str]:
        """Return the labels in a row's columns of species and other names."""
        written = _label_cell(record, "species")
        if taxon_names.is_speciesnet_class(written):
            return [taxon_names.from_speciesnet(written)]
        labels = _parts(written, r"[;|]")
        if len(labels) <= 1 and ("genus" in record.cells or "common" in record.cells):
            labels = _parts(self._name_from_ranks(record, written), r"[;|]")
        for column in self._more_species:
            labels += _parts(_label_cell(record, column), r"[;|]")
        return [taxon_names.without_rank(label) for label in labels]

    def is_by_machine(self, record: Record) -> bool:
        """Say whether a row's labels are a detector's that nobody has checked."""
        if _is_tallied(record.optional("verified")):
            return False
        return self._is_by_machine or record.text("identifier").lower() == _MACHINE_IDENTIFIER

    def _name_from_ranks(self, record: Record, species: str) -> str:
        genus = record.optional("genus") or ""
        if self._layout.has_epithets:
            species = taxon_names.binomial(genus, species)
        ranks = [genus, *(record.optional(rank) or "" for rank in HIGHER_RANKS)]
        return taxon_names.taxon_label(species, ranks, _label_cell(record, "common"))

    def _survey(self) -> Iterator[str]:
        """Make the first pass, yielding each date."""
        labels_seen: set[str] = set()
        for record in self.records(_Disregarded()):
            self._row_count += 1
            self._job.advance()
            if not self._of_animals:
                new_labels = set(self.labels(record)) - labels_seen
                labels_seen.update(new_labels)
                meanings = [self._vocabulary.meaning_of(label) for label in new_labels]
                self._of_animals = any(meaning in SUBJECTS for meaning in meanings)
            if root := record.optional("root"):
                self._roots.add(root.replace("\\", "/").rstrip("/"))
            yield record.text("date")

    def _date_order_in_heading(self) -> str | None:
        heading = self._layout.heading_with_unit("date")
        if _DAY_FIRST.search(heading):
            return "dmy"
        return "mdy" if _MONTH_FIRST.search(heading) else None

    def _time(self, record: Record, times: cells.Times) -> str | None:
        time = times.read(record, "date", "time")
        if time is None or "T" not in time:
            return time
        moment = datetime.fromisoformat(time)
        if moment.tzinfo is None and self._is_in_utc:
            moment = datetime.fromisoformat(f"{time}+00:00")
        if moment.tzinfo is None or not record.optional("offset"):
            return moment.isoformat()
        offset = timedelta(seconds=cells.duration(record, "offset", "h"))
        if abs(offset) > timedelta(hours=_LARGEST_OFFSET_HOURS):
            cause = f"the offset from UTC is “{record.text('offset')}”"
            raise record.error(cause, "Write it in hours, such as -8.")
        try:
            local = moment.astimezone(timezone(offset))
        except OverflowError:
            return None
        # With +00:00, the camera's own clock would be taken for a time known only in UTC.
        return (local if offset else local.replace(tzinfo=None)).isoformat()

    def _identify(self, statement: Statement, record: Record) -> None:
        """Give a statement the row's species and subjects."""
        record.require_no_error("species")
        statement.machine = self.is_by_machine(record)
        if self._is_too_faint(record) or record.text("detections") in ("0", "0.0"):
            statement.add_subject(Meaning.BLANK)
            return
        labels = self.labels(record)
        statement.add_labels(labels, self._vocabulary, of_animals=self._of_animals)
        count = cells.count(record, "count")
        if count and len(statement.species) == 1:
            statement.sightings = [StatedSighting(species=statement.species[0], count=count)]
        meanings = map(self._vocabulary.meaning_of, labels)
        if (box := _box(record)) and all(map(boxes.is_of_animal, meanings)):
            statement.boxes = [box]
        for label in _parts(_label_cell(record, "subject"), r"[;|,]"):
            meaning = self._vocabulary.meet(label)
            if meaning is Meaning.SPECIES and not self._vocabulary.is_chosen(label):
                raise record.error(
                    f"the subject is “{label}”",
                    "Write animal, blank, person or vehicle, or say what it means (--meaning).",
                )
            statement.add_label(label, meaning)
        for tally in self._layout.tallies:
            if _is_tallied(record.optional(f"“{tally.label}”")):
                meaning = self._vocabulary.meet(tally.label, tally.usual_meaning)
                statement.add_label(tally.label, meaning)
        own_prediction = record.text("own_prediction")
        if own_prediction and own_prediction != record.text("species"):
            self._labels_from_sequence += 1

    def _is_too_faint(self, record: Record) -> bool:
        written = record.optional("confidence")
        if self._options.threshold is None or not written or not self.is_by_machine(record):
            return False
        try:
            return float(written.replace(",", ".")) < self._options.threshold
        except ValueError:
            raise record.error(f"the confidence is “{written}”", "Write a number.") from None

    def _note_period(self, record: Record, times: cells.Times) -> None:
        site = record.optional("site")
        if site and record.optional("start") and record.optional("end"):
            self._periods[site, times.read(record, "start"), times.read(record, "end")] = None

    def _finish(self) -> None:
        self._result.deployments.extend(self._periods)
        notes = list(self._layout.table.rows.notes)
        if self._labels_from_sequence:
            notes.append(
                "Labelled as their sequence is, unlike their own prediction: "
                f"{wording.count(self._labels_from_sequence, 'photo')}. For each photo's own, "
                "read the species from predictionbase."
            )
        if unused := self._layout.unused():
            notes.append(f"Columns that were not used: {', '.join(unused)[:_UNUSED_LENGTH]}.")
        self._result.notes.extend(note for note in notes if note not in self._result.notes)


class _Disregarded(BadCells):
    """For the first pass. The second meets the same rows, and reports them in their order."""

    def add(self, error: Exception) -> None:
        """Let a bad row go."""


def _located(record: Record, shared_root: str) -> Statement:
    """Begin a row's statement with its photo, site, camera, event and keywords."""
    name = record.required("file")
    folder = record.optional("folder")
    if folder and not re.search(r"[/\\]", name):
        name = f"{folder}/{name}"
    statement = Statement(name, site=record.optional("site"), camera=record.optional("camera"))
    if root := record.optional("root"):
        root = root.replace("\\", "/").rstrip("/")
        statement.other_name = f"{root}/{name}"
        statement.name = statement.other_name.removeprefix(f"{shared_root}/")
    if event := record.optional("event"):
        # Such numbers often start again at each camera.
        place = statement.site or re.sub(r"[^/\\]*$", "", statement.name)
        event = _PLACE_IN_EPISODE.sub("", event)
        statement.sequence = f"{place}/{statement.camera or ''}/{event}"
    statement.deployment = record.optional("deployment")
    statement.keywords = _parts(record.optional("keywords") or "", r"[;|,]")
    return statement


def _box(record: Record) -> StatedBox | None:
    """Read the box in a row of AddaxAI's detections."""
    if not record.optional("left"):
        return None
    corners = [record.text(side) for side in ("left", "top", "right", "bottom")]
    box = boxes.from_corners(corners, boxes.number(record.text("confidence")) or 1.0)
    if box is None:
        return None
    box = boxes.within(box, record.text("width"), record.text("height"))
    return boxes.in_frame(box, record.text("frame"), record.text("frame_rate"))


def _shared_folder(folders: set[str]) -> str:
    """Return the deepest folder that holds all of these, which have forward slashes."""
    shared = []
    for parts in zip(*(folder.split("/") for folder in folders), strict=False):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    return "/".join(shared)


def _label_cell(record: Record, column: str) -> str:
    """Return a cell of labels, or "" for NA. Here "none" is a label, and not a missing value."""
    text = record.text(column)
    return text if record.optional(column) or text.casefold() == "none" else ""


def _is_tallied(cell: str | None) -> bool:
    return bool(cell and _TALLIED.fullmatch(cell))


def _parts(text: str, separators: str) -> list[str]:
    if not text:
        return []
    return [part.strip() for part in re.split(separators, text) if part.strip()]
