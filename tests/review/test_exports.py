import csv
import json
import re
from datetime import date

import numpy as np
import pytest
from PIL import Image

from fieldsearch import Cancelled, Collection, FieldsearchError, Filters, Job, bench, review
from fieldsearch.filters.columns import DEGREE
from fieldsearch.media import decode
from fieldsearch.reports import world_map
from fieldsearch.reports.world_map import Points, View
from fieldsearch.review import Study
from fieldsearch.review.exports import KINDS
from tests.support import making
from tests.support.tiny_model import OTHER_KEY

NOTE = '=1+1 <script>alert("é")</script>'
# Folder, colour, time, and verdict. The first two are one event.
PHOTOS = (
    ("Eyrie", "red", "2024:05:02 10:00:00", "yes"),
    ("Eyrie", "red", "2024:05:02 10:00:09", "yes"),
    ("Eyrie", "red", "2024:06:03 23:30:00", "yes"),
    ("Eyrie", "green", "2024:06:04 08:00:00", "no"),
    ("Marsh", "red", "2024:05:05 09:00:00", "unsure"),
    ("Marsh", "blue", "2024:05:06 09:00:00", None),
)


@pytest.fixture
def study(collection, tmp_path):
    paths = [
        making.photo(
            tmp_path / "p" / site / f"{n}.jpg", colour, taken=taken, position=(-51.23456, 2.34567)
        )
        for n, (site, colour, taken, _) in enumerate(PHOTOS)
    ]
    making.retag(paths[0], b"at 51.23456 south")
    paths[0].write_bytes(paths[0].read_bytes() + b"\xff\xd8 a trailer, at 51.23456")
    collection.add(tmp_path / "p")
    sites = [("Eyrie", "2024-05-01", "2024-06-10"), ("Marsh", "2024-05-01", "2024-05-11")]
    collection.import_sites(making.table(tmp_path / "sites.csv", ("folder", "start", "end"), sites))
    made = Study(collection, "<i>Red</i>", create=True, reviewer="@me")
    results = made.search("red")
    for path, (*_, verdict) in zip(paths[:5], PHOTOS, strict=False):
        made.judge(path, verdict, among=results)
    made.judge(paths[2], "yes", labels=["ripe"], note=NOTE, among=results)
    return made


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def exported(study, kind, tmp_path, **choices):
    path = tmp_path / f"{kind}-{len(choices)}{KINDS[kind].suffix}"
    return review.export(study, kind, path, **choices).path


def test_the_table_tells_rejected_from_unseen_and_holds_no_formula(study, tmp_path):
    rows = rows_of(exported(study, "table", tmp_path))
    by_name = {row["path"][-5:]: row for row in rows}
    assert [by_name[f"{n}.jpg"]["verdict"] for n in range(6)] == [v or "unseen" for *_, v in PHOTOS]
    for row, hit in zip(rows, study.collection.search("red"), strict=True):
        assert (row["id"], row["rank"], row["score"]) == tuple(
            map(str, (hit.id, hit.rank, hit.score))
        )
    wanted = {
        "note": f"'{NOTE}",
        "reviewer": "'@me",
        "labels": "ripe",
        "site": "Eyrie",
        "query": "red",
    }
    assert by_name["2.jpg"].items() >= (wanted | {"model": "tiny", "latitude": "-51.23456"}).items()
    assert by_name["0.jpg"]["event"] == by_name["1.jpg"]["event"] != by_name["2.jpg"]["event"]
    assert len(rows_of(exported(study, "table", tmp_path, unseen=0))) == 5
    study.change(filters=Filters(sites="Marsh"))
    assert [row["in_study"] for row in rows_of(exported(study, "table", tmp_path))].count(
        "FALSE"
    ) == 4
    study.undo()
    assert [row["undone"] for row in rows_of(exported(study, "history", tmp_path))] == [
        "FALSE"
    ] * 5 + ["TRUE"]


def test_counts_give_their_denominators_and_events_per_trap_night(study, tmp_path):
    def counted():
        rows = rows_of(exported(study, "counts", tmp_path))
        return {(r["by"], r["name"], r["label"]): " ".join([*r.values()][3:]) for r in rows}

    found = counted()
    assert found["all", "", ""] == "6 5 3 1 1 1 2 50.0 0.04"
    assert found["site", "Eyrie", ""] == "4 4 3 1 0 0 2 40.0 0.05"
    assert found["site", "Marsh", ""] == "2 1 0 0 1 1 0 10.0 0.0"
    assert found["month", "2024-06", ""] == "2 2 1 1 0 0 1 9.5 0.105263"
    assert found["label", "ripe", "ripe"] == "6 5 1 4 0 1 1 50.0 0.02"
    assert found["taxon", "(unknown)", ""] == found["all", "", ""]
    study.change(filters=Filters(date_from=date(2024, 6, 1)))
    assert counted()["all", "", ""] == found["month", "2024-06", ""]


