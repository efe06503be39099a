"""Own-drawn clips: a fixed camera's scene, through which a coloured animal may walk."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw

RED = (230, 30, 30)


def scenery(size=(160, 120), seed=0):
    """Blotches of green and brown, different for each seed."""
    blotches = np.random.default_rng(seed).integers((40, 70, 20), (130, 190, 90), (12, 16, 3))
    return Image.fromarray(blotches.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def scene_frames(seconds=2, rate=10, size=(160, 120), seed=0, visits=(), colour=RED, share=0.25):
    """Yield frames. In each visit, from one moment to another, an animal crosses to the right."""
    empty = scenery(size, seed)
    width, height = size
    for number in range(round(seconds * rate)):
        frame = empty.copy()
        for start, end in visits:
            if start <= number / rate < end:
                left = width * (0.1 + 0.5 * (number / rate - start) / (end - start))
                box = (left, height * 0.5, left + width * share, height * (0.5 + share))
                ImageDraw.Draw(frame).ellipse(box, fill=colour)
        yield frame


def write_frames(
    path,
    frames,
    rate=10,
    *,
    codec="libx264",
    container=None,
    tags=None,
    rotation=0,
    pixel_aspect=None,
    options=None,
    index_first=False,
    sound=False,
):
    """Write pictures as a clip. The container follows the suffix, unless FFmpeg's name is given."""
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = "+use_metadata_tags" if any("." in name for name in tags or {}) else ""
    if index_first:
        flags += "+faststart"
    with av.open(str(path), "w", container, {"movflags": flags} if flags else {}) as clip:
        clip.metadata.update(tags or {})
        defaults = {"preset": "veryfast", "threads": "1"} if codec == "libx264" else {}
        stream = clip.add_stream(codec, rate=rate, options=defaults | (options or {}))
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec != "libx264":
            stream.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        audio = clip.add_stream("aac", rate=8000, layout="mono") if sound else None
        for number, picture in enumerate(frames):
            if number == 0:
                stream.width, stream.height = picture.size
            frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode(None))
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            silence.pts = 0
            clip.mux(audio.encode(silence) + audio.encode(None))
    return path


def write_clip(
    path, seconds=2, rate=10, size=(160, 120), seed=0, visits=(), colour=RED, taken_at=None, **more
):
    """Write a fixed camera's clip. Clips of different seeds are different clips.

    `taken_at`, such as "2024-05-01T06:30:00+0200", is written as an iPhone writes it, so it needs
    an MP4 or MOV. The further arguments are those of `write_frames`.
    """
    if taken_at:
        more["tags"] = {"com.apple.quicktime.creationdate": taken_at} | more.get("tags", {})
    return write_frames(path, scene_frames(seconds, rate, size, seed, visits, colour), rate, **more)


def cut_off(path, share=0.5):
    """Keep only the start of a file. An MP4 then plays in part if it has `index_first`."""
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share)])
    return path
