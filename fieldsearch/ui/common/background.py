"""Work on other threads, whose outcome arrives on the window's thread."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from fieldsearch.base.errors import explain
from fieldsearch.base.jobs import Job, Progress

T = TypeVar("T")
OnError = Callable[[Exception], object]


def message_for(error: Exception) -> str:
    if message := explain(error):
        return message
    sys.excepthook(type(error), error, error.__traceback__)
    cause = str(error).strip().rpartition("\n")[2]
    return f"Something went wrong inside fieldsearch ({cause}). What was finished is kept."


class Background(QObject):
    """Create and call it on the window's thread. Only `post` is for other threads."""

    _arrived = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(16, "fieldsearch-window")
        self._queue = ThreadPoolExecutor(1, "fieldsearch-window-in-order")
        self._jobs: set[Job] = set()
        self._stopped = False
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: OnError,
        job: Job | None = None,
    ) -> None:
        """`job`, which the work should follow, is cancelled when this object stops."""
        self._submit(self._pool, work, on_done, on_error, job)

    def in_order(
        self, work: Callable[[], T], on_done: Callable[[T], object], on_error: OnError
    ) -> None:
        """One after another, and even if the window closes first."""
        self._submit(self._queue, work, on_done, on_error, None)

    def _submit(
        self,
        pool: ThreadPoolExecutor,
        work: Callable[[], T],
        on_done: Callable[[T], object],
        on_error: OnError,
        job: Job | None,
    ) -> None:
        if self._stopped:
            return
        followed = job or Job()
        self._jobs.add(followed)

        def attempt() -> None:
            try:
                outcome: Callable[[], object] = partial(on_done, work())
            except Exception as error:
                outcome = partial(on_error, error)
            self.post(partial(self._jobs.discard, followed))
            self.post(outcome)

        pool.submit(attempt)

    def post(self, call: Callable[[], object]) -> None:
        if not self._stopped:
            self._arrived.emit(call)

    def stop(self) -> None:
        """Cancel everything. Nothing more is delivered."""
        self._stopped = True
        for job in self._jobs:
            job.cancel()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        """Any thread may wait here, once it has been stopped."""
        self._queue.shutdown()
        self._pool.shutdown()

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self._stopped:
            call()


class Latest:
    """One request at a time, of which only the newest is answered.

    A slow "heron" must not overwrite the newer "heron at dusk".
    """

    def __init__(
        self,
        background: Background,
        on_error: OnError,
        on_progress: Callable[[Progress], object] | None = None,
    ) -> None:
        self._background, self._on_error, self._on_progress = background, on_error, on_progress
        self._running: Job | None = None
        self._next: tuple[Callable[[Job], Any], Callable[[Any], object]] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def request(self, work: Callable[[Job], T], on_done: Callable[[T], object]) -> None:
        self.cancel()
        self._next = (work, on_done)
        if not self._running:
            self._start_next()

    def cancel(self) -> None:
        self._next = None
        if self._running:
            self._running.cancel()

    def _start_next(self) -> None:
        if not self._next:
            return
        (work, on_done), self._next = self._next, None

        def show(progress: Progress) -> None:
            if self._on_progress and job is self._running and not job.cancelled:
                self._on_progress(progress)

        def finish(deliver: Callable[[Any], object], outcome: object) -> None:
            self._running = None
            self._start_next()
            if not job.cancelled:
                deliver(outcome)

        job = self._running = Job(lambda progress: self._background.post(partial(show, progress)))
        done, failed = partial(finish, on_done), partial(finish, self._on_error)
        self._background.run(partial(work, job), done, failed, job)
