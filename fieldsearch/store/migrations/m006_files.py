"""Format 6: where each photo's time came from."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def m006_files(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    db.table("photos").add_column("time_source", str)
    # A moment that is known only in UTC, kept until a position gives its local time.
    db.table("photos").add_column("utc_time", str)
