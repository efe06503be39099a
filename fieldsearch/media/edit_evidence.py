"""Comparing two thumbnails, to tell an edit of a picture from another frame of the same scene.

An edit changes the whole picture in one way: its tones, colours, size, turn or frame. So the later
thumbnail is aligned with the earlier, and the change of tone is taken out. What then remains is
either the noise of compression, or something that moved, such as an animal.
"""

import io
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.media import alignment, file_types

_WHITE = 255.0
_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# Blurring by this many pixels hides most of what two compressions do differently.
_BLUR_RADIUS = 1.0
_TONE_BINS = 24
_LEAST_SHARE_IN_A_BIN = 0.002
# No edit flattens contrast further. Without a limit, a curve could explain away a whole animal.
_LEAST_TONE_SLOPE = 0.3
# The most that true edits left unexplained, in grey levels, on real trap frames and wildlife
# photos: this much on a plain area, plus a share of any edge, plus a share of the change of tone.
_PLAIN_NOISE = 9.0
_EDGE_NOISE = 0.7
_TONE_NOISE = 0.3
# Colour is stored at half the resolution, and edits treat it less evenly.
_COLOUR_NOISE = 30.0
_COLOUR_EDGE_NOISE = 1.5
_MOST_COLOUR_CAST = 50.0
_MOST_SATURATION_GAIN = 3.0
# A mean change of tone or colour below this many levels is not seen, and is nobody's edit.
_VISIBLE_CHANGE = 2.0
_LEAST_CORRELATION = 0.7


@dataclass(frozen=True)
class PictureComparison:
    """How a later picture differs from an earlier one that shows the same scene."""

    # The largest local difference, as a multiple of what compression could have caused there.
    worst_difference: float
    # The root mean square of the differences, in grey levels. It ranks candidates.
    typical_difference: float
    # Whether the tones, the colours, the turn or the frame changed.
    visibly_edited: bool
    cropped: bool

    @property
    def shows_the_same_moment(self) -> bool:
        """Whether nothing in the scene has moved, come or gone."""
        return self.worst_difference <= 1


def compare(earlier: bytes, later: bytes, *, crops: bool = True) -> PictureComparison | None:
    """Compare two WebP thumbnails.

    Args:
        earlier: The picture that may have been edited.
        later: The picture that may be its edit.
        crops: Whether to look for a crop too, which takes several times as long.

    Returns:
        How they differ, or None if they show different scenes, are too plain to tell, or are
        damaged.
    """
    try:
        first = Image.open(io.BytesIO(earlier), formats=["WEBP"]).convert("RGB")
        second = Image.open(io.BytesIO(later), formats=["WEBP"]).convert("RGB")
    except OSError:
        return None
    best = None
    for aligned in alignment.candidates(first, second, crops=crops):
        found = _compare_aligned(aligned)
        if found and (best is None or found.worst_difference < best.worst_difference):
            best = found
        if best and best.shows_the_same_moment:
            break
    return best


def compression_mark(data: bytes) -> int:
    """Return a checksum of a file's format and JPEG tables, which saving it again changes."""
    try:
        image = file_types.open_picture(data)
    except Exception:  # Such as a RAW file, which nobody saves again.
        return 0
    return zlib.crc32(repr((image.format, getattr(image, "quantization", None))).encode())


def _compare_aligned(aligned: alignment.AlignedPair) -> PictureComparison | None:
    earlier = _blurred(aligned.earlier)
    later = _blurred(aligned.later)
    earlier_luma = earlier @ _LUMA_WEIGHTS
    later_luma = later @ _LUMA_WEIGHTS
    if alignment.correlation(earlier_luma, later_luma) < _LEAST_CORRELATION:
        return None
    saturated = _resaturated(_colour(earlier), _colour(later))
    if saturated is None:
        return None

    # Clipped highlights and a new white balance act on each channel, and greyscale on their sum.
    retoned = np.dstack([_retoned(earlier[..., band], later[..., band]) for band in range(3)])
    expected_luma = min(
        (_retoned(earlier_luma, later_luma), retoned @ _LUMA_WEIGHTS),
        key=lambda luma: float(np.square(luma - later_luma).mean()),
    )
    colour_difference = min(
        _colour_difference(saturated, _colour(later)),
        _colour_difference(_colour(retoned), _colour(later)),
    )
    luma_difference = _luma_difference(earlier_luma, expected_luma, later_luma)
    change = max(np.abs(retoned - earlier).mean(), np.abs(saturated - _colour(earlier)).mean())
    return PictureComparison(
        worst_difference=max(luma_difference, colour_difference),
        typical_difference=float(np.sqrt(np.square(later_luma - expected_luma).mean())),
        visibly_edited=aligned.turned or aligned.cropped or bool(change > _VISIBLE_CHANGE),
        cropped=aligned.cropped,
    )


