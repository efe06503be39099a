"""Running work that decodes and encodes by turns, on this computer or on a cluster."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Protocol, TypeVar

from fieldsearch.base.errors import Cancelled, InputError, ServerError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.runtime import physical_cores
from fieldsearch.ingest.encoder_pool import SharedEncoder


class FileWork(Protocol):
    """A task that concerns one file."""

    @property
    def path(self) -> Path:
        """The file."""


Task = TypeVar("Task", bound=FileWork)
Result = TypeVar("Result")

COMMIT_SECONDS = 2.0
_POLL_SECONDS = 0.2
# Each core has a stream of the encoder to keep at work while these decode.
_SPARE_THREADS = 2
_MOST_THREADS = 16
_TASKS_AHEAD_OF_A_THREAD = 2


@dataclass(frozen=True)
class Workbench:
    """What a piece of work may use, wherever it runs."""

    encoder: SharedEncoder
    # Once this is set, nobody wants the result.
    stop: threading.Event = field(default_factory=threading.Event)
    # Called now and then with the share of the work that is done. It waits while the job is paused.
    report: Callable[[float], None] = lambda share: None


# A function at the top of a module. Its task and its result can be pickled.
Work = Callable[[Task, Workbench], Result]


class ViewWorkers(Protocol):
    """Whatever does the work of a run. `threads` threads call `run` at once."""

    threads: int

    @property
    def batch(self) -> int:
        """How many photos to give to one call."""

    @property
    def ahead(self) -> int:
        """How many calls to keep under way."""

    def run(self, work: Work[Task, Result], tasks: list[Task], bench: Workbench) -> list[Result]:
        """Return a result for each task, in order. `bench` is this computer's."""


class LocalWorkers:
    """Does the work on this computer."""

    batch = 1

    def __init__(self) -> None:
        self.threads = min(_MOST_THREADS, physical_cores() + _SPARE_THREADS)
        self.ahead = _TASKS_AHEAD_OF_A_THREAD * self.threads

    def run(self, work: Work[Task, Result], tasks: list[Task], bench: Workbench) -> list[Result]:
        """Return a result for each task, in order."""
        return [work(task, bench) for task in tasks]


class TaskRunner:
    """Keeps the workers busy, commits their results in order, and follows the job."""

    def __init__(self, workers: ViewWorkers, encoder: SharedEncoder, job: Job) -> None:
        self.workers = workers
        self._encoder = encoder
        self._job = job

    def run(
        self,
        batches: Iterator[list[Task]],
        do: Callable[[list[Task], Workbench], list[Result]],
        commit: Callable[[list[Result]], None],
        size_of: Callable[[list[Task]], int] = len,
    ) -> None:
        """Do every batch. What is finished is committed even if the job is cancelled.

        Args:
            batches: The tasks.
            do: Does one batch, on a thread of its own.
            commit: Stores results, on the calling thread.
            size_of: By how many units a batch advances the job.
        """
        stop = threading.Event()
        threads = ThreadPoolExecutor(self.workers.threads, "fieldsearch-views")
        under_way: deque[tuple[Future[list[Result]], _BatchProgress]] = deque()
        finished: list[Result] = []
        committed_at = time.monotonic()
        try:
            while True:
                for batch in islice(batches, max(0, self.workers.ahead - len(under_way))):
                    progress = _BatchProgress(size_of(batch), self._job, stop)
                    bench = Workbench(self._encoder, stop, progress.report)
                    under_way.append((threads.submit(do, batch, bench), progress))
                if not under_way:
                    break
                oldest, progress = under_way[0]
                units = 0
                if wait([oldest], _POLL_SECONDS).done:
                    under_way.popleft()
                    finished += oldest.result()
                    units = progress.take_rest()
                is_due = self._job.paused or time.monotonic() - committed_at >= COMMIT_SECONDS
                if finished and is_due:
                    results = finished
                    finished = []
                    commit(results)
                    committed_at = time.monotonic()
                self._job.advance(units + sum(other.take() for _, other in under_way))
        except BaseException as error:
            stop.set()
            self._encoder.close()
            if finished and isinstance(error, Cancelled | InputError | ServerError):
                commit(finished)
            raise
        finally:
            threads.shutdown(cancel_futures=True)
        if finished:
            commit(finished)


def in_batches(tasks: Iterator[Task], workers: ViewWorkers) -> Iterator[list[Task]]:
    """Gather tasks into batches of the size that the workers like at the time."""
    while batch := list(islice(tasks, workers.batch)):
        yield batch


class _BatchProgress:
    """A working thread calls `report`, and the job's own thread takes the units that are done."""

    def __init__(self, size: int, job: Job, stop: threading.Event) -> None:
        self._size = size
        self._job = job
        self._stop = stop
        self._done = 0
        self._taken = 0

    def report(self, share: float) -> None:
        self._done = max(self._done, int(min(share, 1) * self._size))
        while self._job.paused and not self._stop.is_set():
            self._stop.wait(_POLL_SECONDS)
        if self._stop.is_set():
            raise Cancelled

    def take(self) -> int:
        units = self._done - self._taken
        self._taken += units
        return units

    def take_rest(self) -> int:
        self._done = self._size
        return self.take()
