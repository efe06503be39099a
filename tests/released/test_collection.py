"""A collection written by the release at 0c9d1ab opens, with everything that was put into it."""

import csv
import io
import json
import os
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from fieldsearch import Collection, FieldsearchError, Filters, bench, diagnose, review
from tests.released.archive import MODEL, ORIGINAL_PHOTOS
from tests.support import making

# The photos' permanent ids. EDITED took the place of photo 8.
HERON1, HERON2, BURST1, BURST2, BURST3, MOVED, BLANK = 1, 2, 3, 4, 5, 6, 7
GONE, TAGGED, UNDATED, EDITED = 9, 10, 11, 12

FILES = {
    "east/heron1.jpg": HERON1,
    "east/heron2.jpg": HERON2,
    "north/burst1.jpg": BURST1,
    "north/burst2.jpg": BURST2,
    "north/burst3.jpg": BURST3,
    "north/moved.jpg": MOVED,
    "south/blank.jpg": BLANK,
    "south/edited.jpg": EDITED,
    "south/gone.jpg": GONE,
    "walk/tagged.jpg": TAGGED,
    "walk/undated.png": UNDATED,
    "walk/undated_copy.png": UNDATED,
}
# Time, site, latitude and longitude. The clock at Ford was corrected by an hour.
WHEN_AND_WHERE = {
    HERON1: ("2023-08-01T05:00:00+02:00", "Marsh", 51.5, 4.75),
    HERON2: ("2023-08-01T05:10:00+02:00", "Marsh", 51.5, 4.75),
    BURST1: ("2023-06-01T11:00:00", "Ford", -2.5, 34.75),
    BURST2: ("2023-06-01T11:00:02", "Ford", -2.5, 34.75),
    BURST3: ("2023-06-01T11:01:40", "Ford", -2.5, 34.75),
    MOVED: ("2023-07-10T22:00:00", "Ridge", -2.25, 34.5),
    BLANK: ("2023-06-05T06:00:00", "Hill", 1.5, 30.0),
    GONE: ("2023-06-07T08:00:00", "Hill", 1.5, 30.0),
    TAGGED: ("2022-12-24T15:30:00", None, -33.5, 151.25),
    UNDATED: (None, None, None, None),
    EDITED: ("2023-06-06T07:00:00", "Hill", 1.5, 30.0),
}
# Species, subjects and keywords.
LABELS = {
    HERON1: (["Ardea cinerea"], ["animal"], []),
    HERON2: (["Ardea cinerea"], ["animal"], []),
    BURST1: (["Vulpes vulpes"], [], ["adult"]),
    BURST2: ([], ["animal"], []),
    BURST3: ([], [], []),
    MOVED: ([], [], []),
    BLANK: ([], ["blank"], []),
    GONE: ([], ["person"], []),
    TAGGED: ([], [], ["nest", "Rødstrupe"]),
    UNDATED: ([], [], []),
    EDITED: (["Lutra lutra"], [], []),
}
# Verdict, labels, note, and how it was given.
FOX_VERDICTS = {
    BURST1: ("yes", [], "", "event"),
    BURST2: ("yes", ["cub"], "Left ear is torn", "photo"),
    BURST3: ("yes", [], "", "event"),
    EDITED: ("no", [], "", "selection"),
    GONE: ("no", [], "", "selection"),
    UNDATED: ("unsure", [], "Too dark – ask Åse", "photo"),
}
WRITTEN_AT = "2026-12-29T22:34:13+00:00"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def read_only(release, monkeypatch):
    """The collection on a read-only drive. The test fails if any byte of it changes."""
    real_access = os.access

    def access(path, mode, **options):
        if mode & os.W_OK and Path(path).is_relative_to(release.collection):
            return False
        return real_access(path, mode, **options)

    # Permissions do not bind root, so the answer is faked.
    monkeypatch.setattr(os, "access", access)
    before = contents(release.collection)
    with Collection(release.collection, create=False) as opened:
        yield opened
    assert contents(release.collection) == before


