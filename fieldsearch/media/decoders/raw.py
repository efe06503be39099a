"""Cameras' RAW files, through LibRaw."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, UnidentifiedImageError

from fieldsearch.media import file_types
from fieldsearch.media.decoders import measured_frames, size_limits
from fieldsearch.media.decoders.pixels import DIGEST_BYTES, UPRIGHT, Pixels, read_pixels
from fieldsearch.media.file_types import open_picture

_IS_A_PREVIEW = 1
# EXIF's orientation for each of LibRaw's own codes.
_ORIENTATION_OF_FLIP = {3: 3, 5: 8, 6: 6}
_SIDEWAYS_FLIPS = (5, 6)
# When the whole picture is asked for, a preview will do if its shorter side is this long.
_LARGE_PREVIEW_SIDE = 1000


class RawFile:
    """An opened RAW file. Its sensor's data are unpacked only if `pixels` needs them."""

    def __init__(self, libraw: Any, file_bytes: int, path: Path) -> None:
        self._libraw = libraw
        self._file_bytes = file_bytes
        self._path = path

    def close(self) -> None:
        """Free LibRaw's memory."""
        self._libraw.close()

    def preview(self) -> bytes | None:
        """Return the JPEG that the camera embedded, if there is one."""
        import rawpy

        try:
            content = self._libraw.extract_thumb().data
        except rawpy.LibRawError:
            return None
        return content if isinstance(content, bytes) else None

    def pixels(self, preview: bytes | None, at_least: int | None) -> Pixels:
        """Decode the preview if it is large enough to judge by, or else develop the sensor's data.

        Args:
            preview: What the method `preview` returned.
            at_least: Lets the picture be reduced, so long as both sides stay this long.
        """
        sizes = self._libraw.sizes
        size_limits.require_decodable_raw(sizes.width * sizes.height, self._file_bytes, self._path)
        sideways = sizes.flip in _SIDEWAYS_FLIPS
        size = (sizes.height, sizes.width) if sideways else (sizes.width, sizes.height)
        needed_side = min(at_least or _LARGE_PREVIEW_SIDE, *size)
        try:
            if preview and min(open_picture(preview).size) >= needed_side:
                turn = _ORIENTATION_OF_FLIP.get(sizes.flip, UPRIGHT)
                return replace(read_pixels(preview, self._path, at_least, turn), size=size)
        except OSError:
            pass  # A damaged preview must not cost the picture.
        digest = hashlib.sha256(self._libraw.raw_image.tobytes() + bytes([sizes.flip])).digest()
        half_size = bool(at_least and min(size) >= 2 * at_least)
        developed = self._libraw.postprocess(use_camera_wb=True, half_size=half_size)
        return Pixels(Image.fromarray(developed), size, digest[:DIGEST_BYTES])


def open_raw(data: bytes, path: Path) -> RawFile | None:
    """Open a file as RAW, or return None if it is some other kind of file."""
    if not _is_for_libraw(data, path):
        return None
    import rawpy

    try:
        return RawFile(rawpy.imread(io.BytesIO(data)), len(data), path)
    except rawpy.LibRawFileUnsupportedError:
        return None


def _is_for_libraw(data: bytes, path: Path) -> bool:
    """LibRaw would also take some plain TIFFs, and develop them a second time."""
    if not file_types.may_be_raw(data, path):
        return False
    if file_types.has_raw_name(path.name) or file_types.is_cr2(data):
        return True
    try:
        tags = open_picture(data).getexif()
    except (UnidentifiedImageError, TypeError, ValueError):
        return not measured_frames.is_band_stack(data)
    is_preview = tags.get(ExifTags.Base.NewSubfileType) == _IS_A_PREVIEW
    return is_preview or ExifTags.Base.DNGVersion in tags
