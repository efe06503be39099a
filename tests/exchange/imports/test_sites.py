"""Sites tables over several seasons and projects."""

import zipfile

import pytest

from fieldsearch import FieldsearchError
from fieldsearch.base.tables import Record
from fieldsearch.exchange.sites import utm_positions

Y23 = "2023-06-01 12:00:00"
Y24 = "2024-06-01 12:00:00"
HEADER = "folder,site,lat,lon,start,end,clock correction"
FIELDS = ("site", "latitude", "taken_at")
AT_FORD = ("Ford", 1, "2023-06-01T13:00:00")
AT_HILL = ("Hill", 2, "2024-06-01T12:00:00")
DATES_23 = "2023-05-01,2023-07-01"
DATES_24 = "2024-05-01,2024-07-01"


@pytest.mark.parametrize(
    ("first", "second", "first_row", "second_row"),
    [
        ("2023/cam1", "2024/cam1", "2023/cam1,Ford,1,1,,", "2024/cam1,Hill,2,2,,"),
        ("2023/cam1", "2024/cam1", "cam1,Ford,1,1,,", "cam1,Hill,2,2,,"),
        ("2023/cam1", "2024/cam1", f"cam1,Ford,1,1,{DATES_23}", f"cam1,Hill,2,2,{DATES_24}"),
        ("cam1", "cam1", f"cam1,Ford,1,1,{DATES_23}", f"cam1,Hill,2,2,{DATES_24}"),
        ("cam1", "cam1", "cam1,Ford,1,1,2023-05-01,", "cam1,Hill,2,2,2024-05-01,"),
        ("cam1", "cam1", "cam1,Ford,1,1,,", f"cam1,Hill,2,2,{DATES_24}"),
        ("cam1", "cam1", f"cam1,Ford,1,1,{DATES_23}", "cam1,Hill,2,2,,"),
    ],
)
def test_next_seasons_table_of_the_same_name_keeps_last_seasons_sites(
    survey, first, second, first_row, second_row
):
    survey.index({f"{first}/1.jpg": Y23})
    survey.sites("sites.csv", HEADER, f"{first_row},+1 h")
    survey.index({f"{second}/2.jpg": Y24})
    survey.sites("sites.csv", HEADER, f"{second_row},")
    assert survey.column(*FIELDS) == {f"{first}/1.jpg": AT_FORD, f"{second}/2.jpg": AT_HILL}

    survey.sites("sites.csv", HEADER, f"{second_row.replace('Hill', 'Ridge')},")
    assert survey.column("site") == {f"{first}/1.jpg": "Ford", f"{second}/2.jpg": "Ridge"}


def test_a_season_keeps_its_sites_when_the_next_takes_its_path(survey):
    survey.index({"now/cam1/1.jpg": Y23})
    survey.sites("sites.csv", HEADER, "cam1,Ford,1,1,,,+1 h")
    (survey.folder / "now").rename(survey.folder / "2023")
    survey.index({"now/cam1/2.jpg": Y24})
    survey.sites("sites.csv", HEADER, "cam1,Hill,2,2,,,")
    assert survey.column(*FIELDS) == {"2023/cam1/1.jpg": AT_FORD, "now/cam1/2.jpg": AT_HILL}


def test_a_table_imported_before_its_photos_keeps_them_from_the_next(survey):
    survey.sites("sites.csv", HEADER, "cam1,Ford,1,1,,,+1 h")
    survey.index({"2023/cam1/1.jpg": Y23})
    survey.index({"2024/cam1/2.jpg": Y24})
    survey.sites("sites.csv", HEADER, "cam1,Hill,2,2,,,")
    assert survey.column(*FIELDS) == {"2023/cam1/1.jpg": AT_FORD, "2024/cam1/2.jpg": AT_HILL}


def test_a_corrected_table_replaces_its_rows_until_it_is_undone(survey):
    survey.index({"cam1/1.jpg": Y23, "cam2/2.jpg": Y23, "cam3/3.jpg": Y23})
    wrong = ["cam1,Ford,9,9,2022-05-01,2022-07-01,", "cma2,Pond,,,,,", "cam3,Mire,,,,,"]
    survey.sites("sites.csv", HEADER, *wrong)
    as_first = survey.column(*FIELDS)
    report = survey.sites("sites.csv", HEADER, f"cam1,Ford,1,1,{DATES_23},+1 h", "cam2,Pond,,,,,")
    assert survey.column("site") == {"cam1/1.jpg": "Ford", "cam2/2.jpg": "Pond", "cam3/3.jpg": None}
    assert survey.efforts().keys() == {"Ford", "Pond"}
    assert survey.nights()["Ford"] == 61
    survey.collection.undo_import(report.id)
    assert survey.column(*FIELDS) == as_first


