import pytest

from fieldsearch.media.close_ups.fixed_cameras import (
    SAMPLE_FRAMES,
    FrameClues,
    is_fixed_camera,
    sample,
)
from tests.support.fixed_scenes import grey_frame


def one_scene(camera=None, times=(None, None, None)):
    return [
        FrameClues(grey_frame(shot=shot), camera, taken_at=time) for shot, time in enumerate(times)
    ]


def many_scenes(count, **clues):
    return [FrameClues(grey_frame(scene=10 + scene), **clues) for scene in range(count)]


def test_a_few_untagged_frames_of_one_scene_qualify():
    assert is_fixed_camera(one_scene())


def test_different_scenes_do_not():
    assert not is_fixed_camera(many_scenes(6))
    assert not is_fixed_camera([])


def test_copies_of_one_picture_do_not():
    assert not is_fixed_camera([FrameClues(grey_frame())] * 3)


def test_an_untagged_hand_held_burst_does_not():
    burst = [FrameClues(grey_frame(shot=shot, shift=2 * shot)) for shot in range(5)]
    assert not is_fixed_camera(burst)


@pytest.mark.parametrize("camera", ["RECONYX HC500 HYPERFIRE", "CUDDEBACK G4", "Ltl Acorn 5210"])
def test_a_lone_frame_qualifies_by_a_traps_tags(camera):
    assert is_fixed_camera(many_scenes(1, camera=camera))


def test_lone_frames_of_many_traps_qualify_by_their_looks():
    assert is_fixed_camera(many_scenes(6, trap_likeness=0.1))
    assert not is_fixed_camera(many_scenes(6, trap_likeness=-0.1))


def test_a_phones_photos_of_a_forest_do_not():
    assert not is_fixed_camera(many_scenes(6, camera="Apple iPhone 7", trap_likeness=0.1))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["2024-05-01T06:00:00", "2024-05-01T06:00:01", "2024-05-01T06:00:02"], False),
        (["2024-05-01T06:00:00+02:00", "2024-05-01T09:00:00", "2024-05-02T06:00:00"], True),
        (["2024-05-01", None, "2024-05-01T06:00:00"], False),
    ],
)
def test_an_ordinary_camera_qualifies_only_if_it_stays_put_for_long(times, expected):
    assert is_fixed_camera(one_scene("Canon EOS R5", times)) is expected


def test_a_few_trap_frames_among_other_photos_do_not_decide():
    assert not is_fixed_camera(one_scene() + many_scenes(9))


def test_a_large_folder_is_sampled_from_end_to_end_with_neighbours():
    places = sample(100_000)
    assert len(set(places)) == SAMPLE_FRAMES
    assert places[:2] == [0, 1]
    assert places[-1] == 99_999
