"""A Camtrap DP package: deployments, media and observations."""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.download import is_address
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import BadCells, CellError, Record, TableOptions, stream_table
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.exchange.json_records import items
from fieldsearch.exchange.labels import boxes, cells
from fieldsearch.exchange.labels.formats.context import ReaderContext
from fieldsearch.exchange.labels.meanings import Meaning, usual_meaning
from fieldsearch.exchange.labels.statements import StatedSighting, Statement, species_name
from fieldsearch.store.imports.detections import StatedBox

KIND = "Camtrap DP"
PACKAGE = "datapackage.json"
FILE_NAMES = (PACKAGE, "media.csv", "observations.csv", "deployments.csv")
_REQUIRED = {
    "deployments": ("deploymentID", "latitude", "longitude"),
    "media": ("mediaID", "deploymentID", "timestamp", "filePath"),
    "observations": ("deploymentID", "observationType"),
}
_BOX_COLUMNS = ("bboxX", "bboxY", "bboxWidth", "bboxHeight")
_OPTIONAL = {
    "deployments": (
        "locationName",
        "locationID",
        "cameraModel",
        "coordinateUncertainty",
        "deploymentStart",
        "deploymentEnd",
    ),
    "media": ("fileName", "fileMediatype"),
    "observations": (
        "mediaID",
        "eventID",
        "eventStart",
        "eventEnd",
        "scientificName",
        "classificationMethod",
        "count",
        "sex",
        "lifeStage",
        "observationTags",
        *_BOX_COLUMNS,
    ),
}
_ID_COLUMNS = ("deploymentID", "mediaID", "eventID", "locationID")
_SPREADSHEET_ID = re.compile(r"(\d+)[.,]0+")
_WHOLE_METRES = re.compile(r"(\d{1,8})(?:[.,]\d*)?")
_EXPORT_AGAIN = "Export the package again."


@dataclass(slots=True)
class _Observation:
    observation_type: str
    species: str
    sequence: str | None
    is_by_machine: bool
    sighting: StatedSighting | None
    box: StatedBox | None
    is_used: bool = False


@dataclass(frozen=True, slots=True)
class _EventObservation:
    start: datetime
    end: datetime
    observation: _Observation


class _Timeline:
    """The observations of one deployment's events, which may overlap."""

    def __init__(self, events: list[_EventObservation]) -> None:
        self._events = sorted(events, key=lambda event: event.start)
        self._starts = [event.start for event in self._events]
        self._latest_ends = list(accumulate((event.end for event in self._events), max))

    def at(self, moment: datetime) -> list[_Observation]:
        """List the observations of the events that include a moment, earliest first."""
        found = []
        place = bisect_right(self._starts, moment) - 1
        while place >= 0 and self._latest_ends[place] >= moment:
            if self._events[place].end >= moment:
                found.append(self._events[place].observation)
            place -= 1
        return found[::-1]


