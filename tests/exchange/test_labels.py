"""Importing what researchers know, and filtering by it."""

import json
from datetime import time

import pytest

from fieldsearch import Box, FieldsearchError, Filters
from fieldsearch.base.tables import Record
from fieldsearch.exchange.labels import cells
from fieldsearch.filters.criteria import parse_hours
from tests.support import making, scenes

PHOTOS = {
    "north/DCIM/1.jpg": "2023:06:01 23:30:00",
    "north/DCIM/2.jpg": "2023:06:01 23:30:20",
    "north/DCIM/3.jpg": "2023:07:20 12:00:00",
    "south/DCIM/1.jpg": "2023:06:02 05:59:59",
    "south/DCIM/4.jpg": None,
}


@pytest.fixture
def traps(collection, tmp_path):
    for seed, (name, taken) in enumerate(PHOTOS.items()):
        making.photo(tmp_path / "traps" / name, seed=seed, taken=taken)
    collection.add(tmp_path / "traps")
    return collection


@pytest.fixture
def given(tmp_path):
    def write(content, name=None):
        is_text = isinstance(content, str)
        path = tmp_path / (name or ("labels.csv" if is_text else "labels.json"))
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if is_text else json.dumps(content), "utf-8")
        return path

    return write


def passing(collection, **filters):
    found = collection.photos(Filters(**filters))
    return sorted(photo.path.parts[-3][0] + photo.path.stem for photo in found)


def test_a_table_is_previewed_imported_and_undone(traps, given):
    path = given(
        "Survey 2023;;;;\n\nRelativePath;File;Art;Lat;Lon\n"
        "NORTH\\DCIM;1.JPG;Vulpes vulpes|Meles meles;-2,5;34,75\nsouth\\DCIM;4;empty;;\n"
    )
    before, mapping = list(traps.photos()), {"species": "art"}
    report = traps.import_labels(path, columns=mapping, preview=True)
    assert (report.matched, report.unmentioned, report.columns["folder"]) == (2, 3, "RelativePath")
    assert list(traps.photos()) == before
    number = traps.import_labels(path, columns=mapping).id
    assert passing(traps, species="meles_meles") == passing(traps, taxa="Vulpes") == ["n1"]
    assert passing(traps, box=Box(34, -3, 35, -2), subjects="animal") == ["n1"]
    assert passing(traps, subjects="blank") == ["s4"]
    assert traps.search("red", filters=Filters(subjects="animal")).notes == [
        "Left out for having no subject: 3 photos."
    ]
    assert traps.counts().labels["species"] == {"Meles meles": 1, "Vulpes vulpes": 1}
    with pytest.raises(FieldsearchError, match="The choices: Meles meles; Vulpes vulpes"):
        passing(traps, species="Lutra")
    traps.undo_import(number)
    assert list(traps.photos()) == before
    assert not traps.imports()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2.jpg"], ["n2"]),
        (["1.jpg"], []),
        (["DCIM/1.jpg"], []),
        (["west/DCIM/2.jpg"], []),
        (["D:\\field\\traps\\south\\DCIM\\1.JPG"], ["s1"]),
        (["/2022/south/DCIM/1.jpg", "/2023/south/DCIM/1.jpg"], []),
        (["traps/south/DCIM/1.jpg", "./north/DCIM/3.jpg"], ["n3", "s1"]),
    ],
)
def test_a_name_matches_one_photo_or_is_reported(traps, given, names, expected):
    report = traps.import_labels(given("file,site\n" + "".join(f"{n},here\n" for n in names)))
    assert len(report.unmatched) == len(names) - len(expected)
    assert (passing(traps, sites="here") if report.id else []) == expected


def test_a_folder_settles_an_ambiguous_name(traps, given, tmp_path):
    traps.import_labels(given("file,site\n1.jpg,A\n"), inside=tmp_path / "traps/north")
    traps.import_labels(given("file,site\n1.jpg,B\n", "traps/south/DCIM/beside.csv"))
    assert (passing(traps, sites="A"), passing(traps, sites="B")) == (["n1"], ["s1"])


def test_labels_outlive_renames_new_tags_and_edits(traps, given, tmp_path):
    traps.import_labels(given("file,species,date\n2.jpg,fox,2020-01-01\n"))
    path = (tmp_path / "traps/north/DCIM/2.jpg").rename(tmp_path / "traps/north/DCIM/9.jpg")
    for change in (making.retag, scenes.brighten):
        change(path)
        traps.refresh()
        [photo] = traps.photos(Filters(species="fox"))
        assert (photo.path, photo.taken_at) == (path, "2020-01-01")


def test_importing_a_file_again_replaces_what_it_said(traps, given):
    for species in ("fox", "badger"):
        traps.import_labels(given(f"file,species\n2.jpg,{species}\n"))
    assert traps.counts().labels["species"] == {"badger": 1}


