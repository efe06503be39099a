"""The matches as Darwin Core occurrences, in a CSV that GBIF's publishing tools read."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fieldsearch.base.errors import QueryError
from fieldsearch.base.tables import write_table
from fieldsearch.reports import time_zones
from fieldsearch.reports.scientific_names import ScientificName
from fieldsearch.review.exports.occurrence_names import PERSON, OccurrenceNamer
from fieldsearch.review.exports.study_snapshot import StudyMatch, StudySnapshot
from fieldsearch.search.csv_export import describe_coverage
from fieldsearch.store import datasets, photos
from fieldsearch.store.photos import Photo

TERMS = (
    "occurrenceID",
    "basisOfRecord",
    "scientificName",
    "eventDate",
    "eventID",
    "locationID",
    "decimalLatitude",
    "decimalLongitude",
    "geodeticDatum",
    "coordinateUncertaintyInMeters",
    "vernacularName",
    *datasets.RANKS,
    "occurrenceStatus",
    "identifiedBy",
    "dateIdentified",
    # It takes an address, and the collection knows none for any photo, so it stays empty.
    "associatedMedia",
    "license",
    "rightsHolder",
    "occurrenceRemarks",
    "dynamicProperties",
    "datasetName",
    "dataGeneralizations",
    "informationWithheld",
    "taxonRank",
    "scientificNameAuthorship",
    "verbatimIdentification",
    "countryCode",
    "individualCount",
    "sex",
    "lifeStage",
)
_HAND_HELD_CAMERA = re.compile(
    r"\b(apple|canon|fairphone|fujifilm|google|huawei|iphone|leica|motorola|nikon|nokia|olympus"
    r"|om digital|oneplus|oppo|panasonic|pentax|pixel|ricoh|samsung|sony|vivo|xiaomi)\b",
    re.IGNORECASE,
)
_LABELS_IN_A_NOTE = 5
# The values of one occurrence, by term.
Occurrence = dict[str, object]


def write(snapshot: StudySnapshot, path: Path) -> int:
    """Write an occurrence for each photo or event that was judged yes, and return their number.

    Raises:
        QueryError: A match has no scientific name, and the study was given none.
    """
    namer = OccurrenceNamer(snapshot)
    builder = _OccurrenceBuilder(snapshot)
    occurrences = []
    nameless: Counter[str] = Counter()
    for photo, sighting, labels in _labelled_sightings(snapshot):
        name = namer.name(int(snapshot.columns.taxon[photo.id]), labels, sighting.verdict.labels)
        if name:
            occurrence = builder.occurrence(photo, sighting, name, labels)
            occurrences.append(occurrence | _identified_terms(snapshot, namer, sighting, name))
        else:
            nameless[" and ".join(labels) or "no species"] += 1
    if nameless:
        _account_for_nameless(snapshot, nameless, refuse=not (namer.subject and occurrences))
    undated = sum(not occurrence["eventDate"] for occurrence in occurrences)
    if undated:
        snapshot.note(f"Occurrences without a date, which GBIF requires: {undated:,}.")
    rows = ([_on_one_line(occurrence.get(term)) for term in TERMS] for occurrence in occurrences)
    write_table(path, TERMS, rows, for_spreadsheet=False)
    return len(occurrences)


def _labelled_sightings(snapshot: StudySnapshot) -> Iterator[tuple[Photo, StudyMatch, list[str]]]:
    """Yield each match with its species: its photo's, or else those of its event."""
    sightings = snapshot.sightings
    shown = snapshot.photos([sighting.photo_id for sighting in sightings], "Exporting")
    for photo, sighting in zip(shown, sightings, strict=True):
        labels = list(photo.species)
        if len(sighting.frame_ids) > 1 and not (labels and sighting.verdict.seen):
            frames = photos.by_id(snapshot.collection.engine.store, sighting.frame_ids).values()
            labels = list(dict.fromkeys(label for frame in frames for label in frame.species))
        if not labels and "person" in photo.subjects and "animal" not in photo.subjects:
            labels = [PERSON]
        yield photo, sighting, labels


def _identified_terms(
    snapshot: StudySnapshot, namer: OccurrenceNamer, sighting: StudyMatch, name: ScientificName
) -> Occurrence:
    """Return what the identification that counts the most of this taxon says, if there is one."""
    identifications = snapshot.collection.engine.identifications.standing_of(sighting.frame_ids)
    terms: Occurrence = {}
    most = 0
    for identification in identifications.values():
        of_taxon = []
        for seen in identification.sightings:
            its_name = namer.name_of_label(seen.species.name)
            if its_name and its_name.holds(name):
                of_taxon.append(seen)
        count = sum(seen.count for seen in of_taxon)
        if count > most:
            most = count
            terms = {
                "individualCount": count,
                "sex": " | ".join(sorted({seen.sex for seen in of_taxon if seen.sex})),
                "lifeStage": " | ".join(sorted({s.life_stage for s in of_taxon if s.life_stage})),
                "identifiedBy": identification.reviewer,
                "dateIdentified": identification.time.partition("T")[0],
            }
    return terms