def test_camtrap_deployments_give_trap_nights_even_where_nothing_was_caught(collection, tmp_path):
    path = making.photo(tmp_path / "dp" / "a.jpg")
    period = ("2024-05-01T12:00:00+02:00", "2024-05-05T00:00:00+02:00")
    tables = {
        "deployments": (
            "deploymentID latitude longitude deploymentStart deploymentEnd",
            [(d, 1, 2, *period) for d in "AB"],
        ),
        "media": ("mediaID deploymentID timestamp filePath", [(1, "A", period[0], "a.jpg")]),
        "observations": (
            "deploymentID observationType mediaID scientificName",
            [("A", "animal", 1, "Lutra lutra")],
        ),
    }
    for name, (header, rows) in tables.items():
        making.table(path.with_name(f"{name}.csv"), header.split(), rows)
    collection.add(path.parent)
    collection.import_labels(path.parent)
    (study := Study(collection, "s", create=True)).judge(path, "yes")
    rows = rows_of(exported(study, "counts", tmp_path))
    nights = {row["name"]: (row["events"], row["trap_nights"]) for row in rows}
    assert nights == {"A": ("1", "3.5"), "B": ("0", "3.5")} | dict.fromkeys(
        ("", "Lutra lutra", "2024-05"), ("1", "7.0")
    )
    assert rows_of(exported(study, "darwin-core", tmp_path))[0]["scientificName"] == "Lutra lutra"


def test_geojson_and_darwin_core_hold_the_matches(study, tmp_path):
    features = json.loads(exported(study, "geojson", tmp_path).read_bytes())["features"]
    assert [each["geometry"]["coordinates"] for each in features] == [[2.34567, -51.23456]] * 3
    with pytest.raises(FieldsearchError, match="scientific name"):
        exported(study, "darwin-core", tmp_path)
    first, again = (
        rows_of(exported(study, "darwin-core", tmp_path, scientific_name="Aquila")) for _ in "12"
    )
    assert first == again and len({row["occurrenceID"] for row in first}) == 3
    assert len({row["eventID"] for row in first}) == 2
    assert {(r["basisOfRecord"], r["eventDate"][:4]) for r in first} == {
        ("MachineObservation", "2024")
    }


def test_inat24s_own_taxa_and_licences_are_exported(inat_collection, inat, tmp_path):
    study = Study(inat_collection, "s", create=True)
    study.judge(inat.paths["blue"][1], "yes")
    [row] = rows_of(exported(study, "darwin-core", tmp_path))
    wanted = {"scientificName": "Cyanocitta cristata", "family": "Corvidae", "license": "by/4.0/"}
    assert (
        row.items()
        >= (wanted | {"rightsHolder": "observer 1", "coordinateUncertaintyInMeters": ""}).items()
    )
    assert "Not copied: 1 photo" in review.export(study, "photos", tmp_path / "copies").describe()


