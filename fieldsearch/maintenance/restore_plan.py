"""Finding which of a collection's databases need restoring, and the best copy of each."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import CollectionError, InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute, default_collection
from fieldsearch.store import schema, store, studies_file
from fieldsearch.store.database import DamagedDatabase, Database
from fieldsearch.store.safety import findings
from fieldsearch.store.safety.rotating_copies import RotatingCopies, copies_before_upgrades
from fieldsearch.store.sqlite import failures
from fieldsearch.store.sqlite.formats import Format


@dataclass(frozen=True)
class DatabaseKind:
    """One of the two databases that cannot simply be made again."""

    name: str
    # What it holds, as a noun and as the table in which that is counted.
    noun: str
    table: str
    current_format: Callable[[], Format]
    copies_of: Callable[[Path], RotatingCopies]


COLLECTION = DatabaseKind(store.DATABASE, "photo", "photos", schema.current_format, store.copies_of)
STUDIES = DatabaseKind(
    studies_file.FILE, "verdict", "verdicts", studies_file.current_format, studies_file.copies_of
)
KINDS = {kind.name: kind for kind in (COLLECTION, STUDIES)}


@dataclass(frozen=True)
class GoodCopy:
    """A copy that has just been read through, and is sound.

    Attributes:
        path: Its file.
        made: When it was made.
        holds: What it holds, such as "1,204 verdicts". Undone verdicts are counted.
    """

    path: Path
    made: datetime
    holds: str

    def describe(self) -> str:
        """For example "the copy of 3 May 2026, 14:05, with 1,204 verdicts"."""
        return f"the copy of {self.made.day} {self.made:%B %Y, %H:%M}, with {self.holds}"


@dataclass(frozen=True)
class Replacement:
    """A database to be replaced.

    Attributes:
        name: "studies.db" or "collection.db".
        problem: What is wrong with it, such as "is missing". None if the user chose to replace it.
        copy: What would take its place, or None if there is no good copy.
    """

    name: str
    problem: str | None
    copy: GoodCopy | None

    def describe(self) -> str:
        """Say what is wrong, and what can be done."""
        state = f"{self.name} {self.problem or 'is sound'}."
        if self.copy is None:
            return f"{state} There is no good copy of it."
        return f"{state} It can be replaced by {self.copy.describe()}."


def plan_restore(
    collection: StrPath | None = None, *, source: StrPath | None = None, job: Job | None = None
) -> list[Replacement]:
    """Read a collection's databases, and return what `restore` would replace.

    The arguments and errors are those of `restore`. The collection need not be able to open.
    """
    folder = folder_of(collection)
    job = job or Job()
    job.begin("Checking the databases")
    problems = _problems(folder, job)
    job.begin("Looking for good copies")
    if source is None:
        return [
            Replacement(name, problem, _newest_good_copy(folder, KINDS[name], job))
            for name, problem in problems.items()
        ]
    given = absolute(source)
    if given == folder or given in [folder / name for name in KINDS]:
        raise InputError(f"{given} is what is being restored. Name a backup of it.")
    if not given.is_dir():
        kind = _kind_of(given)
        return [Replacement(kind.name, problems.get(kind.name), _given_copy(given, kind, job))]
    return [
        Replacement(name, problem, _given_copy(given / name, KINDS[name], job))
        for name, problem in problems.items()
    ]


def folder_of(collection: StrPath | None) -> Path:
    """Return the folder of a collection, whole or not. Raises `CollectionError` if it is none."""
    folder = default_collection() if collection is None else absolute(collection)
    if not store.is_collection(folder) and not store.has_been_used(folder):
        raise CollectionError(
            f"There is no collection in {folder}. Check the spelling, and that its drive is "
            "plugged in."
        )
    return folder


def _problems(folder: Path, job: Job) -> dict[str, str]:
    problems = {}
    if problem := _problem_of(folder / COLLECTION.name, COLLECTION, job):
        problems[COLLECTION.name] = problem
        has_studies = studies_file.is_expected(folder, None)
    else:
        with closing(Database(folder / COLLECTION.name)) as db:
            has_studies = studies_file.is_expected(folder, db)
    if has_studies and (problem := _problem_of(folder / STUDIES.name, STUDIES, job)):
        problems[STUDIES.name] = problem
    return problems


def _problem_of(path: Path, kind: DatabaseKind, job: Job, *, read_only: bool = False) -> str | None:
    """Read a database through, and say what is wrong with it, in words that follow its name."""
    if loss := failures.loss_of(path):
        return loss
    with closing(Database(path, read_only=read_only)) as db:
        try:
            with db.following(job):
                if db.damage():
                    return "is damaged"
            if not findings.has_table(db, kind.table):
                return failures.EMPTIED
            db.format(kind.current_format())
        except DamagedDatabase:
            return "is damaged"
    return None


def _newest_good_copy(folder: Path, kind: DatabaseKind, job: Job) -> GoodCopy | None:
    for path, made in _own_copies(folder, kind):
        with suppress(CollectionError):
            if not _problem_of(path, kind, job, read_only=True):
                return _described(path, made, kind)
        job.check()
    return None


def _own_copies(folder: Path, kind: DatabaseKind) -> Iterator[tuple[Path, datetime]]:
    for copy in kind.copies_of(folder).listed():
        yield copy.path, copy.made
    for path in copies_before_upgrades(folder / kind.name):
        yield path, _last_written(path)


def _given_copy(path: Path, kind: DatabaseKind, job: Job) -> GoodCopy:
    if problem := _problem_of(path, kind, job, read_only=True):
        raise InputError(f"{path} {problem}. Choose another backup.")
    return _described(path, _last_written(path), kind)


def _kind_of(path: Path) -> DatabaseKind:
    if loss := failures.loss_of(path):
        raise InputError(f"{path} {loss}. Check the spelling, or choose another backup.")
    with suppress(DamagedDatabase), closing(Database(path, read_only=True)) as db:
        for kind in KINDS.values():
            if findings.has_table(db, kind.table):
                return kind
    raise InputError(
        f"{path} is not a sound copy of studies.db or collection.db. Choose another backup."
    )


def _described(path: Path, made: datetime, kind: DatabaseKind) -> GoodCopy:
    with closing(Database(path, read_only=True)) as db:
        holds = wording.count(findings.count_rows(db, kind.table), kind.noun)
        if identifications := findings.count_identifications(db):
            holds += f" and {wording.count(identifications, 'identification')}"
    return GoodCopy(path, made, holds)


def _last_written(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime).replace(microsecond=0)
