import os
import random
import shutil
import subprocess
import sys

import pytest

from fieldsearch import Collection, Filters, Job
from fieldsearch.base.errors import CollectionError, InputError, QueryError
from fieldsearch.reports import people
from fieldsearch.review import Study
from fieldsearch.survey import Sighting, Station, Survey
from tests.released.conftest import release as release
from tests.released.conftest import writable as writable
from tests.support.identifying import Traps
from tests.support.identifying import traps as traps

IDENTIFY_FOREVER = """
import itertools, sys
from fieldsearch import Collection
from fieldsearch.survey import Survey
survey = Survey(Collection(sys.argv[1]))
for count in itertools.count(1):
    survey.identify("fox", 1 + count % 6, count=count, event=True)
    print(count, flush=True)
"""


def test_an_identification_covers_an_imported_label_and_does_not_erase_it(traps):
    traps.labels("labels.csv", "file,species", "cam1/a1.jpg,wolf", "cam1/b1.jpg,wolf")
    survey = traps.survey
    survey.identify("dog", traps.path("a1"))
    survey.identify("blank", traps.path("b1"))
    assert traps.shown("species") == {"a1": ("dog",)}
    assert traps.passing(Filters(subjects=["blank"])) == ["b1"]
    survey.clear(traps.path("a1"))
    assert traps.passing(Filters(species=["wolf"])) == ["a1"]
    survey.undo()
    survey.undo()
    assert traps.shown("species") == {"a1": ("dog",), "b1": ("wolf",)}
    history = [(one.describe(), one.stands, one.reviewer) for one in survey.history()]
    assert history == [
        ("dog", True, "first"),
        ("blank", False, "first"),
        ("cleared", False, "first"),
    ]


def test_an_events_identification_is_one_and_says_which_frame_was_seen(traps):
    changed = traps.survey.identify("fox", traps.path("a2"), count=2, sex="Male", event=True)
    [only] = traps.survey.identifications()
    assert changed.events == 1
    assert only.of_event
    assert traps.names(only.photo_ids) == ["a1", "a2", "a3"]
    assert traps.names(only.seen_photo_ids) == ["a2"]
    assert only.describe() == "fox (2 male)"
    assert not traps.survey.identify("fox", traps.path("a2"), count=2, sex="male", event=True)


def test_an_event_leaves_what_was_said_of_a_frame_that_is_not_named(traps):
    survey = traps.survey
    survey.identify("badger", traps.path("a3"))
    changed = survey.identify("blank", traps.path("a1"), event=True)
    assert traps.names(changed.kept) == ["a3"]
    assert traps.shown("species") == {"a3": ("badger",)}
    survey.identify("fox", [traps.path("a1"), traps.path("a3")], event=True)
    assert set(traps.shown("species").values()) == {("fox",)}


def test_several_species_each_have_their_count(traps):
    survey = traps.survey
    deer = survey.species.add("deer")
    survey.species.add("fox")
    photo = traps.path("b1")
    survey.identify([Sighting(deer, 2, "female"), Sighting(deer, 1, None, "juvenile")], photo)
    survey.identify("fox", photo, also=True)
    [found] = survey.identifications_of(photo).values()
    assert found.describe() == "deer (2 female), deer (juvenile), fox"
    with pytest.raises(QueryError, match="blank"):
        survey.identify(["fox", "blank"], photo)


def test_one_unknown_photo_identifies_none(traps):
    with pytest.raises(InputError):
        traps.survey.identify("fox", [traps.path("a1"), traps.folder / "absent.jpg"])
    assert traps.survey.history() == []


def test_a_studys_matches_are_identified_as_they_were_judged(traps):
    study = Study(traps.collection, "otters", create=True)
    study.judge(traps.path("a2"), "yes", event=True)
    study.judge(traps.path("c1"), "yes")
    study.judge(traps.path("b1"), "no")
    survey = traps.survey
    survey.identify_matches("otter", "otters")
    made = {
        one.of_event: (traps.names(one.photo_ids), traps.names(one.seen_photo_ids))
        for one in survey.identifications()
    }
    assert made == {True: (["a1", "a2", "a3"], ["a2"]), False: (["c1"], ["c1"])}
    survey.undo()
    assert survey.identifications() == []
    assert len(study.verdicts()) == 5


def test_each_reviewer_undoes_their_own(traps):
    traps.survey.identify("fox", traps.path("a1"))
    Survey(traps.collection, "second").identify("badger", traps.path("b1"))
    traps.survey.undo()
    assert traps.shown("species") == {"b1": ("badger",)}
    assert not traps.survey.undo()


def test_identifications_follow_the_picture_into_a_collection_made_afresh(traps, tmp_path):
    traps.survey.identify("fox", traps.path("a2"))
    traps.path("a1").unlink()
    traps.path("a2").rename(traps.folder / "cam1/a1.jpg")
    traps.collection.refresh()
    assert traps.shown("species") == {"a1": ("fox",)}

    with Collection(tmp_path / "afresh") as afresh:
        shutil.copy(traps.collection.folder / "studies.db", afresh.folder)
        again = Traps(afresh, traps.folder)
        assert again.survey.identifications() == []
        afresh.add(traps.folder)
        assert again.passing(Filters(species=["fox"])) == ["a1"]


def test_a_forgotten_photo_is_not_counted_until_it_returns(traps):
    traps.survey.identify("fox", traps.path("c1"), event=True)
    traps.collection.forget(traps.folder / "cam2")
    assert traps.survey.identifications() == []
    traps.collection.add(traps.folder)
    assert len(traps.survey.identifications()) == 1