@pytest.fixture(params=["writable", "read_only"])
def opened(request):
    return request.getfixturevalue(request.param)


def ids(photos):
    return [photo.id for photo in photos]


def files_below(folder, collection):
    return {photo.path.relative_to(folder).as_posix(): photo.id for photo in collection.photos()}


def when_and_where(collection):
    return {
        photo.id: (photo.taken_at, photo.site, photo.latitude, photo.longitude)
        for photo in collection.photos()
    }


def labels(collection):
    return {
        photo.id: (list(photo.species), list(photo.subjects), list(photo.keywords))
        for photo in collection.photos()
    }


def open_study(collection, name):
    return review.Study(collection, name, reviewer="first")


def verdicts(study):
    return {
        photo_id: (given.verdict, list(given.labels), given.note, given.via)
        for photo_id, given in study.verdicts().items()
    }


def exported_rows(study, kind, folder):
    path = folder / f"{kind}.csv"
    review.export(study, kind, path)
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_pack_of_format_1_opens(release):
    with zipfile.ZipFile(release.pack) as pack:
        assert json.loads(pack.read("manifest.json"))["format"] == 1
    diagnosis = diagnose(MODEL)
    assert diagnosis.installed
    assert diagnosis.problem is None


def test_photos_keep_their_ids_and_fields(opened):
    assert len(opened) == 11
    assert files_below(ORIGINAL_PHOTOS, opened) == FILES
    assert when_and_where(opened) == WHEN_AND_WHERE
    assert labels(opened) == LABELS
    assert opened.photo(HERON1).camera == "Trapcam"
    turned = opened.photo(TAGGED)
    assert (turned.width, turned.height) == (48, 64)


def test_every_file_is_accounted_for(opened):
    status = opened.status()
    assert status.model == MODEL
    assert status.searchable == {MODEL: 11}
    assert status.folders == [ORIGINAL_PHOTOS]
    reasons = {skipped.path.name: skipped.reason for skipped in status.skipped}
    assert "not a photo" in reasons["broken.jpg"]
    expected = {"indexed": 10, "duplicates": 1, "sidecars": 1, "skipped": 4, "missing": 1}
    assert opened.accounts().items() >= expected.items()


def test_each_photo_has_its_own_thumbnail(opened):
    found = {"red": set(), "green": set(), "blue": set()}
    for photo in opened.photos():
        thumbnail = Image.open(io.BytesIO(opened.thumbnail(photo)))
        assert thumbnail.format == "WEBP"
        brightness = dict(zip(found, thumbnail.convert("RGB").getpixel((8, 8)), strict=True))
        found[max(brightness, key=brightness.get)].add(photo.id)
    assert found == {
        "red": {BURST1, BURST2, BURST3, TAGGED},
        "green": {HERON2, MOVED, BLANK, UNDATED},
        "blue": {HERON1, GONE, EDITED},
    }


def test_searches_give_the_same_results(opened):
    red = opened.search("red")[:]
    assert len(red) == 11
    assert ids(red[:5]) == [BURST3, BURST1, TAGGED, BURST2, MOVED]
    scores = [hit.score for hit in red[:5]]
    assert scores == pytest.approx([0.9847, 0.9834, 0.9817, 0.9801, -0.2728], abs=0.001)
    assert ids(opened.search("blue")[:3]) == [EDITED, GONE, HERON1]
    assert ids(opened.search("blue", filters=Filters(sites=["Marsh"]))[:]) == [HERON1, HERON2]
    assert ids(opened.search("red", filters=Filters(keywords=["nest"]))[:]) == [TAGGED]


