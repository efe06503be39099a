"""Bringing folders up to date: look at them, work out what is to do, and do it."""

from contextlib import closing
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Ints
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.encoders.devices import require_precision
from fieldsearch.encoders.model import Model
from fieldsearch.ingest import drives, scanner
from fieldsearch.ingest.file_reader import Readers
from fieldsearch.ingest.indexer import Indexer
from fieldsearch.ingest.report import IndexReport
from fieldsearch.store import datasets, files
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.vectors import Space

_LINKS_AT_ONCE = 50_000


def index_folders(
    space: Space,
    model: Model,
    folders: list[Path],
    precision: str,
    job: Job,
    *,
    encode: bool = True,
    readers: Readers | None = None,
) -> IndexReport:
    """Bring these folders up to date. Without `encode`, only attach files to iNat24's photos."""
    db, report = space.store.db, IndexReport()
    require_precision(model.spec, precision)
    with space.writer() as writer:
        for folder in folders:
            root = drives.root_for(db, folder)
            folder_ids = scanner.scan(db, root, folder, job)
            _attach_by_path(space, folder_ids, report, job)
            if encode and len(work := _work(space, folder_ids, precision)):
                with awake():
                    Indexer(writer, model, precision, report, job, readers).process(work)
            files.drop_old_names(db, root)
            states = db.mapping(
                f"SELECT state, count(*) FROM files WHERE folder_id IN {LISTED} GROUP BY 1",
                listed(folder_ids),
            )
            if not states:  # An empty mount point is no folder of photos.
                files.drop_empty_folders(db, folder_ids)
            report.skipped += states.get("skipped", 0)
            report.unchanged += states.get("indexed", 0)
    report.unchanged = max(0, report.unchanged - report.encoded - report.recognised)
    return report


def index_on_cluster(
    space: Space, model: Model, folders: list[Path], precision: str, job: Job, scheduler: str
) -> IndexReport:
    from fieldsearch.ingest.cluster.client import Cluster

    require_precision(model.spec, precision)
    with closing(Cluster(scheduler, model.spec, precision, folders, job)) as cluster:
        report = index_folders(space, model, folders, precision, job, readers=cluster)
        report.device_note = cluster.note
    return report


def _attach_by_path(space: Space, folder_ids: list[int], report: IndexReport, job: Job) -> None:
    """A file at an iNat24 path is that photo, so it is not read if the photo has its vector."""
    db, paths, snapshot = space.store.db, files.folder_paths(space.store.db), space.snapshot()
    named = {number: Path(paths[number]).name for number in folder_ids}
    named = {number: name for number, name in named.items() if datasets.species_in(name)}
    if not named or not snapshot.count:
        return
    job.begin("Attaching photos", len(named), "folders")
    links: list[tuple[int, int]] = []
    for place, (number, folder) in enumerate(named.items(), 1):
        sql = "SELECT id, name FROM files WHERE folder_id = ? AND photo_id IS NULL AND size > 0"
        rows = db.rows(f"{sql} AND state = 'pending'", number)
        keys = {datasets.path_key(f"{folder}/{files.unpack(name)}"): file for file, name in rows}
        ids = datasets.ids_of(db, list(keys))
        held = snapshot.rows_of(list(ids.values())) >= 0
        links += [(ids[key], keys[key]) for key, has in zip(ids, held, strict=True) if has]
        if len(links) >= _LINKS_AT_ONCE or place == len(named):
            db.run_many("UPDATE files SET photo_id = ?, state = 'indexed' WHERE id = ?", links)
            report.recognised += len(links)
            links.clear()
        job.advance()


def _work(space: Space, folder_ids: list[int], precision: str) -> Ints:
    """The files that are new or changed, or whose photo has no vector of this precision."""
    wanting, wanted = space.wanting(space.snapshot(), precision), [np.empty(0, np.int64)]
    for rows in space.store.db.stream(
        "SELECT id, iif(state = 'pending', 0, photo_id) FROM files "
        f"WHERE folder_id IN {LISTED} AND state IN ('pending', 'indexed')",
        listed(folder_ids),
    ):
        file_ids, photo_ids = np.array(rows, np.int64).T
        wanted.append(file_ids[wanting(photo_ids)])
    return np.sort(np.concatenate(wanted))
