"""Copies of a clip that hold its pictures and nothing else.

A position can hide in the container's tags, in data tracks, and inside the stored frames, and a
voice can name a place. So nothing is carried over: the frames are decoded and compressed anew.
"""

import threading
from fractions import Fraction
from pathlib import Path

import numpy as np

from fieldsearch.media.isolation import isolated
from fieldsearch.media.video.decoder import ClipDecoder

SUFFIX = ".mp4"
_BROWSER_LONGEST = 960
# H.264's rate factor. At 18 a copy looks like its original.
_BARE_QUALITY = 18
_BROWSER_QUALITY = 26
_MILLISECONDS = Fraction(1, 1000)
# FFmpeg's number for BT.601, by which it turns RGB into what is stored. Players guess otherwise.
_BT_601 = 6


def write_bare_copy(path: Path, target: Path, stop: threading.Event | None = None) -> None:
    """Write an upright MP4 at full size, with no tags, position, data tracks or sound.

    Args:
        path: The original.
        target: The file to write. After an error it may be there in part.
        stop: Set this to give up.

    Raises:
        UnreadablePhoto: If the original gives no frame.
        FieldsearchError: If the copy cannot be written.
        Cancelled: If `stop` was set.
    """
    isolated(_write, path, target, None, _BARE_QUALITY, stop=stop)


def write_browser_copy(path: Path, target: Path, stop: threading.Event | None = None) -> None:
    """Write a small MP4 that web browsers play. In all else it is like `write_bare_copy`."""
    isolated(_write, path, target, _BROWSER_LONGEST, _BROWSER_QUALITY, stop=stop)


def _write(path: Path, target: Path, longest: int | None, quality: int) -> None:
    import av

    # The index goes first, so that playing starts at once. Bit-exact leaves out FFmpeg's own tag.
    options = {"movflags": "+faststart", "fflags": "+bitexact"}
    with (
        ClipDecoder(path) as decoder,
        av.open(f"file:{target}", "w", format="mp4", container_options=options) as copy,
    ):
        size = _even_size(decoder.size, longest)
        stream = copy.add_stream(
            "libx264",
            rate=Fraction(decoder.frame_rate).limit_denominator(1001),
            options={"crf": str(quality), "preset": "veryfast"},
        )
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = _BT_601
        stream.codec_context.time_base = _MILLISECONDS
        last_stamp = -1
        for timed in decoder.frames_from(0):
            pixels = np.asarray(decoder.resized(timed.frame, size))
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            last_stamp = max(round(timed.at_s / _MILLISECONDS), last_stamp + 1)
            frame.pts = last_stamp
            frame.time_base = _MILLISECONDS
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode(None))


def _even_size(size: tuple[int, int], longest: int | None) -> tuple[int, int]:
    """Fit a size to a longest side. H.264 as browsers play it needs both sides to be even."""
    scale = min(longest / max(size), 1) if longest else 1
    width, height = (max(2 * round(side * scale / 2), 2) for side in size)
    return width, height
