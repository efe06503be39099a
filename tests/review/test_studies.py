import os
import random
import shutil
import sqlite3
import subprocess
import sys
from datetime import date, time

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from fieldsearch import Box, Collection, FieldsearchError, Filters, review
from fieldsearch.base import disk
from fieldsearch.cli.app import program
from fieldsearch.review import Study, second_reviewer
from fieldsearch.search.query import Query
from tests.support import making, scenes
from tests.support.tiny_model import DIMENSION, KEY, OTHER_KEY


@pytest.fixture
def study(collection, folder):
    collection.add(folder)
    return Study(collection, "Red things", create=True, reviewer="first")


def said(study):
    return {study.collection.photo(n).path.name: v.verdict for n, v in study.verdicts().items()}


def test_a_study_keeps_its_question_and_every_verdict(study, collection, folder):
    filters = Filters(
        (), date(2020, 1, 2), None, (5, 6), Box(170, -1, -170, 1), hours=(time(22), time(3))
    )
    study.change(
        question="Is it red?", labels=["seed; Fruit", "SEED"], filters=filters, queries=["red"]
    )
    study.judge(folder / "red0.jpg", "Yes", labels=["fruit"], note="=ripe")
    with Collection(collection.folder) as reopened:
        again = Study(reopened, "  red THINGS ")
        [verdict] = again.verdicts().values()
        assert (again.name, again.question, again.filters) == ("Red things", "Is it red?", filters)
        assert again.labels == ("seed", "Fruit")
        assert [q.text for q in again.queries] == ["red"]
        assert (verdict.labels, verdict.note, verdict.reviewer) == (("Fruit",), "=ripe", "first")
        assert verdict.time.startswith(str(date.today().year))
        assert said(again) == {"red0.jpg": "yes"}
    with pytest.raises(FieldsearchError, match="Did you mean “Red things”"):
        Study(collection, "Red thing")


def test_verdicts_follow_a_photo_through_moves_tags_edits_models_and_a_new_database(
    collection, tmp_path
):
    paths = [
        making.photo(tmp_path / "a" / f"{n}.jpg", taken=f"2024:05:0{n + 1} 10:00:00")
        for n in range(5)
    ]
    collection.add(tmp_path / "a")
    study = Study(collection, "s", create=True)
    study.change(filters=Filters(folders=tmp_path / "a"))
    for path, verdict in zip(paths, ("yes", "no", "unsure", "yes", "no"), strict=True):
        study.judge(path, verdict)
    paths[0].rename(paths[0].with_name("renamed.jpg"))
    making.retag(paths[1])
    scenes.brighten(paths[2])
    making.photo(paths[4], "blue", taken="2025:01:01 10:00:00")  # Another photo takes its name.
    collection.refresh()
    expected = {"renamed.jpg": "yes", "1.jpg": "no", "2.jpg": "unsure", "3.jpg": "yes"}
    assert said(study) == expected | {"4.jpg": "no"}
    assert [hit.taken_at[:4] for hit in study.search("red")] == ["2025"]
    with Collection(tmp_path / "rebuilt") as rebuilt:
        shutil.copy(collection.backup(tmp_path / "backup") / "studies.db", rebuilt.folder)
        again = Study(rebuilt, "s")
        assert again.verdicts() == {}
        making.photos(tmp_path / "first", 1)
        for place in ("first", "a"):
            rebuilt.add(tmp_path / place, model=OTHER_KEY)
        assert said(again) == expected
        assert review.progress(again).absent == 1
        assert again.search("red").model == OTHER_KEY
    (tmp_path / "a").rename(tmp_path / "b")
    collection.relink(tmp_path / "a", tmp_path / "b")
    assert study.filters == Filters(folders=tmp_path / "b")
    assert said(study).items() >= expected.items()


def test_without_a_time_only_a_photo_that_looks_the_same_inherits_a_verdict(
    study, collection, folder
):
    study.judge([folder / "red0.jpg", folder / "red1.jpg"], "no")
    Image.open(folder / "red0.jpg").save(folder / "red0.jpg", quality=50)
    making.photo(folder / "red1.jpg", seed=99)
    collection.refresh()
    unseen = {hit.path.name for hit in study.search("red")}
    assert "red1.jpg" in unseen
    assert "red0.jpg" not in unseen


