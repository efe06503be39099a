"""Telling from a file's first bytes what it is. A name decides only where those cannot."""

from pathlib import PurePath

_RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf "  # noqa: SIM905
    ".raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
_VIDEO_SUFFIXES = frozenset(
    ".3gp .asf .avi .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .webm .wmv".split()  # noqa: SIM905
)
_DEVELOPED_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".hif")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PICTURES = (*_TIFF, b"\xff\xd8", b"\x89PNG", b"GIF8", b"BM", b"\x00\x00\x00\x0cjP")
_BRANDS = (b"WEBP", b"avif", b"avis", b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_RAWS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILMCCD-RAW", b"\0MRM", b"FOVb", b"II\x1a\0")
_VIDEOS = (b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75", b"\0\0\x01\xba")
HEAD_BYTES = 16


def is_picture(head: bytes, path: PurePath) -> bool:
    return head.startswith(_PICTURES) or head[8:12] in _BRANDS or may_be_raw(head, path)


def may_be_raw(head: bytes, path: PurePath) -> bool:
    """Most RAW files are laid out as TIFFs, so LibRaw has to be asked about those."""
    if head.startswith(_RAWS) or head[4:12] == b"ftypcrx " or head.startswith(_TIFF):
        return True
    return has_raw_name(path.name) and not (head.startswith(_PICTURES) or head[8:12] in _BRANDS)


def is_video(head: bytes, path: PurePath) -> bool:
    by_content = head.startswith(_VIDEOS) or head[8:12] == b"AVI " or head[4:8] == b"ftyp"
    return by_content or path.suffix.lower() in _VIDEO_SUFFIXES


def has_raw_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in _RAW_SUFFIXES


def has_developed_name(name: str) -> bool:
    """Whether a camera might have saved it beside a RAW file of the same shot."""
    return name.lower().endswith(_DEVELOPED_SUFFIXES)
