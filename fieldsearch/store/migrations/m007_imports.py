"""Format 6: the history of imports, in which a file imported again keeps its earlier version."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils

# A row of `settings` that asks for the photos to be settled again once all steps are applied.
UNSETTLED_SETTING = "imports unsettled"


def m007_imports(db: "sqlite_utils.Database") -> None:
    """Apply this step, within the transaction of the whole upgrade."""
    db.table("statements").create_index(["import_id"])
    db.table("imports").add_column("replaces", int)
    # Both are JSON lists: of the names of sites, and of ids in `sites`.
    db.table("imports").add_column("site_names", str)
    db.table("imports").add_column("withdrawn_sites", str)
    db.table("deployments").add_column("media", str, not_null_default="matched")

    db.execute(
        "UPDATE statements SET facts = json_set(facts, '$.machine', json('true')) "
        "WHERE import_id IN (SELECT id FROM imports WHERE kind = 'MegaDetector')"
    )
    db.execute(
        "UPDATE sites SET record = json_remove(json_set(record, '$.period', json_object("
        "'start', json_extract(record, '$.start'), 'end', json_extract(record, '$.end'))), "
        "'$.start', '$.end')"
    )
    db.execute(
        "UPDATE imports SET site_names = (SELECT json_group_array(DISTINCT name) FROM ("
        "SELECT json_extract(record, '$.name') AS name FROM sites WHERE import_id = imports.id "
        "UNION ALL SELECT site FROM deployments WHERE import_id = imports.id "
        "UNION ALL SELECT json_extract(facts, '$.site') FROM statements "
        "WHERE import_id = imports.id) WHERE name NOT NULL)"
    )
    db.execute(
        "INSERT INTO settings (key, value) SELECT ?, 'yes' FROM imports LIMIT 1",
        [UNSETTLED_SETTING],
    )
