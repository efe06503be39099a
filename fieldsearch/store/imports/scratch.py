"""Room on disk for the work of one import, so that memory does not grow with the file.

It is a second database, attached to this thread's connection. Writing to it locks nothing in the
collection, and SQLite deletes it however the program ends.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from fieldsearch.store.database import Database


@contextmanager
def attached(db: Database, name: str) -> Iterator[None]:
    """Attach an empty scratch database under a name, for the length of the block."""
    db.run(f"ATTACH '' AS {name}")
    try:
        yield
    finally:
        db.run(f"DETACH {name}")


def insert(db: Database, sql: str, rows: Iterable[Sequence[object]]) -> None:
    """Insert rows into a scratch database, without taking the collection's write lock."""
    with db.transaction(write=False):
        db.run_many(sql, rows)