def _account_for_nameless(snapshot: StudySnapshot, nameless: Counter[str], *, refuse: bool) -> None:
    commonest = nameless.most_common(_LABELS_IN_A_NOTE)
    labels = ", ".join(f"{label} ({count:,})" for label, count in commonest)
    subject = snapshot.options.scientific_name
    if not subject:
        raise QueryError(
            f"Darwin Core needs a scientific name, and {nameless.total():,} of the matches have "
            f"none, or several: {labels}. Give the name of the study's subject "
            "(--scientific-name), or import labels with scientific names."
        )
    problem = (
        f"labelled as what may not be {subject}, with no one scientific name: {labels}. Import "
        f"labels with scientific names, or put the label in the study's question if it means "
        f"{subject}."
    )
    if refuse:
        raise QueryError(f"All the matches are {problem}")
    snapshot.note(f"Matches left out ({nameless.total():,}), being {problem}")


class _OccurrenceBuilder:
    def __init__(self, snapshot: StudySnapshot) -> None:
        self._snapshot = snapshot
        record = snapshot.study.record
        self._namespace = uuid.UUID(record.definition.uuid)
        self._dataset_name = snapshot.public_text(snapshot.study.name)
        licences = datasets.all_licences(snapshot.collection.engine.store.db)
        self._address_by_licence = dict(licences.values())
        # Unlike a photo's id, its first subject's stays the same if it is indexed again.
        self._subject_by_photo: dict[int | None, int] = {}
        for entry in record.log.entries():
            self._subject_by_photo.setdefault(entry.photo_id, entry.subject)

    def occurrence(
        self, original: Photo, sighting: StudyMatch, name: ScientificName, labels: list[str]
    ) -> Occurrence:
        """Return the occurrence of a match, whose species are `labels`."""
        snapshot = self._snapshot
        photo = snapshot.public_photo(original)
        verdict = snapshot.public_verdict(sighting.verdict)
        event_id = None
        if snapshot.has_event[photo.id]:
            event_id = self._urn(f"event {snapshot.events[photo.id]}")
        return {
            "occurrenceID": self._urn(f"photo {self._subject_by_photo[photo.id]}"),
            "basisOfRecord": _basis_of_record(original),
            "scientificName": name.name,
            "scientificNameAuthorship": name.authors,
            "taxonRank": name.rank,
            "vernacularName": name.common_name,
            "verbatimIdentification": snapshot.public_text(" | ".join(labels)),
            **name.lineage,
            "eventDate": photo.taken_at,
            "eventID": event_id,
            "occurrenceStatus": "present",
            "identifiedBy": verdict.reviewer,
            "dateIdentified": verdict.time.partition("T")[0],
            "license": self._address_by_licence.get(photo.licence or "") or photo.licence,
            "rightsHolder": photo.rights_holder,
            "occurrenceRemarks": verdict.note,
            "dynamicProperties": self._properties(photo, sighting, verdict.labels),
            "datasetName": self._dataset_name,
            **self._location(photo),
        }

    def _urn(self, name: str) -> str:
        return uuid.uuid5(self._namespace, name).urn

    def _properties(self, photo: Photo, sighting: StudyMatch, labels: tuple[str, ...]) -> str:
        properties: dict[str, object] = {"photo": photo.id, "judgedAs": sighting.unit}
        if sighting.verdict.for_event:
            properties["frames"] = len(sighting.frame_ids)
        if labels:
            properties["labels"] = labels
        if self._snapshot.not_indexed:
            properties["coverage"] = describe_coverage(self._snapshot.not_indexed)
        return json.dumps(properties, ensure_ascii=False)

    def _location(self, photo: Photo) -> Occurrence:
        location: Occurrence = {"locationID": photo.site}
        if photo.latitude is not None:
            location["decimalLatitude"] = _decimal(photo.latitude)
            location["decimalLongitude"] = _decimal(photo.longitude or 0)
            location["geodeticDatum"] = "EPSG:4326"
            if not self._snapshot.hider:  # The centre of a cell may be in another country.
                position = (photo.latitude, photo.longitude or 0)
                location["countryCode"] = time_zones.country_code(position)
            if (photo.uncertainty_m or 0) > 0:  # Darwin Core allows no zero here.
                location["coordinateUncertaintyInMeters"] = photo.uncertainty_m
        hider = self._snapshot.hider
        if hider:
            generalisation = f"Coordinates are the centre of a {hider.grid:g}° cell."
            location["dataGeneralizations"] = generalisation
            location["informationWithheld"] = "Exact coordinates, site names and file names."
        return location


def _basis_of_record(photo: Photo) -> str:
    """Darwin Core calls a photograph a machine's observation, unless a person is known to be there.

    Many traps write no make, so it is the other cameras that have to be recognised.
    """
    is_from_inaturalist = photo.taxon is not None or photo.inat_id is not None
    is_hand_held = not photo.site and _HAND_HELD_CAMERA.search(photo.camera or "")
    return "HumanObservation" if is_from_inaturalist or is_hand_held else "MachineObservation"


def _decimal(degrees: float) -> str:
    """Spell a coordinate to a centimetre, and never as 5e-05."""
    return f"{degrees:.7f}".rstrip("0").rstrip(".")


def _on_one_line(value: object) -> object:
    """GBIF's tools take each line of the file for a record."""
    return " ".join(value.splitlines()) if isinstance(value, str) else value
