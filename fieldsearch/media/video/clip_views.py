"""A clip's views: its chosen frames and their close-ups, encoded a few at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from PIL import Image

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.base.errors import Cancelled
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.base.times import clock_face
from fieldsearch.media import decode
from fieldsearch.media.close_ups import animals, crops
from fieldsearch.media.close_ups.like_frames import small_grey
from fieldsearch.media.isolation import isolated
from fieldsearch.media.unreadable import failures_explained, no_frame
from fieldsearch.media.video import frame_choice
from fieldsearch.media.video.clips import Clip
from fieldsearch.media.video.decoder import ClipDecoder
from fieldsearch.media.video.frame_choice import FrameChoice, Stretch

# Stored with a clip's views. A new one has them made again at the next refresh.
RECIPE = "frames 1"
_FRAMES_AT_ONCE = 5
# A frame is kept this many times as wide as the model's input, which is all that close-ups use.
_DETAIL = 6
_MOST_CLOSE_UPS = 2
# A new frame is compared with this many of the last ones encoded.
_REMEMBERED_FRAMES = 20


class FrameEncoding(Protocol):
    """What the image encoder gives for a picture."""

    @property
    def vector(self) -> Floats:
        """Its unit vector."""

    @property
    def probe_map(self) -> Floats | None:
        """The probe's log odds for each patch, if the model has a probe."""


Encode = Callable[[Sequence[Image.Image]], Sequence[FrameEncoding]]
# A detector's boxes for a clip, by moment. Both moments and boxes come with the surest first.
DetectedAnimals = Mapping[float, Sequence[FrameBox]]


@dataclass(frozen=True)
class ClipView:
    """One encoded frame, or with a box a close-up of that frame."""

    at_s: float
    box: FrameBox | None
    vector: Floats


@dataclass(frozen=True, kw_only=True)
class EncodedClip:
    """All that indexing keeps of a clip's pictures."""

    # In order of time, each frame before its close-ups. The poster is among them.
    views: tuple[ClipView, ...]
    # The whole frame likeliest to show an animal, and its WebP thumbnail.
    poster: ClipView
    thumbnail: bytes
    # The highest of its frames' scores, if they were searched for close-ups.
    animal_score: float | None
    # In a user's words, what could not be searched.
    note: str | None


@dataclass(frozen=True)
class _EncodedMoment:
    """A frame and its close-ups, with what decides whether it is the poster."""

    views: list[ClipView]
    picture: Image.Image
    animal_score: float | None
    is_detected: bool
    unusualness: float

    @property
    def merit(self) -> tuple[bool, float, float]:
        """The higher, the better a poster."""
        return self.is_detected, self.animal_score or 0, self.unusualness


def encode_clip(
    path: Path,
    clip: Clip,
    encode: Encode,
    side: int,
    *,
    close_ups: bool | None = None,
    detected: DetectedAnimals | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[float], object] | None = None,
) -> EncodedClip:
    """Choose a clip's frames and close-ups, and encode them. Helper processes do the decoding.

    Args:
        path: The file.
        clip: What `clips.probe` found.
        encode: Encodes a few upright RGB pictures of any size. It is called on this thread, and
            may wait or raise to pause or cancel the work.
        side: The side in pixels of the model's input.
        close_ups: Whether to make close-ups. With None, they are made where the camera is fixed.
        detected: An imported detector's animals. Up to half of the frames are then its choice.
        stop: Set this to give up.
        on_progress: Called after each minute or so with the seconds that are done.

    Raises:
        UnreadablePhoto: If the clip gives no frame, or its decoder crashes or hangs.
        Cancelled: If `stop` was set.
    """
    encoder = _ClipEncoder(path, encode, side, close_ups, detected or {}, stop)
    views: list[ClipView] = []
    poster: _EncodedMoment | None = None
    scores: list[float] = []
    damaged: list[Stretch] = []
    for stretch, choice in _choices(path, clip, stop):
        is_cut_here = clip.note is not None and stretch.end_s >= clip.playable_s
        if choice.is_damaged and not is_cut_here:
            damaged.append(stretch)
        for moment in encoder.encode_stretch(stretch, choice):
            views += moment.views
            if moment.animal_score is not None:
                scores.append(moment.animal_score)
            if poster is None or moment.merit > poster.merit:
                poster = moment
        if on_progress:
            on_progress(stretch.end_s)
    if poster is None:
        raise no_frame(path)
    notes = [clip.note, _damage_note(damaged)]
    return EncodedClip(
        views=tuple(views),
        poster=poster.views[0],
        thumbnail=decode.thumbnail(poster.picture),
        animal_score=max(scores, default=None),
        note=" ".join(filter(None, notes)) or None,
    )


