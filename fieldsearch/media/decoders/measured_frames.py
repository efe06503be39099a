"""Frames that hold measurements, not colours: thermal frames, and a drone's stacked bands.

Their values may use any sliver of a 16-bit or floating-point range, so the part in use is
stretched from black to white.
"""

import hashlib
import io
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from fieldsearch.base.arrays import Array
from fieldsearch.media.decoders import size_limits

_WHITE = 255
_WHITE_16_BIT = 65535
# An all-black frame must not divide by zero.
_LEAST_FULL_SCALE = 1e-9
# A frame that spans less of its range looks flat or dark. A 14-bit sensor spans a quarter.
_LEAST_SHARE_OF_RANGE = 0.3
# A colour picture is more often a photograph, and is stretched only if it is all dark or flat.
# These are in levels of 255.
_BRIGHTEST_OF_14_BITS = 64
_FEWEST_COLOUR_LEVELS = 16
# The range is judged from a grid of about this many pixels.
_SAMPLED_PIXELS = 500_000
_PIXELS_PER_STRIP = 2_000_000
_BULK_PERCENTILES = (0.5, 99.5)
# What sensors write for a dead pixel, and mapping programs for "no data".
_FILL_VALUES = (0, 65535, -9999, -10000, -32767, -32768)
_LARGEST_MEASUREMENT = 1e30
# Bands that each span less of their joint range than this are in different units.
_LEAST_SHARE_OF_JOINT_RANGE = 0.125
_GDAL_NO_DATA_TAG = 42113
_GDAL_BAND_NAME = re.compile(r'sample="(\d+)"[^>]*>\s*(red|green|blue)\s*<', re.IGNORECASE)
_WHITE_IS_ZERO = 0
_BLACK_IS_ZERO = 1
_RGB = 2
_SEPARATE_PLANES = 2
_UNCOMPRESSED = 1
_UNSIGNED = (1,)
_DNG_TAG = 50706
_PNG_BIT_DEPTH_AT = 24


@dataclass(frozen=True)
class ValueRange:
    """The values that are shown as black and as white."""

    low: float
    high: float

    @property
    def span(self) -> float:
        """The distance from black to white."""
        return self.high - self.low


@dataclass(frozen=True)
class StretchedFrame:
    """A frame made visible, with a hash of its measurements."""

    picture: Image.Image
    digest: bytes


def is_deep(image: Image.Image, data: bytes) -> bool:
    """Say, from its header alone, whether a picture has over 8 bits a sample."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return bool(max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))) > 8)
    if image.format == "PNG":
        return data[_PNG_BIT_DEPTH_AT] > 8
    return is_deep_grey(image)


def is_deep_grey(image: Image.Image) -> bool:
    """Say whether Pillow holds a picture as one band of wide integers or of floats."""
    return image.mode.startswith("I") or image.mode == "F"


def pillow_garbles(image: Image.Image) -> bool:
    """Say whether this is one of the layouts of TIFF that Pillow opens and then decodes wrongly."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    tags = image.tag_v2
    bits = max(tags.get(ExifTags.Base.BitsPerSample, (1,)))
    if bits <= 8:
        return False
    if image.mode == "I" and tags.get(ExifTags.Base.SampleFormat, _UNSIGNED) == _UNSIGNED:
        return bool(bits == 32 and any(strip.min() < 0 for strip in _strips(image)))
    if tags.get(ExifTags.Base.Compression, _UNCOMPRESSED) == _UNCOMPRESSED:
        in_planes = tags.get(ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES
        return in_planes and tags.get(ExifTags.Base.SamplesPerPixel, 1) > 1
    return tags.prefix == b"MM" and image.mode in ("I", "F")


def is_band_stack(data: bytes) -> bool:
    """Say whether a file is a TIFF of plain bands, and not a camera's RAW file."""
    try:
        with _open_tiff(data) as tiff:
            page = tiff.pages.first
            is_plain = page.photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)
            has_pixels = page.size > 0 and page.dtype is not None
            return is_plain and has_pixels and not page.is_reduced and _DNG_TAG not in page.tags
    except Exception:  # It is for the other decoders to say what is wrong with it.
        return False