def test_one_bad_row_imports_nothing_and_names_its_line(traps, given):
    with pytest.raises(FieldsearchError, match=r"labels\.csv, line 3: latitude is “512345”"):
        traps.import_labels(given("file,lat,lon\n2.jpg,1,2\n3.jpg,512345,2\n"))
    assert not traps.imports()


def test_coco_camera_traps(traps, given):
    images = [{"id": f"i{n}", "file_name": name, "location": 7} for n, name in enumerate(PHOTOS)]
    images[4] |= {"datetime": "2022-12-31 09:52:50", "seq_id": "s"}
    images[0] |= {"seq_id": "s"}
    marks = [{"image_id": "i0", "category_id": 5}, {"image_id": "i1", "category_id": 0}]
    marks += [{"image_id": "i2", "category_id": 6, "bbox": [1, 2, 3, 4]}]
    kinds = [{"id": 5, "name": "red_fox"}, {"id": 6, "name": "human"}]
    assert (
        traps.import_labels(
            given({"annotations": marks, "images": images, "categories": kinds})
        ).matched
        == 5
    )
    assert [passing(traps, subjects=s) for s in ("animal", "blank", "person")] == [
        ["n1"],
        ["n2"],
        ["n3"],
    ]
    assert passing(traps, species="Red fox", sites="7") == ["n1"]
    assert passing(traps, event_of=1) == ["n1", "s4"]


@pytest.mark.parametrize("form", ["batch", "list"])
def test_both_forms_of_megadetector(traps, given, form):
    def found(category, confidence):
        if form == "batch":
            return {
                "category": category,
                "conf": confidence,
                "classifications": [["0", 0.9]] * (category == "1"),
            }
        return {"category": {"1": "animal", "2": "person"}[category], "confidence": confidence}

    detections = [[found("1", 0.9), found("2", 0.8)], [found("1", 0.1)], [], None, None]
    images = [
        {"file": name, "detections": each} for name, each in zip(PHOTOS, detections, strict=True)
    ]
    path = given(
        images if form == "list" else {"images": images, "classification_categories": {"0": "fox"}}
    )
    assert "fainter ones: 1" in traps.import_labels(path).describe()
    assert [passing(traps, subjects=s) for s in ("animal", "person", "blank")] == [
        ["n1"],
        ["n1"],
        ["n2", "n3"],
    ]
    traps.import_labels(path, threshold=0.05)
    assert passing(traps, subjects="animal") == ["n1", "n2"]
    traps.import_labels(given("file,subject\n3.jpg,animal\n"))
    assert traps.counts().labels["subjects"] == {"animal": 3, "person": 1}


def test_camtrap_dp_links_an_events_observation_by_time(traps, given):
    given("deploymentID,locationName,latitude,longitude\n7,Ford,51.5,4.7\n", "dp/deployments.csv")
    given(
        "mediaID,deploymentID,timestamp,filePath,fileName\n"
        "a,7,2023-06-01T23:30:00+02:00,https://example.org/a/file,2.jpg\n"
        "b,7,2023-06-01T23:40:00+02:00,DCIM/3.jpg,NA\n",
        "dp/media.csv",
    )
    path = given(
        "deploymentID,mediaID,eventID,eventStart,eventEnd,observationType,scientificName\n"
        "7.0,,e,2023-06-01T21:29:00Z,2023-06-01T21:31:00Z,animal,Ardea cinerea\n",
        "dp/observations.csv",
    )
    traps.import_labels(path.parent)
    assert (passing(traps, sites="Ford"), passing(traps, species="Ardea")) == (["n2", "n3"], ["n2"])


def test_real_packages_and_results(collection, data):
    root = data / "formats"
    for folder in ("camtrap-dp/media", "ena24"):
        collection.add(root / folder)
    report = collection.import_labels(root / "camtrap-dp/datapackage.json")
    assert report.matched == 10
    assert len(report.unmatched) > 400
    [heron] = collection.browse(Filters(species="Ardea"), collapse="events")[:]
    assert (heron.group_size, heron.taken_at) == (10, "2021-04-11T20:43:09+01:00")
    assert heron.latitude
    seen = []
    for name in ("coco_annotations.json", "md_annotations.json", "labels.csv"):
        report = collection.import_labels(root / "ena24" / name)
        assert (report.matched, report.unmatched) == (21, [])
        seen.append({each.id for each in collection.photos(Filters(species="Virginia Opossum"))})
        collection.undo_import(report.id)
    assert seen[0] == seen[1] == seen[2] != set()


