import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from fieldsearch import Filters
from fieldsearch.base.errors import QueryError
from fieldsearch.survey import Period, Station, StationPeriod, Survey, outputs
from tests.support.exports import leave_unindexed, rows_of


def rows(survey, species="red fox", **choices):
    history = outputs.detection_history(survey.collection, species, days=2, **choices)
    return dict(zip(history.sites, history.detections, strict=True))


def test_the_history_and_its_effort_match_cell_for_cell(survey, tmp_path):
    for _ in range(2):
        exported = outputs.export_detections(
            survey.collection, tmp_path / "deer.csv", "Capreolus capreolus", days=1
        )
    hill, ford = ([*row.values()] for row in rows_of(exported.path))
    assert hill == ["Badgerhill", "NA", "0", "0", "0", "NA", "0", "1", "0", "NA"]
    assert ford == ["Otterford", "0", "0", "0", "1", "0", "0", "0", "0", "0"]
    effort = rows_of(tmp_path / "deer-effort.csv")[0]
    assert list(effort)[:2] == ["Station", "2024-05-01"]
    assert [float(cell) for cell in [*effort.values()][1:]] == [0, 0.5, 1, 0.5, 0, 0.5, 1, 0.5, 0]


def test_each_site_can_begin_on_its_own_first_day(survey):
    assert rows(survey, "roe deer", first_day="site")["Badgerhill"] == [0, 0, 1, 0, None]


def test_an_unidentified_event_leaves_its_occasion_open(survey, traps):
    traps.index({"ford/new.jpg": "2024-05-07 03:00:00"})
    assert rows(survey)["Otterford"] == [1, 0, 0, None, 0]
    assert rows(survey, unidentified_as_absent=True)["Otterford"] == [1, 0, 0, 0, 0]
    survey.identify("unidentified", traps.folder / "ford/new.jpg")
    history = outputs.detection_history(survey.collection, "red fox", days=2)
    assert history.detections[1] == [1, 0, 0, 0, 0]
    assert "marked “unidentified”" in history.notes[0]


@pytest.mark.parametrize("filters", [None, Filters(date_from="2024")])
def test_an_undated_photo_could_be_of_any_occasion(survey, traps, filters):
    traps.index({"ford/undated.jpg": None})
    assert rows(survey, filters=filters) == {
        "Badgerhill": [0, 0, 0, 0, None],
        "Otterford": [1, None, None, None, None],
    }
    survey.identify("blank", traps.folder / "ford/undated.jpg")
    assert rows(survey, filters=filters)["Otterford"] == [1, 0, 0, 0, 0]


def test_a_site_that_is_still_being_indexed_has_no_zero(survey, traps):
    leave_unindexed(survey.collection, traps.folder / "ford", 2)
    assert rows(survey)["Otterford"] == [1, None, None, None, None]


def test_a_damaged_photo_is_mentioned(survey, traps):
    (traps.folder / "ford/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0 cut off")
    survey.collection.refresh()
    assert "skipped 1 file" in outputs.detection_history(survey.collection, "red fox").notes[0]


def test_a_folder_filter_does_not_make_another_camera_s_photos_absent(survey, traps):
    traps.index({"ford/second/fox.jpg": "2024-05-07 03:00:00"})
    survey.identify("red fox", traps.folder / "ford/second/fox.jpg")
    found = rows(survey, filters=Filters(folders=traps.folder / "ford/second"))
    assert found == {"Otterford": [None, None, None, 1, None]}


def test_what_would_give_false_zeros_is_refused(survey):
    with pytest.raises(QueryError, match="Did you mean red fox"):
        rows(survey, "red fix")
    with pytest.raises(QueryError, match="Include people"):
        rows(survey, "person")
    with pytest.raises(QueryError, match="would look absent"):
        rows(survey, filters=Filters(hours="18-6"))
    with pytest.raises(QueryError, match="start and an end"):
        rows(survey, filters=Filters(date_from="2025"))


def test_effort_with_overlaps_and_downtime_agrees_with_counting_hours(traps):
    traps.index({"cam/1.jpg": "2024-01-30 12:00:00"})
    survey = Survey(traps.collection)
    survey.species.add("red fox")
    first_hour = datetime(2024, 1, 25)
    chance = random.Random(1)
    station_id = None

    def draw(most_hours):
        start = chance.randrange(300)
        return range(start, start + chance.randrange(1, most_hours))

    def ends(hours):
        return [(first_hour + timedelta(hours=h)).isoformat() for h in (hours.start, hours.stop)]

    for _ in range(15):
        periods = [range(100, 160), *(draw(150) for _ in range(chance.randrange(3)))]
        outages = [draw(40) for _ in range(chance.randrange(3))]
        days = chance.randrange(1, 5)
        station = Station(
            name="Cam",
            folders=(traps.folder / "cam",),
            periods=tuple(StationPeriod(*ends(hours)) for hours in periods),
            outages=tuple(Period(*ends(hours)) for hours in outages),
            id=station_id,
        )
        station_id = survey.stations.save(station).id

        watched = set().union(*periods).difference(*outages)
        hours = Counter((hour // 24 - min(watched) // 24) // days for hour in watched)
        expected = [hours[number] / 24 for number in range(max(hours) + 1)]
        history = outputs.detection_history(traps.collection, "red fox", days=days)
        assert history.effort == [pytest.approx(expected, abs=1e-4)]
