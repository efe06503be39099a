"""Arithmetic on small square maps of a frame: blurring, resizing and connected regions."""

from functools import cache

import numpy as np
from PIL import Image

from fieldsearch.base.arrays import Array, Floats, Mask
from fieldsearch.base.frame_box import FrameBox


def blurred(maps: Floats, sigma: float) -> Floats:
    """Blur one square map or a stack of them, by a Gaussian whose `sigma` is in cells."""
    weights = _gaussian_weights(maps.shape[-1], sigma)
    return weights @ maps @ weights.T


def resized(values: Floats, side: int) -> Floats:
    """Interpolate a square map to another number of cells a side."""
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def cell_means(values: Floats, side: int) -> Floats:
    """Average a square map down to `side` cells a side, which must divide its own."""
    step = len(values) // side
    return np.asarray(values.reshape(side, step, side, step).mean(axis=(1, 3)), np.float32)


def local_contrast(greys: Array, *, finer_than: float, spread: float, noise: float) -> Floats:
    """Keep only the detail of grey frames, equally strong in light and in shade.

    Args:
        greys: One frame or a stack of them, from 0 to 255.
        finer_than: Shading broader than this many pixels is removed.
        spread: Over how many pixels the strength of the detail is evened out.
        noise: Detail fainter than this many grey levels stays faint.
    """
    levels = greys.astype(np.float32)
    detail = levels - blurred(levels, finer_than)
    strength = np.sqrt(blurred(detail * detail, spread))
    return np.asarray(detail / (strength + noise), np.float32)


def region_at_peak(values: Floats, least: float) -> Mask:
    """Mark the highest cell, and those joined to it by cells of at least this value."""
    high = values >= least
    region = np.zeros(values.shape, bool)
    region.flat[values.argmax()] = True
    while True:
        grown = region | (with_neighbours(region) & high)
        if np.array_equal(grown, region):
            return region
        region = grown


def with_neighbours(region: Mask) -> Mask:
    """Widen a region by one cell up, down, left and right."""
    padded = np.pad(region, 1)
    return region | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]


def bounding_box(region: Mask) -> FrameBox:
    """Return the part of the frame that a region spans."""
    rows, columns = np.nonzero(region)
    side = len(region)
    return FrameBox(
        x=int(columns.min()) / side,
        y=int(rows.min()) / side,
        width=(int(np.ptp(columns)) + 1) / side,
        height=(int(np.ptp(rows)) + 1) / side,
    )


@cache
def _gaussian_weights(side: int, sigma: float) -> Floats:
    places = np.arange(side)
    weights = np.exp(-0.5 * ((places[:, None] - places) / sigma) ** 2)
    weights[weights < np.finfo(np.float32).eps] = 0  # Tiny factors make products slow.
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