def read_band_stack(data: bytes, path: Path) -> StretchedFrame:
    """Decode the first page of a TIFF of any depth, with any number of bands.

    The bands that are named red, green and blue are shown, or else the first three.

    Raises:
        UnreadablePhoto: If it is too large.
    """
    with _open_tiff(data) as tiff:
        page = tiff.pages.first
        tile_bytes = math.prod(page.chunks) * page.dtype.itemsize
        size_limits.require_decodable_bands(max(page.nbytes, tile_bytes), len(data), path)
        planes = page.asarray(squeeze=False, maxworkers=1)
        # The axes are plane, depth, row, column and sample. Only a plane or a sample is a band.
        bands = np.moveaxis(planes[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        named = _named_colours(tiff.gdal_metadata or "", bands.shape[-1])
        no_data = _number(page.tags.valueof(_GDAL_NO_DATA_TAG))
        photometric = page.photometric
    shown = bands[..., named] if named else _first_bands(bands)
    ranges = _band_ranges(shown, no_data, are_colours=bool(named) or photometric == _RGB)
    if photometric == _WHITE_IS_ZERO:
        ranges = [ValueRange(limits.high, limits.low) for limits in ranges]
    return _stretched(shown, ranges)


def stretch_if_flat(image: Image.Image, data: bytes, path: Path) -> StretchedFrame | None:
    """Stretch a deep picture that would look flat or dark. An ordinary one gives None.

    Args:
        image: The picture as Pillow has decoded it.
        data: Its file, for the low bits of colours, which Pillow drops.
        path: The file, for messages.
    """
    if is_deep_grey(image):
        return _stretch_grey(image)
    if image.mode not in ("RGB", "RGBA"):
        return None
    low, high = np.percentile(_first_bands(_sample(image)), _BULK_PERCENTILES)
    if high > _BRIGHTEST_OF_14_BITS and high - low > _FEWEST_COLOUR_LEVELS:
        return None
    if image.format == "TIFF":
        frame = read_band_stack(data, path)
    else:
        frame = _read_deep_png(image, data, path)
    is_one_colour = frame.picture.getcolors(maxcolors=1) is not None
    return None if is_one_colour else frame


def full_scale(image: Image.Image) -> float:
    """Return the value that is white in a deep grey picture that needs no stretching."""
    if image.mode.startswith("I;16"):
        return float(_WHITE_16_BIT)
    highest = max(np.nan_to_num(strip.astype(np.float32)).max() for strip in _strips(image))
    return max(float(highest), _LEAST_FULL_SCALE)


def _strips(image: Image.Image) -> Iterator[Array]:
    """Yield a picture's values a few rows at a time. Asking for all of them makes two copies."""
    rows = max(1, _PIXELS_PER_STRIP // image.width)
    for top in range(0, image.height, rows):
        yield np.asarray(image.crop((0, top, image.width, min(top + rows, image.height))))


def _stretch_grey(image: Image.Image) -> StretchedFrame | None:
    no_data = None
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        no_data = _number(image.tag_v2.get(_GDAL_NO_DATA_TAG))
    used = _range_in_use(_sample(image), no_data)
    is_wide = used.low >= 0 and used.span >= _LEAST_SHARE_OF_RANGE * full_scale(image)
    if is_wide or used.span == 0:
        return None
    strips = (strip[..., np.newaxis] for strip in _strips(image))
    return _stretch_strips(strips, [used])


def _read_deep_png(image: Image.Image, data: bytes, path: Path) -> StretchedFrame:
    import imagecodecs

    band_bytes = image.width * image.height * len(image.getbands()) * np.uint16().itemsize
    size_limits.require_decodable_bands(band_bytes, len(data), path)
    shown = _first_bands(np.atleast_3d(imagecodecs.png_decode(data)))
    return _stretched(shown, _band_ranges(shown, None, are_colours=True))


def _open_tiff(data: bytes) -> Any:
    import tifffile  # Few archives need it, and it is slow to import.

    logging.getLogger("tifffile").disabled = True
    return tifffile.TiffFile(io.BytesIO(data))


def _number(text: Any) -> float | None:
    try:
        return float(text)
    except (TypeError, ValueError):
        return None


def _named_colours(gdal_metadata: str, band_count: int) -> list[int]:
    """Return the bands that are called red, green and blue, or none unless all three are."""
    numbers = {name.lower(): int(band) for band, name in _GDAL_BAND_NAME.findall(gdal_metadata)}
    if len(numbers) < 3 or max(numbers.values()) >= band_count:
        return []
    return [numbers["red"], numbers["green"], numbers["blue"]]


def _first_bands(bands: Array) -> Array:
    return bands[..., :3] if bands.shape[-1] >= 3 else bands[..., :1]


def _sample_step(pixels: int) -> int:
    return math.ceil(math.sqrt(pixels / _SAMPLED_PIXELS))


def _sample(image: Image.Image) -> Array:
    step = _sample_step(image.width * image.height)
    size = (math.ceil(image.width / step), math.ceil(image.height / step))
    return np.asarray(image.resize(size, Image.Resampling.NEAREST))


def _band_ranges(bands: Array, no_data: float | None, *, are_colours: bool) -> list[ValueRange]:
    """Give all bands one range, which keeps their hues, unless they are in different units."""
    count = bands.shape[-1]
    joint = _range_in_use(bands, no_data)
    if bands.dtype == np.uint8 and are_colours:
        joint = ValueRange(0, _WHITE)
    if not are_colours:
        apart = [_range_in_use(bands[..., band], no_data) for band in range(count)]
        narrowest = min(limits.span for limits in apart)
        if 0 < narrowest < _LEAST_SHARE_OF_JOINT_RANGE * joint.span:
            return apart
    return [joint for _ in range(count)]


def _range_in_use(values: Array, no_data: float | None) -> ValueRange:
    """Find the range of the scene, leaving out dead pixels and the fill around a mosaic."""
    step = _sample_step(values.shape[0] * values.shape[1])
    sample = values[::step, ::step].astype(np.float64).ravel()
    sample = sample[np.abs(sample) < _LARGEST_MEASUREMENT]
    if no_data is not None:
        sample = sample[sample != no_data]
    if sample.size == 0:
        return ValueRange(0, 0)
    scene = sample[~np.isin(sample, _FILL_VALUES)]
    if scene.size == 0 or scene.min() == scene.max():
        return ValueRange(float(sample.min()), float(sample.max()))
    low, high = np.percentile(scene, _BULK_PERCENTILES)
    if high > low:
        # A small warm animal lies near the bulk of the values. A stuck pixel lies far outside it.
        reach = high - low
        scene = sample[(sample >= low - reach) & (sample <= high + reach)]
    return ValueRange(float(scene.min()), float(scene.max()))


def _stretched(bands: Array, ranges: list[ValueRange]) -> StretchedFrame:
    height, width, _ = bands.shape
    rows = max(1, _PIXELS_PER_STRIP // width)
    return _stretch_strips((bands[top : top + rows] for top in range(0, height, rows)), ranges)


def _stretch_strips(strips: Iterator[Array], ranges: list[ValueRange]) -> StretchedFrame:
    """Stretch one band or three, whose axes are row, column and band."""
    lows = np.array([limits.low for limits in ranges])
    spans = np.array([limits.span or 1 for limits in ranges])
    digest = hashlib.sha256()
    levels = []
    for strip in strips:
        values = strip.astype("<f8")
        digest.update(values.tobytes())
        with np.errstate(all="ignore"):
            shares = np.nan_to_num((values - lows) / spans).clip(0, 1)
        levels.append((shares * _WHITE).round().astype(np.uint8))
    pixels = np.concatenate(levels)
    picture = Image.fromarray(pixels if len(ranges) > 1 else pixels[..., 0])
    return StretchedFrame(picture, digest.digest())
