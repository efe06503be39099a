"""Where the animals are in a fixed camera's frame, and how likely it is to hold one.

Two kinds of evidence are added up cell by cell, as log odds: what the model's probe sees, and how
much the frame differs there from others of the same scene. Either will do alone. The constants
were chosen on real trap frames, which `benchmarks/close_ups.py` scores.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media.close_ups import maps
from fieldsearch.media.close_ups.crops import MOST_CLOSE_UPS, close_ups_of

# Stored with a photo's close-ups. A new one has them made again at the next refresh.
RECIPE = "close-ups 1"

_CELLS_A_SIDE = 28
_PROBE_BLUR_PATCHES = 0.4
_CHANGE_BLUR_CELLS = 0.8
# In units of a frame's own contrast, the change that noise and compression alone can make.
_CHANGE_NOISE = 0.04
# The log odds that a cell gains when its change is e times the frame's usual change.
_CHANGE_WEIGHT = 2.5
# What stands for every cell's probe where the model has none.
_ODDS_WITHOUT_PROBE = -1.0

# The rest are log odds too. A frame whose peak reaches this is as likely to hold an animal as not.
_EVEN_PEAK = 1.2
# Below this peak a frame gets no close-up, and is searched by its whole picture alone.
_LEAST_FIRST_PEAK = 0.5
_LEAST_FURTHER_PEAK = 3.0
# An animal reaches as far as the cells that have half its peak, or at least this far below it.
_LEAST_DROP_TO_EDGE = 1.5


@dataclass(frozen=True)
class AnimalFinding:
    """What a look at one frame found."""

    # The close-ups to encode, the likeliest first. A likely blank has none.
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
    odds = animal_odds(probe_map, grey, like)
    if odds is None:
        return AnimalFinding(boxes=(), animal_score=None)
    # The logistic function, in a form that cannot overflow.
    animal_score = (1 + math.tanh((float(odds.max()) - _EVEN_PEAK) / 2)) / 2
    return AnimalFinding(close_ups_of(_animal_boxes(odds), size), animal_score)


def animal_odds(probe_map: Floats | None, grey: Array, like: Sequence[Array]) -> Floats | None:
    """Map the log odds of an animal over a frame, from the arguments of `find_animals`.

    Returns:
        A square map, or None if there is nothing to judge by.
    """
    if probe_map is not None and np.isfinite(probe_map).all():
        odds = maps.resized(maps.blurred(probe_map, _PROBE_BLUR_PATCHES), _CELLS_A_SIDE)
    elif len(like):
        odds = np.full((_CELLS_A_SIDE, _CELLS_A_SIDE), _ODDS_WITHOUT_PROBE, np.float32)
    else:
        return None
    if len(like):
        return odds + _CHANGE_WEIGHT * _change(grey, like)
    return odds


def _change(grey: Array, like: Sequence[Array]) -> Floats:
    """Map how far a frame differs from its like frames, as the log of a ratio to the usual."""
    frames = maps.local_contrast(np.stack([grey, *like]), finer_than=8, spread=12, noise=4)
    differences = np.abs(frames[1:] - frames[0])
    # The least difference ignores animals in the other frames. The median still shows an animal
    # that stands in the same place in one of them.
    from_all = _against_usual(differences.min(axis=0))
    from_most = _against_usual(np.median(differences, axis=0))
    return maps.blurred((from_all + from_most) / 2, _CHANGE_BLUR_CELLS)


def _against_usual(difference: Floats) -> Floats:
    cells = maps.cell_means(difference, _CELLS_A_SIDE) + _CHANGE_NOISE
    return np.asarray(np.log(cells / np.median(cells)), np.float32)


def _animal_boxes(odds: Floats) -> list[FrameBox]:
    """Return a box for each peak that stands apart, the highest first."""
    boxes: list[FrameBox] = []
    unclaimed = odds.copy()
    # A herd's nearest members share a close-up, so more peaks are sought than can be cut.
    while len(boxes) < 2 * MOST_CLOSE_UPS:
        peak = float(unclaimed.max())
        if peak < (_LEAST_FURTHER_PEAK if boxes else _LEAST_FIRST_PEAK):
            break
        edge = min(peak / 2, peak - _LEAST_DROP_TO_EDGE)
        boxes.append(maps.bounding_box(maps.region_at_peak(unclaimed, edge)))
        # The slopes of this peak must not pass for another animal.
        with_slopes = maps.region_at_peak(unclaimed, min(edge, _LEAST_FURTHER_PEAK))
        unclaimed[with_slopes] = -np.inf
    return boxes
