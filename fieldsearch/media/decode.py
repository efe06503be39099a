"""From a file's bytes to an upright RGB picture, decoded no larger than needed."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.media import file_types
from fieldsearch.media.metadata import Metadata, merged, read_metadata

MAX_PIXELS = 500_000_000
MAX_FILE_BYTES = 2_000_000_000
THUMBNAIL_SIDE = 256
CANNOT_BE_READ = "The file cannot be read"

# Pillow knows more, but some of those run outside programs, and none comes from a camera.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "JPEG2000")
_NOT_A_PHOTO = "It is not a photo in a format that fieldsearch reads."
_UNFINISHED = "The file is still being copied, or its copy broke off. Refresh once it is whole."
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_ORIENTATION_TAG, _SUBFILE_TAG, _DNG_TAG = 274, 254, 50706
_IS_A_PREVIEW = 1
_ORIENTATION_OF_RAW_FLIP = {3: 3, 5: 8, 6: 6}


class UnreadablePhoto(InputError):
    """One file that gives no picture. `may_pass` marks a cause outside the file's own bytes."""

    def __init__(
        self, path: Path, reason: str, may_pass: bool = False, code: SkipCode = SkipCode.OTHER
    ) -> None:
        super().__init__(path, reason, may_pass, code)
        self.code = code
        self.path, self.reason, self.may_pass = path, reason, may_pass

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image
    # The full size as displayed, whatever size `picture` has.
    size: tuple[int, int]
    metadata: Metadata
    # Stays the same when only tags change.
    digest: bytes


def read_bytes(path: Path) -> bytes:
    """A file's content, unless its first bytes show that it is no photo."""
    try:
        with open(path, "rb") as file:
            before, head = os.fstat(file.fileno()), file.read(file_types.HEAD_BYTES)
            if not head:
                raise UnreadablePhoto(path, "The file is empty. Copy it again from the camera.")
            if not file_types.is_picture(head, path):
                if file_types.is_video(head, path):
                    raise UnreadablePhoto(path, "It is a video. Save frames of it as photos.")
                if path.suffix.lower() == ".xmp":
                    raise UnreadablePhoto(path, "It is a sidecar, and no photo has its name.")
                # A copy that has only reserved its space may finish without a new size or time.
                reason = f"{_NOT_A_PHOTO} If it is one, save it as JPEG."
                raise UnreadablePhoto(path, reason, may_pass=not any(head))
            if file.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
                limit = wording.size(MAX_FILE_BYTES)
                raise UnreadablePhoto(path, f"The file is over {limit}. Save a smaller copy.")
            file.seek(0)
            data, after = file.read(), os.fstat(file.fileno())
    except OSError as error:
        reason = f"{CANNOT_BE_READ}: {error.strerror}. Check its drive and permissions."
        raise UnreadablePhoto(path, reason, may_pass=True) from None
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise UnreadablePhoto(path, _UNFINISHED, may_pass=True)
    return data


def load(path: Path, at_least: int | None = None) -> Decoded:
    return decode(read_bytes(path), path, at_least)


def decode(data: bytes, path: Path, at_least: int | None = None) -> Decoded:
    """Decode a photo. A JPEG is reduced, if both sides can stay `at_least` pixels long."""
    _set_up_pillow()
    with _failures_explained(path):
        if _is_for_libraw(data, path) and (raw := _decode_raw(data, at_least)):
            return raw
        if data.startswith(b"\xff\xd8") and _ends_in_reserved_space(data):
            raise UnreadablePhoto(path, _UNFINISHED, may_pass=True)
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            limit = f"{MAX_PIXELS // 1_000_000} megapixels"
            raise UnreadablePhoto(path, f"The picture is over {limit}. Save a smaller copy.")
        return _finish(image, data, at_least, read_metadata(image))


def thumbnail(picture: Image.Image) -> bytes:
    small, encoded = shrink(picture, THUMBNAIL_SIDE), io.BytesIO()
    small.save(encoded, "WEBP", quality=72, method=1)
    return encoded.getvalue()


def look_alike(first: bytes, second: bytes) -> bool:
    """Whether two thumbnails show one scene, however differently each was developed."""
    greys = (
        Image.open(io.BytesIO(each), formats=["WEBP"]).convert("L") for each in (first, second)
    )
    a, b = (np.asarray(grey.resize((16, 16)), np.float64).ravel() for grey in greys)
    return bool(a.std() > 1 and b.std() > 1 and np.corrcoef(a, b)[0, 1] > 0.9)


def shrink(picture: Image.Image, long_side: int) -> Image.Image:
    scale = long_side / max(picture.size)
    if scale >= 1:
        return picture
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    return picture.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


@cache
def _set_up_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.init()
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", module=r"PIL\.")


