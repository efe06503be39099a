"""Checking a collection and repairing it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.errors import CollectionError, ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.index.cache import Cache
from fieldsearch.media import decode, pictures
from fieldsearch.store import photos
from fieldsearch.store.database import DamagedDatabase, Database
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import Space, Spaces

_RESTORE = "Open a backup, or index the photos into a new collection and copy studies.db to it."


@dataclass
class CheckReport:
    repaired: list[str] = field(default_factory=list)
    # What is still wrong, each with its remedy.
    problems: list[str] = field(default_factory=list)

    def describe(self) -> str:
        lines = [f"Repaired: {each}" for each in self.repaired]
        lines += [f"Problem: {each}" for each in self.problems]
        return "\n".join(lines or ["The collection is sound."])


def check(store: Store, spaces: Spaces, encode: Callable[[str], object], job: Job) -> CheckReport:
    """`encode` indexes with a model whatever it lacks."""
    report = CheckReport()
    store.db.require_writable()
    job.begin("Checking the database")
    _check_studies(store, report)
    if not _check_database(store.db, report, _RESTORE):
        return report
    _check_thumbnails(store, report, job)
    for space in spaces.all():
        _check_caches(space, report)
        # Those that an earlier job found damaged and could not encode again are owed too.
        owed = _without_vectors(store, spaces) if space.model == store.model() else []
        _check_vectors(space, owed, encode, report, job)
    return report


def _check_studies(store: Store, report: CheckReport) -> None:
    try:
        if store.studies.exists:
            _check_database(store.studies.db, report, "Keep a copy of it, and restore a backup.")
    except DamagedDatabase as error:
        report.problems.append(str(error))


def _check_database(db: Database, report: CheckReport, remedy: str) -> bool:
    def finding() -> str:
        try:
            return str(db.value("PRAGMA integrity_check(1)"))
        except DamagedDatabase:
            return "it cannot be read through"

    if finding() == "ok":
        return True
    with suppress(CollectionError):
        db.run("REINDEX")
    if (found := finding()) == "ok":
        report.repaired.append(f"The indexes inside {db.path.name} were damaged, and are rebuilt.")
    else:
        report.problems.append(f"{db.path} is damaged: {found.splitlines()[-1]}. {remedy}")
    return found == "ok"


def _check_caches(space: Space, report: CheckReport) -> None:
    for kind in space.store.db.column("SELECT kind FROM caches WHERE space_id = ?", space.id):
        cache = Cache(space, kind)
        if cache.withdraw_if_damaged():
            report.repaired.append(
                f"The {kind} index of {space.model} was damaged, and is rebuilt."
            )


def _without_vectors(store: Store, spaces: Spaces) -> list[int]:
    ids = np.array(store.db.column("SELECT id FROM photos WHERE picture NOT NULL"), np.int64)
    for space in (each for each in spaces.all() if not each.only_reranks):
        ids = ids[space.snapshot().rows_of(ids) < 0]
    return list(ids.tolist())


def _check_vectors(
    space: Space, owed: list[int], encode: Callable[[str], object], report: CheckReport, job: Job
) -> None:
    committed = np.union1d(space.committed_photos(), np.array(owed, np.int64))
    job.begin(f"Checking the vectors of {space.model}", space.snapshot().rows)
    with space.writer(indexing=False) as writer:
        writer.disown_damaged(job)

    def lacking() -> int:
        after = space.snapshot()
        ids = committed[after.rows_of(committed) < 0]
        return len(photos.visible_among(space.store.db, ids.tolist()))

    # Encoding would take in the whole collection. Reranking makes its own again as it needs them.
    if space.only_reranks or not (lost := lacking()):
        return
    remedy = "Plug in their drive and refresh, or import their vectors again."
    try:
        encode(space.model)
    except ModelError as error:
        remedy = f"{error} Then refresh."
    about = f"had damaged vectors of {space.model}"
    if done := lost - (left := lacking()):
        report.repaired.append(f"{wording.count(done, 'photo')} {about}, and got new ones.")
    if left:
        report.problems.append(f"{wording.count(left, 'photo')} {about}. {remedy}")


def _check_thumbnails(store: Store, report: CheckReport, job: Job) -> None:
    job.begin("Checking the thumbnails")
    held = store.thumbnails.held()
    known = store.db.mapping("SELECT picture, id FROM photos WHERE picture NOT NULL AND NOT hidden")
    lacking, made = {picture: n for picture, n in known.items() if picture not in held}, 0
    job.begin("Making thumbnails again", len(lacking))
    for picture, number in lacking.items():
        photo = photos.by_id(store, [number])[number]
        with suppress(decode.UnreadablePhoto):
            if photo.can_be_opened:
                store.thumbnails.put([(picture, pictures.thumbnail(photo.path))])
                made += 1
        job.advance()
    if made:
        report.repaired.append(f"Made {wording.count(made, 'lost thumbnail')} again.")
    if left := len(lacking) - made:
        report.problems.append(
            f"{wording.count(left, 'thumbnail')} of offline photos cannot be made again. Plug in "
            "their drive, and check once more."
        )
