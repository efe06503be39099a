"""Helper processes, for work that may crash, hold the GIL or need much memory.

These are plain subprocesses. `multiprocessing` would run a user's script a second time unless it
had a `__main__` guard. Messages are pickled, and only ever pass between our own processes.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from fieldsearch.base.errors import Cancelled, FieldsearchError, explain
from fieldsearch.base.jobs import Job, Progress

T = TypeVar("T")
# The first argument by which an installer's executable becomes a helper process.
AS_HELPER = "--helper-process"


class WorkerDied(FieldsearchError):
    """A helper process ended without an answer."""


class Channel:
    """One end of the pipes between two processes. One thread may send while another receives."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._outgoing = outgoing
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(incoming,), daemon=True)
        self._reader.start()

    def send(self, message: object) -> None:
        # A closed pipe is reported by `receive`.
        with suppress(OSError, ValueError):
            self._outgoing.write(pickle.dumps(message))
            self._outgoing.flush()

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, or None after `timeout`. An exception that was sent is raised."""
        try:
            message = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(message, BaseException):
            self._inbox.put(message)
            raise message
        return message

    def _read(self, incoming: IO[bytes]) -> None:
        with incoming, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(incoming))
        self._on_closed()

    def _on_closed(self) -> None:
        self._inbox.put(
            WorkerDied(
                "A helper process stopped unexpectedly, perhaps for lack of memory. "
                "What was finished is kept: start the job again to resume."
            )
        )


class _ChannelToParent(Channel):
    def _on_closed(self) -> None:
        # Nobody is left to want the work, and every job is safe to kill.
        os._exit(1)


class Worker(Channel):
    """Runs `target(channel, *arguments)` in a new process, which dies with this one."""

    def __init__(self, target: Callable[..., None], *arguments: object) -> None:
        command = [
            sys.executable,
            "-P",
            "-c",
            "from fieldsearch.base.workers import serve; serve()",
        ]
        settings = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        if getattr(sys, "frozen", False):
            # On Windows the window's own executable has no standard streams.
            program = Path(sys.executable).with_stem("fieldsearch")
            command, settings = [str(program), AS_HELPER], {"PYINSTALLER_RESET_ENVIRONMENT": "1"}
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdout and self._process.stdin
        super().__init__(self._process.stdout, self._process.stdin)
        self.send((target, arguments))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join()
        with suppress(OSError):
            self._outgoing.close()


def serve() -> None:
    """The main function of a helper process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Native libraries print, and must not do it into the pipe.
    channel = _ChannelToParent(os.fdopen(os.dup(0), "rb"), outgoing)
    target, arguments = channel.receive()
    try:
        target(channel, *arguments)
    except FieldsearchError as error:
        channel.send(error)
    except Exception as error:
        known = explain(error)
        channel.send(FieldsearchError(known) if known else RuntimeError(traceback.format_exc()))
    os._exit(0)


def run_in_worker(function: Callable[..., T], *arguments: object, job: Job) -> T:
    """Call `function(*arguments, job=…)` in a helper process, which follows `job`."""
    worker = Worker(_run_job, function, arguments)
    told, patience = "resume", 100
    try:
        while True:
            wanted = "cancel" if job.cancelled else "pause" if job.paused else "resume"
            if wanted != told:
                worker.send(told := wanted)
            message = worker.receive(timeout=0.05)
            if isinstance(message, Progress):
                job.report(message)
            elif isinstance(message, list):
                job.share(message[0])
            elif message is not None:
                return cast(T, message[0])
            elif job.cancelled and (patience := patience - 1) == 0:
                raise Cancelled
    finally:
        worker.close()


def _run_job(channel: Channel, function: Callable[..., object], arguments: tuple[object]) -> None:
    job = Job(channel.send, lambda shared: channel.send([shared]))

    def obey() -> None:
        orders = {"pause": job.pause, "resume": job.resume, "cancel": job.cancel}
        while True:
            orders[channel.receive()]()

    threading.Thread(target=obey, daemon=True).start()
    _give_way()
    channel.send((function(*arguments, job=job),))


def _give_way() -> None:
    """Let searches and the window have the processor first."""
    import psutil

    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