def test_sites_give_a_place_and_correct_the_clock(traps, given, tmp_path):
    path = given(
        "Folder,Site,Latitude,Longitude,Start,End,Clock correction\n"
        "north,Ford,2°30'S,34.75,25/05/2023,02/06/2023,+1:00\n"
        "E:\\old\\traps\\south,Hill,1.5,30,,,\nwest,Marsh,,,,,-2 days\n"
    )
    earlier = traps.import_sites(path)
    report = traps.import_sites(path)
    assert (report.matched, report.photos, report.unmatched[0].name) == (2, 5, "west")
    assert "outside its dates: 1 photo" in report.describe()
    first = traps.photo(1)
    assert (first.site, first.latitude, first.taken_at) == ("Ford", -2.5, "2023-06-02T00:30:00")
    assert (passing(traps, sites="ford"), passing(traps, sites="Hill")) == (
        ["n1", "n2"],
        ["s1", "s4"],
    )
    making.photo(tmp_path / "traps/west/DCIM/5.jpg", taken="2023:06:03 01:00:00")
    traps.refresh()
    assert [p.taken_at for p in traps.photos(Filters(sites="Marsh"))] == ["2023-06-01T01:00:00"]
    traps.undo_import(report.id)
    assert traps.photo(1) == first
    traps.undo_import(earlier.id)
    assert (traps.photo(1).taken_at, traps.photo(1).latitude) == ("2023-06-01T23:30:00", None)


def test_a_camera_that_moved_has_a_row_for_each_period(traps, given):
    rows = "folder,site,start,end\nnorth,Ford,2023-05-01,{}\nnorth,Pond,2023-07-01,2023-08-01\n"
    with pytest.raises(FieldsearchError, match="line 2 gives the same folder"):
        traps.import_sites(given(rows.format("2023-07-15")))
    traps.import_sites(given(rows.format("2023-06-30")))
    assert (passing(traps, sites="Ford"), passing(traps, sites="Pond")) == (["n1", "n2"], ["n3"])


def test_the_time_of_day_may_span_midnight(traps):
    assert parse_hours("6pm – 5:45") == (time(18), time(5, 45))
    assert passing(traps, hours=parse_hours("23:30-6")) == ["n1", "n2", "s1"]
    assert passing(traps, hours=parse_hours("6-23:30")) == ["n3"]


def test_the_command_line(cli, traps, given):
    path = given("Bild,tags,camera\n2.jpg,night; flash,Cam 7\nnone.jpg,,\n")

    def run(*arguments, **named):
        return cli("-c", traps.folder, *arguments, **named)

    assert "night; flash" in run("import", "labels", path, "--preview").output
    assert "none.jpg: No photo" in run("import", "labels", path, "--column", "file=Bild").output
    [hit] = run(
        "search", "red", "--keyword", "FLASH", "--camera", "cam 7", "--hours", "23-1", "--json"
    )
    assert hit["keywords"] == ["night", "flash"]
    run("import", "undo", run("import", "list", "--json")[0]["id"])
    assert (
        "Nothing was imported" in run("import", "labels", given("file\nx.jpg\n"), status=1).output
    )


@pytest.mark.parametrize(
    ("written", "others", "expected"),
    [
        ("2023:11:02 14:30:00", [], "2023-11-02T14:30:00"),
        ("2019-08-14 00:02:39 UTC", [], "2019-08-14T00:02:39+00:00"),
        ("2019-08-13 7:02:39 PM CDT", [], "2019-08-13T19:02:39"),
        ("2 Nov 2023 14:30 GMT+2", [], "2023-11-02T14:30:00+02:00"),
        ("November 2, 2023", [], "2023-11-02"),
        ("02.11.2023 14:30", ["25.11.2023"], "2023-11-02T14:30:00"),
        ("11/2/2023 2:30 PM", ["11/25/2023"], "2023-11-02T14:30:00"),
        ("45232.5", [], "2023-11-02T12:00:00"),
        ("02/11/2023", [], ValueError),
        ("25/11/23", [], ValueError),
        ("02/11/2023", ["25/11/2023", "11/25/2023"], ValueError),
        ("November 2023", [], ValueError),
        ("2023-02-30", [], ValueError),
        ("2023-13-02", [], ValueError),
    ],
)
def test_a_date_is_read_one_way_or_refused(written, others, expected):
    times = cells.Times([written, *others], None)
    if expected is ValueError:
        with pytest.raises(ValueError, match="which"):
            times.parse(written)
    else:
        assert times.parse(written) == expected


@pytest.mark.parametrize(
    "written", ["-2.5", "−2,5", "2.5 S", "S 2° 30\u2032", "2°30'0\"S", "-2 30", "-2.5E+00", "(2.5)"]
)
def test_a_latitude_as_people_write_it(written):
    assert cells.position(Record("t", 1, {"latitude": written, "longitude": "1"})) == (-2.5, 1)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("-1:30", -5400),
        ("+01:00:05", 3605),
        ("1,5 h", 5400),
        ("-1 day 2 hrs", -93_600),
        ("", 0),
        ("60", None),
        ("1 month", None),
    ],
)
def test_a_clock_correction_needs_its_unit(written, seconds):
    record = Record("t", 1, {"clock": written})
    if seconds is None:
        with pytest.raises(FieldsearchError, match="with its unit"):
            cells.duration(record, "clock")
    else:
        assert cells.duration(record, "clock") == seconds
