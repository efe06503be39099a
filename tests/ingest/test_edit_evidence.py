"""Telling an edit from another frame by two thumbnails."""

import csv
from itertools import pairwise

import pytest
from PIL import Image

from fieldsearch.media import decode
from fieldsearch.media.edit_evidence import compare
from tests.support import scenes


def same_moment(earlier, later):
    comparison = compare(decode.thumbnail(earlier), decode.thumbnail(later.convert("RGB")))
    return comparison is not None and comparison.shows_the_same_moment


@pytest.mark.parametrize("edit", scenes.EDITS.values(), ids=scenes.EDITS)
def test_an_edit_shows_the_same_moment_and_the_next_frame_edited_does_not(edit):
    assert same_moment(scenes.picture(5), edit(scenes.picture(5)))
    assert not same_moment(scenes.picture(5), edit(scenes.picture(6, noise=1)))


@pytest.mark.parametrize(("earlier", "later"), [(5, None), (None, 5)])
def test_an_animal_that_comes_or_goes_is_no_edit(earlier, later):
    assert not same_moment(scenes.picture(earlier), scenes.picture(later, noise=1))


def test_a_hand_held_cameras_next_frame_is_no_crop():
    scene = scenes.picture(5)
    assert not same_moment(scene.crop((0, 0, 300, 225)), scene.crop((9, 6, 309, 231)))


@pytest.mark.parametrize("size", [(64, 48), (1, 1), (2000, 3)])
def test_plain_or_tiny_pictures_prove_nothing(size):
    assert not same_moment(Image.new("RGB", size, "grey"), Image.new("RGB", size, "silver"))
    assert not same_moment(scenes.picture(5), scenes.picture(5, scene=1).resize(size))
    assert not same_moment(scenes.picture(5, scene=1).resize(size), scenes.picture(5))


def test_a_damaged_thumbnail_proves_nothing():
    assert compare(b"RIFF rot", decode.thumbnail(scenes.picture())) is None


def test_real_frames_with_an_animal_are_no_edits_of_each_other(data):
    with open(data / "traps" / "images.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["sequence"] and row["boxes"]]
    pairs = [(a, b) for a, b in pairwise(rows) if a["sequence"] == b["sequence"]]
    assert len(pairs) > 100
    for pair in pairs[::20]:
        first, second = (decode.load(data / "traps" / r["image_path"], 256).picture for r in pair)
        assert not same_moment(first, second)
        assert same_moment(first, scenes.EDITS["brighter"](first))
