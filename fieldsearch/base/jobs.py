"""Progress, pausing and cancelling for long work."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import Cancelled

_REPORT_SECONDS = 0.2
_RATE_SECONDS = 30.0


@dataclass(frozen=True)
class Progress:
    """How far one stage of a job has come. `total` is None until it is known."""

    stage: str
    done: int = 0
    total: int | None = None
    unit: str = "photos"
    rate: float | None = None
    # What is encoding photos, once that is known.
    device: str | None = None
    # Why a faster device is not in use.
    device_note: str | None = None

    @property
    def seconds_left(self) -> float | None:
        if self.total is None or not self.rate:
            return None
        return max(0, self.total - self.done) / self.rate

    def describe(self) -> str:
        """For example "120 of 3,296 photos · 4.1 a second · 13 min left"."""
        if not self.done and not self.total:
            return ""
        if self.unit == "bytes":
            parts = [" of ".join(wording.size(n) for n in (self.done, self.total) if n is not None)]
            speed = f"{wording.size(self.rate or 0)}/s"
        else:
            amounts = " of ".join(f"{n:,}" for n in (self.done, self.total) if n is not None)
            parts = [f"{amounts} {self.unit}"]
            rate = self.rate or 1
            speed = f"{rate:,.{1 if rate < 100 else 0}f} a second"
            if rate < 0.5:
                speed = f"{wording.duration(1 / rate)} each"
        if self.rate:
            parts.append(speed)
        if self.seconds_left:
            parts.append(f"{wording.duration(self.seconds_left)} left")
        return " · ".join(parts)


class Job:
    """A handle on long work.

    The work calls `begin`, `advance` and `check` from its own thread, where `on_progress` runs
    too. Any thread may call `pause`, `resume` and `cancel`. Work that has results before it ends
    gives them to `on_share`.
    """

    def __init__(
        self,
        on_progress: Callable[[Progress], None] | None = None,
        on_share: Callable[[Any], object] | None = None,
    ) -> None:
        self.share = on_share or (lambda _: None)
        self.device: str | None = None
        self.device_note: str | None = None
        self._on_progress = on_progress
        self._running = threading.Event()
        self._running.set()
        self._cancelled = threading.Event()
        self._stage = Progress("")
        self._done = 0
        self._samples: deque[tuple[float, int]] = deque([(time.monotonic(), 0)])

    def pause(self) -> None:
        if not self.cancelled:
            self._running.clear()

    def resume(self) -> None:
        self._running.set()

    def cancel(self) -> None:
        self._cancelled.set()
        self._running.set()

    @property
    def paused(self) -> bool:
        return not self._running.is_set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def check(self) -> None:
        """Wait while the job is paused, and raise `Cancelled` once it is cancelled."""
        if self.paused:
            self._running.wait()
            self._samples = deque([(time.monotonic(), self._done)])
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(seconds)
        self.check()

    def begin(
        self, stage: str, total: int | None = None, unit: str = "photos", done: int = 0
    ) -> None:
        self._stage = Progress(stage, done, total, unit)
        self._done = done
        self._samples = deque([(time.monotonic(), done)])
        self.report(self._stage)
        self.check()

    def go_on(self, stage: str, total: int, done: int) -> None:
        """Begin a stage, unless it is under way. Work that was skipped does not raise its rate."""
        if (self._stage.stage, self._stage.total) != (stage, total):
            self.begin(stage, total, done=done)
        skipped, self._done = done - self._done, done
        self._samples = deque((time, count + skipped) for time, count in self._samples)

    def advance(self, amount: int = 1) -> None:
        self._done += amount
        now, stage = time.monotonic(), self._stage
        if now - self._samples[-1][0] >= _REPORT_SECONDS or self._done == stage.total:
            self._samples.append((now, self._done))
            while len(self._samples) > 5 and now - self._samples[0][0] > _RATE_SECONDS:
                self._samples.popleft()
            then, done_then = self._samples[0]
            rate = (self._done - done_then) / (now - then) if now - then >= 1 else None
            device = (self.device, self.device_note)
            self.report(Progress(stage.stage, self._done, stage.total, stage.unit, rate, *device))
        self.check()

    def report(self, progress: Progress) -> None:
        if self._on_progress:
            self._on_progress(progress)
