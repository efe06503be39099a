"""Format 6: which folders are in the collection only because a benchmark ranked them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def m010_benchmarks(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    # For such a folder, the highest photo id from before it was added. Null for the user's own.
    db.table("roots").add_column("benchmark_after_photo", int)
