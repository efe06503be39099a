"""The matches as points, in GeoJSON (RFC 7946)."""

import json
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.disk import exporting
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.review.exports.photo_rows import PhotoRow, PhotoRows
from fieldsearch.review.exports.study_snapshot import StudyMatch, StudySnapshot
from fieldsearch.search.csv_export import describe_coverage


def write(snapshot: StudySnapshot, path: Path) -> int:
    """Write a feature for each match, and return how many have a position.

    A match without a position is kept, with a null geometry.
    """
    sightings = snapshot.sightings
    maker = PhotoRows(snapshot)
    coverage = describe_coverage(snapshot.not_indexed)
    photos = snapshot.photos([sighting.photo_id for sighting in sightings], "Exporting")
    features = [
        _feature(maker.row(photo, sighting.verdict), sighting, coverage)
        for photo, sighting in zip(photos, sightings, strict=True)
    ]
    unplaced = sum(feature["geometry"] is None for feature in features)
    if unplaced:
        snapshot.note(f"Matches that have no position: {unplaced:,}.")
    document = {
        "type": "FeatureCollection",
        "generator": EXPORT_MARK,
        "coverage": coverage,
        "features": features,
    }
    with exporting(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return len(features) - unplaced


def _feature(row: PhotoRow, sighting: StudyMatch, coverage: str) -> dict[str, Any]:
    properties = {
        name: wording.printable(value) if isinstance(value, str) else value
        for name, value in row._asdict().items()
        if name not in ("latitude", "longitude")
    }
    properties |= {"unit": sighting.unit, "frames": len(sighting.frame_ids), "coverage": coverage}
    geometry = None
    if row.latitude is not None:
        geometry = {"type": "Point", "coordinates": [row.longitude, row.latitude]}
    return {"type": "Feature", "id": row.id, "geometry": geometry, "properties": properties}