def test_undo_and_redo_agree_with_a_stack_whoever_has_the_study_open(study, collection):
    twins, chance = [study, Study(collection, study.name, reviewer="first")], random.Random(0)
    done, undone = [{}], []
    for _ in range(150):
        who, step = chance.choice(twins), chance.choice(["judge", "judge", "undo", "undo", "redo"])
        if step == "judge":
            ids, verdict = chance.sample(range(1, 13), 3), chance.choice(["yes", "no", "unseen"])
            new = {
                n: v for n, v in (done[-1] | dict.fromkeys(ids, verdict)).items() if v != "unseen"
            }
            if who.judge(ids, verdict):
                done, undone = [*done, new], []
        elif step == "undo" and who.undo():
            undone.append(done.pop())
        elif step == "redo" and who.redo():
            done.append(undone.pop())
        for twin in twins:
            assert {n: each.verdict for n, each in twin.verdicts().items()} == done[-1]
    assert Study(collection, study.name, reviewer="another").undo() == {}


def test_labels_mark_kinds_of_match(study):
    assert study.toggle_label([1, 2], "seed")[1].verdict == "yes"
    assert study.toggle_label([2, 3], "seed")[2].labels == ("seed",)
    assert study.toggle_label(2, "fruit")[2].labels == ("seed", "fruit")
    assert study.toggle_label([1, 2], "Seed")[2].labels == ("fruit",)
    assert study.judge(2, "yes")[2].labels == ("fruit",)
    assert study.judge(3, "no")[3].labels == ()
    assert review.progress(study).labels == {"seed": 0, "fruit": 1}


def test_an_events_verdict_spares_frames_that_were_judged_alone(collection, tmp_path):
    times = ("10:00:00", "10:00:05", "10:00:10", "15:00:00")
    paths = [
        making.photo(tmp_path / "p" / f"{n}.jpg", taken=f"2024:05:01 {t}")
        for n, t in enumerate(times)
    ]
    collection.add(tmp_path / "p")
    study = Study(collection, "s", create=True)
    study.judge(paths[2], "yes")
    study.judge(paths[0], "unsure", event=True)
    study.judge(paths[1], "no", event=True)
    assert said(study) == {"0.jpg": "unsure", "1.jpg": "no", "2.jpg": "yes"}
    assert len(study.undo()) == 1


def test_verdicts_rerank_the_unseen(study, folder):
    plain = [hit.path.stem[:-1] for hit in study.search("red")]
    assert plain[:4] == ["red"] * 4
    other = plain[-1]
    study.judge([folder / f"red{n}.jpg" for n in range(4)], "no")
    study.judge([folder / f"{other}{n}.jpg" for n in range(2)], "yes")
    assert [hit.path.stem[:-1] for hit in study.search("red")[:2]] == [other] * 2
    assert study.search("red", learn=False)[0].path.stem[:-1] != other
    assert study.search()[0].path.stem[:-1] == other
    assert [len(study.search("red", show=s)) for s in ("unseen", "all", "yes", "no")] == [
        6,
        12,
        2,
        4,
    ]


def test_the_commands_judge_all_or_nothing(cli, folder, tmp_path):
    first = cli("search", "red", "--in", folder, "--study", "s", "--json")
    assert {hit["verdict"] for hit in first} == {"unseen"}
    assert (
        "Nothing was changed"
        in cli("judge", "s", "yes", first[0]["path"], "gone.jpg", status=1).output
    )
    assert "no photo 99" in cli("judge", "s", "yes", 1, 99, status=1).output
    cli("judge", "s", "yes", first[0]["path"], first[1]["id"], "--label", "ripe", "--note", "n")
    cli("judge", "s", "no", first[2]["path"])
    assert len(cli("search", "--study", "s", "--json")) == 9
    assert cli("study", "undo", "s", "--json") == [{"id": first[2]["id"], "verdict": "unseen"}]
    cli("study", "redo", "s")
    cli("study", "set", "s", "--rename", "t", "--question", "Red?")
    shown = cli("study", "show", "t", "--json")
    assert (shown["curve"], shown["labels"], shown["queries"]) == ([1, 2, 2], {"ripe": 2}, ["red"])
    assert shown["filters"] == {"folders": [str(folder)]}
    assert "2 yes" in cli("study", "show", "t").stdout
    assert (
        cli("overview", "--study", "t", "--map", tmp_path / "m.png", "--json")["chosen"]["photos"]
        == 2
    )
    assert len(cli("study", "sample", "t", "--json")) == 9
    assert cli("study", "list", "--json") == [{"name": "t", "reviewed": 3, "yes": 2}]
    cli("study", "delete", "t", status=1)
    cli("study", "delete", "t", "--yes")
    assert cli("study", "list", "--json") == []


