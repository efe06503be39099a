"""A clip's frames by their moments, upright and with square pixels. For helper processes only.

A moment is in seconds from the first frame, to the millisecond.
"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from fieldsearch.media.unreadable import no_frame
from fieldsearch.media.video import containers

if TYPE_CHECKING:
    from av.packet import Packet
    from av.video.frame import VideoFrame
    from av.video.stream import VideoStream

MILLISECOND = 0.001
_USUAL_FRAME_RATE = 25.0
# A pixel that is stated to be more oblong than this is taken for square.
_MOST_PIXEL_ASPECT = 4
# Without an index to say where the key frames are, a seek is taken to cost this much decoding.
_SEEK_SECONDS = 2.0
# A quick look leaves out frames that no others are built on, if the clip has this many a second.
_RATE_WITH_SPARE_FRAMES = 14
# A quick look decodes JPEG frames at a quarter of their size, if they are this wide.
_WIDTH_WITH_SPARE_PIXELS = 640


@dataclass(frozen=True)
class TimedFrame:
    """A frame as it is stored, and its moment."""

    at_s: float
    frame: "VideoFrame"


class ClipDecoder:
    """An open clip. Close it, or use it in a `with` statement.

    Args:
        path: The file.
        looks_per_second: For a quick look: frames may then be rough and small, and some are left
            out, though never so many that only key frames remain.

    Attributes:
        size: The width and height as displayed.
        frame_rate: Frames a second, on average.
        damaged_packets: How many could not be decoded so far.

    Raises:
        UnreadablePhoto: If the file gives no frame.
    """

    def __init__(self, path: Path, looks_per_second: float | None = None) -> None:
        from av.video.reformatter import VideoReformatter

        self.path = path
        self.damaged_packets = 0
        self._looks_per_second = looks_per_second
        self._scaler = VideoReformatter()
        self._open_file = ExitStack()
        self._first_stamp: int | None = None
        self._frames: Iterator[TimedFrame] = iter(())
        try:
            self._rewind()
        except BaseException:
            self.close()
            raise
        self._quarter_turns = round(self._current.frame.rotation / 90) % 4
        self.size = self._displayed_size()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file, and raise `UnreadablePhoto` if it changed while it was open."""
        # The generator refers to this decoder, which would keep its frames in memory for long.
        self._frames = iter(())
        self._open_file.close()

    def frame_at(self, at_s: float) -> TimedFrame:
        """Return the frame that shows at a moment: the first or the last, if it is outside."""
        at_s = max(at_s, 0) + MILLISECOND / 2
        if at_s < self._current.at_s or self._seek_is_quicker(at_s):
            self._seek(at_s)
        while self._upcoming and self._upcoming.at_s <= at_s:
            self._advance()
        return self._current

    def frames_from(self, at_s: float) -> Iterator[TimedFrame]:
        """Yield the frame that shows at a moment, and all that follow."""
        yield self.frame_at(at_s)
        while self._upcoming:
            self._advance()
            yield self._current

    @property
    def is_at_end(self) -> bool:
        """Whether the frame given last is the last one."""
        return self._upcoming is None

    def picture(self, frame: "VideoFrame", longest: int | None = None) -> Image.Image:
        """Return a frame as it is displayed, in RGB, with no side over `longest` pixels."""
        scale = min(longest / max(self.size), 1) if longest else 1
        size = (max(round(self.size[0] * scale), 1), max(round(self.size[1] * scale), 1))
        return self.resized(frame, size)

    def resized(
        self, frame: "VideoFrame", size: tuple[int, int], grey: bool = False
    ) -> Image.Image:
        """Return a frame upright at exactly this width and height, in RGB or else in grey."""
        width, height = size[::-1] if self._quarter_turns % 2 else size
        # Two fields show two moments. Averaged they give a double image, so one is dropped.
        drops_field = frame.interlaced_frame and not grey
        pixels = self._scaler.reformat(
            frame,
            width=width,
            height=frame.height if drops_field else height,
            format="gray" if grey else "rgb24",
            interpolation="AREA" if grey else "BICUBIC",
            threads=1,
        ).to_ndarray()
        if drops_field:
            field = Image.fromarray(pixels[::2])
            pixels = np.asarray(field.resize((width, height), Image.Resampling.BICUBIC))
        return Image.fromarray(np.ascontiguousarray(np.rot90(pixels, self._quarter_turns)))

    def _displayed_size(self) -> tuple[int, int]:
        frame = self._current.frame
        aspect = float(self._stream.sample_aspect_ratio or 1)
        if not 1 / _MOST_PIXEL_ASPECT <= aspect <= _MOST_PIXEL_ASPECT:
            aspect = 1
        width = max(round(frame.width * aspect), 1)
        return (frame.height, width) if self._quarter_turns % 2 else (width, frame.height)

    def _rewind(self) -> None:
        """Open the file afresh, which reaches the first frame even where seeking cannot."""
        self._open_file.close()
        self._container, self._stream = self._open_file.enter_context(
            containers.open_clip(self.path)
        )
        stream = self._stream
        self.frame_rate = float(stream.average_rate or stream.guessed_rate or _USUAL_FRAME_RATE)
        self._stamp_seconds = float(stream.time_base or 1 / self.frame_rate)
        self._set_up_codec()
        self._frames = self._timed_frames(after_seek=False)
        first = next(self._frames, None)
        if first is None:
            raise no_frame(self.path)
        self._current = first
        self._upcoming = next(self._frames, None)

    def _set_up_codec(self) -> None:
        codec = self._stream.codec_context
        options = {"max_pixels": str(containers.MAX_FRAME_PIXELS)}
        if self._looks_per_second:
            codec.thread_count = 1  # Other files and the encoder have the other cores.
            options["skip_loop_filter"] = "all"
            if self.frame_rate >= _RATE_WITH_SPARE_FRAMES:
                options["skip_frame"] = "noref"
            if codec.name == "mjpeg" and codec.width >= _WIDTH_WITH_SPARE_PIXELS:
                options["lowres"] = "2"
        codec.options = options

    def _advance(self) -> None:
        assert self._upcoming
        self._current = self._upcoming
        self._upcoming = next(self._frames, None)

    def _seek_is_quicker(self, at_s: float) -> bool:
        """Say whether a key frame lies between the decoder's place and a later moment."""
        if self._upcoming is None or at_s < self._upcoming.at_s + 2 / self.frame_rate:
            return False
        index = self._stream.index_entries
        if not 0 < self._stream.frames <= len(index):
            return at_s > self._upcoming.at_s + _SEEK_SECONDS
        key_frame = index.search_timestamp(self._stamp(at_s))
        return key_frame >= 0 and index[key_frame].timestamp > self._stamp(self._upcoming.at_s)

    def _seek(self, at_s: float) -> None:
        """Go to a frame at or before a moment. Some formats land late, so aim ever earlier."""
        import av

        early = 0.0
        while early < at_s - MILLISECOND:
            with suppress(av.FFmpegError):
                self._container.seek(self._stamp(at_s - early), stream=self._stream)
                self._frames = self._timed_frames(after_seek=True)
                first = next(self._frames, None)
                if first and first.at_s <= at_s:
                    self._current = first
                    self._upcoming = next(self._frames, None)
                    return
            early = max(2 * early, 0.5)
        self._rewind()

    def _stamp(self, at_s: float) -> int:
        return (self._first_stamp or 0) + int(at_s / self._stamp_seconds)

    def _timed_frames(self, after_seek: bool) -> Iterator[TimedFrame]:
        """Yield frames in order. One with no usable time comes a frame after the one before."""
        previous: float | None = None
        for frame in self._decoded_frames(after_seek):
            stamp = frame.best_effort_timestamp
            if self._first_stamp is None:
                self._first_stamp = stamp or 0
            at_s = None if stamp is None else (stamp - self._first_stamp) * self._stamp_seconds
            if previous is not None and (at_s is None or at_s <= previous):
                at_s = previous + 1 / self.frame_rate
            elif previous is None and not after_seek:
                at_s = 0.0
            if at_s is not None:
                previous = at_s
                yield TimedFrame(round(at_s, 3), frame)

    def _decoded_frames(self, after_seek: bool) -> Iterator["VideoFrame"]:
        awaits_key_frame = after_seek
        last_look = None
        for packet in containers.packets(self._container, self._stream, self.path):
            awaits_key_frame = awaits_key_frame and not packet.is_keyframe
            look = self._look_of(packet)
            if not awaits_key_frame and (look is None or look != last_look):
                last_look = look
                yield from self._decode(packet)
        yield from self._decode(None)

    def _look_of(self, packet: "Packet[VideoStream]") -> int | None:
        """Number the look that a packet falls in, if its frame stands alone and may be left out."""
        stands_alone = self._stream.codec_context.codec.intra_only
        if not (self._looks_per_second and stands_alone) or packet.dts is None:
            return None
        at_s = (packet.dts - (self._first_stamp or 0)) * self._stamp_seconds
        return int(round(at_s, 3) * self._looks_per_second)

    def _decode(self, packet: "Packet[VideoStream] | None") -> list["VideoFrame"]:
        """Decode a packet, or with None give up the frames that the codec still holds."""
        import av

        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            if packet is not None:
                self.damaged_packets += 1
            return []