def test_a_photo_identified_as_a_person_is_known_to_show_one(traps):
    traps.survey.identify("human", traps.path("b1"))
    everyone = [photo.id for photo in traps.collection.photos()]
    assert traps.names(people.showing_people(traps.collection, everyone, Job())) == ["b1"]


def test_a_damaged_file_stops_the_survey_but_not_the_search(traps):
    traps.survey.identify("fox", traps.path("b1"))
    traps.collection.close()
    (traps.collection.folder / "studies.db").write_bytes(b"")
    with Collection(traps.collection.folder) as reopened:
        assert len(reopened.search("red")[:]) == 6
        with pytest.raises(CollectionError, match=r"studies\.db"):
            Survey(reopened).progress()


def test_events_left_by_site_and_the_next_one(traps):
    traps.sites("sites.csv", "folder,site", "cam1,Ford", "cam2,Ridge")
    traps.index({"loose/u1.jpg": None})
    traps.detections("detector.json", {"cam1/b1.jpg": [], "cam2/c1.jpg": [1]})
    survey = traps.survey

    def left():
        return {site: one.left for site, one in survey.progress().by_site.items()}

    assert left() == {"Ford": 1, "Ridge": 1, None: 0}
    assert survey.progress().total.describe() == "2 of 3 events left, and 1 photo with no time"
    assert traps.names(survey.next_event()) == ["a1", "a2", "a3"]
    assert traps.names(survey.next_event(traps.path("a2"))) == ["c1", "c2"]
    assert traps.names(survey.next_event(traps.path("a2"), labelled_too=True)) == ["b1"]
    assert traps.names(survey.next_event(traps.path("u1"))) == ["a1", "a2", "a3"]
    survey.identify("blank", traps.path("a1"))
    survey.identify("fox", traps.path("c2"))
    assert left() == {"Ford": 1, "Ridge": 0, None: 0}
    assert survey.next_event(filters=Filters(sites=["Ridge"])) == []


def test_random_steps_by_two_programs_agree_with_a_plain_model(traps):
    draw = random.Random(1)
    ids = [photo.id for photo in traps.collection.photos()]
    states = [{}]
    undone = []
    with Collection(traps.collection.folder) as other:
        surveys = [traps.survey, Survey(other, "first")]
        for _ in range(40):
            survey = draw.choice(surveys)
            step = draw.choice(["fox", "badger", "clear", "undo", "redo"])
            chosen = draw.sample(ids, 2)
            if step == "undo":
                survey.undo()
                undone += [states.pop()] if len(states) > 1 else []
            elif step == "redo":
                survey.redo()
                states += [undone.pop()] if undone else []
            elif survey.clear(chosen) if step == "clear" else survey.identify(step, chosen):
                state = states[-1] | dict.fromkeys(chosen, step)
                states.append({key: (name) for key, name in state.items() if name != "clear"})
                undone = []
            overlay = draw.choice(surveys).collection.engine.identifications.overlay()
            shown = {number: labels.species[0] for number in ids if (labels := overlay.of(number))}
            assert shown == states[-1]


def test_one_keypress_reads_no_more_as_identifications_grow(traps):
    survey = traps.survey
    log = traps.collection.engine.identifications
    photo = traps.id("b1")
    for count in range(1, 20):
        survey.identify("fox", traps.path("a1"), count=count, event=True)
    log.overlay()
    survey.identify("fox", photo)
    db = traps.collection.engine.store.studies.db
    rows_read = []
    read = db.rows
    db.rows = lambda *query: rows_read.append(read(*query)) or rows_read[-1]
    assert log.overlay().of(photo).species == ("fox",)
    assert max(map(len, rows_read)) == 1


def test_killing_the_program_loses_nothing_that_was_acknowledged(traps):
    command = [sys.executable, "-c", IDENTIFY_FOREVER, traps.collection.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        lines = [program.stdout.readline() for _ in range(12)]
        program.kill()
        acknowledged = [int(line) for line in lines + program.stdout.readlines()]
    history = traps.survey.history()
    assert [one.sightings[0].count for one in history][: len(acknowledged)] == acknowledged
    assert all(
        len(one.photo_ids) == len(traps.survey.event_of(one.photo_ids[0])) for one in history
    )


def test_a_read_only_backup_has_the_survey_and_refuses_changes(traps, tmp_path, monkeypatch):
    traps.survey.identify("fox", traps.path("a1"), event=True)
    traps.survey.stations.save(Station("Ford", (traps.folder / "cam1",)))
    backup = traps.collection.backup(tmp_path / "backup")
    # Permissions do not bind root, so the answer is faked.
    monkeypatch.setattr(os, "access", lambda path, mode, **_: not mode & os.W_OK)
    with Collection(backup) as opened:
        survey = Survey(opened)
        assert survey.progress().by_site["Ford"].identified == 1
        assert [one.species.name for one in survey.suggest(traps.path("b1"))] == ["fox"]
        with pytest.raises(CollectionError, match="read-only"):
            survey.identify("fox", traps.path("b1"))
        with pytest.raises(CollectionError, match="read-only"):
            survey.stations.remove("Ford")


def test_a_released_collection_can_be_surveyed_and_keeps_its_sites(writable):
    def places():
        return [(photo.site, photo.taken_at, photo.latitude) for photo in writable.photos()]

    before = places()
    survey = Survey(writable)
    for station in survey.stations.all():
        survey.stations.save(station)
    assert places() == before
    frames = survey.next_event(labelled_too=True)
    survey.identify("heron", frames[0], event=True, new=True)
    assert writable.photo(frames[-1]).species == ("heron",)
