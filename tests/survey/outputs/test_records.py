from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from fieldsearch import Filters
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.survey import Sighting, outputs
from tests.support.exports import bytes_in, rows_of


def summarised(table):
    return [(one.site, one.species.name, one.seconds_since, one.count) for one in table.records]


def test_camtrapr_s_sample_photos_give_its_sample_table(traps, data, tmp_path):
    source = data / "peers" / "camtrapR"
    inputs = {
        f"{row['Station']}/{row['Species']}/{row['FileName']}": row
        for row in rows_of(source / "input_images.csv")
    }
    traps.index({name: row["DateTimeOriginal"] for name, row in inputs.items()})
    lines = [f"{name},{row['Station']},{row['Species']}" for name, row in inputs.items()]
    traps.labels("labels.csv", "file,site,species", *lines)

    exported = outputs.export_records(traps.collection, tmp_path / "records.csv", minutes=60)

    ours = rows_of(exported.path)
    theirs = rows_of(source / "recordTableSample.csv")
    assert list(ours[0])[: len(theirs[0])] == list(theirs[0])
    assert len(ours) == 39
    same = ("Station", "Species", "DateTimeOriginal", "Date", "Time", "delta.time.secs", "FileName")
    assert [[row[name] for name in same] for row in ours] == [
        [row[name] for name in same] for row in theirs
    ]
    assert "Still unidentified: 1 event." in exported.notes


@given(
    steps=st.lists(st.sampled_from([0, 1, 59, 60, 61, 900, 1799, 1800, 1801]), max_size=25),
    minutes=st.sampled_from([0, 0.5, 1, 30]),
    since=st.sampled_from(list(outputs.SINCE)),
)
def test_both_rules_agree_with_a_plain_reference(steps, minutes, since):
    moments = [sum(steps[: place + 1]) for place in range(len(steps))]
    expected = {}
    for moment in sorted(set(moments)):
        compared_with = moments if since == "last-record" else list(expected)
        earlier = [other for other in compared_with if other < moment]
        if not earlier:
            expected[moment] = 0
        elif moment - max(earlier) >= minutes * 60:
            expected[moment] = moment - max(earlier)

    starts = outputs.Independence(minutes, since).record_starts(moments)

    assert [(moments[place], passed) for place, passed in starts.items()] == list(expected.items())


def test_identifications_overrule_imports_and_people_are_left_out(survey):
    table = outputs.independent_records(survey.collection)
    assert summarised(table) == [
        ("Badgerhill", "roe deer", 0, 1),
        ("Otterford", "red fox", 0, 2),
        ("Otterford", "red fox", 1800, 1),
        ("Otterford", "roe deer", 0, 1),
    ]
    assert "People and vehicles are left out: 1 photo" in table.notes[0]
    with_people = outputs.independent_records(survey.collection, include_people=True)
    assert ("Otterford", "person", 0, 1) in summarised(with_people)


def test_the_collection_keeps_its_own_interval_apart_from_the_event_gap(survey):
    collection = survey.collection
    outputs.save_independence(collection, outputs.Independence(31, "last-independent"))
    assert collection.event_gap == 60
    assert len(outputs.independent_records(collection).records) == 3
    foxes = outputs.independent_records(
        collection, minutes=30, filters=Filters(species="vulpes vulpes")
    )
    assert [record.seconds_since for record in foxes.records] == [0, 1805]


def test_sexes_in_one_photo_are_added_up_and_other_species_are_filtered_out(survey, traps):
    deer = survey.species.get("roe deer")
    sightings = [Sighting(deer, 2, "female"), Sighting(deer, 1, "male"), "red fox"]
    survey.identify(sightings, traps.folder / "hill/deer.jpg")
    filters = Filters(species="roe deer", sites="Badgerhill")
    table = outputs.independent_records(survey.collection, filters=filters)
    assert summarised(table) == [("Badgerhill", "roe deer", 0, 3)]


def test_photos_without_a_time_or_site_are_neither_guessed_nor_dropped_silently(traps):
    noon = datetime(2024, 5, 1, 12)
    times = {"a/1.jpg": str(noon), "b/1.jpg": str(noon + timedelta(minutes=1)), "b/2.jpg": None}
    traps.index(times)
    traps.labels("labels.csv", "file,species", *(f"{name},fox" for name in times))
    table = outputs.independent_records(traps.collection)
    assert summarised(table) == [(None, "fox", 0, None)] * 2
    assert "no time of day: 1 photo" in table.notes[0]
    assert "2.jpg" in table.notes[0]
    assert table.notes[1].startswith("Without a site")


def test_a_coarsened_table_names_no_place_and_keeps_its_codes(survey, tmp_path):
    first = outputs.export_records(survey.collection, tmp_path / "a.csv", coarsen=0.1)
    second = outputs.export_records(survey.collection, tmp_path / "b.csv", coarsen=0.1)
    for secret in (b"ford", b"hill", b"59.912", b"10.756", b"fox1"):
        assert secret not in bytes_in(first.path)
    assert rows_of(first.path) == rows_of(second.path)
    assert {row["latitude"] for row in rows_of(first.path)} == {"59.95", "60.15"}


def test_a_workbook_holds_the_same_records_and_only_an_export_is_replaced(survey, traps, tmp_path):
    for _ in range(2):
        path = outputs.export_records(survey.collection, tmp_path / "records.xlsx").path
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    assert [row[header.index("delta.time.secs")] for row in rows] == [0, 0, 1800, 0]
    with pytest.raises(InputError, match="imported"):
        outputs.export_records(survey.collection, traps.folder / "sites.csv")


@pytest.mark.parametrize("choice", [{"minutes": -1}, {"minutes": float("nan")}, {"since": "x"}])
def test_an_impossible_interval_is_refused(collection, choice):
    with pytest.raises(QueryError, match="interval"):
        outputs.independent_records(collection, **choice)
