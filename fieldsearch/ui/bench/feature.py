"""Wiring the benchmark's window to a workspace: the Benchmark menu."""

from functools import partial
from typing import TYPE_CHECKING

from fieldsearch.ui.workspace import Workspace

if TYPE_CHECKING:
    from fieldsearch.ui.bench.bench_window import BenchWindow


class BenchFeature:
    """Opens the benchmark's window when it is first asked for."""

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self.window: BenchWindow | None = None
        work.bind("fullrank", partial(self._show, "fullrank"))
        work.bind("rerank", partial(self._show, "rerank"))
        work.bind("runs", partial(self._show, None))
        work.closing.connect(self._close)

    def _show(self, task: str | None) -> None:
        # Imported late, so that the main window starts sooner.
        from fieldsearch.ui.bench.bench_window import BenchWindow

        if self.window is None:
            self.window = BenchWindow(self._work)
        self.window.present(task)

    def _close(self) -> None:
        if self.window:
            self.window.close()
