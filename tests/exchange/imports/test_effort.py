"""Trap-nights."""

import random
from datetime import date, timedelta

from fieldsearch.reports.effort import EffortProblem

JUNE = "2023-06-01 12:00:00"


def test_each_working_night_counts_once_however_periods_and_spells_overlap(survey):
    chance = random.Random(7)
    first_day = date(2023, 1, 1)

    def span(longest):
        start = chance.randrange(120)
        return range(start, start + chance.randrange(1, longest))

    def written(days):
        return f"{first_day + timedelta(days.start)},{first_day + timedelta(days.stop)}"

    rows = []
    working = {}
    for number in range(150):
        site = f"S{number % 40}"
        period = span(60)
        spells = [span(15), span(15)]
        rows.append(f"{site},{number}," + ",".join(map(written, [period, *spells])))
        working.setdefault(site, set()).update(set(period).difference(*spells))
    header = "Station,Camera,Setup_date,Retrieval_date,Problem1_from,Problem1_to,Problem2_from"
    survey.sites("stations.csv", f"{header},Problem2_to", *rows)
    nights = {name: round(site.nights, 6) for name, site in survey.efforts().items()}
    assert nights == {site: len(days) for site, days in working.items()}


def test_filters_limit_the_nights(survey):
    survey.index({"a/1.jpg": JUNE})
    survey.sites("sites.csv", "folder,start,end", "a,2023-05-30,2023-07-02")
    assert survey.efforts()["a"].nights_by_month == {"2023-05": 1.5, "2023-06": 30, "2023-07": 1.5}
    assert survey.nights(months=[6]) == {"a": 30}
    assert survey.nights(date_from=date(2023, 6, 30), date_to=date(2023, 7, 1)) == {"a": 2}
    assert survey.nights(date_to=date.max) == {"a": 33}


def test_a_site_says_why_it_can_have_no_rate(survey):
    survey.index({f"{name}/1.jpg": JUNE for name in ("sound", "open", "late", "early", "busy")})
    report = survey.sites(
        "sites.csv",
        "folder,site,start,end",
        "sound,Sound,2023-05-30,2023-06-09",
        "next year,Sound,2024-05-30,2024-06-09",
        "open,Open,2023-05-30,",
        "late,Late,2023-05-30,2123-06-09",
        "early,Early,2013-05-30,2023-06-09",
        "mistpyed,Absent,2023-05-30,2023-06-09",
        "busy,Busy,2023-05-30,2023-06-09",
    )
    assert "Check the years of the start and the end of Late, Early" in report.describe()
    survey.collection.engine.store.db.run(
        "INSERT INTO files (folder_id, name, state) SELECT id, x'32', 'pending' FROM folders "
        "WHERE path = CAST('busy' AS BLOB)"
    )
    assert survey.nights() == {
        "Sound": 10,
        "Open": EffortProblem.OPEN_PERIOD,
        "Late": EffortProblem.DOUBTFUL_DATES,
        "Early": EffortProblem.DOUBTFUL_DATES,
        "Absent": EffortProblem.NO_PHOTOS,
        "Busy": EffortProblem.STILL_INDEXING,
    }
    assert survey.efforts()["Sound"].idle_periods == 1
    assert not survey.efforts()["Late"].nights_by_month


def test_a_package_tells_an_empty_camera_from_one_that_is_not_indexed(survey):
    survey.index({"1.jpg": JUNE, "2.jpg": "2024-06-01 12:00:00"})
    deployments = [f"{site},{site},2023-05-30,2023-06-09" for site in ("Ford", "Empty", "Away")]
    media = ["Ford,2023-06-01T12:00:00,1.jpg", "Away,2023-06-01T12:00:00,9.jpg"]
    for _ in range(2):
        survey.package("dp", deployments, media)
    assert survey.nights() == {"Ford": 10, "Empty": 10, "Away": EffortProblem.NO_PHOTOS}
    survey.package("dp", ["f,Ford,2024-05-30,2024-06-04"], ["f,2024-06-01T12:00:00,2.jpg"])
    assert survey.nights()["Ford"] == 15


def test_a_sites_table_gives_a_packages_deployment_its_spells_out_of_order(survey):
    survey.index({"1.jpg": JUNE})
    survey.package("dp", ["d,Ford,2023-05-30,2023-06-19"], ["d,2023-06-01T12:00:00,1.jpg"])
    header = "Station,Setup_date,Retrieval_date,Problem1_from,Problem1_to"
    survey.sites("stations.csv", header, "ford,2023-05-30,2023-06-19,2023-06-04,")
    assert survey.nights() == {"Ford": 5}
