"""Which frames are encoded, and their close-ups."""

import threading
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from fieldsearch.base.errors import Cancelled
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media.close_ups.like_frames import small_grey
from fieldsearch.media.video import clip_views, clips
from fieldsearch.media.video.frame_choice import Scene, Stretch, look_at
from tests.support.clips import scene_frames, scenery, write_clip

LOOKS = 4


def choose(frames):
    greys = [small_grey(frame) for frame in frames]
    moments = [number / LOOKS for number in range(len(greys))]
    scene = Scene(greys)
    chosen = scene.choose(moments, Stretch(0, len(greys) / LOOKS))
    return scene, [moments[number] for number in chosen]


def encoded(path, **options):
    """A picture's vector is the share of it that is red."""

    def encode(pictures):
        shares = [np.mean(np.asarray(picture)[..., 0] > 190) for picture in pictures]
        return [SimpleNamespace(vector=share, probe_map=None) for share in shares]

    return clip_views.encode_clip(path, clips.probe(path), encode, 32, **options)


def test_noise_and_exposure_alone_give_one_frame():
    random = np.random.default_rng(0)
    frames = []
    for brightness in np.linspace(0.7, 1.2, 120):
        pixels = np.asarray(ImageEnhance.Brightness(scenery()).enhance(brightness))
        noisy = np.clip(pixels + random.normal(0, 2, pixels.shape), 0, 255)
        frames.append(Image.fromarray(noisy.astype(np.uint8)))
    scene, moments = choose(frames)
    assert scene.is_fixed_camera
    assert len(moments) == 1


def test_a_large_animal_leaves_a_frame_for_a_small_one():
    large = scene_frames(20, LOOKS, visits=[(0, 20)], share=0.4, colour="white")
    small = scene_frames(40, LOOKS, visits=[(25, 25.5)], share=0.07, colour="white")
    _, moments = choose(chain(large, small))
    assert len(moments) <= 10
    assert any(45 <= at_s < 45.5 for at_s in moments)


@pytest.mark.parametrize("seconds_there", [1, 5, 9])
def test_an_animal_that_stands_still_is_encoded_however_long_it_stays(seconds_there):
    (animal,) = scene_frames(1, 1, visits=[(0, 1)], colour="white")
    frames = [animal] * seconds_there * LOOKS + [scenery()] * (10 - seconds_there) * LOOKS
    scene, moments = choose(frames)
    assert scene.is_fixed_camera
    assert sorted(at_s < seconds_there for at_s in moments) == [False, True]


def test_a_moving_camera_is_not_fixed_and_keeps_to_the_cap():
    wide = scenery((900, 120))
    scene, moments = choose(wide.crop((3 * step, 0, 3 * step + 160, 120)) for step in range(240))
    assert not scene.is_fixed_camera
    assert len(moments) == 10
    assert np.diff([0, *sorted(moments), 60]).max() < 12


def test_a_black_start_is_never_the_only_frame():
    assert choose([Image.new("RGB", (160, 120))] * 2 + [scenery()] * 20)[1][0] >= 0.5


def test_a_visit_between_key_frames_is_the_poster_and_gets_a_close_up(tmp_path):
    options = {"g": "50", "sc_threshold": "0"}
    path = write_clip(tmp_path / "a.mp4", 130, rate=5, visits=[(97, 99)], options=options)
    progress = []
    clip = encoded(path, on_progress=progress.append)
    assert 97 <= clip.poster.at_s < 99
    assert progress[-1] == 130
    # The empty scene is encoded once, and not again in each minute.
    assert sum(view.box is None and not view.vector for view in clip.views) == 1
    closest = max(clip.views, key=lambda view: view.vector)
    assert closest.box
    assert closest.vector > 3 * clip.poster.vector
    whole = encoded(path, close_ups=False)
    assert not any(view.box for view in whole.views)
    assert whole.animal_score is None
    assert 97 <= whole.poster.at_s < 99


def test_a_detectors_moment_and_box_are_encoded(tmp_path):
    animal = FrameBox(0.7, 0.1, 0.1, 0.1)
    clip = encoded(write_clip(tmp_path / "a.mp4", 4), detected={0.7: [animal]})
    (close_up,) = (view for view in clip.views if view.box and view.at_s == 0.7)
    assert close_up.box.shared_area(animal) == pytest.approx(animal.area)
    assert clip.poster.at_s == 0.7


def test_encoding_can_be_stopped(tmp_path):
    stop = threading.Event()
    with pytest.raises(Cancelled):
        encoded(write_clip(tmp_path / "a.mp4", 70, 1), stop=stop, on_progress=lambda _: stop.set())


def test_a_short_visit_is_found_in_motion_jpeg(tmp_path):
    path = write_clip(tmp_path / "a.avi", 3, 30, (640, 360), visits=[(1.9, 2.2)], codec="mjpeg")
    assert 1.9 <= look_at(path, Stretch(0, 3), ()).moments[0] < 2.2
