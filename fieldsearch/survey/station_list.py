"""A collection's stations: saving, removing and undoing them."""

from collections.abc import Callable
from dataclasses import replace

from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.journal import station_sync
from fieldsearch.journal.action_log import ActionLog
from fieldsearch.store.imports import history, publication, stations
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.imports.stations import Station, StationChange
from fieldsearch.store.store import Store
from fieldsearch.store.studies import actions
from fieldsearch.store.survey import changes
from fieldsearch.survey import clock_check, near_names, station_checks
from fieldsearch.survey.clock_check import OutsidePeriods
from fieldsearch.survey.imported_sites import imported_stations

_VIA = "station"


class _Rehearsed(Exception):
    """Rolls back a change that was only made to see what it comes to."""


class StationList:
    """The sites of a collection. Get it as `Survey.stations`.

    An imported site is listed as a station without an `id`. Saving it makes it the user's own, and
    it then wins over what was imported. A change is saved together with its photos' new sites,
    positions and times. Its `job` shows that work, and cancelling it changes nothing.
    """

    def __init__(self, store: Store, reviewer: str) -> None:
        self._store = store
        self._reviewer = reviewer

    def all(self) -> list[Station]:
        """Return the user's own stations and the imported sites, in order of name."""
        own = self._own()
        ledger = history.read_ledger(self._store.db).with_stations(own)
        listed = own + imported_stations(self._store.db, ledger)
        return sorted(listed, key=lambda station: name_key(station.name))

    def find(self, name: str) -> Station | None:
        """Return the station or imported site with this name, in any letter case, or None."""
        return next((one for one in self.all() if name_key(one.name) == name_key(name)), None)

    def get(self, name: str) -> Station:
        """Return what `find` does, or raise `QueryError` with the nearest names."""
        if station := self.find(name):
            return station
        similar = near_names.nearest(name, [station.name for station in self.all()])
        raise QueryError(f"There is no station “{name}”. {near_names.hint(similar)}")

    def save(self, station: Station, *, job: Job | None = None) -> Station:
        """Add a station, or replace the one with its `id`. It is one action to undo.

        Args:
            station: A new one, or `dataclasses.replace` of one that `get` returned.
            job: For progress and cancelling.

        Returns:
            The station as it was saved, with its `id`.

        Raises:
            QueryError: Its name is taken, its position or a date is impossible, or another
                station has one of its folders at the same time.
            CollectionError: The collection cannot be written.
        """
        saved = station_checks.tidied(station)

        def add_version() -> bool:
            nonlocal saved
            db = self._store.studies.db
            own = {one.id: one for one in stations.standing(db)}
            earlier = own.pop(station.id, None)
            saved = station_checks.with_former_name(saved, earlier)
            saved = replace(saved, id=station.id if earlier else stations.next_id(db))
            station_checks.require_no_conflict(saved, list(own.values()))
            if saved != earlier:
                self._log(saved, removed=False)
            return saved != earlier

        self._change(add_version, job)
        return saved

    def remove(self, station: Station | str, *, job: Job | None = None) -> None:
        """Remove a station. Whatever was imported about its site and folders holds again.

        Raises:
            QueryError: There is no such station, or it has only been imported.
        """
        found = self.get(station) if isinstance(station, str) else station
        if found.id not in {one.id for one in self._own()}:
            raise QueryError(
                f"“{found.name}” is not a station of your own. To remove an imported site, undo "
                "the import that gave it."
            )

        def add_version() -> bool:
            self._log(found, removed=True)
            return True

        self._change(add_version, job)

    def undo(self, *, job: Job | None = None) -> bool:
        """Take back this reviewer's last change of a station. Returns whether there was one."""
        return self._step(ActionLog.undo, job)

    def redo(self, *, job: Job | None = None) -> bool:
        """Make again the change that this reviewer last undid. Returns whether there was one."""
        return self._step(ActionLog.redo, job)

    def history(self) -> list[StationChange]:
        """Return every change that was ever made to a station, the oldest first."""
        studies = self._store.studies
        return stations.history(studies.db) if studies.exists else []

    def outside_periods(self, station: Station | str) -> OutsidePeriods:
        """Find a station's photos that fall outside all its periods, and what would mend them.

        Args:
            station: A station's name, or a station, which need not have been saved.
        """
        found = self.get(station) if isinstance(station, str) else station_checks.tidied(station)
        return clock_check.outside_periods(self._store.db, found)

    def _own(self) -> list[Station]:
        studies = self._store.studies
        return stations.standing(studies.db) if studies.exists else []

    def _log(self, station: Station, *, removed: bool) -> None:
        db = self._store.studies.db
        action = ActionLog(db, actions.STATIONS).add(self._reviewer, _VIA, {})
        stations.add_version(db, action.id, station, removed=removed)

    def _step(self, step: Callable[[ActionLog, str], int | None], job: Job | None) -> bool:
        def take_step() -> bool:
            db = self._store.studies.db
            if step(ActionLog(db, actions.STATIONS), self._reviewer) is None:
                return False
            # Another reviewer may have taken the name or a folder meanwhile.
            standing = stations.standing(db)
            for place, station in enumerate(standing):
                station_checks.require_no_conflict(station, standing[:place])
            return True

        return self._store.studies.exists and self._change(take_step, job)

    def _change(self, write: Callable[[], bool], job: Job | None) -> bool:
        """Work out the photos' new columns, and only then commit what `write` does.

        `write` changes `studies.db`, and says whether it did. It is called twice.
        """
        job = job or Job()
        db = self._store.db
        station_sync.catch_up(self._store, job)
        with publication.changing_imports(db, job) as ledger:
            studies = self._store.studies.db
            studies.require_writable()
            try:
                with studies.transaction():
                    if not write():
                        return False
                    afterwards = stations.standing(studies)
                    raise _Rehearsed
            except _Rehearsed:
                pass

            def commit() -> None:
                with studies.transaction():
                    write()
                    changes.note(studies, None)

            publication.apply_stations(db, ledger, afterwards, commit, job)
        return True
