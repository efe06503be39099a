"""Keeping the rotating copies of `studies.db` a few seconds behind it, off the keypress's path."""

import atexit
import threading
import time
import weakref

from fieldsearch.store.database import Database
from fieldsearch.store.safety.rotating_copies import RotatingCopies
from fieldsearch.store.sqlite import failures

LEAST_DELAY_SECONDS = 2.0
# A larger file is copied less often, so that copying writes no more than this.
_BYTES_A_SECOND = 500_000
# Up to this size, about 20,000 verdicts, a copy adds nothing noticeable to a command.
_SMALL_BYTES = 4_000_000
_CLOSING_WAIT_SECONDS = 5

_unfinished: "weakref.WeakSet[CopyTimer]" = weakref.WeakSet()


class CopyTimer:
    """Makes a copy soon after a change, on a thread of its own, and a last one on closing."""

    def __init__(self, db: Database, copies: RotatingCopies) -> None:
        self._db = db
        self._copies = copies
        self._opened_at = time.monotonic()
        self._timer: threading.Timer | None = None
        self._finished = False
        self._state_lock = threading.Lock()
        self._copying_lock = threading.Lock()
        _unfinished.add(self)

    def schedule(self) -> None:
        """Have a copy made soon, unless one is due already. It returns at once, on any thread."""
        with self._state_lock:
            if self._timer is None and not self._finished:
                self._timer = threading.Timer(self._delay(), self._copy)
                self._timer.name = "fieldsearch-copy"
                self._timer.daemon = True
                self._timer.start()

    def finish(self) -> None:
        """Stop the timer, and copy what it had not. Call it before closing the database."""
        with self._state_lock:
            if self._finished:
                return
            self._finished = True
            if self._timer:
                self._timer.cancel()
        with self._copying_lock:
            if not self._can_wait_for_next_time():
                self._copies.keep(self._db, wait=_CLOSING_WAIT_SECONDS)

    def _delay(self) -> float:
        return max(LEAST_DELAY_SECONDS, failures.size_of(self._db.path) / _BYTES_A_SECOND)

    def _can_wait_for_next_time(self) -> bool:
        """Spare a script that gives one verdict a command from copying a large file each time."""
        is_large = failures.size_of(self._db.path) > _SMALL_BYTES
        was_brief = time.monotonic() - self._opened_at < self._delay()
        return is_large and was_brief and self._copies.seconds_since_last() < self._delay()

    def _copy(self) -> None:
        with self._copying_lock:
            with self._state_lock:
                self._timer = None
                if self._finished:
                    return
            self._copies.keep(self._db, wait=_CLOSING_WAIT_SECONDS)


@atexit.register
def _finish_all() -> None:
    """Serve a program that ends without closing its collection."""
    for timer in list(_unfinished):
        timer.finish()
