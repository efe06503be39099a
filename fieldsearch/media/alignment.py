"""Laying a picture over the one that it may have been turned, resized or cropped from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from fieldsearch.base.arrays import Array

# Thumbnails of one picture at two sizes differ in shape by a pixel's rounding.
_SHAPE_TOLERANCE = 0.012
# The search for a crop runs on pictures of this many pixels along the longer side.
_SEARCH_SIDE = 96
# Crops are tried from the whole picture down to about a quarter of its width, in these steps.
_CROP_STEP = 0.96
_CROP_STEPS = 34
_LEAST_SEARCH_PIXELS = 8
_LEAST_SEARCH_CORRELATION = 0.7
_REFINING_ROUNDS = 8
# A crop lies within its original, to this many pixels. A hand-held camera's next frame does not.
_OVERHANG_PIXELS = 1.5
# A picture whose grey levels vary by less than this has nothing to be recognised by.
_LEAST_CONTRAST = 1.0


@dataclass(frozen=True)
class AlignedPair:
    """Two pictures of one size, in which the same place should show the same thing."""

    earlier: Image.Image
    later: Image.Image
    # What it took to align them.
    turned: bool = False
    cropped: bool = False


def candidates(earlier: Image.Image, later: Image.Image, *, crops: bool) -> Iterator[AlignedPair]:
    """Yield the ways in which `later` may have been made from `earlier`, the cheapest first."""
    for turn in (None, *Image.Transpose):
        turned = later if turn is None else later.transpose(turn)
        if abs(_shape(turned) / _shape(earlier) - 1) <= _SHAPE_TOLERANCE:
            size = min(earlier.size, turned.size)
            yield AlignedPair(
                _resized(earlier, size), _resized(turned, size), turned=turn is not None
            )
    if crops and (cropped := _as_a_crop(earlier, later)):
        yield cropped


def correlation(first: Array, second: Array) -> float:
    """Return the correlation of two pictures' values, or 0 if either is plain."""
    if min(first.std(), second.std()) < _LEAST_CONTRAST:
        return 0.0
    covariance = ((first - first.mean()) * (second - second.mean())).mean()
    return float(covariance / (first.std() * second.std()))


def _shape(picture: Image.Image) -> float:
    return picture.width / picture.height


def _resized(picture: Image.Image, size: tuple[float, float]) -> Image.Image:
    width, height = size
    return picture.resize((max(1, round(width)), max(1, round(height))), Image.Resampling.BICUBIC)


def _grey(picture: Image.Image, blur: float = 0) -> Array:
    return np.asarray(picture.convert("L").filter(ImageFilter.GaussianBlur(blur)), np.float64)


def _as_a_crop(earlier: Image.Image, later: Image.Image) -> AlignedPair | None:
    box = _find_box(earlier, later)
    if box is None:
        return None
    left, top, width, height = box
    later = _resized(later, min((width, height), later.size))
    # An affine map from the later picture's pixels to the earlier's, as Pillow takes it.
    mapping = np.array([width / later.width, 0, left, 0, height / later.height, top])
    mapping = _refine(earlier, later, mapping)

    corners = [(x, y, 1) for x in (0, later.width) for y in (0, later.height)]
    places = np.array(corners) @ mapping.reshape(2, 3).T
    overhang = max(-places.min(), (places - earlier.size).max())
    if not overhang <= _OVERHANG_PIXELS:
        return None
    covered = abs(np.linalg.det(mapping.reshape(2, 3)[:, :2])) * later.width * later.height
    is_smaller = covered < (1 - 2 * _SHAPE_TOLERANCE) * earlier.width * earlier.height
    if not is_smaller:
        return None
    # The outermost pixels may have been taken from beyond the earlier picture.
    inside = (2, 2, later.width - 2, later.height - 2)
    part = _warped(earlier, later, mapping)
    return AlignedPair(part.crop(inside), later.crop(inside), cropped=True)


def _find_box(earlier: Image.Image, later: Image.Image) -> tuple[float, float, float, float] | None:
    """Return the left, top, width and height of the part of `earlier` most like `later`."""
    shrink = min(1.0, _SEARCH_SIDE / max(earlier.size))
    scene = _grey(_resized(earlier, (earlier.width * shrink, earlier.height * shrink)))
    largest = min(scene.shape[1] / later.width, scene.shape[0] / later.height)
    best_score = _LEAST_SEARCH_CORRELATION
    best_box = None
    for step in range(_CROP_STEPS):
        scale = largest * _CROP_STEP**step
        part = _grey(_resized(later, (later.width * scale, later.height * scale)))
        if min(part.shape) < _LEAST_SEARCH_PIXELS or part.std() < _LEAST_CONTRAST:
            break
        scores = _correlations(scene, part)
        if scores.max() > best_score:
            best_score = scores.max()
            top, left = divmod(int(scores.argmax()), scores.shape[1])
            height, width = part.shape
            best_box = (left / shrink, top / shrink, width / shrink, height / shrink)
    return best_box


def _correlations(scene: Array, part: Array) -> Array:
    """Return the correlation of `part` with `scene` at every place where it fits."""
    rows, columns = np.subtract(scene.shape, part.shape) + 1

    def sums(values: Array, weights: Array) -> Array:
        spectrum = np.fft.rfft2(values) * np.fft.rfft2(weights, scene.shape).conj()
        return np.fft.irfft2(spectrum, scene.shape)[:rows, :columns]

    window = np.ones_like(part) / part.size
    variances = sums(scene**2, window) - sums(scene, window) ** 2
    covariances = sums(scene, (part - part.mean()) / part.size)
    return np.asarray(covariances / (np.sqrt(variances.clip(_LEAST_CONTRAST)) * part.std()))


def _refine(earlier: Image.Image, later: Image.Image, mapping: Array) -> Array:
    """Improve an affine map to a fraction of a pixel, by Gauss-Newton steps."""
    inner = (slice(2, -2), slice(2, -2))
    y, x = np.mgrid[: later.height, : later.width] + 0.5
    for round_number in range(_REFINING_ROUNDS):
        blur = 2.0 if round_number < _REFINING_ROUNDS // 2 else 1.0
        seen = _grey(_warped(earlier, later, mapping), blur)
        wanted = _grey(later, blur)
        down, across = np.gradient(seen)
        # The last three terms take up a change of tone, so that it is not mistaken for a shift.
        terms = [across * x, across * y, across, down * x, down * y, down]
        terms += [wanted**2 / wanted.max(initial=1), wanted, np.ones_like(seen)]
        system = np.stack([term[inner].ravel() for term in terms], axis=1)
        normal = np.einsum("pi,pj->ij", system, system)
        target = np.einsum("pi,p->i", system, -seen[inner].ravel())
        step = np.linalg.lstsq(normal, target, rcond=0)[0][:6]
        matrix = mapping.reshape(2, 3)
        mapping = (matrix + matrix[:, :2] @ step.reshape(2, 3)).ravel()
    return mapping


def _warped(earlier: Image.Image, later: Image.Image, mapping: Array) -> Image.Image:
    return earlier.transform(
        later.size, Image.Transform.AFFINE, mapping.tolist(), Image.Resampling.BICUBIC
    )