@pytest.mark.parametrize("place", ["sites.csv", "tables/sites.csv"])
def test_a_table_keeps_to_the_project_that_it_lies_in(survey, place):
    survey.index({"otters/cam1/1.jpg": Y23, "wolves/cam1/1.jpg": Y24, "wolves/cam2/2.jpg": Y24})
    report = survey.sites(f"otters/{place}", HEADER, "cam1,Ford,1,1,,,+1 h", "cam2,Pond,,,,,")
    assert "another project's" in report.unmatched[0].reason
    survey.index({"lynx/cam1/1.jpg": Y24})
    assert set(survey.column("site").values()) == {"Ford", None}
    survey.sites(f"wolves/{place}", HEADER, "cam1,Hill,2,2,,,")
    assert survey.column("site") == {
        "otters/cam1/1.jpg": "Ford",
        "wolves/cam1/1.jpg": "Hill",
        "wolves/cam2/2.jpg": None,
        "lynx/cam1/1.jpg": None,
    }


def test_tables_kept_elsewhere_do_not_move_each_others_folders(survey):
    survey.index({"otters/cam1/1.jpg": Y23}, "otters")
    survey.sites("otters.csv", HEADER, "cam1,Ford,1,1,,,+1 h")
    survey.index({"wolves/cam1/1.jpg": Y24}, "wolves")
    assert survey.column("site")["wolves/cam1/1.jpg"] is None
    survey.sites("wolves.csv", HEADER, "cam1,Hill,2,2,,,")
    assert survey.column(*FIELDS) == {"otters/cam1/1.jpg": AT_FORD, "wolves/cam1/1.jpg": AT_HILL}
    survey.sites("otters.csv", HEADER, "cam1,Weir,1,1,,,")
    assert survey.column("site") == {"otters/cam1/1.jpg": "Weir", "wolves/cam1/1.jpg": "Hill"}


def test_a_folder_that_two_projects_have_is_reported_until_one_is_chosen(survey):
    survey.index({"otters/cam1/1.jpg": Y23}, "otters")
    survey.index({"wolves/cam1/1.jpg": Y23}, "wolves")
    report = survey.sites("sites.csv", "folder,site", "cam1,Ford")
    assert "--in FOLDER" in report.unmatched[0].reason
    assert set(survey.column("site").values()) == {None}
    survey.sites("sites.csv", "folder,site", "cam1,Ford", inside=survey.folder / "otters")
    assert survey.column("site") == {"otters/cam1/1.jpg": "Ford", "wolves/cam1/1.jpg": None}
    assert len(survey.efforts()) == 1


def test_sites_follow_a_relinked_folder_even_under_a_new_name(survey):
    survey.index({"old/cam1/1.jpg": Y23}, "old/cam1")
    survey.sites("old/sites.csv", HEADER, "cam1,Ford,1,1,,,+1 h")
    (survey.folder / "new").mkdir()
    (survey.folder / "old/cam1").rename(survey.folder / "new/ford")
    survey.draw({"new/ford/2.jpg": Y23})
    survey.collection.relink(survey.folder / "old/cam1", survey.folder / "new/ford")
    assert survey.column(*FIELDS) == {"new/ford/1.jpg": AT_FORD, "new/ford/2.jpg": AT_FORD}


def test_a_site_has_one_spelling_across_tables_labels_and_deployments(survey):
    survey.index({"a/1.jpg": Y23, "b/2.jpg": Y23, "3.jpg": Y23, "4.jpg": Y23})
    rows = ["a,Old Ford,2023-06-01,2023-06-03", "b,old ford,2023-06-01,2023-06-04"]
    table = survey.sites("sites.csv", "folder,site,start,end", *rows)
    survey.labels("labels.csv", "file,site", "3.jpg,OLD_FORD")
    survey.package("dp", ["d,old Ford,2023-05-28,2023-06-02"], ["d,2023-06-01T12:00:00,4.jpg"])
    assert set(survey.column("site").values()) == {"Old Ford"}
    assert survey.nights() == {"Old Ford": 7}
    survey.collection.undo_import(table.id)
    assert set(survey.column("site").values()) == {"OLD_FORD", None}


def test_a_table_of_stations_reaches_photos_by_their_labels_or_their_folder(survey):
    survey.index({"card/1.jpg": Y23, "card/2.jpg": "2023-07-01 09:00:00", "Mill-23/3.jpg": Y23})
    survey.labels("card/images.csv", "file,site", "1.jpg,Weir 01/06/23", "2.jpg,weir")
    report = survey.sites(
        "deployments.csv",
        "project_id,deployment_id,placename,longitude,latitude,start_date,end_date,camera_name",
        "1,Weir 01/06/23,Weir,-4.2,52.4,2023-06-01 00:00:00,2023-07-01 00:00:00,cam7",
        "1,Mill-23,Mill,-4,52,2023-06-01 00:00:00,2023-06-11 00:00:00,cam8",
    )
    assert (report.matched, report.photos) == (2, 3)
    assert survey.column("site", "latitude") == {
        "card/1.jpg": ("weir", 52.4),
        "card/2.jpg": ("weir", 52.4),
        "Mill-23/3.jpg": ("Mill", 52),
    }
    assert survey.nights() == {"weir": 30, "Mill": 10}


