"""Decoding in helper processes, so that a decoder that crashes or hangs costs only its file."""

import threading
import time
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
_HEARTBEAT_SECONDS = 1.0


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


@dataclass(frozen=True)
class _Heartbeat:
    """Says that long work is getting on, so that it is not taken for a hang."""


@dataclass
class _LinkToParent:
    """In a helper process, the way to the process that waits for it."""

    channel: Channel | None = None
    last_heartbeat: float = 0.0


class DecoderProcess:
    """A helper process that is started when it is needed. One thread at a time may call it."""

    def __init__(self) -> None:
        self._worker: Worker | None = None

    def call(
        self,
        function: Callable[..., T],
        path: Path,
        *arguments: object,
        stop: threading.Event | None = None,
    ) -> T:
        """Call `function(path, *arguments)` in this process, as `isolated` describes."""
        request = _DecodeRequest(function, path, arguments)
        # A process may have ended for want of work or of memory, which is not the file's fault.
        reply = self._ask(request, stop) or self._ask(request, stop)
        if reply is None:
            reason = "The decoder crashed on it. It is probably damaged: copy it again."
            raise UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.DECODER_CRASHED)
        if reply.problem:
            raise reply.problem
        return cast(T, reply.result)

    def close(self) -> None:
        """End the process. A later call starts another."""
        if self._worker:
            self._worker.close()
            self._worker = None

    def _ask(self, request: _DecodeRequest, stop: threading.Event | None) -> _DecodeReply | None:
        """Return the reply, or None if the process died."""
        self._worker = self._worker or Worker(_serve)
        try:
            self._worker.send(request)
            return _await_reply(self._worker, request.path, stop)
        except WorkerDied:
            self.close()
            return None
        except BaseException:
            self.close()
            raise


_lock = threading.Lock()
# Processes that await work, the most recently used last.
_idle: list[DecoderProcess] = []
_parent = _LinkToParent()


def isolated(
    function: Callable[..., T], path: Path, *arguments: object, stop: threading.Event | None = None
) -> T:
    """Call `function(path, *arguments)` in a helper process. Any number of threads may do so.

    Args:
        function: A function at the top of a module, whose arguments and result can be pickled.
            If it can take long, it calls `still_working` as it gets on.
        path: The file that it works on.
        arguments: Its further arguments.
        stop: Set this to give up waiting.

    Raises:
        UnreadablePhoto: If the function raises it, crashes twice, or hangs.
        Cancelled: If `stop` was set.
    """
    with _lock:
        process = _idle.pop() if _idle else DecoderProcess()
    try:
        return process.call(function, path, *arguments, stop=stop)
    finally:
        with _lock:
            _idle.append(process)


def still_working() -> None:
    """Tell the process that waits, if there is one, that this helper process is getting on."""
    now = time.monotonic()
    if _parent.channel and now - _parent.last_heartbeat >= _HEARTBEAT_SECONDS:
        _parent.last_heartbeat = now
        _parent.channel.send(_Heartbeat())


def _await_reply(worker: Worker, path: Path, stop: threading.Event | None) -> _DecodeReply:
    # Counting polls, and not reading the clock, lets a laptop sleep meanwhile.
    silent_polls = 0
    while silent_polls < PATIENCE_SECONDS / _POLL_SECONDS:
        reply = worker.receive(_POLL_SECONDS)
        if isinstance(reply, _DecodeReply):
            return reply
        if stop and stop.is_set():
            raise Cancelled
        silent_polls = 0 if isinstance(reply, _Heartbeat) else silent_polls + 1
    reason = (
        f"Decoding it took over {PATIENCE_SECONDS:.0f} s without getting on. "
        "Copy it again, or save it as JPEG or MP4."
    )
    raise UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.DECODER_TIMED_OUT)


def _serve(channel: Channel) -> None:
    """Answer requests, in the helper process, until none has come for a while."""
    _parent.channel = channel
    while isinstance(request := channel.receive(_IDLE_SECONDS), _DecodeRequest):
        try:
            channel.send(_DecodeReply(result=request.function(request.path, *request.arguments)))
        except UnreadablePhoto as problem:
            channel.send(_DecodeReply(problem=problem))
        del request  # It holds the file's bytes, which need not wait with us.
