"""Dask's own scheduler and workers, as processes that listen on loopback alone."""

import os
import subprocess
import sys
from contextlib import suppress

from distributed import Client

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_PATIENCE_SECONDS = 120


class DaskCluster:
    """A scheduler, to which workers can be added. Leaving its block kills them all."""

    def __init__(self, folder):
        self.file = folder / "scheduler.json"
        self.workers = []
        self._folder = folder
        self.scheduler = self._start("scheduler", "--port", "0")
        self.client = Client(
            scheduler_file=self.file, timeout=_PATIENCE_SECONDS, set_as_default=False
        )
        self.address = self.client.scheduler.address

    def add_workers(self, home, count):
        """Start workers that take their models from `home`, and return their processes."""
        flags = ("--no-nanny", "--nthreads", "1", "--memory-limit", "0")
        flags += ("--local-directory", self._folder)
        new = [self._start("worker", *flags, FIELDSEARCH_HOME=str(home)) for _ in range(count)]
        self.workers += new
        alive = [worker for worker in self.workers if worker.poll() is None]
        self.client.wait_for_workers(len(alive), _PATIENCE_SECONDS)
        return new

    def _start(self, role, *flags, **settings):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *_LOOPBACK, *flags]
        with open(self._folder / "dask.log", "ab") as log:
            return subprocess.Popen(
                [*command, "--scheduler-file", self.file], stderr=log, env=os.environ | settings
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(Exception):
            self.client.close(timeout=2)
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