def _colour(pixels: Array) -> Array:
    """Return each channel's departure from grey."""
    return np.asarray(pixels - (pixels @ _LUMA_WEIGHTS)[..., None])


def _blurred(picture: Image.Image) -> Floats:
    return np.asarray(picture.filter(ImageFilter.GaussianBlur(_BLUR_RADIUS)), np.float32)


def _retoned(earlier: Array, later: Array) -> Array:
    """Pass the earlier values through the rising curve that best gives the later ones."""
    order = np.argsort(earlier, axis=None)
    inputs = earlier.ravel()[order]
    outputs = later.ravel()[order]
    bounds = np.searchsorted(inputs, np.linspace(0, _WHITE, _TONE_BINS + 1)[1:-1])
    knots = [
        (float(np.median(bin_inputs)), float(np.median(bin_outputs)))
        for bin_inputs, bin_outputs in zip(
            np.split(inputs, bounds), np.split(outputs, bounds), strict=True
        )
        if len(bin_inputs) >= _LEAST_SHARE_IN_A_BIN * len(inputs)
    ]
    x, y = np.array(knots).T
    middle = int(np.abs(x - np.median(inputs)).argmin())
    for knot in range(middle + 1, len(x)):
        y[knot] = max(y[knot], y[knot - 1] + _LEAST_TONE_SLOPE * (x[knot] - x[knot - 1]))
    for knot in range(middle - 1, -1, -1):
        y[knot] = min(y[knot], y[knot + 1] - _LEAST_TONE_SLOPE * (x[knot + 1] - x[knot]))

    # Tones too rare for a knot of their own continue the curve's ends.
    slopes = np.diff(y) / np.diff(x) if len(x) > 1 else [(y[0] + 1) / (x[0] + 1)]
    darkest = y[0] - _WHITE * slopes[0]
    lightest = y[-1] + _WHITE * slopes[-1]
    curve = np.interp(earlier, [x[0] - _WHITE, *x, x[-1] + _WHITE], [darkest, *y, lightest])
    return np.asarray(curve.clip(0, _WHITE))


def _resaturated(earlier: Array, later: Array) -> Array | None:
    """Give the earlier colours the later saturation and cast. None if the hues are others."""
    strength = float(np.square(earlier).sum())
    gain = float((earlier * later).sum()) / strength if strength else 0.0
    scaled = earlier * np.clip(gain, 0, _MOST_SATURATION_GAIN)
    cast = (later - scaled).mean(axis=(0, 1))
    return scaled + cast if np.abs(cast).max() <= _MOST_COLOUR_CAST else None


def _luma_difference(earlier: Array, expected: Array, later: Array) -> float:
    """Return the largest departure from the expected greys, as a multiple of the noise there."""
    tone_change = np.abs(expected - earlier)
    noise = _PLAIN_NOISE + _EDGE_NOISE * np.minimum(_edges(expected), _edges(later))
    # A curve acts on fine detail, such as a banner's text, that a thumbnail has averaged away.
    noise += _TONE_NOISE * (_nearby(tone_change).max(axis=0) + tone_change.mean())
    return float((np.abs(later - expected) / noise).max())


def _colour_difference(expected: Array, later: Array) -> float:
    """Return the largest departure from the expected colours, as a multiple of the noise there."""
    edges = _edges(np.abs(expected).max(axis=2)) + _edges(np.abs(later).max(axis=2))
    difference = np.abs(later - expected).max(axis=2)
    return float((difference / (_COLOUR_NOISE + _COLOUR_EDGE_NOISE * edges)).max())


def _edges(values: Array) -> Array:
    """Return the range of the values around each pixel."""
    return np.asarray(np.ptp(_nearby(values), axis=0))


def _nearby(values: Array) -> Array:
    """Stack each pixel's value with those of its eight neighbours."""
    padded = np.pad(values, 1, mode="edge")
    height, width = values.shape
    return np.stack([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])
