"""Telling from a file's first bytes what it is. A name decides only where those cannot."""

import io
import warnings
from functools import cache
from pathlib import Path, PurePath

from PIL import Image

from fieldsearch.media.unreadable import MAX_PIXELS

# Enough for three packets of a transport stream, which has no other signature.
HEAD_BYTES = 512
_RAW_SUFFIXES = (
    ".3fr",
    ".arw",
    ".cr2",
    ".cr3",
    ".crw",
    ".dcr",
    ".dng",
    ".erf",
    ".iiq",
    ".kdc",
    ".mef",
    ".mos",
    ".mrw",
    ".nef",
    ".nrw",
    ".orf",
    ".pef",
    ".raf",
    ".raw",
    ".rw2",
    ".rwl",
    ".sr2",
    ".srf",
    ".srw",
    ".x3f",
)
_VIDEO_SUFFIXES = (
    ".3gp",
    ".asf",
    ".avi",
    ".m2ts",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".webm",
    ".wmv",
)
_DEVELOPED_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".hif")
_OTHER_PICTURE_SUFFIXES = (".avif", ".bmp", ".gif", ".jp2", ".png", ".tif", ".tiff", ".webp")
_MEDIA_SUFFIXES = _DEVELOPED_SUFFIXES + _OTHER_PICTURE_SUFFIXES + _RAW_SUFFIXES + _VIDEO_SUFFIXES
# Pillow knows more, but some of those run outside programs, and none comes from a camera.
_PILLOW_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "JPEG2000")
_PNG = b"\x89PNG"
_CRW = b"II\x1a\0"
_TIFF = (b"II*\0", b"MM\0*")
_BIG_TIFF = (b"II+\0", b"MM\0+")
_OTHER_PICTURES = (
    _PNG,
    b"\xff\xd8",  # JPEG
    b"GIF8",
    b"BM",
    b"\x00\x00\x00\x0cjP",  # JPEG 2000
)
_OTHER_RAWS = (
    b"IIRO",  # Olympus
    b"IIRS",
    b"MMOR",
    b"IIU\0",  # Panasonic
    b"FUJIFILMCCD-RAW",
    b"\0MRM",  # Minolta
    b"FOVb",  # Sigma
    _CRW,
)
_VIDEO_SIGNATURES = {
    b"\x1a\x45\xdf\xa3": "matroska",
    b"\x30\x26\xb2\x75": "asf",
    b"\0\0\x01\xba": "mpeg",
}
# Old QuickTime files begin with any of their boxes.
_MOVIE_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot")
# Where three packets have their sync byte: in a plain transport stream, and in a camcorder's.
_SYNC_PLACES = (slice(0, 3 * 188, 188), slice(4, 3 * 192, 192))
_SYNC_BYTES = b"\x47" * 3
# RIFF and ISO containers name their content in a brand.
_BRAND = slice(8, 12)
_FIRST_BOX = slice(4, 8)
_PICTURE_BRANDS = (
    b"WEBP",
    b"avif",
    b"avis",
    b"heic",
    b"heix",
    b"heim",
    b"heis",
    b"hevc",
    b"mif1",
    b"msf1",
)
_CR3_BRAND = b"crx "


def is_picture(head: bytes, path: PurePath) -> bool:
    """Say whether a file that begins with `head` is worth giving to a decoder."""
    return _is_developed(head) or may_be_raw(head, path)


def may_be_raw(head: bytes, path: PurePath) -> bool:
    """Say whether LibRaw has to be asked about a file. Most RAW files are laid out as TIFFs."""
    if head.startswith(_OTHER_RAWS) or head[_BRAND] == _CR3_BRAND or is_tiff(head):
        return True
    return has_raw_name(path.name) and not _is_developed(head)


def is_video(head: bytes, path: PurePath) -> bool:
    """Say whether a file that is no picture is a video."""
    return video_container(head) is not None or has_video_name(path.name)


def is_clip(path: Path) -> bool:
    """Say from a file's first bytes whether it is a video. One that cannot be read goes by name."""
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return has_video_name(path.name)
    return not is_picture(head, path) and is_video(head, path)


def video_container(head: bytes) -> str | None:
    """Return FFmpeg's name for a video's container. These are the only ones it is let to read."""
    for signature, container in _VIDEO_SIGNATURES.items():
        if head.startswith(signature):
            return container
    if head.startswith(b"RIFF") and head[_BRAND] == b"AVI ":
        return "avi"
    # A box begins with its length, so text that happens to spell a box's name has no zero there.
    if head[_FIRST_BOX] == b"mdat" or (head[_FIRST_BOX] in _MOVIE_BOXES and head[0] == 0):
        return "mov"
    if any(head[places] == _SYNC_BYTES for places in _SYNC_PLACES):
        return "mpegts"
    return None


def has_video_name(name: str) -> bool:
    """Say whether a name has the suffix of a video."""
    return name.lower().endswith(_VIDEO_SUFFIXES)


def is_tiff(head: bytes) -> bool:
    """Say whether a file is laid out as a TIFF or a BigTIFF."""
    return head.startswith(_TIFF) or is_big_tiff(head)


def is_big_tiff(head: bytes) -> bool:
    """Say whether a file is a TIFF with 64-bit offsets."""
    return head.startswith(_BIG_TIFF)


def is_png(head: bytes) -> bool:
    """Say whether a file is a PNG."""
    return head.startswith(_PNG)


def is_cr2(head: bytes) -> bool:
    """Say whether a TIFF is one of Canon's RAW files."""
    return head[_BRAND].startswith(b"CR")


def is_crw(head: bytes) -> bool:
    """Say whether a file is in Canon's oldest RAW format."""
    return head.startswith(_CRW)


def has_raw_name(name: str) -> bool:
    """Say whether a name has the suffix of some camera's RAW files."""
    return name.lower().endswith(_RAW_SUFFIXES)


def has_developed_name(name: str) -> bool:
    """Say whether a camera might have saved a file beside a RAW file of the same shot."""
    return name.lower().endswith(_DEVELOPED_SUFFIXES)


def has_media_name(name: str) -> bool:
    """Say whether a name has the suffix of any photo or clip that can be read."""
    return name.lower().endswith(_MEDIA_SUFFIXES)


def open_picture(data: bytes) -> Image.Image:
    """Have Pillow identify a picture and read its header, but none of its pixels."""
    _set_up_pillow()
    return Image.open(io.BytesIO(data), formats=_PILLOW_FORMATS)


def _is_developed(head: bytes) -> bool:
    return is_tiff(head) or head.startswith(_OTHER_PICTURES) or head[_BRAND] in _PICTURE_BRANDS


@cache
def _set_up_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.init()
    # Pillow refuses at twice this, and does so before it fills the canvas of a GIF.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    warnings.filterwarnings("ignore", module=r"PIL\.")
