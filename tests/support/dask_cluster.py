"""Dask's own scheduler and workers, as processes that listen on loopback alone."""

import os
import subprocess
import sys
from contextlib import suppress

from distributed import Client

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_PATIENCE = 120


class DaskCluster:
    def __init__(self, folder):
        self.file, self.workers, self._folder = folder / "scheduler.json", [], folder
        self.scheduler = self._start("scheduler", "--port", "0")
        self.client = Client(scheduler_file=self.file, timeout=_PATIENCE, set_as_default=False)
        self.address = self.client.scheduler.address

    def add_workers(self, home, count):
        flags = ("--no-nanny", "--nthreads", "1", "--memory-limit", "0")
        flags += ("--local-directory", self._folder)
        new = [self._start("worker", *flags, FIELDSEARCH_HOME=str(home)) for _ in range(count)]
        self.workers += new
        self.client.wait_for_workers(sum(each.poll() is None for each in self.workers), _PATIENCE)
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
