"""Keeping the computer from sleeping during long work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def awake() -> Iterator[None]:
    """Keep the computer from sleeping within the block, though its screen may still lock.

    Where the system offers no way to do so, the work goes on regardless.
    """
    from wakepy import keep

    logging.getLogger("wakepy").setLevel(logging.ERROR)
    with keep.running(on_fail="pass"):
        yield
