"""Putting good copies in the place of a collection's lost or damaged databases."""

import secrets
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fieldsearch.base import disk
from fieldsearch.base.errors import CollectionBusy, CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath
from fieldsearch.maintenance.restore_plan import (
    COLLECTION,
    KINDS,
    Replacement,
    folder_of,
    plan_restore,
)
from fieldsearch.store import store
from fieldsearch.store.database import Database
from fieldsearch.store.safety.rotating_copies import BACKUPS
from fieldsearch.store.sqlite import failures, logs
from fieldsearch.store.vectors import segments

NOTHING_TO_RESTORE = "Nothing needs restoring: the collection's databases are sound."


@dataclass(frozen=True)
class RestoreReport:
    """What a restore did.

    Attributes:
        restored: The databases that were replaced. One without a copy was started afresh.
        set_aside: The folder that holds the files that they replaced, if there were any.
    """

    restored: list[Replacement]
    set_aside: Path | None = None

    def describe(self) -> str:
        """Say what was done, and what the user should do next."""
        lines = []
        for replacement in self.restored:
            if replacement.copy:
                lines.append(f"Restored {replacement.name} from {replacement.copy.describe()}.")
            else:
                lines.append(f"Started {replacement.name} afresh.")
            if replacement.name == COLLECTION.name:
                lines.append("Index and import again whatever it lacks. Verdicts are not affected.")
        if self.set_aside:
            lines.append(f"What was there before is kept in {self.set_aside}")
        return "\n".join(lines) or NOTHING_TO_RESTORE


def restore(
    collection: StrPath | None = None,
    *,
    source: StrPath | None = None,
    afresh: bool = False,
    job: Job | None = None,
) -> RestoreReport:
    """Replace a lost or damaged `studies.db` or `collection.db` by its newest good copy.

    It works when the collection cannot be opened. Close the collection first if it is open. The
    files that are replaced are kept, below `backups/set-aside`.

    Args:
        collection: The collection's folder. By default, the one in the data folder.
        source: A backup's folder, to take copies from instead of the collection's own. Or one
            copy of either database, which then replaces it even if it is sound.
        afresh: Whether a database that has no good copy is started again, empty.
        job: Follows the work, and can cancel it.

    Returns:
        What was replaced, which is nothing if both databases are sound.

    Raises:
        CollectionError: There is no good copy, the collection is read-only, or a job is adding
            photos to it. Nothing has then been changed.
        InputError: `source` is no sound copy, or the disk has too little room.
    """
    folder = folder_of(collection)
    job = job or Job()
    replacements = plan_restore(folder, source=source, job=job)
    if not replacements:
        return RestoreReport([])
    if not disk.is_writable(folder):
        raise CollectionError(f"{folder} {failures.READ_ONLY}")
    for replacement in replacements:
        if replacement.copy is None and not afresh:
            raise CollectionError(
                f"In {folder}, {replacement.describe()} Name a backup to take it from (--from), "
                "or start it afresh, empty (--afresh)."
            )
    now = datetime.now().strftime("%Y%m%d-%H%M%S")
    aside = folder / BACKUPS / "set-aside" / f"{now}-{secrets.token_hex(2)}"
    _require_no_writer(folder)
    for replacement in replacements:
        _replace(folder, replacement, aside, job)
    return RestoreReport(replacements, aside if aside.exists() else None)


def _require_no_writer(folder: Path) -> None:
    busy = CollectionBusy(f"A job is adding photos to {folder}. Stop it, and then restore.")
    with ExitStack() as locks:
        for lock in (folder / segments.FOLDER).glob("*/writer.lock"):
            locks.enter_context(disk.exclusive(lock, busy))


def _replace(folder: Path, replacement: Replacement, aside: Path, job: Job) -> None:
    path = folder / replacement.name
    with disk.replacing(path) as scratch:
        old_parts = []
        if replacement.copy:
            _copy(replacement.copy.path, scratch, job)
        else:
            KINDS[replacement.name].current_format().create(scratch)
            if replacement.name == COLLECTION.name:
                old_parts = [folder / segments.FOLDER, folder / store.CACHE]
        # Only now that its successor is ready.
        for part in [*old_parts, path, *logs.companions(path)]:
            if part.exists():
                aside.mkdir(parents=True, exist_ok=True)
                part.rename(aside / part.name)


def _copy(source: Path, destination: Path, job: Job) -> None:
    size = source.stat().st_size
    disk.require_space(destination.parent, size, "Restoring")
    job.begin("Restoring", size, "bytes")
    with closing(Database(source, read_only=True)) as db:
        db.copy_to(destination, job.advance)