@contextmanager
def _failures_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadablePhoto:
        raise
    except UnidentifiedImageError:
        raise UnreadablePhoto(path, f"{_NOT_A_PHOTO} It may be damaged.") from None
    except Image.DecompressionBombError:
        raise UnreadablePhoto(path, "The picture is far too large. Save a smaller copy.") from None
    except MemoryError:
        reason = "There was too little memory to decode it. Close other programs."
        raise UnreadablePhoto(path, reason, may_pass=True) from None
    except Exception as error:  # Decoders raise all sorts on damaged files.
        reason = f"The file is damaged or cut off ({str(error)[:80]}). Copy it again."
        raise UnreadablePhoto(path, reason) from None


def _is_for_libraw(data: bytes, path: Path) -> bool:
    """LibRaw would also take some plain TIFFs, and develop them a second time."""
    if not file_types.may_be_raw(data[: file_types.HEAD_BYTES], path):
        return False
    if file_types.has_raw_name(path.name) or data[8:10] == b"CR":
        return True
    try:
        tags = Image.open(io.BytesIO(data), formats=["TIFF"]).getexif()
    except UnidentifiedImageError:
        return True
    return _DNG_TAG in tags or tags.get(_SUBFILE_TAG) == _IS_A_PREVIEW


def _ends_in_reserved_space(data: bytes) -> bool:
    """Zeros where a JPEG's picture should end. Some cameras pad with them after its end mark."""
    return data.endswith(bytes(1024)) and b"\xff\xd9" not in _jpeg_without_tags(data)


def _finish(
    image: Image.Image, data: bytes, at_least: int | None, metadata: Metadata, turn: int = 0
) -> Decoded:
    is_jpeg, size = image.format in ("JPEG", "MPO"), image.size
    if is_jpeg and at_least:
        image.draft("RGB", (at_least, at_least))
    image.load()
    if not is_jpeg:
        size = image.size
    # Pillow has turned a TIFF by now, and libheif a HEIC. Both then clear the tag.
    turn = orientation(image) or turn
    digest = hashlib.sha256(f"{size} {turn if turn in _TURNS else 1} ".encode())
    picture = _to_rgb(image)
    digest.update(_jpeg_without_tags(data) if is_jpeg else picture.tobytes())
    if turn in _TURNS:
        picture = picture.transpose(_TURNS[turn])
        size = size[::-1] if turn >= 5 else size
    return Decoded(picture, size, metadata, digest.digest()[:16])


def orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(_ORIENTATION_TAG, 0))
    except Exception:  # Broken tags must not cost the picture.
        return 0


def _jpeg_without_tags(data: bytes) -> bytes:
    """The tables and the compressed picture, less the application and comment segments."""
    kept, at = [], 2
    while data[at : at + 1] == b"\xff" and (marker := data[at + 1]) not in (0xDA, 0xFF):
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if not (0xE0 <= marker <= 0xEF or marker == 0xFE):
            kept.append(data[at:end])
        at = end
    return b"".join([*kept, data[at:]])


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow would clip these to white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        top = 65535.0 if image.mode.startswith("I;16") else max(float(values.max()), 1e-9)
        image = Image.fromarray((values.clip(0, top) * (255 / top)).round().astype(np.uint8))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(backdrop, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _decode_raw(data: bytes, at_least: int | None) -> Decoded | None:
    """A camera RAW file, by its embedded preview where that is large enough to judge by."""
    import rawpy

    try:
        raw = rawpy.imread(io.BytesIO(data))
    except rawpy.LibRawFileUnsupportedError:
        return None
    with raw:
        sizes = raw.sizes
        if sizes.width * sizes.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        size = (sizes.height, sizes.width) if sizes.flip in (5, 6) else (sizes.width, sizes.height)
        metadata = read_metadata(data)
        try:
            preview = raw.extract_thumb()
        except rawpy.LibRawError:
            preview = None
        if preview is not None and isinstance(preview.data, bytes):
            image = Image.open(io.BytesIO(preview.data), formats=["JPEG"])
            metadata = merged([metadata, read_metadata(image)])
            if min(image.size) >= min(at_least or 1000, *size):
                turn = _ORIENTATION_OF_RAW_FLIP.get(sizes.flip, 0)
                decoded = _finish(image, preview.data, at_least, metadata, turn)
                return Decoded(decoded.picture, size, metadata, decoded.digest)
        digest = hashlib.sha256(raw.raw_image.tobytes() + bytes([sizes.flip])).digest()[:16]
        half = bool(at_least and min(size) >= 2 * at_least)
        pixels = raw.postprocess(use_camera_wb=True, half_size=half)
    return Decoded(Image.fromarray(pixels), size, metadata, digest)
