"""A row goes to its own camera's photo, or is reported."""

import re

import pytest

from fieldsearch.store.imports import spool
from tests.support import making

MAY = "2023-05-01 06:00:00"
JUNE = "2023-06-09 21:15:40"
HEADER = "site,file,species,date"


@pytest.mark.parametrize(
    ("folder", "rows", "expected"),
    [
        ("north", [f"north,IMG_1.JPG,deer,{MAY}", f"south,IMG_1.JPG,wolf,{JUNE}"], ["deer"]),
        ("north", ["south,IMG_1.JPG,wolf,", "north,IMG_1.JPG,deer,"], ["deer"]),
        ("north", ["south,IMG_1.JPG,wolf,", "north,IMG_2.JPG,deer,"], []),
        ("card", [f"south,IMG_1.JPG,wolf,{JUNE}", f"north,IMG_1.JPG,deer,{MAY}"], ["deer"]),
        ("card", [f",IMG_1.JPG,wolf,{JUNE}", ",IMG_1.JPG,deer,2023-05-01 06:00"], ["deer"]),
        ("card", [f"a,IMG_1.JPG,wolf,{JUNE}", "b,IMG_1.JPG,deer,2023-05-01T11:30Z"], ["deer"]),
        ("card", ["south,IMG_1.JPG,wolf,", "north,IMG_1.JPG,deer,"], []),
        ("card", [f"south,IMG_1.JPG,wolf,{JUNE}", f"north,IMG_2.JPG,deer,{MAY}"], []),
        ("card", [f"south,IMG_1.JPG,wolf,{JUNE}"], ["wolf"]),
        ("card", [f"a,IMG_1.JPG,deer,{MAY}", f"a,IMG_1.JPG,crow,{MAY}"], ["deer", "crow"]),
        ("north", ["south,north/IMG_1.JPG,wolf,", "north,IMG_2.JPG,deer,"], ["wolf"]),
    ],
)
def test_a_row_is_never_given_to_another_cameras_photo(survey, folder, rows, expected):
    survey.index({f"{folder}/IMG_1.JPG": MAY, f"{folder}/IMG_2.JPG": MAY})
    report = survey.labels("../labels.csv", HEADER, *rows)
    assert survey.column("species")[f"{folder}/IMG_1.JPG"] == tuple(expected)
    is_reported = any(row.name.endswith("IMG_1.JPG") for row in report.unmatched)
    assert is_reported == (sum("IMG_1" in row for row in rows) > len(expected))


def test_a_projects_table_finds_each_cameras_photo_by_its_site_or_its_time(survey, monkeypatch):
    monkeypatch.setattr(spool, "_ROWS_AT_ONCE", 2)
    survey.index({"north/1.jpg": MAY, "south/1.jpg": MAY, "card/1.jpg": JUNE, "card/2.jpg": JUNE})
    rows = ["North,1.jpg,deer,", "South,1.jpg,wolf,", f"east,1.jpg,elk,{JUNE}", "east,2,hare,"]
    report = survey.labels("labels.csv", HEADER, *rows)
    assert (report.matched, report.unmatched) == (4, [])
    assert survey.column("species") == {
        "north/1.jpg": ("deer",),
        "south/1.jpg": ("wolf",),
        "card/1.jpg": ("elk",),
        "card/2.jpg": ("hare",),
    }


def test_a_near_miss_names_the_folder_that_mends_it(survey):
    survey.index({"2023/cam09/100MEDIA/1.jpg": MAY})
    results = {"E:/incoming/cam09/100MEDIA/1.jpg": [1]}
    [miss] = survey.detections("../md.json", results).unmatched
    assert f'--in "{survey.folder / "2023"}"' in miss.reason
    survey.collection.import_labels(survey.folder / "../md.json", inside=survey.folder / "2023")
    assert survey.column("subjects") == {"2023/cam09/100MEDIA/1.jpg": ("animal",)}


def test_a_file_that_only_gained_tags_still_matches(survey):
    survey.index({"1.jpg": MAY})
    making.retag(survey.folder / "1.jpg")
    assert survey.labels("labels.csv", "file,species", "1.jpg,deer").matched == 1


def test_the_command_line_shows_and_changes_how_labels_are_taken(cli, survey):
    survey.index({"cam/1.jpg": MAY, "cam/2.jpg": MAY})
    table = survey.folder / "labels.csv"
    table.write_bytes("file,species\n1.jpg,Čáp černý\n2.jpg,Kuba\n".encode("cp1250"))
    command = ["-c", survey.collection.folder, "import", "labels", table, "--encoding", "cp1250"]
    assert re.search(r"Kuba +species +1", cli(*command, "--preview").output)
    assert "Kuba=person" in cli(*command, "--meaning", "Kuba=person").output
    assert survey.column("species") == {"cam/1.jpg": ("Čáp černý",), "cam/2.jpg": ()}
    assert "LABEL=MEANING" in cli(*command, "--meaning", "Kuba", status=2).output
