"""A verdict or a label belongs to a picture, never to a file's name."""

import os
import shutil
from itertools import pairwise

import pytest
from PIL import Image

from fieldsearch import Cancelled, Collection, Job
from fieldsearch.review import Study
from tests.support import making, scenes

pytestmark = pytest.mark.usefixtures("no_search_indexes")
DATED_OR_NOT = pytest.mark.parametrize("taken", [scenes.SECOND, None])


def burst(folder, animals=(0, 1, 2), taken=scenes.SECOND, suffix=".jpg"):
    return [
        scenes.frame(folder / f"{number}{suffix}", animal, taken=taken, noise=number)
        for number, animal in enumerate(animals, 1)
    ]


def judge_and_label(collection, path):
    """Index the folder, and give this file a yes and a species."""
    collection.add(path.parent)
    table = path.parent.parent / "labels.csv"
    collection.import_labels(making.table(table, ["file", "species"], [[path.name, "fox"]]))
    study = Study(collection, "s", create=True)
    study.judge(path, "yes")
    return study


def holders(study):
    """The files with a verdict and those with a species. An offline one's name is in brackets."""
    verdicts = study.verdicts()
    judged = []
    labelled = []
    for photo in study.collection.photos():
        name = f"({photo.path.name})" if photo.offline else photo.path.name
        if photo.id in verdicts:
            judged.append(name)
        if photo.species:
            labelled.append(name)
    return sorted(judged), sorted(labelled)


def both(*names):
    return list(names), list(names)


def judged_afresh(study, folder):
    """The files with a verdict, in a new collection that is given the study."""
    place = folder.parent / "afresh"
    shutil.rmtree(place, ignore_errors=True)
    with Collection(place) as afresh:
        afresh.add(folder)
    shutil.copy(study.collection.folder / "studies.db", place)
    with Collection(place) as afresh:
        return holders(Study(afresh, "s"))[0]


def close_up(paths):
    """Delete the first, and give each of the rest the name of the one before."""
    for earlier, later in pairwise(paths):
        later.replace(earlier)


@DATED_OR_NOT
@pytest.mark.parametrize("animals", [(0, 1, 2), (None, None)])
def test_a_renumbered_burst_leaves_the_verdict_with_the_deleted_frame(
    collection, tmp_path, taken, animals
):
    paths = burst(tmp_path / "card", animals, taken)
    study = judge_and_label(collection, paths[0])
    close_up(paths)
    report = collection.refresh()
    assert (report.encoded, report.edited, report.replaced, report.offline) == (0, 0, 1, 1)
    assert holders(study) == both("(1.jpg)")
    assert judged_afresh(study, tmp_path / "card") == []


@DATED_OR_NOT
def test_a_new_first_frame_takes_nothing_even_across_a_cancelled_run(
    collection, tmp_path, taken, each_file_committed
):
    first, second = burst(tmp_path / "card", (None, None), taken)
    study = judge_and_label(collection, first)
    second.rename(second.with_name("3.jpg"))
    first.rename(second)
    scenes.edit(scenes.frame(first, taken=taken, noise=7), quality=70)
    job = Job(lambda progress: (progress.stage, progress.done) == ("Indexing", 1) and job.cancel())
    with pytest.raises(Cancelled):
        collection.refresh(job=job)
    assert holders(study) == both("(1.jpg)")
    collection.refresh()
    assert holders(study) == both("2.jpg")


def test_frames_of_equal_size_and_time_are_seen_to_be_swapped(collection, tmp_path):
    paths = burst(tmp_path / "card", (0, 1), None, ".bmp")
    for path in paths:
        os.utime(path, (1e9, 1e9))
    study = judge_and_label(collection, paths[0])
    aside = paths[0].rename(tmp_path / "aside")
    paths[1].rename(paths[0])
    aside.rename(paths[1])
    assert collection.refresh().encoded == 0
    assert holders(study) == both("2.bmp")


