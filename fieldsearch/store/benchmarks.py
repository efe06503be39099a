"""Saved benchmark runs, and the folders that only a benchmark added to the collection."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fieldsearch.store import files
from fieldsearch.store.database import LISTED, Database, listed


class StoredRun(NamedTuple):
    """A run as it is stored. `record` is JSON."""

    id: int
    finished: bool
    record: str


class KnownFile(NamedTuple):
    """A file that indexing has read, as it was then. A skipped one has no `photo_id`."""

    name: str
    size: int
    mtime_ns: int
    photo_id: int | None


def all_runs(db: Database) -> list[StoredRun]:
    """Return every run, the newest first."""
    rows = db.rows("SELECT id, finished, record FROM runs ORDER BY id DESC")
    return [StoredRun(run_id, bool(finished), record) for run_id, finished, record in rows]


def unfinished_or_new_run(db: Database, signature: str, new_record: str) -> StoredRun:
    """Return the unfinished run that has this signature, after starting one if there is none."""
    with db.transaction():
        rows = db.rows(
            "SELECT id, record FROM runs WHERE signature = ? AND NOT finished", signature
        )
        if not rows:
            rows = db.rows(
                "INSERT INTO runs (signature, record, finished) VALUES (?, ?, 0) "
                "RETURNING id, record",
                signature,
                new_record,
            )
    run_id, record = rows[0]
    return StoredRun(run_id, finished=False, record=record)


def update_run(db: Database, run_id: int, record: str, *, finished: bool) -> None:
    """Replace a run's record."""
    db.run("UPDATE runs SET record = ?, finished = ? WHERE id = ?", record, finished, run_id)


def delete_run(db: Database, run_id: int) -> None:
    """Remove a run with its results."""
    with db.transaction():
        delete_results(db, run_id)
        db.run("DELETE FROM runs WHERE id = ?", run_id)


def results_of(db: Database, run_id: int) -> list[str]:
    """Return each finished query's result as JSON, in the order in which they were saved."""
    return db.column("SELECT record FROM run_queries WHERE run_id = ? ORDER BY rowid", run_id)


def save_results(db: Database, run_id: int, by_query_id: dict[str, str]) -> None:
    """Save some queries' results, given as JSON."""
    db.run_many(
        "INSERT OR REPLACE INTO run_queries (run_id, query_id, record) VALUES (?, ?, ?)",
        [(run_id, query_id, record) for query_id, record in by_query_id.items()],
    )


def delete_results(db: Database, run_id: int) -> None:
    """Remove a run's results, so that every query is ranked again."""
    db.run("DELETE FROM run_queries WHERE run_id = ?", run_id)


def known_files(db: Database, folder_ids: Iterable[int]) -> list[KnownFile]:
    """Return the files of these folders that are indexed or were skipped."""
    rows = db.rows(
        "SELECT name, size, mtime_ns, iif(state = 'indexed', photo_id, NULL) FROM files "
        f"WHERE folder_id IN {LISTED} AND state IN ('indexed', 'skipped')",
        listed(folder_ids),
    )
    return [
        KnownFile(files.unpack(name), size, mtime_ns, photo_id)
        for name, size, mtime_ns, photo_id in rows
    ]


def mark_root(db: Database, root_id: int) -> None:
    """Record that a benchmark, and not the user, added this folder."""
    db.run(
        "UPDATE roots SET benchmark_after_photo = (SELECT coalesce(max(id), 0) FROM photos) "
        "WHERE id = ?",
        root_id,
    )


def adopt_root(db: Database, path: Path) -> None:
    """Record that the user has added this folder too, if a benchmark had added it before."""
    if benchmark_folders(db):
        db.run("UPDATE roots SET benchmark_after_photo = NULL WHERE path = ?", files.pack(path))


def benchmark_folders(db: Database) -> dict[int, int]:
    """Return, for each folder that only a benchmark added, the highest photo id from before."""
    return db.mapping(
        "SELECT folders.id, benchmark_after_photo FROM roots "
        "JOIN folders ON root_id = roots.id WHERE benchmark_after_photo NOT NULL"
    )
