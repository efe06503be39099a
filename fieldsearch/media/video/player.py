"""Frames for a viewer that plays, scrubs and steps, decoded outside the window's process."""

import threading
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from fieldsearch.base.errors import Cancelled
from fieldsearch.media.isolation import DecoderProcess
from fieldsearch.media.unreadable import failures_explained
from fieldsearch.media.video.decoder import MILLISECOND, ClipDecoder


@dataclass(frozen=True, kw_only=True)
class PlayedFrame:
    """A frame to show."""

    # Its own moment, which may be a little before the one asked for.
    at_s: float
    size: tuple[int, int]
    # Three bytes a pixel, row by row, with no padding.
    rgb: bytes
    is_last: bool
    # The clip's frames a second, on average.
    frame_rate: float


class ClipPlayer:
    """Keeps one clip open in a helper process of its own.

    To play at any speed, keep asking `frame_at` for the moment that the clock has reached: frames
    in between are passed over. Calls wait for the decoder, so make them on one worker thread.

    Args:
        path: The clip. It is opened at the first call.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._process = DecoderProcess()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def frame_at(self, at_s: float, longest: int | None = None, step: int = 0) -> PlayedFrame:
        """Return the frame that shows at a moment, or one so many frames from it.

        Args:
            at_s: The moment. One outside the clip gives its first or last frame.
            longest: The most pixels that the frame's longer side may have.
            step: How many frames to go on from there, or back if negative.

        Raises:
            UnreadablePhoto: If the file gives no frame.
            Cancelled: If the player is closed.
        """
        with self._lock:
            if self._closed.is_set():
                raise Cancelled
            return self._process.call(_frame, self._path, at_s, longest, step, stop=self._closed)

    def close(self) -> None:
        """Let go of the file and end the process. Any thread may call this."""
        self._closed.set()
        with self._lock:
            self._process.close()


@cache  # The helper process serves one clip, and ends with its player.
def _decoder(path: Path) -> ClipDecoder:
    return ClipDecoder(path)


def _frame(path: Path, at_s: float, longest: int | None, step: int) -> PlayedFrame:
    with failures_explained(path):
        decoder = _decoder(path)
        timed = list(islice(decoder.frames_from(at_s), max(step, 0) + 1))[-1]
        for _ in range(-step):
            timed = decoder.frame_at(timed.at_s - MILLISECOND)
        picture = decoder.picture(timed.frame, longest)
    return PlayedFrame(
        at_s=timed.at_s,
        size=picture.size,
        rgb=picture.tobytes(),
        is_last=decoder.is_at_end,
        frame_rate=decoder.frame_rate,
    )
