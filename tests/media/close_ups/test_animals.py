import numpy as np
import pytest

from fieldsearch.media.close_ups.animals import AnimalFinding, find_animals
from fieldsearch.media.close_ups.crops import MOST_CLOSE_UPS
from fieldsearch.media.close_ups.like_frames import RUN_FRAMES, like_frames, median_grey, runs
from tests.support.fixed_scenes import grey_frame, holds

SIZE = (2048, 1536)
EMPTY_FRAMES = [grey_frame(shot=shot) for shot in (1, 2, 3)]


def probe_map(*peaks):
    odds = np.full((14, 14), -3, np.float32)
    for x, y in peaks:
        odds[int(y * 14), int(x * 14)] = 12
    return odds


def test_change_alone_finds_a_small_animal():
    found = find_animals(None, grey_frame(animals=[(0.8, 0.3)]), EMPTY_FRAMES, SIZE)
    [box] = found.boxes
    assert holds(box, (0.8, 0.3))
    assert box.area < 0.1
    assert found.animal_score > 0.8


def test_the_probe_alone_finds_an_animal_in_a_lone_frame():
    [box] = find_animals(probe_map((0.2, 0.7)), grey_frame(), [], SIZE).boxes
    assert holds(box, (0.2, 0.7))


@pytest.mark.parametrize("light", [1.0, 0.6])
def test_a_blank_gets_no_close_up_however_it_is_lit(light):
    found = find_animals(None, grey_frame(light=light), EMPTY_FRAMES, SIZE)
    assert found.boxes == ()
    assert 0 < found.animal_score < 0.3


def test_an_animal_in_another_frame_leaves_no_ghost():
    like = [grey_frame(shot=4, animals=[(0.5, 0.5)]), *EMPTY_FRAMES[:2]]
    assert find_animals(None, grey_frame(), like, SIZE).boxes == ()


def test_change_decides_between_a_stump_and_an_animal():
    odds = probe_map((0.2, 0.2), (0.8, 0.8))
    found = find_animals(odds, grey_frame(animals=[(0.8, 0.8)]), EMPTY_FRAMES, SIZE)
    assert holds(found.boxes[0], (0.8, 0.8))


@pytest.mark.parametrize("odds", [None, np.full((14, 14), np.nan, np.float32)])
def test_with_nothing_to_judge_by_the_score_is_unknown(odds):
    assert find_animals(odds, grey_frame(), [], SIZE) == AnimalFinding((), None)


def test_animals_far_apart_get_a_close_up_each():
    animals = [(0.15, 0.5), (0.85, 0.5)]
    boxes = find_animals(None, grey_frame(animals=animals), EMPTY_FRAMES, SIZE).boxes
    assert len(boxes) == 2
    for animal in animals:
        assert sum(holds(box, animal) for box in boxes) == 1


def test_a_scattered_herd_is_capped():
    herd = [(x, y) for x in (0.1, 0.5, 0.9) for y in (0.1, 0.5, 0.9)]
    assert len(find_animals(probe_map(*herd), grey_frame(), [], SIZE).boxes) == MOST_CLOSE_UPS


def test_a_clips_median_is_its_scene_without_the_animal():
    walk = [grey_frame(shot=step, animals=[(0.1 + step / 6, 0.5)]) for step in range(5)]
    [box] = find_animals(None, walk[0], [median_grey(walk)], SIZE).boxes
    assert holds(box, (0.1, 0.5))


def test_like_frames_are_other_frames_of_the_same_scene():
    greys = [grey_frame(0, 0), grey_frame(1, 0), grey_frame(0, 1), np.zeros_like(grey_frame())]
    first, lone, third, black = like_frames(greys)
    assert np.array_equal(first, [greys[2]])
    assert np.array_equal(third, [greys[0]])
    assert lone == []
    assert black == []


@pytest.mark.parametrize("count", [0, 1, RUN_FRAMES, RUN_FRAMES + 1, 100_000])
def test_runs_cover_a_folder_and_leave_no_frame_alone(count):
    parts = runs(count)
    assert [place for run in parts for place in run] == list(range(count))
    assert all(min(count, RUN_FRAMES // 2) <= len(run) <= RUN_FRAMES for run in parts)
