from xml.etree import ElementTree

import pytest

from fieldsearch.base.errors import InputError
from fieldsearch.survey import outputs
from tests.support.exports import bytes_in, rows_of


def rates_of(summary):
    return {(one.species, one.site): (one.per_100_nights, one.is_minimum) for one in summary.rates}


def test_rates_occupancy_and_activity(survey):
    summary = outputs.summarise(survey.collection)
    assert rates_of(summary) == {
        ("red fox", "Badgerhill"): (0, False),
        ("red fox", "Otterford"): (25, False),
        ("roe deer", "Badgerhill"): (25, False),
        ("roe deer", "Otterford"): (12.5, False),
    }
    fox, deer = summary.species
    assert fox.per_100_nights == pytest.approx(200 / 12)
    assert (fox.naive_occupancy, deer.naive_occupancy) == (0.5, 1)
    assert [hour for hour, count in enumerate(deer.by_hour) if count] == [5, 22]
    assert "Still unidentified: 0 events" in summary.headline()


def test_unfinished_sites_give_minimums_and_no_zeros(survey, traps):
    traps.index({"hill/new.jpg": "2024-05-03 20:00:00", "moor/new.jpg": "2024-05-03 20:00:00"})
    traps.sites("more.csv", "folder,site,start,end", "moor,Moor,2024-05-01,2024-06-01")
    summary = outputs.summarise(survey.collection)
    rates = rates_of(summary)
    assert rates["roe deer", "Badgerhill"] == (25, True)
    assert rates["red fox", "Badgerhill"] == rates["red fox", "Moor"] == (None, True)
    fox = summary.species[0]
    assert (fox.sites_surveyed, fox.is_minimum) == (2, True)
    assert fox.per_100_nights == pytest.approx(200 / 12)
    for plot in outputs.summary_plots(summary):
        assert "Still unidentified: 2 events" in plot.caption


def test_a_record_outside_the_periods_is_in_no_rate(survey, traps):
    traps.index({"ford/late.jpg": "2024-07-01 20:00:00"})
    survey.identify("red fox", traps.folder / "ford/late.jpg")
    summary = outputs.summarise(survey.collection)
    assert summary.species[0].records == 3
    assert rates_of(summary)["red fox", "Otterford"] == (25, False)
    assert any("late.jpg" in note for note in summary.notes)


def test_the_report_table_and_plots_keep_text_as_text_and_places_hidden(survey, tmp_path):
    survey.species.edit(survey.species.get("red fox"), common_name="<b>fox & co")
    summary = outputs.summarise(survey.collection, coarsen=0.1)
    out = tmp_path / "out"
    out.mkdir()
    for name in ("report.html", "report.html", "rates.csv"):
        outputs.save_summary(summary, out / name)
    assert outputs.save_plots(summary, out / "plots").count == 6

    assert "&lt;b&gt;fox &amp; co" in (out / "report.html").read_text("utf-8")
    assert "<b>fox & co" in ElementTree.parse(out / "plots/rates.svg").getroot().itertext()
    assert {row["rate_is"] for row in rows_of(out / "rates.csv")} == {"complete"}
    assert b"Otterford" not in bytes_in(out)
    with pytest.raises(InputError, match=r"\.html"):
        outputs.save_summary(summary, out / "report.pdf")
