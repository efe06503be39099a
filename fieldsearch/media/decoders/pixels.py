"""Decoding the pixels of a picture file, upright, in RGB, and with a digest of them."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from fieldsearch.media import file_types, jpeg
from fieldsearch.media.decoders import measured_frames, size_limits
from fieldsearch.media.file_types import open_picture
from fieldsearch.media.tags.blocks import read_blocks
from fieldsearch.media.unreadable import unfinished

DIGEST_BYTES = 16
UPRIGHT = 1
# What makes a picture upright, for each value of EXIF's orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# A larger picture is converted strip by strip, so that no second whole copy is held.
_MOST_PIXELS_AT_ONCE = 32_000_000
_PIXELS_PER_STRIP = 4_000_000
# A larger picture is reduced even when it is asked for whole.
_MOST_PIXELS_RETURNED = 160_000_000
_PNG_SIGNATURE_BYTES = 8
_PNG_PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
# Its length, its type and its checksum.
_PNG_CHUNK_FRAME_BYTES = 12


@dataclass(frozen=True)
class Pixels:
    """An upright RGB picture, perhaps reduced."""

    picture: Image.Image
    # The full size as displayed, whatever size `picture` has.
    size: tuple[int, int]
    # Stays the same when only tags change. Collections store it, so its recipe must not change.
    digest: bytes
    # Whether it shows measurements, stretched from black to white.
    is_stretched: bool = False


def read_pixels(data: bytes, path: Path, at_least: int | None, turn: int = UPRIGHT) -> Pixels:
    """Decode a picture in any format but RAW.

    Args:
        data: The whole file.
        path: The file, for messages.
        at_least: Lets the picture be reduced, so long as both sides stay this long.
        turn: The orientation to apply if the picture states none.

    Raises:
        Exception: Whatever the decoders raise. Call it within `failures_explained`.
    """
    if data.startswith(jpeg.START):
        return _read_jpeg(data, path, at_least, turn)
    try:
        return _read_with_pillow(data, path, at_least)
    except (OSError, SyntaxError, TypeError, ValueError):
        if file_types.is_tiff(data) and measured_frames.is_band_stack(data):
            return _read_band_stack(data, path, at_least)
        if file_types.is_png(data):  # A broken tag must not cost the picture.
            return _read_with_pillow(_png_without_tags(data), path, at_least)
        raise


def stated_orientation(data: bytes) -> int:
    """Return a file's EXIF orientation, or 1 if it has no possible one."""
    written = read_blocks(data).exif.get("Exif.Image.Orientation", "")
    turn = int(written) if written.isdecimal() else UPRIGHT
    return turn if turn in _TURNS else UPRIGHT


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 0))
    except Exception:  # Broken tags must not cost the picture.
        return 0


def _read_jpeg(data: bytes, path: Path, at_least: int | None, turn: int) -> Pixels:
    try:
        image = open_picture(data)
    except (OSError, SyntaxError, TypeError, ValueError):  # Perhaps only its tags are broken.
        turn = stated_orientation(data)
        data = jpeg.START + jpeg.without_tags(data)
        image = _open_jpeg_tables(data, path)
    size_limits.require_decodable(image, len(data), path)
    if jpeg.ends_in_reserved_space(data):
        failure: Exception = unfinished(path)
    else:
        try:
            return _load_jpeg(image, data, at_least, turn)
        except OSError as error:
            failure = error
    try:
        mended = jpeg.with_end_mark(data)
    except (OSError, ValueError):
        mended = None
    if mended is None:
        raise failure
    return _load_jpeg(open_picture(mended), mended, at_least, turn)


def _open_jpeg_tables(data: bytes, path: Path) -> Image.Image:
    try:
        return open_picture(data)
    except OSError:
        if jpeg.ends_in_reserved_space(data):
            raise unfinished(path) from None
        raise


