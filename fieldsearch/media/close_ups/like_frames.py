"""Small grey copies of frames, and the choice of those that show the same scene."""

import io
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PIL import Image

from fieldsearch.base.arrays import Array, Floats, unit

GREY_SIDE = 112
# A folder is compared in runs of at most this many frames, which bounds time and memory.
RUN_FRAMES = 256
MOST_LIKE_FRAMES = 3
_LEAST_CORRELATION = 0.5
# A camera prints its banner within this many rows of a grey frame's top or bottom.
_BANNER_ROWS = 8


def small_grey(picture: Image.Image) -> Array:
    """Squash an upright picture to `GREY_SIDE` pixels square, a byte each."""
    size = (GREY_SIDE, GREY_SIDE)
    return np.asarray(picture.convert("L").resize(size, Image.Resampling.BOX))


def grey_of_thumbnail(webp: bytes) -> Array:
    """Return `small_grey` of a stored thumbnail, for a frame that is not being decoded."""
    return small_grey(Image.open(io.BytesIO(webp), formats=["WEBP"]))


def median_grey(greys: Sequence[Array]) -> Array:
    """Return each pixel's median over a clip's grey frames: its scene without the animal."""
    return np.asarray(np.median(np.stack(greys), axis=0).round(), np.uint8)


def runs(count: int) -> list[range]:
    """Split a folder's frames, in the order they were taken, into even runs to compare within."""
    run_count = -(-count // RUN_FRAMES)
    edges = np.linspace(0, count, run_count + 1).round().astype(int).tolist()
    return [range(start, stop) for start, stop in pairwise(edges)]


def correlations(greys: Array) -> Floats:
    """Return how alike each pair in a stack of frames is, from -1 to 1, ignoring their banners.

    A frame is -1 to itself.
    """
    scenes = greys[:, _BANNER_ROWS:-_BANNER_ROWS]
    rows = scenes.reshape(len(greys), -1).astype(np.float32)
    rows = unit(rows - rows.mean(axis=1, keepdims=True))
    likeness = rows @ rows.T
    np.fill_diagonal(likeness, -1)
    return likeness


def like_frames(greys: Sequence[Array]) -> list[list[Array]]:
    """Choose for each frame of a run the few others that show its scene best.

    Args:
        greys: `small_grey` of frames from one folder. The work grows as their number squared.

    Returns:
        For each frame, its like frames: perhaps none.
    """
    if not len(greys):
        return []
    chosen = []
    for likeness in correlations(np.stack(greys)):
        best = np.argsort(-likeness, kind="stable")[:MOST_LIKE_FRAMES]
        chosen.append([greys[other] for other in best if likeness[other] > _LEAST_CORRELATION])
    return chosen
