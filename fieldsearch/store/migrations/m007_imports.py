"""Format 6: the history of imports."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def m007_imports(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    db.table("statements").create_index(["import_id"])