def _load_jpeg(image: Image.Image, data: bytes, at_least: int | None, turn: int) -> Pixels:
    size = image.size
    if at_least:
        image.draft("RGB", (at_least, at_least))
    elif image.width * image.height > _MOST_PIXELS_RETURNED:
        image.draft("RGB", (image.width // 2, image.height // 2))
    image.load()
    turn = _orientation(image) or turn
    digest = _begin_digest(size, turn)
    digest.update(jpeg.without_tags(data))
    return _upright(_to_rgb(image), size, turn, digest.digest())


def _read_with_pillow(data: bytes, path: Path, at_least: int | None) -> Pixels:
    image = open_picture(data)
    size_limits.require_decodable(image, len(data), path)
    if measured_frames.pillow_garbles(image):
        return _read_band_stack(data, path, at_least)
    is_deep = measured_frames.is_deep(image, data)
    image.load()
    # Pillow has turned a TIFF by now, and libheif a HEIC. Both then clear the tag.
    turn = _orientation(image)
    frame = measured_frames.stretch_if_flat(image, data, path) if is_deep else None
    if frame:
        was_read_again = image.format == "TIFF" and not measured_frames.is_deep_grey(image)
        return _from_frame(frame, stated_orientation(data) if was_read_again else turn, at_least)
    digest = _begin_digest(image.size, turn)
    picture = _reduced_rgb(image, at_least, digest.update)
    return _upright(picture, image.size, turn, digest.digest())


def _read_band_stack(data: bytes, path: Path, at_least: int | None) -> Pixels:
    frame = measured_frames.read_band_stack(data, path)
    return _from_frame(frame, stated_orientation(data), at_least)


def _from_frame(frame: measured_frames.StretchedFrame, turn: int, at_least: int | None) -> Pixels:
    digest = _begin_digest(frame.picture.size, turn)
    digest.update(frame.digest)
    picture = _reduced_rgb(frame.picture, at_least)
    return _upright(picture, frame.picture.size, turn, digest.digest(), is_stretched=True)


def _png_without_tags(data: bytes) -> bytes:
    kept = [data[:_PNG_SIGNATURE_BYTES]]
    start = _PNG_SIGNATURE_BYTES
    while start < len(data):
        end = start + _PNG_CHUNK_FRAME_BYTES + int.from_bytes(data[start : start + 4])
        if data[start + 4 : start + 8] in _PNG_PICTURE_CHUNKS:
            kept.append(data[start:end])
        start = end
    return b"".join(kept)


def _begin_digest(size: tuple[int, int], turn: int) -> "hashlib._Hash":
    return hashlib.sha256(f"{size} {turn if turn in _TURNS else UPRIGHT} ".encode())


def _upright(
    picture: Image.Image,
    size: tuple[int, int],
    turn: int,
    digest: bytes,
    *,
    is_stretched: bool = False,
) -> Pixels:
    if turn in _TURNS:
        picture = picture.transpose(_TURNS[turn])
    width, height = size
    shown_size = (height, width) if turn in _SIDEWAYS else size
    return Pixels(picture, shown_size, digest[:DIGEST_BYTES], is_stretched)


def _reduced_rgb(
    image: Image.Image, at_least: int | None, on_bytes: Callable[[bytes], None] | None = None
) -> Image.Image:
    """Convert to RGB, reducing a huge picture. `on_bytes` is given every pixel at full size."""
    width, height = image.size
    white = measured_frames.full_scale(image) if measured_frames.is_deep_grey(image) else None
    if width * height <= _MOST_PIXELS_AT_ONCE:
        picture = _to_rgb(image, white)
        if on_bytes:
            on_bytes(picture.tobytes())
        return picture
    factor = math.ceil(math.sqrt(width * height / _MOST_PIXELS_RETURNED))
    if at_least:
        factor = max(factor, min(width, height) // at_least)
    picture = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
    rows = factor * max(1, _PIXELS_PER_STRIP // (width * factor))
    for top in range(0, height, rows):
        strip = _to_rgb(image.crop((0, top, width, min(top + rows, height))), white)
        if on_bytes:
            on_bytes(strip.tobytes())
        picture.paste(strip.reduce(factor), (0, top // factor))
    return picture


def _to_rgb(image: Image.Image, white: float | None = None) -> Image.Image:
    """Convert to RGB on a white ground. `white` is the top value of a deep grey picture."""
    if white is not None:  # Pillow would clip everything above 255.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        image = Image.fromarray((values.clip(0, white) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
