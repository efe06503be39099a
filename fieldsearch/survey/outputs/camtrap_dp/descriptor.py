"""A package's `datapackage.json`, and the columns of its tables, as Camtrap DP 1.0.2 has them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.reports.hidden_places import PlaceHider
from fieldsearch.survey.outputs.camtrap_dp.deployments import PackageDeployment
from fieldsearch.survey.outputs.camtrap_dp.project import Project
from fieldsearch.survey.outputs.photo_contents import RecordedSpecies

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
# A table has to have all its columns, in this order.
TABLES = {
    "deployments": (
        "deploymentID",
        "locationID",
        "locationName",
        "latitude",
        "longitude",
        "coordinateUncertainty",
        "deploymentStart",
        "deploymentEnd",
        "setupBy",
        "cameraID",
        "cameraModel",
        "cameraDelay",
        "cameraHeight",
        "cameraDepth",
        "cameraTilt",
        "cameraHeading",
        "detectionDistance",
        "timestampIssues",
        "baitUse",
        "featureType",
        "habitat",
        "deploymentGroups",
        "deploymentTags",
        "deploymentComments",
    ),
    "media": (
        "mediaID",
        "deploymentID",
        "captureMethod",
        "timestamp",
        "filePath",
        "filePublic",
        "fileName",
        "fileMediatype",
        "exifData",
        "favorite",
        "mediaComments",
    ),
    "observations": (
        "observationID",
        "deploymentID",
        "mediaID",
        "eventID",
        "eventStart",
        "eventEnd",
        "observationLevel",
        "observationType",
        "cameraSetupType",
        "scientificName",
        "count",
        "lifeStage",
        "sex",
        "behavior",
        "individualID",
        "individualPositionRadius",
        "individualPositionAngle",
        "individualSpeed",
        "bboxX",
        "bboxY",
        "bboxWidth",
        "bboxHeight",
        "classificationMethod",
        "classifiedBy",
        "classificationTimestamp",
        "classificationProbability",
        "observationTags",
        "observationComments",
    ),
}


def describe_package(
    project: Project,
    deployments: Sequence[PackageDeployment],
    species: Iterable[RecordedSpecies],
    levels: Iterable[str],
    hider: PlaceHider | None,
) -> dict[str, Any]:
    """Return the content of `datapackage.json`.

    Args:
        project: What the user said of it.
        deployments: At least one.
        species: Those that the observations name.
        levels: The observations' levels: "event", "media" or both.
        hider: What hides the places, or None.
    """
    title = hider.text(project.title) if hider else project.title
    description = hider.note(project.description) if hider else project.description
    contact = {
        "title": project.contact,
        "email": project.email,
        "organization": project.organization,
        "role": "contact",
    }
    about_project = {
        "title": title,
        "description": description,
        "samplingDesign": project.sampling_design,
        "captureMethod": [project.capture_method],
        "individualAnimals": project.individual_animals,
        "observationLevel": sorted(levels),
    }
    names = {one.scientific_name for one in species}
    package = {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "title": title,
        "description": description,
        "created": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "sources": [{"title": EXPORT_MARK}],
        "resources": [_resource(name) for name in TABLES],
        "contributors": [_without_blanks(contact)],
        "project": _without_blanks(about_project),
        "spatial": _extent(deployments, hider),
        "temporal": {
            "start": min(one.span[0] for one in deployments).date().isoformat(),
            "end": max(one.span[1] for one in deployments).date().isoformat(),
        },
        "taxonomic": [{"scientificName": name} for name in sorted(names) if name],
    }
    if project.data_licence:
        package["licenses"] = [
            {"name": project.data_licence, "scope": "data"},
            {"name": project.media_licence, "scope": "media"},
        ]
    return _without_blanks(package | {"coordinatePrecision": hider.grid if hider else ""})


def _resource(name: str) -> dict[str, str]:
    return {
        "name": name,
        "path": f"{name}.csv",
        "profile": "tabular-data-resource",
        "format": "csv",
        "mediatype": "text/csv",
        "encoding": "utf-8",
        "schema": f"{_STANDARD}/{name}-table-schema.json",
    }


def _extent(deployments: Sequence[PackageDeployment], hider: PlaceHider | None) -> dict[str, Any]:
    """Return the box around the deployments, as GeoJSON."""
    positions = [hider.position(one.position) if hider else one.position for one in deployments]
    latitudes, longitudes = zip(*positions, strict=True)
    west, east = min(longitudes), max(longitudes)
    south, north = min(latitudes), max(latitudes)
    corners = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "bbox": [west, south, east, north], "coordinates": [corners]}


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value != ""}