@DATED_OR_NOT
@pytest.mark.parametrize(
    "other",
    [{"animal": 1, "noise": 1}, {"animal": 0, "noise": 1}, {"animal": 0, "scene": 1}],
    ids=["moved", "still", "elsewhere"],
)
def test_a_frame_never_seen_before_inherits_nothing(collection, tmp_path, taken, other):
    path = scenes.frame(tmp_path / "card/1.jpg", 0, taken=taken)
    study = judge_and_label(collection, path)
    scenes.frame(path, taken=taken, **other)
    assert collection.refresh().replaced == 1
    assert holders(study) == both("(1.jpg)")
    assert judged_afresh(study, tmp_path / "card") == []


@DATED_OR_NOT
def test_edits_within_a_burst_keep_their_own_and_so_does_undoing_them(collection, tmp_path, taken):
    paths = burst(tmp_path / "card", taken=taken)
    study = judge_and_label(collection, paths[1])
    original = paths[1].read_bytes()
    for change in (
        scenes.brighten,
        lambda path: scenes.edit(path, quality=60),
        lambda path: scenes.edit(path, scenes.EDITS["cropped"]),
    ):
        for path in paths:
            change(path)
        assert (collection.refresh().edited, len(collection)) == (3, 3)
        assert holders(study) == both("2.jpg")
    making.retag(paths[1])
    assert judged_afresh(study, tmp_path / "card") == ["2.jpg"]
    paths[1].write_bytes(original)
    assert (collection.refresh().encoded, len(collection)) == (0, 3)
    assert holders(study) == both("2.jpg")


def test_an_edit_that_drops_the_tags_keeps_its_verdict(collection, tmp_path):
    [path] = burst(tmp_path / "card", [0])
    study = judge_and_label(collection, path)
    with Image.open(path) as image:
        image.reduce(2).save(path)
    collection.refresh()
    assert holders(study) == both("1.jpg")


def test_a_burst_that_is_both_edited_and_renumbered_moves_nothing(collection, tmp_path):
    paths = burst(tmp_path / "card", (None, None, None))
    study = judge_and_label(collection, paths[0])
    close_up(list(map(scenes.brighten, paths)))
    assert collection.refresh().edited == 0
    assert holders(study) == both("(1.jpg)")


def test_an_edited_copy_gets_the_labels_and_the_original_keeps_the_verdict(collection, tmp_path):
    [path] = burst(tmp_path / "card", [0])
    shutil.copy(path, path.with_name("copy.jpg"))
    study = judge_and_label(collection, path)
    scenes.brighten(path)
    collection.refresh()
    assert holders(study) == (["copy.jpg"], ["1.jpg", "copy.jpg"])


def test_renumbering_only_the_jpegs_does_not_take_a_raw_from_its_shot(collection, tmp_path):
    paths = burst(tmp_path / "card", (0, 1))
    for number, path in enumerate(paths):
        making.raw(path.with_suffix(".dng"), seed=number, taken=scenes.SECOND)
    study = judge_and_label(collection, paths[0])
    close_up(paths)
    collection.refresh()
    assert holders(study) == both("1.dng")
    assert len(collection) == 2


def test_a_time_in_a_name_follows_the_name_and_splits_no_photo(collection, tmp_path):
    path = making.photo(tmp_path / "in/box_20220517_053012.jpg", seed=1)
    collection.add(path.parent)
    for name, time in (("box_20230101_101500.jpg", "2023-01-01T10:15:00"), ("box.jpg", None)):
        path = path.rename(path.with_name(name))
        assert collection.refresh().encoded == 0
        assert [(photo.id, photo.taken_at) for photo in collection.photos()] == [(1, time)]
    making.retag(shutil.copy(path, path.with_name("copy_20240101_101500.jpg")))
    assert (collection.refresh().encoded, len(collection)) == (0, 1)