class PackageReader:
    """Turns a package into statements. Only the observations are held in memory.

    Args:
        anchor: Any file in the package's folder.
        context: The import's choices, labels and progress.
    """

    def __init__(self, anchor: InputFile, context: ReaderContext) -> None:
        self._files = _table_files(anchor)
        self._options = context.options
        self._vocabulary = context.vocabulary
        self._result = context.result
        self._job = context.job
        self._bad_cells = BadCells()
        self._observations: list[_Observation] = []
        self._by_media: dict[str, list[_Observation]] = defaultdict(list)
        self._timelines: dict[str, _Timeline] = {}

    def statements(self) -> Iterator[Statement]:
        """Yield a statement for each photo, or raise InputError."""
        with BadCells() as self._bad_cells:
            times = cells.Times(self._dates(), self._options.date_order)
        with BadCells() as self._bad_cells:
            deployments = self._read_deployments(times)
            self._read_observations(times)
            yield from self._read_media(deployments, times)
        if loose := sum(not observation.is_used for observation in self._observations):
            self._result.notes.append(f"Observations that fit none of its photos: {loose:,}.")

    def _rows(self, table: str) -> Iterator[Record]:
        for file in self._files[table]:
            self._job.begin(f"Reading {file.name}", unit="rows")
            notes: list[str] = []
            for row in stream_table(
                file,
                _REQUIRED[table],
                _OPTIONAL[table],
                bad_cells=self._bad_cells,
                options=TableOptions(self._options.encoding),
                notes=notes,
            ):
                yield _with_plain_ids(row)
                self._job.advance()
            self._result.notes.extend(note for note in notes if note not in self._result.notes)

    def _dates(self) -> Iterator[str]:
        for row in self._rows("media"):
            yield row.text("timestamp")
        for row in self._rows("observations"):
            yield row.text("eventStart")
            yield row.text("eventEnd")

    def _read_deployments(self, times: cells.Times) -> dict[str, Record]:
        deployments = {row.required("deploymentID"): row for row in self._rows("deployments")}
        for row in deployments.values():
            try:
                start = times.read(row, "deploymentStart")
                end = times.read(row, "deploymentEnd")
            except CellError:  # That costs only the site's trap-nights.
                start = end = None
            self._result.deployments.append((_site(row), start, end))
        return deployments

    def _read_observations(self, times: cells.Times) -> None:
        events: dict[str, list[_EventObservation]] = defaultdict(list)
        for row in self._rows("observations"):
            observation = self._bad_cells.attempt(_observation, row)
            if observation is None:
                continue
            self._observations.append(observation)
            if media_id := row.optional("mediaID"):
                self._by_media[media_id].append(observation)
                continue
            start = self._bad_cells.attempt(times.read, row, "eventStart")
            end = self._bad_cells.attempt(times.read, row, "eventEnd")
            if start and end:
                event = _EventObservation(_instant(start), _instant(end), observation)
                events[row.text("deploymentID")].append(event)
        self._timelines = {name: _Timeline(found) for name, found in events.items()}

    def _read_media(
        self, deployments: dict[str, Record], times: cells.Times
    ) -> Iterator[Statement]:
        media_ids: set[str] = set()
        sounds = 0
        for row in self._rows("media"):
            if (
                not (row.optional("fileMediatype") or "image")
                .lower()
                .startswith(("image", "video"))
            ):
                sounds += 1
                continue
            statement = self._bad_cells.attempt(_statement, row, deployments, media_ids, times)
            if statement:
                self._observe(statement, row)
                yield statement
        if sounds:
            self._result.notes.append(f"Left out {wording.count(sounds, 'sound recording')}.")

    def _observe(self, statement: Statement, media: Record) -> None:
        """Give a photo its own observations, or if it has none, those of its events."""
        own = self._by_media.pop(media.text("mediaID"), [])
        timeline = self._timelines.get(media.text("deploymentID"))
        of_events = []
        if timeline and statement.taken_at:
            of_events = timeline.at(_instant(statement.taken_at))
        for observation in (*of_events, *own):
            observation.is_used = True
            statement.sequence = observation.sequence or statement.sequence
        holding = own or of_events
        statement.machine = all(observation.is_by_machine for observation in holding)
        for observation_type, species in dict.fromkeys(
            (observation.observation_type, observation.species) for observation in holding
        ):
            label = species or observation_type
            meaning = self._vocabulary.meet(label)
            statement.add_label(label, meaning, of_animals=False)
            # The type says the subject, unless the user says that the name means another.
            if meaning is Meaning.SPECIES or not self._vocabulary.is_chosen(label):
                statement.add_label(observation_type, usual_meaning(observation_type))
        sightings = filter(None, (observation.sighting for observation in holding))
        statement.sightings = [each for each in sightings if each.species in statement.species]
        statement.boxes = [observation.box for observation in own if observation.box] or None


