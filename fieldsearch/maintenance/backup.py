"""Copying a collection safely while it is in use."""

import shutil
from pathlib import Path

from fieldsearch.base.disk import building, require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.store.store import DATABASE, Store


def back_up(store: Store, destination: Path, job: Job) -> None:
    """The databases first. Vectors are only appended to, so a later copy holds all they name."""
    if destination.is_relative_to(store.folder):
        raise InputError(f"{destination} is inside the collection. Choose a folder outside it.")
    parts = [*store.folder.glob("*.db"), *store.folder.glob("vectors/*/*.f16")]
    size = sum(path.stat().st_size for path in parts)
    require_space(destination, size, "The backup")
    with building(destination) as scratch:
        job.begin("Backing up", size, "bytes")
        store.studies.copy_to(scratch, job.advance)
        store.db.copy_to(scratch / DATABASE, job.advance)
        store.thumbnails.copy_to(scratch, job.advance)
        for path in sorted(store.folder.glob("vectors/*/*.f16")):
            copy = scratch / path.relative_to(store.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            job.advance(copy.stat().st_size)
