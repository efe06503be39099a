"""Decoding in helper processes, so that a decoder that crashes or hangs costs only its file."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

from fieldsearch.base.errors import Cancelled
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.base.workers import Channel, Worker, WorkerDied
from fieldsearch.media.unreadable import UnreadablePhoto

T = TypeVar("T")
PATIENCE_SECONDS = 120.0
_POLL_SECONDS = 0.2
_IDLE_SECONDS = 60.0

_lock = threading.Lock()
# Processes that await work, the most recently used last.
_idle: list[Worker] = []


@dataclass(frozen=True)
class _DecodeRequest:
    """Asks a helper process to call `function(path, *arguments)`."""

    function: Callable[..., object]
    path: Path
    arguments: tuple[object, ...]


@dataclass(frozen=True)
class _DecodeReply:
    """What the function returned, or else why the file gave no picture."""

    result: object = None
    problem: UnreadablePhoto | None = None


def isolated(
    function: Callable[..., T], path: Path, *arguments: object, stop: threading.Event | None = None
) -> T:
    """Call `function(path, *arguments)` in a helper process. Any number of threads may do so.

    Args:
        function: A function at the top of a module, whose arguments and result can be pickled.
        path: The file that it works on.
        arguments: Its further arguments.
        stop: Set this to give up waiting.

    Raises:
        UnreadablePhoto: If the function raises it, crashes twice, or hangs.
        Cancelled: If `stop` was set.
    """
    request = _DecodeRequest(function, path, arguments)
    reply = _ask(_idle_worker() or Worker(_serve), request, stop)
    if reply is None:
        # A process may have ended for want of work or of memory, which is not the file's fault.
        reply = _ask(Worker(_serve), request, stop)
    if reply is None:
        reason = "The decoder crashed on it. It is probably damaged: copy it again."
        raise UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.DECODER_CRASHED)
    if reply.problem:
        raise reply.problem
    return cast(T, reply.result)


def _idle_worker() -> Worker | None:
    with _lock:
        return _idle.pop() if _idle else None


def _ask(
    worker: Worker, request: _DecodeRequest, stop: threading.Event | None
) -> _DecodeReply | None:
    """Return the reply and keep the process for later, or return None if the process died."""
    try:
        worker.send(request)
        reply = _await_reply(worker, request.path, stop)
    except WorkerDied:
        worker.close()
        return None
    except BaseException:
        worker.close()
        raise
    with _lock:
        _idle.append(worker)
    return reply


def _await_reply(worker: Worker, path: Path, stop: threading.Event | None) -> _DecodeReply:
    # Counting polls, and not reading the clock, lets a laptop sleep meanwhile.
    for _ in range(round(PATIENCE_SECONDS / _POLL_SECONDS)):
        reply = worker.receive(_POLL_SECONDS)
        if isinstance(reply, _DecodeReply):
            return reply
        if stop and stop.is_set():
            raise Cancelled
    reason = f"Decoding it took over {PATIENCE_SECONDS:.0f} s. Copy it again, or save it as JPEG."
    raise UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.DECODER_TIMED_OUT)


def _serve(channel: Channel) -> None:
    """Answer requests, in the helper process, until none has come for a while."""
    while isinstance(request := channel.receive(_IDLE_SECONDS), _DecodeRequest):
        try:
            channel.send(_DecodeReply(result=request.function(request.path, *request.arguments)))
        except UnreadablePhoto as problem:
            channel.send(_DecodeReply(problem=problem))
        del request  # It holds the file's bytes, which need not wait with us.