def _table_files(anchor: InputFile) -> dict[str, list[InputFile]]:
    """Find each table's files, as the package names them."""
    paths: dict[str, object] = {table: f"{table}.csv" for table in _REQUIRED}
    if descriptor := anchor.beside(PACKAGE):
        for section, resource in items(descriptor):
            if section == "resources" and isinstance(resource, dict):
                paths[str(resource.get("name"))] = resource.get("path")
    files = {}
    for table in _REQUIRED:
        path = paths[table]
        parts = path if isinstance(path, list) else [path]
        files[table] = [_table_file(anchor, table, str(part)) for part in parts]
    return files


def _table_file(anchor: InputFile, table: str, path: str) -> InputFile:
    if is_address(path) or "\0" in path or ".." in Path(path).parts or Path(path).anchor:
        raise InputError(
            f"{anchor} keeps its {table} outside its folder. Put {table}.csv beside it, and name "
            "that file in it."
        )
    file = anchor.beside(path)
    if file is None:
        raise InputError(f"There is no file {path} beside {anchor}. {_EXPORT_AGAIN}")
    return file


def _with_plain_ids(row: Record) -> Record:
    """Undo a spreadsheet's 7.0, where the other tables say 7."""
    for column in _ID_COLUMNS:
        if whole := _SPREADSHEET_ID.fullmatch(row.text(column)):
            row = replace(row, cells={**row.cells, column: whole[1]})
    return row


def _site(deployment: Record) -> str:
    name = deployment.optional("locationName") or deployment.optional("locationID")
    return name or deployment.text("deploymentID")


def _observation(row: Record) -> _Observation:
    observation_type = row.required("observationType")
    if usual_meaning(observation_type) is Meaning.SPECIES:
        raise row.error(f"the type is “{observation_type}”", _EXPORT_AGAIN)
    event = row.optional("eventID")
    common_name = _tag(row, "commonName")
    species = sys.intern(row.optional("scientificName") or common_name or "")
    sighting = StatedSighting(
        species=sys.intern(species_name(species)),
        count=cells.count(row, "count"),
        sex=row.optional("sex"),
        life_stage=row.optional("lifeStage"),
        scientific_name=row.optional("scientificName"),
        common_name=common_name,
    )
    box = boxes.from_fractions([row.text(column) for column in _BOX_COLUMNS])
    return _Observation(
        observation_type=sys.intern(observation_type),
        species=species,
        sequence=f"{row.text('deploymentID')}/{event}" if event else None,
        is_by_machine=row.text("classificationMethod").lower() == "machine",
        sighting=sighting if species else None,
        box=box if boxes.is_of_animal(usual_meaning(observation_type)) else None,
    )


def _tag(row: Record, key: str) -> str | None:
    """Return the value of one of an observation's tags, which are written `key:value|key:value`."""
    for tag in row.text("observationTags").split("|"):
        name, _, value = tag.partition(":")
        if name.strip() == key:
            return value.strip() or None
    return None


def _statement(
    media: Record, deployments: dict[str, Record], media_ids: set[str], times: cells.Times
) -> Statement:
    """Begin a photo's statement, and add its id to `media_ids`."""
    deployment = deployments.get(media.required("deploymentID"))
    if deployment is None:
        raise media.error("its deploymentID is not among the deployments", _EXPORT_AGAIN)
    if media.required("mediaID") in media_ids:
        raise media.error("its mediaID stands twice", _EXPORT_AGAIN)
    media_ids.add(media.text("mediaID"))
    name = media.required("filePath")
    if is_address(name):
        name = media.optional("fileName") or name.rpartition("/")[2]
    metres = _WHOLE_METRES.fullmatch(deployment.text("coordinateUncertainty"))
    return Statement(
        name,
        taken_at=times.read(media, "timestamp"),
        position=cells.position(deployment),
        uncertainty=int(metres[1]) if metres else None,
        site=_site(deployment),
        camera=deployment.optional("cameraModel"),
        deployment=deployment.text("deploymentID"),
    )


def _instant(time: str) -> datetime:
    moment = datetime.fromisoformat(time)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
