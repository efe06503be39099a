"""Frames for other parts of the program: pictures, the player and copies."""

import time

import av
import numpy as np
import pytest

from fieldsearch.base.errors import Cancelled, FieldsearchError
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media import isolation, pictures
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.media.video import clips, copies
from fieldsearch.media.video.player import ClipPlayer
from tests.support import making
from tests.support.clips import write_clip


def redness(picture):
    return np.mean(np.asarray(picture)[..., 0] > 190)


def ready(path):
    return True


def slow(path, is_getting_on):
    for _ in range(30):
        time.sleep(0.1)
        if is_getting_on:
            isolation.still_working()
    return "done"


def test_a_picture_is_taken_at_a_moment_and_in_a_box(tmp_path):
    path = write_clip(tmp_path / "a.mp4", 4, visits=[(1, 2)])
    assert redness(pictures.picture(path, at_s=3)) == 0
    assert redness(pictures.picture(path)) > 0.03
    box = FrameBox(0.1, 0.5, 0.25, 0.25)
    assert redness(pictures.picture(path, at_s=1, box=box)) > 0.6
    photo = making.photo(tmp_path / "a.jpg", size=(1600, 1200))
    assert min(pictures.picture(photo, at_least=200, at_s=5, box=box).size) >= 200


def test_the_player_seeks_steps_and_ends(tmp_path):
    player = ClipPlayer(write_clip(tmp_path / "a.mp4", 3, rate=30))
    frame = player.frame_at(2.01, longest=80)
    assert (frame.at_s, frame.size, len(frame.rgb)) == (2, (80, 60), 80 * 60 * 3)
    assert player.frame_at(2, step=1).at_s == 2.033
    assert player.frame_at(2.033, step=-2).at_s == 1.967
    assert player.frame_at(0, step=-1).at_s == 0
    assert not frame.is_last
    assert player.frame_at(9).is_last
    player.close()
    with pytest.raises(Cancelled):
        player.frame_at(0)


def test_a_copy_has_the_pictures_and_nothing_else(tmp_path):
    tags = {"com.apple.quicktime.location.ISO6709": "+52.0833+005.8333/", "title": "Otter holt"}
    path = write_clip(tmp_path / "a.mov", 2, visits=[(1, 2)], tags=tags, sound=True, rotation=90)
    target = tmp_path / "copy 100%.part"
    copies.write_bare_copy(path, target)
    assert not any(word in target.read_bytes() for word in (b"52.0833", b"Otter"))
    with av.open(str(target), format="mp4") as copy:
        assert [stream.type for stream in copy.streams] == ["video"]
    clip = clips.probe(target)
    assert (clip.size, clip.metadata.position) == ((120, 160), None)
    assert clip.duration_s == pytest.approx(2, abs=0.01)
    first, second = (pictures.picture(file, at_s=1.5) for file in (path, target))
    assert np.abs(np.asarray(first, float) - np.asarray(second, float)).mean() < 4
    with pytest.raises(FieldsearchError):
        copies.write_browser_copy(path, tmp_path / "no folder/copy.mp4")


def test_long_work_is_no_hang_while_it_gets_on(tmp_path, monkeypatch):
    process = isolation.DecoderProcess()
    process.call(ready, tmp_path)  # Starting up is not what is waited for.
    monkeypatch.setattr(isolation, "PATIENCE_SECONDS", 2)
    assert process.call(slow, tmp_path, True) == "done"
    monkeypatch.setattr(isolation, "PATIENCE_SECONDS", 0.4)
    with pytest.raises(UnreadablePhoto, match="without getting on"):
        process.call(slow, tmp_path, False)
