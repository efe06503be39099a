"""Which frames of a stretch of a clip to encode, judged from a few small grey ones a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.media.close_ups.like_frames import GREY_SIDE, median_grey
from fieldsearch.media.unreadable import failures_explained
from fieldsearch.media.video.decoder import MILLISECOND, ClipDecoder

LOOKS_PER_SECOND = 4
MOST_FRAMES_PER_MINUTE = 10
# However short a clip is, it may have this many.
_LEAST_CAP = 4
# A clip is looked at in stretches no longer than this, which bounds the memory.
_STRETCH_SECONDS = 64
# Frames are compared in cells of this many small grey pixels a side.
_CELL = 4
# In grey levels: the change of a cell that compression and sensor noise do not reach.
_NOISE_LEVELS = 5.0
# A cell's change counts only beyond this many times its usual one, as of leaves or water.
_USUAL_CHANGES = 3.0
# In grey levels, added up over the cells: about a faint animal on a thousandth of the frame.
_LEAST_DIFFERENCE = 8.0
# Once a stretch has two frames, another has to differ by this much, which a gust seldom does.
_LEAST_FURTHER_DIFFERENCE = 40.0
# In grey levels: a frame with a smaller range shows nothing, as while a camera wakes.
_LEAST_RANGE = 10
# In a fixed camera's clip, this share of the scene's edges usually lies still.
_STILL_SHARE = 0.5
# In grey levels: what sensor noise adds to a still cell's change, which tells in a dim scene.
_STILL_NOISE_LEVELS = 2.0


@dataclass(frozen=True)
class Stretch:
    """A part of a clip, from one moment up to but not including another."""

    start_s: float
    end_s: float

    @property
    def cap(self) -> int:
        """How many of its frames may be encoded."""
        return max(round(MOST_FRAMES_PER_MINUTE * (self.end_s - self.start_s) / 60), _LEAST_CAP)


@dataclass(frozen=True, kw_only=True)
class FrameChoice:
    """What a look at one stretch found."""

    # The frames to encode, the most unusual first, and their small grey copies.
    moments: tuple[float, ...] = ()
    greys: tuple[Array, ...] = ()
    # How much each differs from the background.
    unusualness: tuple[float, ...] = ()
    # The scene without what moves through it. None if the stretch has no frame.
    background: Array | None = None
    is_fixed_camera: bool = False
    is_damaged: bool = False


def stretches(seconds: float) -> list[Stretch]:
    """Split a clip of this length into even stretches of about a minute at most."""
    count = max(math.ceil(seconds / _STRETCH_SECONDS), 1)
    edges = np.linspace(0, max(seconds, MILLISECOND), count + 1).tolist()
    return [Stretch(start, end) for start, end in pairwise(edges)]


def look_at(path: Path, stretch: Stretch, encoded: Sequence[Array]) -> FrameChoice:
    """Decode a stretch roughly, and choose its frames. This belongs in a helper process.

    Args:
        path: The clip.
        stretch: The part to look at.
        encoded: The small grey copies of frames already chosen from earlier stretches.

    Raises:
        UnreadablePhoto: If the file gives no frame.
    """
    moments: list[float] = []
    greys: list[Array] = []
    with failures_explained(path), ClipDecoder(path, LOOKS_PER_SECOND) as decoder:
        last_look = -1
        for timed in decoder.frames_from(stretch.start_s):
            if timed.at_s >= stretch.end_s:
                break
            look = int(timed.at_s * LOOKS_PER_SECOND)
            if look > last_look and timed.at_s >= stretch.start_s:
                last_look = look
                moments.append(timed.at_s)
                grey = decoder.resized(timed.frame, (GREY_SIDE, GREY_SIDE), grey=True)
                greys.append(np.asarray(grey))
        is_damaged = decoder.damaged_packets > 0
    if not greys:
        return FrameChoice(is_damaged=is_damaged)
    scene = Scene(greys)
    chosen = scene.choose(moments, stretch, encoded)
    return FrameChoice(
        moments=tuple(moments[number] for number in chosen),
        greys=tuple(greys[number] for number in chosen),
        unusualness=tuple(float(scene.unusualness[number]) for number in chosen),
        background=scene.background,
        is_fixed_camera=scene.is_fixed_camera,
        is_damaged=is_damaged,
    )


class Scene:
    """The small grey frames of one stretch, measured against their median.

    Attributes:
        background: The median.
        is_fixed_camera: Whether most of it lies still.
        unusualness: How much each frame differs from it.
    """

    def __init__(self, greys: Sequence[Array]) -> None:
        self.background = median_grey(greys)
        self._frames = np.stack([self._lit_alike(grey) for grey in greys])
        self._shows_something = np.array([np.ptp(grey) >= _LEAST_RANGE for grey in greys])
        background = self.background.astype(np.float32)
        usual = _usual_change(self._frames, background)
        self.is_fixed_camera = _lies_still(background, usual)
        # When the camera itself moves, nothing is usual, and every change brings a new view.
        self._floor = _NOISE_LEVELS + (_USUAL_CHANGES * usual if self.is_fixed_camera else 0)
        self.unusualness = self._differences(background)

    def choose(
        self, moments: Sequence[float], stretch: Stretch, encoded: Sequence[Array] = ()
    ) -> list[int]:
        """Choose frames one by one, each the most unlike all before it, until the rest are alike.

        Args:
            moments: Each frame's moment.
            stretch: The part of the clip that they are from.
            encoded: Small grey frames that are encoded already. Without any, one frame is chosen
                whatever it shows.

        Returns:
            The frames' numbers, the most unusual first.
        """
        times = np.asarray(moments)
        unlike = np.where(self._shows_something, np.inf, 0)
        for grey in encoded:
            unlike = np.minimum(unlike, self._differences(self._lit_alike(grey)))
        # A frame counts for less the closer it is to a chosen one, lest one large animal's poses
        # use up the cap and leave none for a small animal at another time.
        fair_gap = (stretch.end_s - stretch.start_s) / stretch.cap
        apart = np.ones(len(times))
        chosen: list[int] = []
        while len(chosen) < stretch.cap:
            least = _LEAST_DIFFERENCE if len(chosen) < 2 else _LEAST_FURTHER_DIFFERENCE
            if not chosen and not len(encoded):
                best = self._most_unusual()
            elif unlike.max() >= least:
                best = int(np.argmax(np.log1p(unlike) * apart * (unlike >= least)))
            else:
                break
            best = self._middle_of_its_like(best, unlike >= min(least, unlike[best]))
            chosen.append(best)
            unlike = np.minimum(unlike, self._differences(self._frames[best]))
            apart = np.minimum(apart, np.sqrt(np.abs(times - times[best]) / fair_gap))
        return chosen

    def _middle_of_its_like(self, number: int, is_eligible: Array) -> int:
        """Return the middle one of the eligible frames that show the same as this one.

        The first frame after a change is the most coarsely compressed, and the quick look's
        moments can be a frame or two out, so the edge of a visit is the worst place to take it.
        """
        is_like = self._differences(self._frames[number]) < _LEAST_DIFFERENCE
        like = np.flatnonzero(is_like & is_eligible)
        return int(like[len(like) // 2])

    def _most_unusual(self) -> int:
        """Return the frame least like the background, or the middle one if none stands out."""
        candidates = np.flatnonzero(self._shows_something)
        if not len(candidates):
            return 0
        unusual = self.unusualness[candidates]
        if unusual.max() < _LEAST_DIFFERENCE:
            return int(candidates[len(candidates) // 2])
        return int(candidates[unusual.argmax()])

    def _differences(self, frame: Floats) -> Floats:
        """Return how much each frame differs from this one, beyond what is usual."""
        beyond = np.maximum(_cell_changes(self._frames, frame) - self._floor, 0)
        return np.asarray(beyond.sum(axis=(1, 2)), np.float32)

    def _lit_alike(self, grey: Array) -> Floats:
        """Undo a change of exposure. Medians are used, so that an animal is not taken for one."""
        frame = grey.astype(np.float32) + 1
        background = self.background.astype(np.float32) + 1
        frame *= np.median(background[::2, ::2] / frame[::2, ::2])
        return frame - 1


def _usual_change(frames: Floats, background: Floats) -> Floats:
    """Return how much each cell usually differs, both from the background and a second later.

    By the background alone, an animal that stands for half of the clip would pass for restless
    leaves, and so would a light that comes on.
    """
    usual: Floats = np.median(_cell_changes(frames, background), axis=0)
    lag = min(LOOKS_PER_SECOND, len(frames) // 3)
    if lag:
        pairs = zip(frames[:-lag], frames[lag:], strict=True)
        changes = [_cell_means(np.abs(later - earlier)) for earlier, later in pairs]
        usual = np.minimum(usual, np.median(changes, axis=0))
    return usual


def _cell_changes(frames: Floats, frame: Floats) -> Floats:
    return np.stack([_cell_means(np.abs(each - frame)) for each in frames])


def _cell_means(pixels: Floats) -> Floats:
    cells = len(pixels) // _CELL
    rows = pixels.reshape(cells, _CELL, -1).sum(axis=1)
    return np.asarray(rows.reshape(cells, cells, _CELL).sum(axis=2) / _CELL**2, np.float32)


def _lies_still(background: Floats, usual_change: Floats) -> bool:
    """Say whether a scene usually changes less than a shift by a third of a pixel would make it."""
    down, across = np.gradient(background)
    detail = _cell_means(np.hypot(down, across))
    has_edges = detail >= np.median(detail)
    is_still = usual_change <= np.maximum(detail / 3, _STILL_NOISE_LEVELS)
    return bool(np.mean(is_still[has_edges]) >= _STILL_SHARE)
