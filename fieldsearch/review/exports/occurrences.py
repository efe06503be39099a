"""The matches as places: GeoJSON, and Darwin Core occurrences."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import replacing, require_replaceable
from fieldsearch.base.errors import QueryError
from fieldsearch.base.tables import write_table
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.store import datasets

_TERMS = (
    *("occurrenceID", "basisOfRecord", "scientificName", "eventDate", "eventID", "locationID"),
    *("decimalLatitude", "decimalLongitude", "geodeticDatum", "coordinateUncertaintyInMeters"),
    *("vernacularName", *datasets.RANKS, "occurrenceStatus", "identifiedBy", "dateIdentified"),
    *("associatedMedia", "license", "rightsHolder", "occurrenceRemarks", "dynamicProperties"),
    *("datasetName", "dataGeneralizations", "informationWithheld"),
)


def write_geojson(findings: StudySnapshot, path: Path) -> int:
    """A match without a position is kept, with a null geometry."""
    require_replaceable(path, (".geojson", ".json"))
    features = []
    for photo in findings.photos(findings.matches, "Exporting"):
        row = {
            n: wording.printable(v) if type(v) is str else v for n, v in findings.row(photo).items()
        }
        point = {"type": "Point", "coordinates": [row.pop("longitude"), row.pop("latitude")]}
        geometry = None if photo.latitude is None else point
        features.append(
            {"type": "Feature", "id": photo.id, "geometry": geometry, "properties": row}
        )
    if lacking := sum(each["geometry"] is None for each in features):
        findings.notes.append(f"Matches that have no position: {lacking:,}.")
    with replacing(path) as scratch:
        document = {"type": "FeatureCollection", "features": features}
        scratch.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return len(features) - lacking


def write_core(findings: StudySnapshot, path: Path) -> int:
    rows = list(_occurrences(findings))
    if nameless := sum(not row["scientificName"] for row in rows):
        raise QueryError(
            f"Darwin Core needs a scientific name, and {nameless:,} of the matches have none, or "
            "several. Give the name of the study's subject (--scientific-name), or import labels."
        )
    if undated := sum(not row["eventDate"] for row in rows):
        findings.notes.append(f"Occurrences without a date, which GBIF requires: {undated:,}.")
    write_table(path, _TERMS, ([*map(row.get, _TERMS)] for row in rows))
    return len(rows)


def _occurrences(findings: StudySnapshot) -> Iterator[dict[str, object]]:
    """One for each photo. The photos of a burst share an `eventID`."""
    db, definition = findings.collection.engine.store.db, findings.study.record.definition
    species, licences = datasets.all_species(db), dict(datasets.all_licences(db).values())
    study = uuid.UUID(definition.uuid)
    # Unlike a photo's id, its subject's stays the same if the collection is indexed again.
    subjects = {e.photo_id: e.subject for e in reversed([*findings.study.record.log.entries()])}
    for original in findings.photos(findings.matches, "Exporting"):
        photo, said = findings.discreet(original), findings.verdicts[original.id]
        own = photo.taxon or (photo.species[0] if len(photo.species) == 1 else None)
        name = findings.scientific_name or own
        row: dict[str, object] = {
            "occurrenceID": uuid.uuid5(study, f"photo {subjects[photo.id]}").urn,
            "basisOfRecord": "MachineObservation" if photo.site else "HumanObservation",
            "scientificName": name,
            "eventDate": photo.taken_at,
            "eventID": uuid.uuid5(study, f"event {findings.events[photo.id]}").urn,
            "locationID": photo.site,
            "occurrenceStatus": "present",
            "identifiedBy": said.reviewer,
            "dateIdentified": said.time[:10],
            "associatedMedia": photo.path.name,
            "license": licences.get(photo.licence or "") or photo.licence,
            "rightsHolder": photo.rights_holder,
            "occurrenceRemarks": said.note,
            "dynamicProperties": json.dumps({"labels": said.labels}) if said.labels else None,
            "datasetName": definition.name,
        }
        if name == photo.taxon:
            lineage = species[int(findings.columns.taxon[photo.id])].lineage if name else ()
            row |= {
                "vernacularName": photo.common_name,
                **dict(zip(datasets.RANKS, lineage, strict=False)),
            }
        if photo.latitude is not None:
            row |= {"decimalLatitude": photo.latitude, "decimalLongitude": photo.longitude}
            metres = photo.uncertainty_m if (photo.uncertainty_m or 0) > 0 else None
            row |= {"geodeticDatum": "EPSG:4326", "coordinateUncertaintyInMeters": metres}
        if findings.coarsen:
            row["dataGeneralizations"] = (
                f"Coordinates are the centre of a {findings.coarsen:g}° cell."
            )
            row["informationWithheld"] = "Exact coordinates, site names and file names."
        yield row
