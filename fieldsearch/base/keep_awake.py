"""Keeping the computer from sleeping during long work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def awake() -> Iterator[None]:
    """The screen may still lock. Where the system offers no way, the work goes on regardless."""
    from wakepy import keep

    logging.getLogger("wakepy").setLevel(logging.ERROR)
    with keep.running(on_fail="pass"):
        yield
