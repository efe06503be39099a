"""Reading again a file that format 5 indexed, to correct its tags without decoding its picture."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.media import file_types, jpeg
from fieldsearch.media.decode import read_bytes
from fieldsearch.media.decoders import measured_frames
from fieldsearch.media.decoders.pixels import read_pixels
from fieldsearch.media.decoders.raw import open_raw
from fieldsearch.media.file_types import open_picture
from fieldsearch.media.metadata import Metadata
from fieldsearch.media.tags.embedded import read_tags
from fieldsearch.media.unreadable import failures_explained

# Nearly every JPEG has all its tags within this much of its start.
_HEAD_BYTES = 128 * 1024


@dataclass(frozen=True)
class Reread:
    """A file's own tags, and whether its picture has to be encoded again."""

    metadata: Metadata
    # Format 5 showed it flat or garbled. Its digest, thumbnail and vector are all out of date.
    pixels_misread: bool = False


def reread(path: Path, data: bytes | None = None) -> Reread:
    """Read a file's tags. Only a picture of over 8 bits a sample is decoded, to see its range.

    Args:
        path: The file.
        data: Its bytes, if they have been read. Otherwise only the start of a JPEG is read.

    Raises:
        UnreadablePhoto: If the file cannot be read, or is no photo.
    """
    if data is None:
        data = _bytes_with_tags(path)
    if data.startswith(jpeg.START):
        return Reread(read_tags(data))
    with failures_explained(path):
        if raw := open_raw(data, path):
            with closing(raw):
                return Reread(read_tags(data, raw.preview()))
        misread = _may_hold_measurements(data) and read_pixels(data, path, 1).is_stretched
    return Reread(read_tags(data), misread)


def _bytes_with_tags(path: Path) -> bytes:
    head = read_bytes(path, _HEAD_BYTES)
    if len(head) < _HEAD_BYTES or (head.startswith(jpeg.START) and jpeg.holds_all_tags(head)):
        return head
    return read_bytes(path)


def _may_hold_measurements(data: bytes) -> bool:
    try:
        return measured_frames.is_deep(open_picture(data), data)
    except (OSError, TypeError, ValueError):
        return file_types.is_tiff(data)