def test_events_follow_the_changed_gap_and_the_imported_sequence(opened):
    assert opened.event_gap == 120
    assert ids(opened.browse(Filters(event_of=BURST1))[:]) == [BURST1, BURST2, BURST3]
    assert ids(opened.browse(Filters(event_of=HERON1))[:]) == [HERON1, HERON2]
    assert len(opened.browse(collapse="events")) == 8


def test_imports_are_listed(opened):
    assert [(each.id, each.kind, each.path.name, each.photos) for each in opened.imports()] == [
        (1, "table", "sightings.csv", 2),
        (2, "MegaDetector", "megadetector.json", 3),
        (3, "Camtrap DP", "datapackage.json", 2),
        (4, "sites", "sites.csv", 7),
    ]


def test_undoing_an_import_takes_back_only_its_labels(writable):
    writable.undo_import(2)
    assert [each.id for each in writable.imports()] == [1, 3, 4]
    nothing = ([], [], [])
    assert labels(writable) == LABELS | {BURST2: nothing, BLANK: nothing, GONE: nothing}


def test_undoing_the_sites_restores_the_cameras_own_time(writable):
    writable.undo_import(4)
    found = when_and_where(writable)
    assert found[BURST1] == ("2023-06-01T10:00:00", None, None, None)
    assert found[HERON1] == WHEN_AND_WHERE[HERON1]


def test_sites_and_deployments_keep_their_periods(opened, tmp_path):
    rows = exported_rows(open_study(opened, "foxes"), "counts", tmp_path)
    nights = {
        row["name"]: float(row["trap_nights"])
        for row in rows
        if row["by"] == "site" and row["trap_nights"]
    }
    assert nights == {"Ford": 10, "Hill": 10, "Marsh": 4, "Ridge": 20}


def test_studies_keep_their_settings_and_verdicts(opened):
    assert review.studies(opened) == ["foxes", "herons"]
    foxes = open_study(opened, "foxes")
    assert foxes.question == "Is there a fox?"
    assert [query.text for query in foxes.queries] == ["red"]
    assert list(foxes.labels) == ["adult", "cub"]
    assert foxes.model == MODEL
    assert verdicts(foxes) == FOX_VERDICTS
    for given in foxes.verdicts().values():
        assert (given.reviewer, given.time) == ("first", WRITTEN_AT)
    # The yes on an event of three frames is one sighting.
    assert review.progress(foxes).curve == [1, 1, 1, 1]
    assert foxes.search()[0].id == TAGGED

    herons = open_study(opened, "herons")
    assert herons.filters == Filters(sites=["Marsh", "Ford"], months=[6, 8])
    assert ids(herons.browse(show="yes")[:]) == [HERON1, HERON2]
    assert ids(herons.browse(show="no")[:]) == [BURST1, BURST2, BURST3]


def test_an_undone_action_can_be_redone_and_earlier_ones_undone(writable):
    foxes = open_study(writable, "foxes")
    foxes.redo()
    assert verdicts(foxes) == FOX_VERDICTS | {TAGGED: ("yes", ["adult"], "", "photo")}
    foxes.undo()
    foxes.undo()
    assert foxes.verdicts().keys() == FOX_VERDICTS.keys() - {UNDATED}


def test_the_history_is_whole(opened, tmp_path):
    rows = exported_rows(open_study(opened, "foxes"), "history", tmp_path)
    assert [(int(row["id"]), row["verdict"], row["reviewer"], row["undone"]) for row in rows] == [
        (BURST1, "yes", "first", "FALSE"),
        (BURST2, "yes", "first", "FALSE"),
        (BURST3, "yes", "first", "FALSE"),
        (BURST2, "yes", "first", "FALSE"),
        (EDITED, "no", "first", "FALSE"),
        (GONE, "no", "first", "FALSE"),
        (UNDATED, "unsure", "first", "FALSE"),
        (BURST1, "yes", "second", "FALSE"),
        (BURST2, "yes", "second", "FALSE"),
        (BURST3, "yes", "second", "FALSE"),
        (EDITED, "no", "second", "FALSE"),
        (GONE, "yes", "second", "FALSE"),
        (UNDATED, "no", "second", "FALSE"),
        (TAGGED, "yes", "first", "TRUE"),
    ]