def test_the_report_stands_alone_and_says_only_what_the_record_does(study, tmp_path):
    page = exported(study, "report", tmp_path).read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert [uri[:11] for uri in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:image/"] * 4
    assert "ranked by Model tiny for their similarity to “red”" in page and "into 2 events" in page
    assert "judged 5 photos: 3 matched, 1 did not and 1 could not be decided" in page
    assert "was not estimated" in page and "kappa" not in page and "linear model" not in page


def test_coarsening_leaves_no_trace_of_the_place_in_any_export(study, tmp_path):
    study.change(filters=Filters(sites="Eyrie"))
    for kind in KINDS:
        path = exported(study, kind, tmp_path, coarsen=0.1, scientific_name="Aquila")
        for file in filter(lambda each: each.is_file(), (path, *path.rglob("*"))):
            assert not re.search(rb"23456|34567|Eyrie|Marsh", file.read_bytes()), file
    for row in rows_of(tmp_path / "photos-2" / "photos.csv"):
        copy, original = (
            decode.load(tmp_path / "photos-2" / row["file"]),
            study.collection.photo(int(row["id"])),
        )
        assert (
            copy.metadata.position
            == pytest.approx((-51.25, 2.35))
            == (float(row["latitude"]), float(row["longitude"]))
        )
        assert (
            copy.metadata.taken_at == original.taken_at and 6500 < int(row["uncertainty_m"]) < 6700
        )
        assert copy.picture.tobytes() == decode.load(original.path).picture.tobytes()


def test_coarsened_copies_of_real_camera_files_look_the_same_and_keep_no_tags(
    collection, data, tmp_path
):
    collection.add(data / "formats")
    placed = {
        p.id: p
        for p in collection.photos()
        if p.latitude is not None or "rientation" in str(p.path)
    }
    (study := Study(collection, "s", create=True)).judge(placed.values(), "yes")
    rows = rows_of((folder := exported(study, "photos", tmp_path, coarsen=1)) / "photos.csv")
    assert len(rows) == len(placed) > 10
    for row in rows:
        copy, original = (
            decode.load(p, 64)
            for p in (folder / row["file"], collection.photo(int(row["id"])).path)
        )
        assert copy.size == original.size and copy.metadata.camera is None
        assert [round(each % 1, 6) for each in copy.metadata.position or ()] in ([], [0.5, 0.5])
        assert not Image.open(folder / row["file"]).info.keys() & {
            "xmp",
            "photoshop",
            "comment",
            "mp",
        }


def test_copies_are_exact_and_the_benchmark_runs_with_another_model(study, tmp_path):
    folder = exported(study, "photos", tmp_path)
    for row in rows_of(folder / "photos.csv"):
        assert (folder / row["file"]).read_bytes() == study.collection.photo(
            int(row["id"])
        ).path.read_bytes()
    data = exported(study, "inquire", tmp_path)
    with Collection(tmp_path / "elsewhere") as elsewhere:
        for task in ("fullrank", "rerank"):
            run = bench.run(elsewhere, bench.Settings(task, data, model=OTHER_KEY))
            assert [(r.text, r.relevant) for r in run.results] == [("red", 3), ("red, ripe", 1)]
            assert run.results[0].scores.ap == 1 and "partly labelled" in " ".join(run.remarks)


def test_a_cancelled_export_leaves_nothing_and_no_export_replaces_a_photo(study, tmp_path):
    (out := tmp_path / "out").mkdir()
    original = next((tmp_path / "p").rglob("*.jpg"))
    before = original.read_bytes()
    for kind in KINDS:
        with pytest.raises(FieldsearchError, match="exists"):
            review.export(study, kind, original, scientific_name="Aquila")
        if kind not in ("counts", "history"):
            job = Job(lambda progress: progress.done == progress.total and job.cancel())  # noqa: B023
            with pytest.raises(Cancelled):
                review.export(study, kind, out / kind, scientific_name="Aquila", job=job)
    assert not [*out.iterdir()] and original.read_bytes() == before


def points(*places):
    return Points(*(np.array(places, float).T * DEGREE).astype(np.int32))


def test_the_map_goes_over_the_date_line():
    fiji = points((179.5, -17), (-179.5, -16), (180, -16.5), (-180, -16.5))
    view = View.around(fiji, (600, 300))
    assert abs(view.longitude) == pytest.approx(180) and view.across * 600 < 5
    assert sorted(world_map.counts(view, fiji).ravel())[-4:] == [0, 1, 1, 2]
    box = view.box(0, 0, 600, 300)
    assert 177 < box.west < 179.5 and -179.5 < box.east < -177
    corners = points((-180, 90), (180, -90), (0, 0), (90, 0), (-90, 0))
    assert world_map.counts(View(0, 0, 999, (720, 360)).bounded(), corners).sum() == 5
    closer = view.zoomed(4, 100, 50)
    assert closer.place(100, 50)[1] == pytest.approx(view.place(100, 50)[1])


@pytest.mark.parametrize(
    ("longitude", "latitude", "is_land"),
    [
        (20, 5, True),
        (-30, 20, False),
        (-178, 67, True),
        (178, 67, True),
        (0, 67, False),
        (90, -85, True),
    ],
)
def test_land_is_where_it_should_be_at_any_zoom(longitude, latitude, is_land):
    nowhere = Points(np.empty(0, np.int32), np.empty(0, np.int32))
    for scale in (1e-4, 0.05):
        picture = world_map.draw(View(longitude, latitude, scale, (100, 100)), nowhere, nowhere)
        assert (
            "#{:02x}{:02x}{:02x}".format(*picture.getpixel((50, 50)))
            == world_map.COLOURS[0][is_land]
        )


def test_the_overview_counts_by_month_and_hour(study):
    found = review.overview(study.collection, study.browse(show="yes").ids)
    assert found.chosen.months[4:6] == [2, 1] and found.collection.months[4:6] == [4, 2]
    assert (found.chosen.hours[10], found.chosen.hours[23], sum(found.collection.hours)) == (
        2,
        1,
        6,
    )
