"""Clips, close-ups and identifications, in a study's exports and its hand-over."""

import json
import re

import pytest
from python_calamine import CalamineWorkbook

from fieldsearch import Filters, review
from fieldsearch.review import Study
from fieldsearch.review.definition import describe_filters
from fieldsearch.search.query import PhotoPart
from fieldsearch.survey import Survey
from tests.support import making
from tests.support.clips import write_clip
from tests.support.exports import burst, bytes_in, exported, rows_of, table_of
from tests.support.traps import detector_results, trap_frames

POSITION = "+59.9123+010.7567/"


def test_a_clip_and_a_close_up_go_through_every_export(collection, tmp_path):
    frame = trap_frames(tmp_path / "p", [1])[0]
    clip = tmp_path / "p" / "otterford.mp4"
    write_clip(clip, seconds=4, visits=[(2, 3)], tags={"location": POSITION})
    collection.add(tmp_path / "p", close_ups="on")
    boxes = detector_results(tmp_path / "found.json", {frame: (0.2, 0.4, 0.1, 0.1)})
    collection.import_labels(boxes)
    study = Study(collection, "s", create=True)
    results = study.search("red")
    hits = {hit.kind: hit for hit in results}
    study.judge([frame, clip], "yes", among=results)

    row = next(row for row in table_of(study, "table", tmp_path) if row["kind"] == "video")
    assert float(row["duration_s"]) == pytest.approx(4)
    assert float(row["at_s"]) == hits["video"].at_s
    assert "A clip of 0:04, matching at 0:02" in exported(study, "report", tmp_path).read_text()

    coco = json.loads(exported(study, "coco", tmp_path).read_text("utf-8"))
    [annotation] = [one for one in coco["annotations"] if one["image_id"] == str(hits["photo"].id)]
    assert annotation["bbox_source"] == "machine"
    assert annotation["bbox"][0] == round(hits["photo"].box.x * hits["photo"].width)

    copies = exported(study, "photos", tmp_path, coarsen=0.1)
    assert (copies / f"photo-{hits['video'].id}.mp4").exists()
    assert hits["video"].latitude == pytest.approx(59.9123)
    for secret in (b"otterford", b"59.9123", b"loci"):
        assert secret not in bytes_in(copies)
    assert "1 clip" in review.export(study, "inquire", tmp_path / "benchmark").describe()

    review.hand_over(study, tmp_path / "second")
    page = (tmp_path / "second" / "Review.html").read_text("utf-8")
    shown = {one["is_clip"]: one for one in json.loads(re.search("copies = (.*);", page)[1])}
    assert shown[True]["at_s"] == hits["video"].at_s
    assert shown[False]["box"] == list(hits["photo"].box)
    answers = making.table(tmp_path / "a.csv", ("photo", "verdict"), [(shown[True]["name"], "y")])
    assert review.take_back(study, answers)[0].agreed == 1


def test_a_study_keeps_a_drawn_box_and_the_filters_of_kind_and_score(collection, folder, tmp_path):
    collection.add(folder)
    filters = Filters(kind="photo", min_animal_score=0.25, unidentified=True)
    study = Study(collection, "s", create=True)
    study.change(filters=filters)
    examples = (PhotoPart(1, (0.1, 0.2, 0.5, 0.5)), PhotoPart(folder / "red0.jpg", "0,0,0.5,1"), 2)
    study.remember(study.search(like=examples))

    again = Study(collection, "s")
    assert again.filters == filters
    assert again.queries[0].like == examples
    assert describe_filters(filters).startswith("photos only; an animal score of at least 0.25")
    assert b"red0" not in bytes_in(exported(again, "table", tmp_path, coarsen=0.1))


def test_identifications_give_names_counts_and_people(collection, tmp_path):
    fox = making.photo(tmp_path / "p/fox.jpg", taken="2024:05:09 10:00:00", position=(60, 11))
    walker = burst(tmp_path / "p", 1)[0]
    corrected, unseen = burst(tmp_path / "p", 2, frames=2)
    collection.add(tmp_path / "p")
    rows = [(fox.name, "Meles meles"), (corrected.name, "human"), (unseen.name, "human")]
    collection.import_labels(making.table(tmp_path / "l.csv", ("file", "species"), rows))
    survey = Survey(collection, reviewer="AB")
    survey.species.add("rev", "Vulpes vulpes")
    survey.identify("rev", fox, count=3, sex="female")
    survey.identify("rev", corrected, event=True)
    survey.identify("person", walker)
    study = Study(collection, "s", create=True)
    study.judge(fox, "yes")

    path = review.export(study, "darwin-core", tmp_path / "occurrences.xlsx").path
    header, values = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    occurrence = dict(zip(header, values, strict=True))
    terms = ("scientificName", "individualCount", "sex", "identifiedBy", "countryCode")
    assert [occurrence[term] for term in terms] == ["Vulpes vulpes", 3, "female", "AB", "NO"]

    study.judge([walker, corrected, unseen], "yes")
    copies = rows_of(exported(study, "photos", tmp_path) / "photos.csv")
    assert {row["path"] for row in copies if row["not_copied"]} == {str(walker), str(unseen)}