def test_a_verdict_does_not_wait_for_an_import(study, collection):
    importer = sqlite3.connect(collection.folder / "collection.db", isolation_level=None)
    importer.execute("BEGIN IMMEDIATE")
    assert study.judge(1, "yes")[1].verdict == "yes"
    importer.close()


def test_a_read_only_newer_or_damaged_file_is_left_as_it_is(study, collection, monkeypatch):
    study.judge(1, "yes")
    collection.close()
    path = collection.folder / "studies.db"
    with monkeypatch.context() as patch:
        patch.setattr(disk, "is_writable", lambda _: False)
        with Collection(collection.folder) as frozen:
            assert len(Study(frozen, "Red things").search("red")) == 11
            with pytest.raises(FieldsearchError, match="read-only"):
                Study(frozen, "Red things").judge(2, "no")
    saved = path.read_bytes()
    for content, words in ((saved[:63] + b"\7" + saved[64:], "newer"), (b"rot" * 999, "damaged")):
        path.write_bytes(content)
        with Collection(collection.folder) as opened:
            assert len(opened.search("red")) == 12
            with pytest.raises(FieldsearchError, match=words):
                review.studies(opened)
        assert path.read_bytes() == content


REVIEW = """
import itertools, sys
from fieldsearch import Collection, review
study = review.Study(Collection(sys.argv[1]), "Red things")
for count in itertools.count(int(sys.argv[2])):
    study.judge([1 + count % 12, 1 + (count + 5) % 12], "yes", note=str(count))
    print(count, flush=True)
"""