def telling_moments(path: Path, clip: Clip, stop: threading.Event | None = None) -> Iterator[float]:
    """Yield the moments that indexing would encode, a minute at a time, the most unusual first."""
    for _, choice in _choices(path, clip, stop):
        yield from choice.moments


def _choices(
    path: Path, clip: Clip, stop: threading.Event | None
) -> Iterator[tuple[Stretch, FrameChoice]]:
    encoded: deque[Array] = deque(maxlen=_REMEMBERED_FRAMES)
    for stretch in frame_choice.stretches(clip.playable_s):
        if stop and stop.is_set():
            raise Cancelled
        choice = isolated(frame_choice.look_at, path, stretch, list(encoded), stop=stop)
        encoded.extend(choice.greys)
        yield stretch, choice


@dataclass(frozen=True)
class _ClipEncoder:
    """Encodes the stretches of one clip. The fields are `encode_clip`'s arguments."""

    path: Path
    encode: Encode
    side: int
    close_ups: bool | None
    detected: DetectedAnimals
    stop: threading.Event | None

    def encode_stretch(self, stretch: Stretch, choice: FrameChoice) -> Iterator[_EncodedMoment]:
        """Encode the chosen frames and their close-ups, in order of time."""
        moments = sorted(self._moments(stretch, choice))
        unusualness = dict(zip(choice.moments, choice.unusualness, strict=True))
        last_at_s = None
        for start in range(0, len(moments), _FRAMES_AT_ONCE):
            batch = moments[start : start + _FRAMES_AT_ONCE]
            frames = isolated(_pictures_at, self.path, batch, _DETAIL * self.side, stop=self.stop)
            encodings = self.encode([picture for _, picture in frames])
            for asked, (at_s, picture), whole in zip(batch, frames, encodings, strict=True):
                if at_s == last_at_s:
                    continue
                last_at_s = at_s
                finding = self._find_animals(asked, picture, whole, choice)
                views = [ClipView(at_s, None, whole.vector)]
                views += self._close_ups(at_s, picture, finding.boxes[:_MOST_CLOSE_UPS])
                yield _EncodedMoment(
                    views=views,
                    picture=picture,
                    animal_score=finding.animal_score,
                    is_detected=asked in self.detected,
                    unusualness=unusualness.get(asked, 0),
                )

    def _moments(self, stretch: Stretch, choice: FrameChoice) -> list[float]:
        """Take the detector's surest moments that lie well apart, and fill up with our own."""
        fair_gap = (stretch.end_s - stretch.start_s) / stretch.cap
        moments: list[float] = []
        for at_s in self.detected:
            is_new = all(abs(at_s - other) >= fair_gap for other in moments)
            if stretch.start_s <= at_s < stretch.end_s and is_new:
                moments.append(at_s)
        moments = moments[: stretch.cap // 2]
        moments += [at_s for at_s in choice.moments if at_s not in moments]
        return moments[: stretch.cap]

    def _find_animals(
        self, at_s: float, picture: Image.Image, whole: FrameEncoding, choice: FrameChoice
    ) -> animals.AnimalFinding:
        detected = self.detected.get(at_s)
        is_wanted = self.close_ups
        if is_wanted is None:
            is_wanted = choice.is_fixed_camera or bool(detected)
        if not is_wanted:
            return animals.AnimalFinding((), None)
        like = []
        if choice.is_fixed_camera and choice.background is not None:
            like.append(choice.background)
        found = animals.find_animals(whole.probe_map, small_grey(picture), like, picture.size)
        if detected:
            boxes = crops.close_ups_of(detected, picture.size)
            return animals.AnimalFinding(boxes, found.animal_score)
        return found

    def _close_ups(
        self, at_s: float, picture: Image.Image, boxes: Sequence[FrameBox]
    ) -> list[ClipView]:
        if not boxes:
            return []
        encodings = self.encode([crops.cut(picture, box) for box in boxes])
        pairs = zip(boxes, encodings, strict=True)
        return [ClipView(at_s, box, encoding.vector) for box, encoding in pairs]


def _pictures_at(
    path: Path, moments: Sequence[float], longest: int
) -> list[tuple[float, Image.Image]]:
    """Return the frames that show at some moments, each with its own exact moment."""
    pictures = []
    with failures_explained(path), ClipDecoder(path) as decoder:
        for at_s in moments:
            timed = decoder.frame_at(at_s)
            pictures.append((timed.at_s, decoder.picture(timed.frame, longest)))
    return pictures


def _damage_note(damaged: Sequence[Stretch]) -> str | None:
    if not damaged:
        return None
    start = clock_face(damaged[0].start_s)
    end = clock_face(round(damaged[-1].end_s))
    return f"Some frames between {start} and {end} are damaged, and were not searched."
