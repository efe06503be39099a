"""The steps that make format 5 of `collection.db`, the first to be released.

They only ever run together, on a new file. Each collection records their names, and holds their
effect, so neither may change.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils

# Photos are grouped by id into blocks, and a cache of a block is good while its revision stands.
BLOCK_BITS = 15


def m001_photos_files_and_spaces(db: "sqlite_utils.Database") -> None:
    """Create the tables of settings, files, photos and vectors."""
    db.table("settings").create({"key": str, "value": str}, pk="key")
    _create_file_tables(db)
    _create_photo_tables(db)
    _create_vector_tables(db)


def _create_file_tables(db: "sqlite_utils.Database") -> None:
    # Paths and names are bytes, because not every file name is UTF-8.
    db.table("roots").create({"id": int, "path": bytes, "volume": str}, pk="id")
    db.table("folders").create({"id": int, "root_id": int, "path": bytes}, pk="id")
    db.table("folders").create_index(["root_id", "path"], unique=True)
    columns = {
        "id": int,
        "folder_id": int,
        "name": bytes,
        "size": int,
        "mtime_ns": int,
        "photo_id": int,
        "state": str,
        "reason": str,
    }
    db.table("files").create(columns, pk="id")
    db.table("files").create_index(["folder_id"])
    db.table("files").create_index(["photo_id"])
    db.execute("CREATE INDEX files_unindexed ON files (state) WHERE state != 'indexed'")


def _create_photo_tables(db: "sqlite_utils.Database") -> None:
    columns = {
        "id": int,
        "width": int,
        "height": int,
        "taken_at": str,
        "latitude": float,
        "longitude": float,
        "uncertainty": int,
        "taxon_id": int,
        "licence_id": int,
        "rights_holder": str,
        "camera": str,
        "keywords": str,
        "picture": bytes,
        "dataset_path": str,
        "inat_id": int,
        "hidden": int,
    }
    db.table("photos").create(columns, pk="id", not_null=["hidden"], defaults={"hidden": 0})
    db.execute("CREATE INDEX photos_picture ON photos (picture) WHERE picture IS NOT NULL")
    db.execute("CREATE INDEX photos_hidden ON photos (hidden) WHERE hidden")
    db.execute(
        "CREATE UNIQUE INDEX photos_dataset ON photos (dataset_path) WHERE dataset_path IS NOT NULL"
    )
    db.table("file_hashes").create({"hash": bytes, "photo_id": int}, pk="hash")


def _create_vector_tables(db: "sqlite_utils.Database") -> None:
    db.table("spaces").create(
        {"id": str, "model": str, "dimension": int, "rows": int, "revision": int}, pk="id"
    )
    db.table("vector_batches").create(
        {"space_id": str, "first_row": int, "precision": str, "checksum": str, "photo_ids": bytes},
        pk=("space_id", "first_row"),
    )
    db.table("caches").create(
        {"space_id": str, "kind": str, "manifest": str}, pk=("space_id", "kind")
    )
    db.execute(
        "CREATE TRIGGER photo_hidden AFTER UPDATE OF hidden ON photos "
        "WHEN OLD.hidden != NEW.hidden BEGIN UPDATE spaces SET revision = revision + 1; END"
    )


def m002_taxa_licences_and_blocks(db: "sqlite_utils.Database") -> None:
    """Create the tables of taxa and licences, and keep a revision of each block of photos."""
    names = ("key", "name", "common_name", "kingdom", "phylum", "class", "order", "family", "genus")
    db.table("taxa").create({"id": int} | dict.fromkeys(names, str), pk="id")
    db.table("taxa").create_index(["key"], unique=True)
    db.table("licences").create({"id": int, "name": str, "url": str}, pk="id")
    db.table("licences").create_index(["name"], unique=True)
    db.table("photo_blocks").create({"block": int, "revision": int}, pk="block")
    relinked = "UPDATE OF photo_id, folder_id ON files"
    for name, event, photo in (
        ("photo_added", "INSERT ON photos", "NEW.id"),
        ("photo_changed", "UPDATE ON photos", "NEW.id"),
        ("file_added", "INSERT ON files", "NEW.photo_id"),
        ("file_linked", relinked, "NEW.photo_id"),
        ("file_unlinked", relinked, "OLD.photo_id"),
        ("file_removed", "DELETE ON files", "OLD.photo_id"),
    ):
        db.execute(
            f"CREATE TRIGGER {name} AFTER {event} WHEN {photo} IS NOT NULL BEGIN "
            f"INSERT INTO photo_blocks VALUES ({photo} >> {BLOCK_BITS}, random()) "
            "ON CONFLICT (block) DO UPDATE SET revision = random(); END"
        )


def m003_benchmark_runs(db: "sqlite_utils.Database") -> None:
    """Create the tables of benchmark runs."""
    db.table("runs").create({"id": int, "signature": str, "record": str, "finished": int}, pk="id")
    db.table("run_queries").create(
        {"run_id": int, "query_id": str, "record": str}, pk=("run_id", "query_id")
    )


def m004_tags_imports_and_sites(db: "sqlite_utils.Database") -> None:
    """Add what files' tags and imported tables say about photos."""
    # `camera_time` is what the file itself says, which no correction changes.
    # `overridden` keeps the photo's own value of each column that an import has set.
    for name in ("camera_time", "serial", "site", "species", "subjects", "sequence", "overridden"):
        db.table("photos").add_column(name, str)
    db.table("files").add_column("tags", str)
    db.table("file_hashes").add_column("tags", str)
    db.table("files").add_column("sidecar", bytes)
    db.table("roots").add_column("displaced", int, not_null_default=0)
    db.table("imports").create(
        {"id": int, "path": bytes, "kind": str, "imported_at": str, "photos": int}, pk="id"
    )
    db.table("statements").create(
        {"photo_id": int, "import_id": int, "facts": str}, pk=("photo_id", "import_id")
    )
    db.table("sites").create({"id": int, "import_id": int, "record": str}, pk="id")


def m005_reranking_successors_and_deployments(db: "sqlite_utils.Database") -> None:
    """Create the tables of rerankers' answers, edited photos and cameras' periods in the field."""
    db.execute(
        "CREATE TABLE answers (key BLOB, photo_id INTEGER, score FLOAT, from_text INTEGER, "
        "PRIMARY KEY (key, photo_id)) WITHOUT ROWID"
    )
    # The spaces that hold only what reranking has encoded.
    db.execute("CREATE TABLE reranking_spaces (id TEXT PRIMARY KEY)")
    # The photo that each became when its file was edited.
    db.execute("CREATE TABLE successors (photo_id INTEGER PRIMARY KEY, successor_id INTEGER)")
    db.execute("CREATE TABLE deployments (import_id INTEGER, site TEXT, start TEXT, end TEXT)")
    db.table("file_hashes").create_index(["photo_id"])
