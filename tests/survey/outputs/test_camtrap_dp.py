import json
from dataclasses import replace

import pytest

from fieldsearch import Collection
from fieldsearch.base.errors import QueryError
from fieldsearch.survey import outputs
from tests.support.clips import write_clip
from tests.support.exports import bytes_in, rows_of

PROJECT = outputs.Project("Otterford survey", "AB", "targeted")
REFERENCES = {
    "https://specs.frictionlessdata.io/schemas/data-package.json": "data-package.json",
    "http://json.schemastore.org/geojson.json": "geojson.json",
}


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def errors_in(folder, data):
    """Check the descriptor against the official profile, and the tables with frictionless."""
    import frictionless
    import jsonschema
    import referencing

    schemas = data / "formats" / "camtrap-dp-schemas"
    registry = referencing.Registry()
    for address, name in REFERENCES.items():
        schema = read_json(data / "peers" / "camtrap-dp-references" / name)
        resource = referencing.jsonschema.DRAFT4.create_resource(schema)
        registry = registry.with_resource(address, resource)
    package = read_json(folder / "datapackage.json")
    profile = read_json(schemas / "camtrap-dp-profile.json")
    errors = list(jsonschema.Draft4Validator(profile, registry=registry).iter_errors(package))

    del package["profile"]  # It and the schemas are addresses, and the test stays offline.
    for resource in package["resources"]:
        resource["schema"] = read_json(schemas / resource["schema"].rpartition("/")[2])
    report = frictionless.Package(package, basepath=str(folder)).validate()
    return errors + report.flatten(["title", "note"])


@pytest.fixture
def varied(survey, traps):
    """It also has a clip, a species with no scientific name, and frames that differ."""
    write_clip(traps.folder / "hill/clip.mp4", seconds=2, taken_at="2024-05-07T20:00:00+0200")
    traps.index(
        {
            "ford/a..b.jpg": "2024-05-08 10:00:00",
            "ford/mouse.jpg": "2024-05-08 10:00:02",
            "ford/unseen.jpg": "2024-05-08 10:00:04",
        }
    )
    survey.species.add("small rodent")
    survey.identify("small rodent", traps.folder / "ford/mouse.jpg")
    survey.identify("red fox", traps.folder / "hill/clip.mp4", count=3, event=True)
    return survey


def test_the_package_is_valid_and_gives_a_new_collection_the_same_records(
    varied, traps, data, tmp_path
):
    project = replace(PROJECT, data_licence="CC0-1.0", media_licence="CC-BY-4.0", email="a@b.org")
    folder = outputs.export_camtrap_dp(varied.collection, tmp_path / "package", project).path
    assert errors_in(folder, data) == []

    with Collection(tmp_path / "other") as other:
        other.add(traps.folder)
        other.import_labels(folder)
        theirs = rows_of(outputs.export_records(other, tmp_path / "theirs.csv").path)
        their_nights = [site.trap_nights for site in outputs.summarise(other).sites]
    ours = rows_of(outputs.export_records(varied.collection, tmp_path / "ours.csv").path)
    for row in ours + theirs:
        del row["source"], row["identified_by"], row["id"]
    assert len(ours) == 6
    assert theirs == ours
    # Otterford's first photo came three hours before noon.
    assert their_nights == [4, 8.125]


def test_an_event_s_identification_is_one_observation_and_downtime_splits_a_deployment(
    survey, tmp_path
):
    folder = outputs.export_camtrap_dp(survey.collection, tmp_path / "package", PROJECT).path
    foxes = [row for row in rows_of(folder / "observations.csv") if row["count"] == "2"]
    assert [(row["observationLevel"], row["eventEnd"]) for row in foxes] == [
        ("event", "2024-05-01T09:00:05+02:00")
    ]
    ends = [row["deploymentEnd"] for row in rows_of(folder / "deployments.csv")]
    assert ends[:2] == ["2024-05-04T12:00:00+02:00", "2024-05-08T12:00:00+02:00"]


def test_a_coarsened_package_with_media_hides_places_and_people(varied, data, tmp_path):
    exported = outputs.export_camtrap_dp(
        varied.collection, tmp_path / "package", PROJECT, coarsen=0.1, with_media=True
    )
    assert errors_in(exported.path, data) == []
    for secret in (b"Otterford", b"Badgerhill", b"59.912", b"10.756", b"fox1.jpg", b"clip.mp4"):
        assert secret not in bytes_in(exported.path)
    media = rows_of(exported.path / "media.csv")
    for row in media:
        assert (exported.path / row["filePath"]).exists() == (row["filePublic"] == "true")
    private = [row["timestamp"] for row in media if row["filePublic"] == "false"]
    assert private == ["2024-05-06T12:00:00+02:00"]
    assert {row["fileMediatype"] for row in media} == {"image/jpeg", "video/mp4"}


def test_facts_are_asked_for_once_and_the_given_zone_wins(survey, tmp_path):
    with pytest.raises(QueryError, match=r"--title.*--contact.*--sampling-design"):
        outputs.export_camtrap_dp(survey.collection, tmp_path / "none")
    assert outputs.zones_of_sites(survey.collection) == ["Europe/Oslo"]
    outputs.export_camtrap_dp(survey.collection, tmp_path / "a", replace(PROJECT, time_zone="+1"))
    folder = outputs.export_camtrap_dp(survey.collection, tmp_path / "b").path
    assert rows_of(folder / "media.csv")[0]["timestamp"] == "2024-05-03T01:00:00+01:00"
    with pytest.raises(QueryError, match="not a time zone"):
        replace(PROJECT, time_zone="../Oslo")


def test_what_the_format_cannot_hold_is_named(survey, traps, tmp_path):
    when = "2024-05-03 10:00:00"
    traps.index({"ford/undated.jpg": None, "loose.jpg": when, "moor/1.jpg": when})
    traps.sites("more.csv", "folder,site", "moor,Moor")
    exported = outputs.export_camtrap_dp(survey.collection, tmp_path / "package", PROJECT)
    assert exported.count == 7
    for name in ("undated.jpg", "loose.jpg", "position: Moor"):
        assert name in exported.describe()