def test_a_kill_loses_no_verdict_that_was_acknowledged(study, collection):
    for first in range(0, 50_000, 10_000):
        command = [sys.executable, "-c", REVIEW, collection.folder, str(first)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reviewing:
            told = [reviewing.stdout.readline() for _ in range(5 + first // 2000)]
            reviewing.kill()
            told += reviewing.stdout.readlines()
        notes = [entry.verdict.note for entry in study.record.log.entries()]
        assert {line.strip() for line in told} <= set(notes)
        assert {notes.count(note) for note in notes} == {2}
    assert not collection.check().problems


def test_kappa_is_cohens():
    # Cohen's own second example, of 1960.
    found, (low, high) = second_reviewer.kappa([[88, 14, 18], [10, 40, 10], [2, 6, 12]])
    assert found == pytest.approx(0.492, abs=5e-4)
    assert (low, high) == pytest.approx((0.39, 0.59), abs=0.015)
    assert second_reviewer.kappa([[5, 0], [0, 0]]) == (None, None)


def test_a_second_reviewer_is_blind_and_changes_no_verdict(study, folder, tmp_path, cli):
    study.change(question="Is it <b>red</b>?")
    study.judge([folder / f"red{n}.jpg" for n in range(4)], "yes", note="secret")
    study.judge([folder / f"blue{n}.jpg" for n in range(4)], "no")
    sent = tmp_path / "sent"
    assert review.hand_over(study, sent, 100, seed=3) == 8
    everything = b"".join(p.name.encode() + p.read_bytes() for p in sent.rglob("*.*"))
    assert not any(word in everything for word in (b"red0", b"blue", b"secret", b"Exif", b"<b>red"))
    copies = sorted((sent / "photos").iterdir())
    is_red = [np.asarray(Image.open(path)).mean(axis=(0, 1)).argmax() == 0 for path in copies]
    assert is_red not in (sorted(is_red), sorted(is_red, reverse=True))
    with pytest.raises(FieldsearchError, match="no verdict"):
        review.take_back(study, sent)
    words = ["Y" if red else " NO " for red in is_red]
    words[is_red.index(True)] = "no"
    rows = "".join(
        f"{path.name.upper()};{word}\n" for path, word in zip(copies, words, strict=True)
    )
    (sent / "verdicts.csv").write_text(f"My review\nPhoto;Verdict\n\n{rows}", "utf-16")
    before, [found] = study.verdicts(), review.take_back(study, sent, reviewer="second")
    assert (found.photos, found.agreed, found.kappa) == (8, 7, pytest.approx(0.75))
    [differing] = found.disagreements
    assert (differing.first, differing.second, differing.settled_as) == ("yes", "no", None)
    assert study.verdicts() == before
    study.judge(differing.photo_id, "no")
    [after] = review.take_back(study, sent, reviewer="second")
    assert after.kappa == found.kappa
    assert after.disagreements[0].settled_as == "no"
    assert (
        "0 to settle" in cli("-c", study.collection.folder, "study", "agreement", study.name).stdout
    )
    for row, complaint in (
        (f"{copies[0].name},perhaps", "line 2.*perhaps"),
        ("a.jpg,y", "not handed"),
    ):
        (sent / "verdicts.csv").write_text(f"photo,verdict\n{row}\n")
        with pytest.raises(FieldsearchError, match=complaint):
            review.take_back(study, sent)


def test_a_hand_over_leaves_out_people_and_what_the_camera_wrote(collection, tmp_path, cli):
    paths = [making.photo(tmp_path / "Ford" / f"{n}.jpg", position=(51, 3)) for n in range(4)]
    Image.open(paths[3]).save(paths[3], comment=b"CAM FORD", xmp=b"<x>Ford</x>")
    collection.add(tmp_path / "Ford")
    rows = [("0.jpg", "human"), ("1.jpg", "fox")]
    collection.import_labels(making.table(tmp_path / "Ford" / "l.csv", ("file", "species"), rows))
    study = Study(collection, "s", create=True)
    study.judge(paths[0], "no")
    with pytest.raises(FieldsearchError, match=r"nothing to hand over.*1 picture"):
        review.hand_over(study, tmp_path / "none")
    study.judge(paths[1:], "yes")
    study.judge(paths[2], "yes", labels=["person"])

    handed = review.hand_over(study, tmp_path / "sent")
    assert (handed, handed.people_left_out) == (2, 2)
    files = list((tmp_path / "sent").rglob("*.*"))
    assert len(files) == 4
    assert not any(
        b"ford" in path.read_bytes().lower() or b"Exif" in path.read_bytes() for path in files
    )
    command = ("-c", collection.folder, "study", "hand-over", "s")
    assert "2 pictures" in cli(*command, tmp_path / "a").stdout
    assert "(4 photos)" in cli(*command, tmp_path / "b", "--include-people").stdout


def test_the_rest_are_no_keeps_earlier_matches_and_a_correction_does_not(study, cli):
    study.judge([1, 2], "yes", labels=["ripe"])
    study.judge(3, "unsure")
    changes = study.judge_selection(range(1, 13), "no")
    assert sorted(changes) == list(range(4, 13))
    assert changes.describe_kept() == "Kept 2 yes and 1 unsure given earlier."
    assert study.verdicts()[1].labels == ("ripe",)
    assert study.judge_selection(range(1, 13), "unsure").kept.keys() == {1, 2}
    study.undo()
    command = ("-c", study.collection.folder, "judge", study.name, "no", 1, 2, 3, 4)
    assert "Kept 2 yes" in cli(*command, "--keep-matches").stderr
    assert study.judge_selection([1], "no")[1].verdict == "no"
    assert study.judge_selection([2, 3], "no").keys() == {2, 3}
    study.undo()
    assert study.judge([2, 3, 4], "no").keys() == {2, 3, 4}


def texts(queries):
    return [query.text for query in queries]


def test_a_query_is_claimed_only_while_a_verdict_under_it_remains(study):
    study.change(queries=["red"])
    study.judge(1, "yes", among=study.search("red"))
    study.judge(2, "yes", among=study.search("blue"))
    assert texts(study.record.claimed_queries()) == ["red", "blue"]
    study.undo()
    assert texts(study.queries) == texts(study.record.claimed_queries()) == ["red"]
    assert [shown.query for shown in study.record.log.shown()] == ["red"]
    study.redo()
    assert texts(study.queries) == ["red", "blue"]
    study.judge([1, 2], "unseen")
    assert texts(study.queries) == ["red"]
    assert study.record.claimed_queries() == []


def test_a_query_searched_on_the_command_line_goes_with_its_undone_verdict(study, cli):
    def run(*arguments):
        return cli("-c", study.collection.folder, *arguments)

    for photo_id, text in enumerate(("red", "blue"), 1):
        run("search", text, "--study", study.name)
        run("judge", study.name, "yes", photo_id)
    run("study", "undo", study.name)
    assert texts(study.record.claimed_queries()) == ["red"]


def test_a_study_can_be_read_once_its_folder_is_forgotten(study, collection, folder, tmp_path, cli):
    making.photo(tmp_path / "other" / "a.jpg", seed=77)
    other = making.photo(tmp_path / "second" / "b.jpg", seed=78)
    for place in ("other", "second"):
        collection.add(tmp_path / place)
    study.change(filters=Filters(folders=[folder, tmp_path / "second"]), queries=["red"])
    study.judge([folder / "red0.jpg", other], "yes")
    review.draw_sample(study)

    collection.forget(folder)
    progress = review.progress(study)
    assert (progress.photos, progress.yes) == (1, 1)
    assert [hit.path for hit in study.search(show="all")] == [other]
    collection.forget(tmp_path / "second")
    shown = cli("-c", collection.folder, "study", "show", study.name, "--json")
    assert (shown["photos"], shown["reviewed"], shown["outside"] + shown["absent"]) == (0, 0, 2)
    assert shown["estimate"]["stale"]
    assert len(cli("-c", collection.folder, "study", "list", "--json")) == 1


def test_reading_a_study_writes_nothing(study, collection):
    study.judge(1, "yes", among=study.search(like=2))
    review.draw_sample(study)
    path = collection.folder / "studies.db"
    before = path.read_bytes()
    writer = sqlite3.connect(path, isolation_level=None)
    writer.execute("BEGIN IMMEDIATE")
    with Collection(collection.folder) as reopened:
        again = Study(reopened, study.name, create=True)
        assert again.record.claimed_queries() == [Query(like=(2,))]
        assert len(list(again.record.log.entries())) == review.progress(again).yes == 1
        assert review.estimate(again).to_judge == len(review.sample_photos(again)) == 11
    writer.close()
    assert path.read_bytes() == before


def test_numpy_integers_name_photos(study):
    ids = np.arange(1, 6)
    assert study.judge(ids[:2], "yes").keys() == {1, 2}
    assert study.judge(ids[2], "no", event=True).keys() == {3}
    assert study.toggle_label(np.int32(4), "seed").keys() == {4}
    assert study.annotate(ids[0], "n")[1].note == "n"
    for like in (ids[0], ids[:1], [ids[0]]):
        assert study.search(like=like).asked == Query(like=(1,))
    study.change(queries=[Query(like=(ids[1],))], filters=Filters(months=ids[:1]))
    assert (study.queries, study.filters.months) == ([Query(like=(2,))], (1,))
    study.change(filters=Filters())
    assert len(review.draw_sample(study, np.int64(100), seed=ids[0])) == 8
    for wrong in (ids > 1, 1.5, None):
        with pytest.raises(FieldsearchError, match="photo"):
            study.judge(wrong, "yes")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_any_file_name_can_be_piped_from_a_sample_into_judge(collection, tmp_path, cli):
    for name in (b"caf\xe9.jpg", b"two\nlines.jpg", b" spaced \x1b.jpg", "žluna.jpg".encode()):
        making.photo(tmp_path / "p" / os.fsdecode(name))
    collection.add(tmp_path / "p")
    study = Study(collection, "s", create=True)
    study.change(queries=["red"])
    listed = cli("-c", collection.folder, "study", "sample", "s").stdout_bytes
    arguments = ["-c", str(collection.folder), "judge", "s", "no", "-"]
    assert CliRunner().invoke(program, arguments, input=listed).exit_code == 0
    assert len(study.verdicts()) == 4


def steps_of_sqlite(collection, act, monkeypatch):
    """How many hundreds of SQLite's instructions `act` takes on a study that is freshly opened."""
    steps = []
    connect = sqlite3.connect

    def counting(*arguments, **named):
        connection = connect(*arguments, **named)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", counting)
        with Collection(collection.folder) as reopened:
            act(Study(reopened, "s"))
    return len(steps)


def test_one_verdict_takes_no_more_work_in_a_long_review(collection, tmp_path, monkeypatch):
    names = [f"{number}.jpg" for number in range(3000)]
    vectors = np.random.default_rng(0).normal(size=(len(names), DIMENSION))
    collection.import_embeddings(making.embeddings(tmp_path / "e", names, vectors), model=KEY)
    study = Study(collection, "s", create=True)
    study.change(labels=["seed"], queries=[Query(like=(1,))])

    def act(opened):
        opened.judge(2, "yes")
        opened.toggle_label(3, "seed")
        opened.undo()

    act(study)
    at_first = steps_of_sqlite(collection, act, monkeypatch)
    study.judge(range(4, 3001), "no")
    assert steps_of_sqlite(collection, act, monkeypatch) <= at_first + 10