def test_the_sample_keeps_its_order_and_estimate(opened):
    herons = open_study(opened, "herons")
    assert ids(review.sample_photos(herons)) == [BURST3, BURST1, HERON2, BURST2]
    estimate = review.estimate(herons)
    assert (estimate.population, estimate.sample, estimate.seed) == (4, 4, 7)
    assert (estimate.to_judge, estimate.sample_matches, estimate.found) == (0, 1, 2)
    assert estimate.recall == 1


def test_the_second_reviewers_agreement_is_kept(opened):
    [agreement] = review.agreement(open_study(opened, "foxes"))
    assert (agreement.reviewer, agreement.photos, agreement.agreed) == ("second", 6, 4)
    assert agreement.kappa == pytest.approx(0.4)
    assert [(each.photo_id, each.first, each.second) for each in agreement.disagreements] == [
        (GONE, "no", "yes"),
        (UNDATED, "unsure", "no"),
    ]


def test_the_benchmark_run_is_kept(opened):
    assert [run.id for run in bench.saved_runs(opened)] == [1]
    run = bench.load_run(opened, 1)
    assert run.summary["ap"] == pytest.approx(75)
    assert not run.official
    printed = run.to_json()
    assert (printed["task"], printed["split"], printed["model"]) == ("fullrank", "val", MODEL)
    red, blue = run.results
    assert (red.text, red.scores.ap) == ("red", 1)
    assert (blue.text, blue.scores.ap) == ("blue", 0.5)
    assert [entry.photo_id for entry in blue.top[:2]] == [EDITED, HERON1]


def test_a_read_only_collection_refuses_changes(read_only):
    with pytest.raises(FieldsearchError, match="read-only"):
        read_only.undo_import(1)
    with pytest.raises(FieldsearchError, match="read-only"):
        open_study(read_only, "foxes").redo()


def test_relinking_and_refreshing_encode_nothing_and_lose_nothing(writable, release):
    assert writable.relink(ORIGINAL_PHOTOS, release.photos).encoded == 0
    assert writable.refresh().encoded == 0
    assert files_below(release.photos, writable) == FILES
    assert [photo.id for photo in writable.photos() if photo.offline] == [GONE]
    assert when_and_where(writable) == WHEN_AND_WHERE
    assert labels(writable) == LABELS
    assert verdicts(open_study(writable, "foxes")) == FOX_VERDICTS
    assert ids(writable.search("blue")[:3]) == [EDITED, GONE, HERON1]
    assert writable.check().problems == []


def test_a_moved_and_retagged_photo_is_still_recognised(relinked, release):
    moved = (release.photos / "north/burst2.jpg").rename(release.photos / "north/cub.jpg")
    making.retag(moved)
    assert relinked.refresh().encoded == 0
    assert relinked.photo(BURST2).path == moved


def test_a_new_photo_joins_the_old_vectors_and_sites(relinked, release):
    making.photo(release.photos / "north/new.jpg", "blue", taken="2023:06:02 09:00:00")
    assert relinked.refresh().encoded == 1
    assert relinked.status().searchable == {MODEL: 12}
    best = relinked.search("blue", filters=Filters(sites=["Ford"]))[0]
    assert (best.path.name, best.taken_at) == ("new.jpg", "2023-06-02T10:00:00")


@pytest.mark.parametrize("name", ["collection.db", "studies.db"])
def test_a_newer_format_is_refused_and_left_unchanged(release, name):
    path = release.collection / name
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    with (
        pytest.raises(FieldsearchError, match=r"newer fieldsearch.*Update fieldsearch"),
        Collection(release.collection) as collection,
    ):
        review.studies(collection)
    assert path.read_bytes() == before
