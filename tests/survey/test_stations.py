import shutil
from dataclasses import replace

import pytest

from fieldsearch import Cancelled, Collection, Job
from fieldsearch.base.errors import QueryError
from fieldsearch.survey import Period, Station, StationPeriod
from fieldsearch.survey.clock_check import describe_correction, parse_correction
from tests.support.identifying import Traps
from tests.support.identifying import traps as traps

JUNE = StationPeriod("2023-06-01", "2023-06-11")
AT_THE_FORD = dict.fromkeys(("a1", "a2", "a3", "b1"), "Ford")
DAY = 24 * 3600


def ford(traps, **changes):
    return replace(Station("Ford", (traps.folder / "cam1",), 52.0, 21.0, (JUNE,)), **changes)


def test_a_station_gives_site_position_time_and_nights_and_can_be_undone(traps):
    stations = traps.survey.stations
    outage = Period("2023-06-07", "2023-06-09")
    saved = stations.save(ford(traps, outages=(outage,), correction_seconds=3600))
    traps.index({"cam1/later/d1.jpg": "2023-06-10 09:00:00"})
    assert traps.shown("site") == AT_THE_FORD | {"d1": "Ford"}
    assert traps.shown("latitude")["b1"] == 52
    assert traps.shown("taken_at")["d1"] == "2023-06-10T10:00:00"
    assert traps.nights() == {"Ford": 8}

    stations.remove(saved)
    assert traps.shown("site") == {}
    assert traps.shown("taken_at")["d1"] == "2023-06-10T09:00:00"
    assert stations.undo()
    assert stations.all() == [saved]
    assert stations.undo()
    assert traps.nights() == {}
    assert stations.redo()
    assert traps.nights() == {"Ford": 8}
    assert [(change.removed, change.stands) for change in stations.history()] == [
        (False, True),
        (True, False),
    ]


def test_saving_an_imported_site_changes_nothing_until_it_is_edited(traps):
    traps.sites(
        "sites.csv",
        "folder,site,latitude,longitude,start,end,clock correction",
        "cam1,Ford,52,21,2023-06-01,2023-06-11,+1 h",
        "cam2,Ford,52.5,21,2023-06-02,2023-06-21,-2 h",
    )
    fields = ("site", "latitude", "taken_at")
    before = traps.column(*fields)
    stations = traps.survey.stations
    saved = stations.save(stations.get("ford"))
    assert traps.column(*fields) == before
    assert traps.nights() == {"Ford": 20}

    shorter = (saved.periods[0], replace(saved.periods[1], end="2023-06-13"))
    stations.save(replace(saved, name="Weir", periods=shorter))
    assert set(traps.shown("site").values()) == {"Weir"}
    assert traps.nights() == {"Weir": 12}
    assert [station.name for station in stations.all()] == ["Weir"]
    stations.remove("Weir")
    assert traps.column(*fields) == before


def test_an_imported_site_whose_folder_was_renamed_keeps_its_photos_when_saved(traps):
    traps.sites("sites.csv", "folder,site,start,end", "cam1,Ford,2023-06-01,2023-06-11")
    (traps.folder / "cam1").rename(traps.folder / "ford")
    traps.collection.refresh()
    traps.survey.stations.save(traps.survey.stations.get("Ford"))
    assert traps.shown("site") == AT_THE_FORD


@pytest.mark.parametrize(("text", "seconds"), [("-1d 02:00", -26 * 3600), ("+1 h", 3600)])
def test_a_correction_can_be_typed_in_several_ways(text, seconds):
    assert parse_correction(text) == seconds


def test_a_station_wins_over_labels_and_later_tables(traps):
    traps.survey.stations.save(ford(traps))
    traps.labels("labels.csv", "file,site,latitude,longitude", "cam1/a1.jpg,Elsewhere,10,10")
    report = traps.sites("sites.csv", "folder,site", "cam1,Ford", "cam2,Ridge")
    assert "Your own stations win over the rows for Ford" in " ".join(report.notes)
    assert traps.shown("site") == AT_THE_FORD | {"c1": "Ridge", "c2": "Ridge"}
    assert traps.shown("latitude")["a1"] == 52


