"""Where the animals are in a fixed camera's frame, and how likely it is to hold one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media.close_ups.crops import close_ups_of

# Stored with a photo's close-ups. A new one has them made again at the next refresh.
RECIPE = "close-ups 1"
_CELLS = 14
_NOISE = 0.02


@dataclass(frozen=True)
class AnimalFinding:
    """What a look at one frame found."""

    # The close-ups to encode, the likeliest first. A sure blank has none.
    boxes: tuple[FrameBox, ...]
    # From 0 to 1. None where there was nothing to judge by: no probe and no like frame.
    animal_score: float | None


def find_animals(
    probe_map: Floats | None, grey: Array, like: Sequence[Array], size: tuple[int, int]
) -> AnimalFinding:
    """Choose a frame's close-ups, and give its animal score.

    Args:
        probe_map: The probe's log odds for each patch, or None if the model has no probe.
        grey: The frame's `small_grey`.
        like: Its `like_frames`, or a list of just its clip's `median_grey`. It may be empty.
        size: The frame's width and height.
    """
    if probe_map is None and not len(like):
        return AnimalFinding((), None)
    odds = np.full((_CELLS, _CELLS), -3.0) if probe_map is None else probe_map.astype(float)
    if len(like):
        greys = np.stack([grey, *like]).astype(np.float32)
        greys /= greys.std(axis=(1, 2), keepdims=True) + 1
        greys -= greys.mean(axis=(1, 2), keepdims=True)
        change = np.median(np.abs(greys[1:] - greys[0]), axis=0)
        change = change.reshape(_CELLS, -1, _CELLS, len(grey) // _CELLS).mean(axis=(1, 3))
        odds += 2 * np.log((change + _NOISE) / (np.median(change) + _NOISE))
    row, column = np.unravel_index(odds.argmax(), odds.shape)
    peak = FrameBox(int(column) / _CELLS, int(row) / _CELLS, 1 / _CELLS, 1 / _CELLS)
    score = float(1 / (1 + np.exp(-odds.max() / 2)))
    return AnimalFinding(close_ups_of([peak], size) if odds.max() > -2 else (), score)
