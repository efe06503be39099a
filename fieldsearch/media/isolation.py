"""Decoding in helper processes, so that a decoder that crashes or hangs costs only its file."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from fieldsearch.base.errors import Cancelled
from fieldsearch.base.workers import Channel, Worker, WorkerDied
from fieldsearch.media.decode import UnreadablePhoto

T = TypeVar("T")
PATIENCE_SECONDS = 120.0
_POLL_SECONDS = 0.2
_IDLE_SECONDS = 60.0

_lock = threading.Lock()
# Processes that await work, the most recently used last.
_idle: list[Worker] = []


def isolated(
    function: Callable[..., T], path: Path, *arguments: object, stop: threading.Event | None = None
) -> T:
    """Call `function(path, *arguments)` in a helper process. Any number of threads may do so."""
    # A process may have ended for want of work or of memory, which is not the file's fault.
    for fresh in (False, True):
        with _lock:
            worker = _idle.pop() if _idle and not fresh else None
        worker = worker or Worker(_serve)
        try:
            worker.send((function, (path, *arguments)))
            outcome = _answer(worker, path, stop)
        except WorkerDied:
            worker.close()
            continue
        except BaseException:
            worker.close()
            raise
        with _lock:
            _idle.append(worker)
        if isinstance(outcome, UnreadablePhoto):
            raise outcome
        return cast(T, outcome)
    reason = "The decoder crashed on it. It is probably damaged: copy it again."
    raise UnreadablePhoto(path, reason, may_pass=True)


def _answer(worker: Worker, path: Path, stop: threading.Event | None) -> object:
    # Counting polls, and not reading the clock, lets a laptop sleep meanwhile.
    for _ in range(round(PATIENCE_SECONDS / _POLL_SECONDS)):
        if message := worker.receive(_POLL_SECONDS):
            return message[0]
        if stop and stop.is_set():
            raise Cancelled
    reason = f"Decoding it took over {PATIENCE_SECONDS:.0f} s. Copy it again, or save it as JPEG."
    raise UnreadablePhoto(path, reason, may_pass=True)


def _serve(channel: Channel) -> None:
    while message := channel.receive(_IDLE_SECONDS):
        function, arguments = message
        try:
            channel.send((function(*arguments),))
        except UnreadablePhoto as problem:
            channel.send((problem,))
        del message, arguments
