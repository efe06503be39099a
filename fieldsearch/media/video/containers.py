"""Opening a clip's file so that FFmpeg reads that file and nothing else, within stated limits."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.media import file_types
from fieldsearch.media.isolation import still_working
from fieldsearch.media.unreadable import UnreadablePhoto, cannot_be_read, unfinished

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.packet import Packet
    from av.video.stream import VideoStream

MAX_HOURS = 24
# 8K has 33 million, and 8K cinema 35.
MAX_FRAME_PIXELS = 40_000_000
# FFmpeg forgets the size of a frame that it may not decode. Up to this many times the limit it may
# decode a first one, so that the refusal can name the cause.
_MEASURED_OVERSIZE = 4
_MICROSECONDS = 1_000_000
# FFmpeg is handed an open file, and may open nothing that the file refers to.
_ONLY_THIS_FILE = {"protocol_whitelist": "none", "enable_drefs": "0"}
# Made-up times are out of order where frames are stored out of order.
_NO_MADE_UP_TIMES = {"fflags": "-genpts"}


@contextmanager
def open_clip(path: Path) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """Open a clip, in a helper process.

    Yields:
        Its container and its video stream.

    Raises:
        UnreadablePhoto: If it cannot be opened, has no picture, is past a limit, or changed while
            it was open.
    """
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(path, "rb"))
            before = os.fstat(file.fileno())
            container = stack.enter_context(_open_container(file, path))
        except OSError as error:
            raise cannot_be_read(path, error) from None
        stream = _video_stream(container, path)
        require_within_limits(path, stream.width * stream.height, stated_seconds(container))
        yield container, stream
        after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise unfinished(path)


def stated_seconds(container: "InputContainer") -> float:
    """Return the length that a file states, or 0 if it states none."""
    return max(container.duration or 0, 0) / _MICROSECONDS


def packets(
    container: "InputContainer", stream: "VideoStream", path: Path
) -> Iterator["Packet[VideoStream]"]:
    """Yield a stream's packets from where the file stands, until its end or until it breaks off.

    Raises:
        UnreadablePhoto: If the drive fails, which must not pass for the clip's end.
    """
    import av

    try:
        for packet in container.demux(stream):
            still_working()
            if packet.size:
                yield packet
    except (av.FFmpegError, IndexError):  # Damage can make a stream appear that has no entry.
        return
    except OSError as error:
        raise cannot_be_read(path, error) from None


def require_within_limits(path: Path, frame_pixels: int, seconds: float) -> None:
    """Refuse a clip that is too long or has too large frames, by raising `UnreadablePhoto`."""
    if frame_pixels > MAX_FRAME_PIXELS:
        reason = f"Its frames are over {MAX_FRAME_PIXELS // 10**6} megapixels. Save a smaller copy."
        raise UnreadablePhoto(path, reason, code=SkipCode.TOO_LARGE)
    if seconds > MAX_HOURS * 3600:
        reason = f"The video is over {MAX_HOURS} hours long. Cut it into shorter ones."
        raise UnreadablePhoto(path, reason, code=SkipCode.TOO_LARGE)


def _open_container(file: BinaryIO, path: Path) -> "InputContainer":
    import av  # Only processes that read clips need it.

    head = file.read(file_types.HEAD_BYTES)
    demuxer = file_types.video_container(head)
    if not head:
        reason = "The file is empty. Copy it again from the camera."
        raise UnreadablePhoto(path, reason, code=SkipCode.EMPTY)
    if demuxer is None:
        reason = "It is not a video in a format that fieldsearch reads. Copy it again, or save it "
        reason += "as MP4."
        # A copy that has only reserved its space may finish without a new size or time.
        raise UnreadablePhoto(path, reason, may_pass=not any(head), code=SkipCode.DAMAGED)
    file.seek(0)
    try:
        return av.open(
            file,
            mode="r",
            format=demuxer,
            options={"max_pixels": str(_MEASURED_OVERSIZE * MAX_FRAME_PIXELS)},
            container_options=_ONLY_THIS_FILE | _NO_MADE_UP_TIMES,
            metadata_errors="replace",
        )
    except av.FFmpegError:
        if demuxer == "mov":
            reason = (
                "The video has no index, as when a battery dies while recording or a copy breaks "
                "off. Copy it again, or mend it with a video repair program."
            )
            raise UnreadablePhoto(path, reason, code=SkipCode.NO_INDEX) from None
        reason = "The start of the video is damaged or cut off. Copy it again."
        raise UnreadablePhoto(path, reason, code=SkipCode.DAMAGED) from None


def _video_stream(container: "InputContainer", path: Path) -> "VideoStream":
    """Choose the largest moving picture. A sound file's cover is none."""
    from av.stream import Disposition

    streams = [
        stream
        for stream in container.streams.video
        if not stream.disposition & Disposition.attached_pic
    ]
    if not streams:
        reason = "The file has no picture: it may hold only sound. There is nothing to search."
        raise UnreadablePhoto(path, reason, code=SkipCode.NO_PICTURE)
    decodable = [stream for stream in streams if stream.codec_context is not None]
    if not decodable:
        reason = "The video is compressed in a way that fieldsearch cannot read. Save it as MP4."
        raise UnreadablePhoto(path, reason, code=SkipCode.NO_PICTURE)
    return max(decodable, key=lambda stream: stream.width * stream.height)
