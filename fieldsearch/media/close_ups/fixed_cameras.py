"""Telling a fixed camera's folder from one of hand-held photos.

Each frame of a sample votes, by its camera's make, by whether its scene returns in another frame
pixel for pixel, and by whether the model takes it for a trap's.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from fieldsearch.base.arrays import Array, Mask
from fieldsearch.base.times import has_hour, without_offset
from fieldsearch.media.close_ups import maps
from fieldsearch.media.close_ups.like_frames import correlations

SAMPLE_FRAMES = 48
# Frames are sampled in threes, as a scene is likeliest to return in the next frame.
_SAMPLED_TOGETHER = 3
# A few frames must agree more clearly than many.
_FEW_FRAMES = 12
_SHARE_NEEDED_OF_FEW = 2 / 3
_SHARE_NEEDED = 1 / 2

_TRAP_CAMERA = re.compile(
    r"reconyx|hyperfire|ultrafire|bushnell|cuddeback|moultrie|browning|stealth ?cam|spypoint"
    r"|acorn|scoutguard|bolyguard|bolymedia|uovision|keepguard|wildgame|primos|covert|spartan"
    r"|tactacam|gardepro|campark|toguard|apeman|seissiger|panthera|swift enduro"
    r"|(trail|game|scouting|hunting|wildlife) ?cam",
    re.IGNORECASE,
)
# Cameras that are mostly carried or flown.
_CARRIED_CAMERA = re.compile(
    r"\b(apple|iphone|ipad|samsung|google|pixel|huawei|honor|xiaomi|redmi|oneplus|oppo|vivo|realme"
    r"|motorola|nokia|hmd|lge?|htc|canon|nikon|sony|fujifilm|olympus|om digital|panasonic|pentax"
    r"|ricoh|leica|hasselblad|sigma|kodak|casio|minolta|gopro|dji|parrot|autel)\b",
    re.IGNORECASE,
)
# Such a camera was fixed only if it kept its aim for longer than a burst or a sitting.
_LONGEST_SITTING = timedelta(minutes=30)

# The correlation of two frames' fine detail. Moving the aim by a hundredth of the frame mostly
# brings it below the first figure, and only copies of one picture pass the second.
_SAME_AIM = 0.5
_SAME_PICTURE = 0.999


@dataclass(frozen=True)
class FrameClues:
    """What one frame tells about the camera that took it."""

    # Its `small_grey`. The thumbnail's will do.
    grey: Array
    # As `Metadata` names it.
    camera: str | None = None
    # As `encoders.probe.trap_likeness` gives it, for a model that has a probe.
    trap_likeness: float | None = None
    # In ISO 8601.
    taken_at: str | None = None


def sample(count: int) -> list[int]:
    """Choose which of a folder's frames, in the order they were taken, to judge it by."""
    if count <= SAMPLE_FRAMES:
        return list(range(count))
    places: list[int] = []
    for start in np.linspace(0, count - _SAMPLED_TOGETHER, SAMPLE_FRAMES // _SAMPLED_TOGETHER):
        places += range(int(start), int(start) + _SAMPLED_TOGETHER)
    return places


def is_fixed_camera(frames: Sequence[FrameClues]) -> bool:
    """Say whether a folder holds the frames of one or more fixed cameras, from a `sample`."""
    if not frames:
        return False
    votes = 0
    for frame, has_same_aim in zip(frames, _same_aim(frames), strict=True):
        others = [frames[place] for place in np.flatnonzero(has_same_aim).tolist()]
        if _seems_fixed(frame, others):
            votes += 1
    share_needed = _SHARE_NEEDED_OF_FEW if len(frames) < _FEW_FRAMES else _SHARE_NEEDED
    return votes / len(frames) >= share_needed


def _same_aim(frames: Sequence[FrameClues]) -> Mask:
    """Say for each pair of frames whether they are two shots with the very same aim."""
    greys = np.stack([frame.grey for frame in frames])
    likeness = correlations(maps.local_contrast(greys, finer_than=2, spread=8, noise=1))
    return (likeness > _SAME_AIM) & (likeness < _SAME_PICTURE)


def _seems_fixed(frame: FrameClues, with_same_aim: list[FrameClues]) -> bool:
    camera = frame.camera or ""
    if _TRAP_CAMERA.search(camera):
        return True
    if _CARRIED_CAMERA.search(camera):
        return any(_time_between(frame, other) > _LONGEST_SITTING for other in with_same_aim)
    looks_like_a_trap = frame.trap_likeness is not None and frame.trap_likeness > 0
    return looks_like_a_trap or bool(with_same_aim)


def _time_between(first: FrameClues, second: FrameClues) -> timedelta:
    """Return how far apart two frames were taken, or no time at all if that is not known."""
    times = []
    for frame in (first, second):
        if frame.taken_at is None or not has_hour(frame.taken_at):
            return timedelta()
        times.append(datetime.fromisoformat(without_offset(frame.taken_at)))
    return max(times) - min(times)
