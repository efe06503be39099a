"""The real window on a collection: its start, its queries, and its longest stalls.

python -m benchmarks.window COLLECTION [--taxon NAME] [--add FOLDER]

It needs a display. With --add, the folder is indexed throughout, to measure memory.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.meters import PeakMemory, parser, query_texts, seconds
from fieldsearch.ui.launch import prefer_the_window
from fieldsearch.ui.window import MainWindow


class Pulse:
    """The gaps between the ticks of a timer that would fire every 2 ms in an idle event loop."""

    def __init__(self) -> None:
        self._ticks = [time.perf_counter()]
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self._ticks.append(time.perf_counter()))
        self._timer.start()

    def longest_ms(self) -> float:
        """Return the longest gap since the last call."""
        now = time.perf_counter()
        ticks = [*self._ticks, now]
        self._ticks = [now]
        return round(1000 * float(np.diff(ticks).max()))


def wait(condition: Callable[[], object]) -> None:
    """Run the event loop until a condition holds."""
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def pause(duration: float) -> None:
    """Run the event loop for this many seconds."""
    end = time.perf_counter() + duration
    wait(lambda: time.perf_counter() > end)


def measure(window: MainWindow, pulse: Pulse, texts: list[str], taxon: str | None) -> dict:
    """Time queries, scrolling and filtering, each with the longest stall that it caused."""
    page = window.features.search.page
    grid = page.grid
    bar = grid.verticalScrollBar()
    figures = {}

    def filled() -> bool:
        photos = map(grid.photos.photo, grid.visible_rows())
        has_thumbnails = (photo and grid.thumbnails.get(photo) for photo in photos)
        return not page.is_searching and all(has_thumbnails)

    def search(text: str) -> None:
        page.bar.text.setText(text)
        page.bar.submit()
        wait(filled)

    def searches(name: str, queries: list[str]) -> None:
        times = [seconds(partial(search, text)) for text in queries]
        figures[name] = {
            "median ms": round(1000 * np.median(times)),
            "slowest ms": round(1000 * max(times)),
            "stall ms": pulse.longest_ms(),
        }

    pause(3)
    figures["idle stall ms"] = pulse.longest_ms()
    searches("queries", texts[:20])
    wheeled = list(range(0, 40_000, 100))
    dragged_to_the_end = np.linspace(0, bar.maximum(), 300).astype(int).tolist()
    for place in wheeled + dragged_to_the_end:
        bar.setValue(place)
        pause(1 / 60)
    figures["scrolling"] = {
        "results": grid.photos.rowCount(),
        "last page seconds": seconds(partial(wait, filled)),
        "stall ms": pulse.longest_ms(),
    }
    if taxon:
        page.filters.keep_to_taxon(taxon)
        for month in (12, 1, 2):
            page.filters.months[month - 1].click()
            pause(0.3)
        wait(lambda: filled() and not page.is_counting)
        figures["filtering stall ms"] = pulse.longest_ms()
        searches("filtered queries", texts[20:30])
    return figures


def main() -> None:
    """Open the window, measure it, and print the figures as JSON."""
    arguments = parser(__doc__)
    arguments.add_argument("collection", type=Path)
    arguments.add_argument("--taxon", help="a taxon to filter by")
    arguments.add_argument("--add", type=Path, help="a folder to index meanwhile")
    arguments.add_argument("--upkeep", action="store_true", help="let the graph be built meanwhile")
    options = arguments.parse_args()
    application = QApplication([])
    prefer_the_window()
    window = MainWindow(options.collection, options.add)
    with tempfile.TemporaryDirectory() as scratch, PeakMemory() as memory:
        window.preferences.path = Path(scratch, "window.json")
        window.resize(1280, 720)
        window.show()
        pulse = Pulse()
        started = psutil.Process(os.getpid()).create_time()
        wait(lambda: window.windowHandle().isExposed())
        figures = {"window up seconds": time.time() - started}
        wait(lambda: window.workspace)
        window.features.manage.upkeep.declined = not options.upkeep
        page = window.features.search.page
        wait(page.grid.photos.rowCount)
        figures["photos shown seconds"] = time.time() - started
        wait(lambda: window.work.device and not page.is_counting)
        figures |= {"ready seconds": time.time() - started, "starting stall ms": pulse.longest_ms()}
        figures |= measure(window, pulse, query_texts(options.data / "inquire"), options.taxon)
        figures["job running"] = window.work.jobs.stage.text() if window.work.jobs.task else None
        window.close()
    application.quit()
    print(json.dumps(figures | {"private GB": memory.private, "resident GB": memory.resident}))


if __name__ == "__main__":
    main()