def test_a_second_table_adds_to_a_site_what_the_first_lacked(survey):
    survey.index({"K1/1.jpg": Y23})
    survey.sites("places.csv", "station,lat,lon,clock correction", "K1,1,1,+1 h")
    survey.sites("dates.csv", "station,start,end", f"K1,{DATES_23}")
    survey.sites("better places.csv", "station,lat,lon", "K1,3,3")
    assert survey.column(*FIELDS) == {"K1/1.jpg": ("K1", 3, "2023-06-01T13:00:00")}
    assert survey.nights() == {"K1": 61}


def test_an_impossible_time_costs_only_that_photos_time(survey):
    survey.sites("sites.csv", "folder,site,clock correction", "cam,Ford,+2 days")
    survey.index({"cam/1.jpg": "9999-12-31 12:00:00", "cam/2.jpg": Y23, "cam/3.jpg": Y23})
    # As the first release stored a camera's impossible offset.
    impossible = "2023-06-01T12:00:00+24:00"
    survey.collection.engine.store.db.run(
        "UPDATE photos SET camera_time = ?1, taken_at = ?1, overridden = NULL WHERE id = 3",
        impossible,
    )
    survey.sites("sites.csv", "folder,site,clock correction", "cam,Ford,+1 day")
    times = survey.column("taken_at")
    assert times.pop("cam/1.jpg") in (None, "9999-12-31T12:00:00")
    assert set(times.values()) == {"2023-06-02T12:00:00"}


def test_several_bad_cells_are_named_at_once(survey):
    with pytest.raises(FieldsearchError) as refusal:
        survey.sites("s.csv", HEADER, "a,A,91,1,soon,,", "b,B,,,,,", "c,C,,,,,5", ",D,,,,,")
    for cause in ("line 2: latitude", "line 2: start", "line 4: the clock", "line 5: folder"):
        assert cause in str(refusal.value)


def utm_record(zone, easting, northing):
    return Record("t", 2, {"utm zone": zone, "easting": easting, "northing": northing})


@pytest.mark.parametrize(
    ("zone", "easting", "northing", "expected"),
    [
        ("33U", "389000", "5412000", (48.85103, 13.4869)),
        ("33 N", "389 000", "5.412.000", (48.85103, 13.4869)),
        ("EPSG:32633", "389000,0", "5.412e+06", (48.85103, 13.4869)),
        # On a zone's middle meridian, a degree near the equator is 110,530 m of northing.
        ("36M", "500000", "9889470", (-1, 33)),
        ("36S", "500000", "9889470", (-1, 33)),
        ("32736", "500000", "9889470", (-1, 33)),
        ("10S", "500000", "4094872", (37, -123)),
    ],
)
def test_utm_becomes_degrees(zone, easting, northing, expected):
    position = utm_positions.position(utm_record(zone, easting, northing))
    assert position == pytest.approx(expected, abs=0.0001)


@pytest.mark.parametrize(
    ("zone", "easting", "northing", "cause"),
    [
        ("33", "389000", "5412000", "names no hemisphere"),
        ("18S", "500000", "4300000", "may mean south"),
        ("33U", "5412000", "389000", "swapped"),
        ("33U", "389000", "412000", "not in the band U"),
        ("61N", "389000", "5412000", "the UTM zone is"),
        ("33U", "389000", "", "only the easting"),
    ],
)
def test_a_doubtful_utm_position_is_refused(zone, easting, northing, cause):
    with pytest.raises(FieldsearchError, match=cause):
        utm_positions.position(utm_record(zone, easting, northing))


def test_real_station_tables(survey, data):
    days = {"StationA": "2009-04-21", "StationB": "2009-04-05", "StationC": "2009-04-06"}
    survey.index({f"{station}/1.jpg": f"{day} 00:40:00" for station, day in days.items()})
    report = survey.collection.import_sites(data / "peers/camtrapR/camtraps.csv")
    assert "UTM zone is not given" in report.describe()
    assert survey.nights() == {"StationA": 42, "StationB": 43, "StationC": 38}
    deployments = data / "peers/wildlife-insights/deployments.csv"
    [row] = survey.collection.import_sites(deployments, preview=True).preview
    assert (row["site"], row["latitude"]) == ("Río Trubia 04/04/2024", 43.321849)


def test_a_download_gives_its_deployments_and_a_total_is_no_site(survey, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as download:
        download.writestr("wi/images.csv", "deployment_id,location\nWeir,https://example.org/1\n")
        download.writestr("wi/deployments.csv", "deployment_id,lat,lon\nWeir,1,2\nTotal,1,2\n")
    report = survey.collection.import_sites(tmp_path / "download.zip", preview=True)
    assert [(row["site"], row["longitude"]) for row in report.preview] == [("Weir", 2)]


def test_a_table_of_stations_completes_a_table_of_folders(survey):
    survey.index({"cam1/1.jpg": Y23, "cam1/lost.jpg": Y23})
    (survey.folder / "cam1/lost.jpg").unlink()
    survey.collection.refresh()
    survey.sites("folders.csv", "folder,site", "cam1,Ford")
    survey.sites("stations.csv", "site,lat,lon,start,end,correction", f"ford,1,1,{DATES_23},1 h")
    photos = survey.collection.photos()
    assert [(photo.site, photo.latitude, photo.taken_at) for photo in photos] == [AT_FORD] * 2
    assert survey.nights() == {"Ford": 61}
