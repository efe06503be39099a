"""Opening clips: formats, sizes, damage, limits and identity."""

import hashlib
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.media import file_types
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.media.video import clips, containers, frame_choice
from fieldsearch.media.video.decoder import ClipDecoder
from tests.support import making
from tests.support.clips import cut_off, scenery, write_clip, write_frames

FORMATS = [
    ("avi", "mjpeg"),
    ("avi", "libx264"),
    ("mp4", "libx264"),
    ("mov", "mpeg4"),
    ("mpegts", "libx264"),
    ("asf", "wmv2"),
    ("matroska", "libx264"),
]


def numbered(count):
    """Frames whose brightness is their number times four."""
    return (Image.new("RGB", (64, 48), (4 * number,) * 3) for number in range(count))


def number_of(decoder, timed):
    return round(np.asarray(decoder.picture(timed.frame)).mean() / 4)


def refusal(path):
    with pytest.raises(UnreadablePhoto) as caught:
        clips.probe(path)
    return caught.value


@pytest.mark.parametrize(("container", "codec"), FORMATS)
def test_each_format_is_known_by_content_and_gives_any_frame(tmp_path, container, codec):
    options = {"g": "12"} | ({"qp": "4"} if codec == "libx264" else {"qmax": "2"})
    path = write_frames(
        tmp_path / "clip.jpg", numbered(60), codec=codec, container=container, options=options
    )
    assert file_types.is_clip(path)
    clip = clips.probe(path)
    assert (clip.size, clip.note) == ((64, 48), None)
    assert clip.duration_s == pytest.approx(6, abs=0.25)
    with ClipDecoder(path) as decoder:
        for number in (41, 40, 3, 59, 0, 24, 23, 58, 12):
            timed = decoder.frame_at(number / 10 + 0.04)
            assert (number_of(decoder, timed), timed.at_s) == (number, number / 10)
        assert number_of(decoder, decoder.frame_at(99)) == 59


def test_photos_and_text_are_no_clips(tmp_path):
    assert not file_types.is_clip(making.photo(tmp_path / "a.jpg").rename(tmp_path / "a.mp4"))
    (tmp_path / "notes").write_text("The free-ranging herd. " * 40)
    assert not file_types.is_clip(tmp_path / "notes")


@pytest.mark.parametrize(
    ("rotation", "size", "corner"),
    [(0, (96, 48), (0, 0)), (90, (48, 96), (0, 95)), (-90, (48, 96), (47, 0))],
)
def test_rotation_and_pixel_aspect_are_honoured(tmp_path, rotation, size, corner):
    stored = Image.new("RGB", (64, 48))
    stored.paste("white", (0, 0, 16, 16))
    path = write_frames(tmp_path / "a.mp4", [stored] * 2, rotation=rotation, pixel_aspect="3/2")
    with ClipDecoder(path) as decoder:
        picture = decoder.picture(decoder.frame_at(0).frame)
    assert picture.size == decoder.size == size
    assert min(picture.getpixel(corner)) > 200


def test_an_interlaced_frame_shows_one_field(tmp_path):
    fields = np.zeros((96, 64, 3), np.uint8)
    fields[::2] = 200
    options = {"x264-params": "tff=1", "flags": "+ildct", "qp": "4"}
    path = write_frames(tmp_path / "a.mts", [Image.fromarray(fields)] * 8, options=options)
    with ClipDecoder(path) as decoder:
        assert np.asarray(decoder.picture(decoder.frame_at(0).frame)).min() > 190


@pytest.mark.parametrize(("name", "more"), [("a.mp4", {"index_first": True}), ("a.avi", {})])
def test_a_cut_off_clip_gives_what_it_has_with_a_note(tmp_path, name, more):
    path = write_clip(tmp_path / name, seconds=10, options={"g": "5"}, **more)
    clip = clips.probe(cut_off(path))
    assert 3 < clip.playable_s < 6
    assert "of 0:10" in clip.note
    assert frame_choice.look_at(path, frame_choice.Stretch(0, clip.playable_s), ()).moments


def test_joined_recordings_say_that_only_the_first_is_searched(tmp_path):
    parts = [write_clip(tmp_path / f"{seed}.mts", 3, seed=seed).read_bytes() for seed in (1, 2)]
    (tmp_path / "joined.mts").write_bytes(b"".join(parts))
    assert "only the first 0:03" in clips.probe(tmp_path / "joined.mts").note


def test_a_clip_with_no_index_or_picture_is_refused_with_its_reason(tmp_path):
    assert refusal(cut_off(write_clip(tmp_path / "a.mp4"))).code == SkipCode.NO_INDEX
    sound = write_frames(tmp_path / "with.mp4", [scenery()], sound=True)
    with av.open(str(sound)) as source, av.open(str(tmp_path / "sound.mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux(audio=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    assert refusal(tmp_path / "sound.mp4").code == SkipCode.NO_PICTURE
    (tmp_path / "copying.mp4").write_bytes(bytes(4000))
    assert refusal(tmp_path / "copying.mp4").may_pass
    assert refusal(tmp_path / "absent.mp4").code == SkipCode.UNREADABLE


def test_a_list_of_other_files_is_not_followed(tmp_path):
    write_clip(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    assert "not a video" in refusal(tmp_path / "list.mp4").reason


def test_limits_are_stated(tmp_path, monkeypatch):
    with av.open(str(tmp_path / "long.mkv"), "w") as clip:
        stream = clip.add_stream("libx264", rate=1, width=64, height=48)
        for second in (0, 25 * 3600):
            frame = av.VideoFrame.from_image(scenery((64, 48)))
            frame.pts = second
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode(None))
    assert "over 24 hours" in refusal(tmp_path / "long.mkv").reason
    monkeypatch.setattr(containers, "MAX_FRAME_PIXELS", 10_000)
    for name, codec in (("a.mp4", "libx264"), ("a.avi", "mjpeg"), ("a.mts", "libx264")):
        assert refusal(write_clip(tmp_path / name, codec=codec)).code == SkipCode.TOO_LARGE, name


def test_identity_survives_renaming_and_retagging(tmp_path):
    original = write_clip(tmp_path / "a.mp4")
    retagged = write_clip(tmp_path / "b.mov", tags={"title": "otter"}, index_first=True)
    renamed = shutil.copy(original, tmp_path / "caf\udce9 %d: 1.mp4")
    assert len({clips.probe(path).digest for path in (original, retagged, renamed)}) == 1
    later = write_clip(tmp_path / "c.mp4", visits=[(1.9, 2)])
    assert clips.probe(later).digest != clips.probe(original).digest
    assert clips.hash_file(original) == hashlib.sha256(original.read_bytes()).digest()[:16]


def test_any_damage_gives_frames_or_a_reason(tmp_path):
    random = np.random.default_rng(0)
    outcomes = set()
    for container, codec in FORMATS:
        path = write_clip(tmp_path / "a.mp4", 1, size=(64, 48), codec=codec, container=container)
        whole = np.frombuffer(path.read_bytes(), np.uint8)
        for changes in (1, 5, 20, 300):
            damaged = whole.copy()
            damaged[random.integers(len(whole), size=changes)] = random.integers(256, size=changes)
            path.write_bytes(damaged.tobytes())
            try:
                stretch = frame_choice.stretches(clips.probe(path).playable_s)[0]
                outcomes.add(bool(frame_choice.look_at(path, stretch, ()).moments))
            except UnreadablePhoto as problem:
                outcomes.add(problem.code != SkipCode.OTHER)
    assert outcomes == {True}
