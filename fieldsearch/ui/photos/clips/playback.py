"""Playing one clip. A helper process decodes it, and the window's thread only shows the frames."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage

from fieldsearch.ui.common.background import Background, message_for

if TYPE_CHECKING:
    from fieldsearch.media.video.player import ClipPlayer

_MOST_FRAMES_A_SECOND = 30
# A clip that is looked at for this long gets its decoder ready, as it may well be played.
_READY_AFTER_MS = 400
_BYTES_PER_PIXEL = 3


@dataclass(frozen=True)
class _FrameRequest:
    # None for the moment of the frame that is in view when the request's turn comes.
    at_s: float | None
    steps: int = 0


@dataclass(frozen=True)
class _ScreenFrame:
    image: QImage
    at_s: float
    is_last: bool


class Playback(QObject):
    """Plays, pauses, steps and seeks. One frame is decoded at a time, and late ones are skipped.

    Args:
        background: Where the decoder is waited for.
        longest_on_screen: Says how many of the screen's pixels a frame's longer side takes.
        parent: The owner.

    Attributes:
        at_s: The moment of the frame in view.
        is_playing: Whether the clip is running.
    """

    frame_arrived = Signal(QImage)
    # The moment, or whether it is playing, has changed.
    changed = Signal()
    failed = Signal(str)

    def __init__(
        self, background: Background, longest_on_screen: Callable[[], int], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._background = background
        self._longest_on_screen = longest_on_screen
        self.at_s = 0.0
        self.is_playing = False
        self._player: ClipPlayer | None = None
        self._waiting: _FrameRequest | None = None
        self._is_decoding = False
        self._is_at_end = False
        # Whether the user is playing clips, so that the next one starts by itself.
        self._plays_on = False
        # What the clock showed, or would have, at the clip's start. None until a frame has come.
        self._clock_at_start: float | None = None
        self._ticks = QTimer(self, interval=1000 // _MOST_FRAMES_A_SECOND)
        self._ticks.setTimerType(Qt.TimerType.PreciseTimer)
        self._ticks.timeout.connect(self._follow_the_clock)
        self._getting_ready = QTimer(self, singleShot=True, interval=_READY_AFTER_MS)
        self._getting_ready.timeout.connect(partial(self._request, _FrameRequest(None)))

    @property
    def is_open(self) -> bool:
        """Whether there is a clip to play."""
        return self._player is not None

    def open(self, path: Path, at_s: float) -> None:
        """Take over a clip whose frame at this moment is in view."""
        # Imported late, so that the main window starts sooner.
        from fieldsearch.media.video.player import ClipPlayer

        self.close()
        self._player = ClipPlayer(path)
        self.at_s = at_s
        self._getting_ready.start()
        if self._plays_on:
            self.play()
        self.changed.emit()

    def close(self) -> None:
        """Let go of the clip, and end its helper process."""
        if self._player:
            # It waits for the frame that is being decoded, and must end even if the window closes.
            self._background.finish(self._player.close)
        self._player = None
        self._waiting = None
        self._is_decoding = False
        self._is_at_end = False
        self._getting_ready.stop()
        self._halt()

    def play(self) -> None:
        """Play from the frame in view, or from the start if that is the last."""
        if not self.is_open:
            return
        self._plays_on = True
        self.is_playing = True
        self._clock_at_start = None
        self._ticks.start()
        self._request(_FrameRequest(0.0) if self._is_at_end else self._next_or_in_view())
        self.changed.emit()

    def pause(self) -> None:
        """Stay on the frame in view, at its full size. The next clip will open paused too."""
        self._plays_on = False
        if self.is_playing:
            self._halt()
            self._request(_FrameRequest(None))

    def toggle(self) -> None:
        """Pause if it is playing, and otherwise play."""
        if self.is_playing:
            self.pause()
        else:
            self.play()

    def seek(self, at_s: float) -> None:
        """Go to a moment, and play on from there if it is playing."""
        self._clock_at_start = None
        self._is_at_end = False
        self._request(_FrameRequest(max(0.0, at_s)))

    def skip(self, seconds: float) -> None:
        """Go on by some seconds, or back if they are negative."""
        self.seek(self._moment_of(self._next_or_in_view()) + seconds)

    def step(self, frames: int) -> None:
        """Pause, and go on by some frames, or back if they are negative."""
        self.pause()
        earlier = self._next_or_in_view()
        self._request(_FrameRequest(earlier.at_s, earlier.steps + frames))

    def _next_or_in_view(self) -> _FrameRequest:
        return self._waiting or _FrameRequest(None)

    def _moment_of(self, request: _FrameRequest) -> float:
        return self.at_s if request.at_s is None else request.at_s

    def _halt(self) -> None:
        self.is_playing = False
        self._ticks.stop()
        self.changed.emit()

    def _follow_the_clock(self) -> None:
        if self._clock_at_start is not None and not self._is_decoding:
            self._request(_FrameRequest(time.monotonic() - self._clock_at_start))

    def _request(self, request: _FrameRequest) -> None:
        self._getting_ready.stop()
        self._waiting = request
        self._decode_next()

    def _decode_next(self) -> None:
        player = self._player
        request = self._waiting
        if player is None or request is None or self._is_decoding:
            return
        self._waiting = None
        self._is_decoding = True
        longest = self._longest_on_screen() if self.is_playing else None
        self._background.run(
            partial(_decode, player, self._moment_of(request), request.steps, longest),
            on_done=partial(self._show, player),
            on_error=partial(self._give_up, player),
        )

    def _show(self, player: "ClipPlayer", frame: _ScreenFrame) -> None:
        if player is not self._player:
            return
        self._is_decoding = False
        self.at_s = frame.at_s
        self._is_at_end = frame.is_last
        if self.is_playing and self._waiting is None:
            if frame.is_last:
                self._halt()
                self._waiting = _FrameRequest(None)  # The same frame, at its full size.
            elif self._clock_at_start is None:
                self._clock_at_start = time.monotonic() - frame.at_s
        self._decode_next()
        self.frame_arrived.emit(frame.image)
        self.changed.emit()

    def _give_up(self, player: "ClipPlayer", error: Exception) -> None:
        if player is self._player:
            self._is_decoding = False
            self._waiting = None
            self._halt()
            self.failed.emit(message_for(error))


def _decode(player: "ClipPlayer", at_s: float, steps: int, longest: int | None) -> _ScreenFrame:
    frame = player.frame_at(at_s, longest, steps)
    width, height = frame.size
    borrowed = QImage(
        frame.rgb, width, height, _BYTES_PER_PIXEL * width, QImage.Format.Format_RGB888
    )
    image = borrowed.convertToFormat(QImage.Format.Format_RGB32)
    return _ScreenFrame(image, frame.at_s, frame.is_last)