def test_a_site_from_a_package_can_be_edited_without_a_folder(traps):
    traps.package(
        "package",
        ["d1,Ford,2023-06-01T00:00:00,2023-06-11T00:00:00"],
        ["d1,2023-06-01T12:00:00,cam1/a1.jpg"],
    )
    stations = traps.survey.stations
    edited = replace(stations.get("Ford"), name="Weir", latitude=1.0, correction_seconds=60)
    stations.save(replace(edited, outages=(Period("2023-06-03", "2023-06-06"),)))
    assert traps.column("site", "latitude", "taken_at")["cam1/a1.jpg"] == (
        "Weir",
        1,
        "2023-06-01T12:01:00",
    )
    assert traps.nights() == {"Weir": 7}


def test_one_card_can_serve_two_stations_in_turn(traps):
    stations = traps.survey.stations
    first = stations.save(ford(traps, periods=(StationPeriod("2023-06-01", "2023-06-03"),)))
    with pytest.raises(QueryError, match="same folder at the same time"):
        stations.save(ford(traps, name="Weir"))
    stations.save(ford(traps, name="Weir", periods=(StationPeriod("2023-06-03", "2023-06-09"),)))
    assert traps.shown("site") == AT_THE_FORD | {"b1": "Weir"}
    assert not stations.outside_periods(first).photo_ids


def test_stations_survive_a_relink_and_a_collection_made_afresh(traps, tmp_path):
    traps.survey.stations.save(ford(traps))
    moved = traps.folder.rename(tmp_path / "moved")
    traps.collection.relink(traps.folder, moved)
    assert traps.survey.stations.get("Ford").folders == (moved / "cam1",)
    assert traps.shown("site") == AT_THE_FORD

    with Collection(tmp_path / "afresh") as afresh:
        shutil.copy(traps.collection.folder / "studies.db", afresh.folder)
        afresh.add(moved)
        assert Traps(afresh, moved).shown("site") == AT_THE_FORD


def test_a_cancelled_save_changes_nothing(traps):
    job = Job(lambda progress: job.cancel())
    with pytest.raises(Cancelled):
        traps.survey.stations.save(ford(traps), job=job)
    assert traps.survey.stations.all() == []
    assert traps.shown("site") == {}


@pytest.mark.parametrize(
    ("period", "correction"),
    [
        (StationPeriod("2024-05-28", "2024-06-20"), 366 * DAY),
        (StationPeriod("2023-06-01 12:30", "2023-06-20"), 3600),
        (StationPeriod("2023-09-10 08:00", "2023-09-20"), 101 * DAY - 4 * 3600),
        (StationPeriod("2023-06-01", "2023-06-02"), None),
    ],
)
def test_the_correction_that_is_offered_mends_the_photos(traps, period, correction):
    stations = traps.survey.stations
    draft = ford(traps, periods=(period,))
    outside = stations.outside_periods(draft)
    assert outside.photo_ids
    assert outside.correction_seconds == correction
    if correction:
        assert parse_correction(describe_correction(correction)) == correction
        saved = stations.save(replace(draft, correction_seconds=correction))
        assert not stations.outside_periods(saved).photo_ids
        assert traps.shown("site") == AT_THE_FORD


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": " "}, "needs a name"),
        ({"latitude": float("nan")}, "-90 to 90"),
        ({"longitude": None}, "both"),
        ({"periods": (StationPeriod("2023-06-31"),)}, "Write it as"),
        ({"periods": (StationPeriod("2023-06-02", "2023-06-01"),)}, "before its start"),
    ],
)
def test_an_impossible_station_is_refused(collection, tmp_path, changes, message):
    empty = Traps(collection, tmp_path)
    with pytest.raises(QueryError, match=message):
        empty.survey.stations.save(ford(empty, **changes))
