"""Long jobs, one after another, with their progress, time left, pause and stop."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QProgressBar

from fieldsearch.base.errors import Cancelled
from fieldsearch.base.jobs import Job, Progress
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.widgets import Line, button, row

_STEPS = 1000


@dataclass(frozen=True)
class Task:
    title: str
    work: Callable[[Job], Any]
    on_done: Callable[[Any], object] = lambda _: None
    # Whether the window should show photos as the task adds them.
    live: bool = False
    # Upkeep makes way for anything that the user asks for.
    is_upkeep: bool = False
    # For results that come before the end.
    on_share: Callable[[Any], object] = lambda _: None


class JobBar(QFrame):
    progressed = Signal(Progress)
    failed = Signal(str)
    # With whether the task ran to its end.
    ended = Signal(Task, bool)

    def __init__(self, background: Background) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._background = background
        self._waiting: deque[Task] = deque()
        self._job = Job()
        self.task: Task | None = None
        self.stage, self.detail, self._bar = Line(), Line("quiet"), QProgressBar()
        self._bar.setTextVisible(False)
        self._bar.setFixedWidth(180)
        self._bar.setAccessibleName("Progress")
        self.pause_button = button("Pause", self.toggle_pause)
        self.stop_button = button("Stop", self.stop)
        parts = (self.stage, self._bar, (self.detail, 1), self.pause_button, self.stop_button)
        self.setLayout(row(*parts, margin=8, spacing=12))
        self.hide()

    def add(self, task: Task) -> None:
        self._waiting.append(task)
        if self.task is None:
            self._start_next()
        elif self.task.is_upkeep:
            self._job.cancel()

    def toggle_pause(self) -> None:
        if self.task and not self._job.cancelled:
            self._job.resume() if self._job.paused else self._job.pause()
            self.pause_button.setText("Resume" if self._job.paused else "Pause")
            self._show(self._progress)

    def stop(self) -> None:
        """Stop this task and drop those that wait. What was finished is kept."""
        self._waiting.clear()
        if self.task:
            self._job.cancel()
            self._show(self._progress)

    def _start_next(self) -> None:
        self.task = task = self._waiting.popleft() if self._waiting else None
        self.setVisible(task is not None)
        if task is None:
            return
        post = self._background.post
        job = self._job = Job(
            lambda progress: post(partial(self._show, progress)),
            lambda shared: post(partial(task.on_share, shared)),
        )
        self.pause_button.setText("Pause")
        self._show(Progress(task.title))
        self._background.run(partial(task.work, job), self._done, self._failed, job)

    def _show(self, progress: Progress) -> None:
        self._progress, job = progress, self._job
        if job.paused or job.cancelled:
            progress = Progress(progress.stage, progress.done, progress.total, progress.unit)
        state = " (stopping)" if job.cancelled else " (paused)" if job.paused else ""
        queued = f" · {len(self._waiting)} more to follow" if self._waiting else ""
        optional = " · searching works meanwhile" if self.task and self.task.is_upkeep else ""
        self.stage.setText(progress.stage + state)
        self.detail.setText((progress.describe() + queued + optional).removeprefix(" · "))
        self._bar.setRange(0, _STEPS if progress.total or job.paused else 0)
        self._bar.setValue(
            min(_STEPS, _STEPS * progress.done // progress.total) if progress.total else 0
        )
        self.progressed.emit(progress)

    def _done(self, result: object) -> None:
        task = self.task
        assert task
        task.on_done(result)
        self._start_next()
        self.ended.emit(task, True)

    def _failed(self, error: Exception) -> None:
        task = self.task
        self._start_next()
        self.ended.emit(task, False)
        if not isinstance(error, Cancelled):
            self.failed.emit(message_for(error))
