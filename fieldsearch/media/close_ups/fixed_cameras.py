"""Telling a fixed camera's folder from one of hand-held photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.media.close_ups.like_frames import correlations

SAMPLE_FRAMES = 48
_TRAP_MAKES = ("reconyx", "bushnell", "cuddeback", "moultrie", "browning", "stealth cam")


@dataclass(frozen=True)
class FrameClues:
    """What one frame tells about the camera that took it."""

    # Its `small_grey`. The thumbnail's will do.
    grey: Array
    # As `Metadata` names it.
    camera: str | None = None
    # As `encoders.probe.trap_likeness` gives it, for a model that has a probe.
    trap_likeness: float | None = None


def sample(count: int) -> list[int]:
    """Choose which of a folder's frames, in the order they were taken, to judge it by."""
    if count <= SAMPLE_FRAMES:
        return list(range(count))
    starts = np.linspace(0, count - 3, SAMPLE_FRAMES // 3).astype(int)
    return [int(start) + step for start in starts for step in range(3)]


def is_fixed_camera(frames: Sequence[FrameClues]) -> bool:
    """Say whether a folder holds a fixed camera's frames, from a `sample` of them."""
    if not frames:
        return False
    tagged = [any(make in (each.camera or "").lower() for make in _TRAP_MAKES) for each in frames]
    repeated = correlations([each.grey for each in frames]).max(axis=1) > 0.85
    return bool(np.mean(repeated | np.array(tagged)) >= 0.5)
