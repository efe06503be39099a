"""Bringing folders up to date: look at them, work out what is to do, and do it."""

from contextlib import closing
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Ints
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.encoders.devices import require_precision
from fieldsearch.encoders.model import Model
from fieldsearch.ingest import drives, edits, folder_changes, scanner
from fieldsearch.ingest.file_reader import Readers
from fieldsearch.ingest.indexer import Indexer
from fieldsearch.ingest.report import IndexReport
from fieldsearch.store import datasets, files, inat24
from fieldsearch.store.files import FileState
from fieldsearch.store.inventory import backlog, removal
from fieldsearch.store.vectors import Space

_ATTACHED_AT_ONCE = 50_000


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
    """Bring these folders up to date, and finish whatever an earlier run left undone in them.

    Args:
        space: Where the vectors go.
        model: The model that makes them.
        folders: Folders that are there now.
        precision: The least precision that their photos' vectors are to have.
        job: For progress and cancelling.
        encode: If False, files are only listed, and attached to iNat24's photos by their paths.
        readers: What decodes the files, if not this computer.

    Raises:
        CollectionBusy: Another job is adding photos with the same model.
    """
    store = space.store
    report = IndexReport()
    require_precision(model.spec, precision)
    with space.writer() as writer:
        folder_changes.move_studies(store)
        edits.check_old_edits(store, job)
        inat24.localise_old_times(store.db, job)
        for folder in folders:
            root = drives.root_for(store, folder)
            folder_ids = scanner.scan(store.db, root, folder, job)
            _attach_by_path(space, folder_ids, report, job)
            file_ids = _files_to_read(space, folder_ids if encode else [], precision)
            if len(file_ids):
                with awake():
                    Indexer(writer, model, precision, report, job, readers).process(file_ids)
            removal.drop_old_names(store.db, root)
            states = files.count_states(store.db, folder_ids)
            if not states:  # An empty mount point is no folder of photos.
                removal.drop_empty_folders(store.db, folder_ids)
            report.skipped += states.get(FileState.SKIPPED, 0)
            report.unchanged += states.get(FileState.INDEXED, 0)
        if encode:
            folder_changes.finish_relinks(store, folders)
            edits.decide_replacements(store, report, job)
    report.unchanged = max(0, report.unchanged - report.encoded - report.recognised)
    return report


def index_on_cluster(
    space: Space, model: Model, folders: list[Path], precision: str, job: Job, scheduler: str
) -> IndexReport:
    """Do as `index_folders` does, with the workers of the Dask `scheduler` at this address."""
    from fieldsearch.ingest.cluster.client import Cluster

    require_precision(model.spec, precision)
    with closing(Cluster(scheduler, model.spec, precision, folders, job)) as cluster:
        report = index_folders(space, model, folders, precision, job, readers=cluster)
        report.device_note = cluster.note
    return report


def _attach_by_path(space: Space, folder_ids: list[int], report: IndexReport, job: Job) -> None:
    """A file at an iNat24 path is that photo, so it is not read if the photo has its vector."""
    db = space.store.db
    paths = files.folder_paths(db)
    names = {folder_id: Path(paths[folder_id]).name for folder_id in folder_ids}
    species_folders = [folder for folder, name in names.items() if datasets.species_in(name)]
    snapshot = space.snapshot()
    if not species_folders or not snapshot.count:
        return
    job.begin("Attaching photos", len(species_folders), "folders")
    photo_of_file: dict[int, int] = {}
    for folder_id in species_folders:
        file_of_key = {
            datasets.path_key(f"{names[folder_id]}/{name}"): file_id
            for file_id, name in backlog.new_file_names(db, folder_id).items()
        }
        photo_of_key = datasets.ids_of(db, file_of_key)
        have_vectors = snapshot.has(list(photo_of_key.values()))
        for (key, photo_id), has_vector in zip(photo_of_key.items(), have_vectors, strict=True):
            if has_vector:
                photo_of_file[file_of_key[key]] = photo_id
        if len(photo_of_file) >= _ATTACHED_AT_ONCE or folder_id == species_folders[-1]:
            backlog.attach_unread(db, photo_of_file)
            report.recognised += len(photo_of_file)
            photo_of_file.clear()
        job.advance()


def _files_to_read(space: Space, folder_ids: list[int], precision: str) -> Ints:
    """Return the files that are new, changed or outdated, or whose photo wants a vector."""
    wants_vector = space.wanting(space.snapshot(), precision)
    wanted = [np.empty(0, np.int64)]
    for block in backlog.file_blocks(space.store.db, folder_ids):
        wanted.append(block.file_ids[block.outdated | wants_vector(block.photo_ids)])
    return np.sort(np.concatenate(wanted))
