"""A few recent copies of one database, kept unasked in the collection's `backups` folder."""

import logging
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fieldsearch.base import disk
from fieldsearch.base.errors import Cancelled, CollectionBusy, FieldsearchError
from fieldsearch.base.jobs import Job
from fieldsearch.store.database import DamagedDatabase, Database
from fieldsearch.store.safety import findings
from fieldsearch.store.sqlite import failures

BACKUPS = "backups"
_NEWEST_KEPT = 2
# A copy is made only if this much stays free for the work itself.
_SPARE_BYTES = 1_000_000
_TIME_FORMAT = "%Y%m%d-%H%M%S"
_NAME = re.compile(r"(?P<number>\d+)_(?P<made>\d{8}-\d{6})_(?P<amount>\d+)_(?P<stamp>-?\d+)\.db")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RotatingCopy:
    """A copy that was sound when it was made. Its name holds all of this.

    Attributes:
        number: It rises with each copy, whatever the computer's clock does.
        amount: How many verdicts and identifications, or photos, have ever been recorded in it.
        stamp: The original's `Database.stamp`.
    """

    path: Path
    number: int
    made: datetime
    amount: int
    stamp: int


class RotatingCopies:
    """The copies of one database. Several threads and processes may use the same ones.

    Args:
        original: The database's file.
        table: A table that is only ever added to. The copy with most rows in it is never deleted,
            so an older or a fresh file in the original's place cannot push out the user's work.
        hours: Of how many of the latest hours with a copy the last one is kept.
        days: Likewise for days.
    """

    def __init__(self, original: Path, table: str, *, hours: int, days: int) -> None:
        self.folder = original.parent / BACKUPS / original.stem
        self._original = original
        self._table = table
        self._hours = hours
        self._days = days

    def listed(self) -> list[RotatingCopy]:
        """Return the copies, the newest first."""
        copies = []
        for path in self.folder.glob("*.db"):
            if name := _NAME.fullmatch(path.name):
                with suppress(ValueError):
                    copy = RotatingCopy(
                        path=path,
                        number=int(name["number"]),
                        made=datetime.strptime(name["made"], _TIME_FORMAT),
                        amount=int(name["amount"]),
                        stamp=int(name["stamp"]),
                    )
                    copies.append(copy)
        return sorted(copies, key=lambda copy: copy.number, reverse=True)

    def seconds_since_last(self) -> float:
        """Return the age of the newest copy, which is infinite if there is none."""
        copies = self.listed()
        return abs((datetime.now() - copies[0].made).total_seconds()) if copies else float("inf")

    def is_behind(self, db: Database) -> bool:
        """Tell whether the database has changed since the newest copy."""
        copies = self.listed()
        return not copies or copies[0].stamp != db.stamp

    def keep(self, db: Database, job: Job | None = None, *, wait: float = 0) -> None:
        """Copy the database if it has changed and is sound, and delete the copies now spare.

        A failure is only logged, since the user asked for something else.

        Args:
            db: The original, open.
            job: Follows the work. Only its `Cancelled` is raised.
            wait: How many seconds to wait for another process that is making a copy.
        """
        busy = CollectionBusy(f"Another job is copying {self._original}.")
        try:
            # If its drive has gone, no folder must be made where it was.
            if db.writable and self._original.exists() and self.is_behind(db):
                with disk.exclusive(self.folder / "copying.lock", busy, wait=wait):
                    self._add(db, job or Job())
        except Cancelled:
            raise
        except (FieldsearchError, OSError) as error:
            _log.info("No copy of %s was kept: %s", self._original, error)

    def _add(self, db: Database, job: Job) -> None:
        scratch = self.folder / "copying.part"
        for leftover in self.folder.glob(f"{scratch.name}*"):
            leftover.unlink()
        size = failures.size_of(self._original)
        disk.require_space(self.folder, 2 * size + _SPARE_BYTES, "A copy")
        job.begin(f"Keeping a copy of {self._original.name}", size, "bytes")
        stamp = db.stamp  # Read first, so that a change during the copy leads to another.
        try:
            db.copy_to(scratch, job.advance)
            amount = self._amount_if_sound(scratch, job)
            disk.sync_file(scratch)
            number = 1 + max((copy.number for copy in self.listed()), default=0)
            made = datetime.now().strftime(_TIME_FORMAT)
            scratch.rename(self.folder / f"{number:06d}_{made}_{amount}_{stamp}.db")
        finally:
            scratch.unlink(missing_ok=True)
        disk.sync_folder(self.folder)
        for copy in spare(self.listed(), self._hours, self._days):
            copy.path.unlink()

    def _amount_if_sound(self, path: Path, job: Job) -> int:
        with closing(Database(path, read_only=True)) as copy, copy.following(job):
            if damage := copy.damage():
                raise DamagedDatabase(f"It is damaged: {damage}.")
            if not findings.has_table(copy, self._table):
                raise DamagedDatabase(f"It {failures.EMPTIED}.")
            return findings.count_rows(copy, self._table) + findings.count_identifications(copy)


def spare(newest_first: Sequence[RotatingCopy], hours: int, days: int) -> list[RotatingCopy]:
    """Return all but the newest copies, the fullest, and the last of some hours and days."""
    if not newest_first:
        return []
    kept = set(newest_first[:_NEWEST_KEPT])
    kept.add(max(newest_first, key=lambda copy: copy.amount))
    for period_format, count in (("%Y%m%d%H", hours), ("%Y%m%d", days)):
        last_of_period: dict[str, RotatingCopy] = {}
        for copy in newest_first:
            last_of_period.setdefault(copy.made.strftime(period_format), copy)
        kept.update(list(last_of_period.values())[:count])
    return [copy for copy in newest_first if copy not in kept]


def copy_before_upgrade(db: Database, version: int) -> None:
    """Copy a database to `backups/format-N/`. Raises `InputError` if there is no room."""
    folder = db.path.parent / BACKUPS / f"format-{version}"
    disk.require_space(folder, db.path.stat().st_size, "The backup before an upgrade")
    folder.mkdir(parents=True, exist_ok=True)
    with disk.replacing(folder / db.path.name) as scratch:
        db.copy_to(scratch)


def copies_before_upgrades(original: Path) -> list[Path]:
    """Return the copies that were made of a database before its upgrades, the latest first."""
    found = (original.parent / BACKUPS).glob(f"format-*/{original.name}")
    return sorted(found, key=lambda path: (len(path.parent.name), path.parent.name), reverse=True)
