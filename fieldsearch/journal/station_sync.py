"""Keeping the photos' sites, positions and times in step with the stations of `studies.db`.

`collection.db` records which stations its photos reflect. The two differ after a crash between
their commits, after a relink, and when either file has been restored or made afresh.
"""

from contextlib import suppress

from fieldsearch.base.errors import CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.store.imports import history, publication, stations
from fieldsearch.store.store import Store


def catch_up(store: Store, job: Job | None = None) -> None:
    """Apply the stations if they are not. Do nothing if either file cannot be used for it."""
    db = store.db
    if not (db.writable and store.studies.exists):
        return
    job = job or Job()
    with suppress(CollectionError):  # Whoever asks for the stations is told.
        if stations.standing(store.studies.db) == history.applied_stations(db):
            return
        with publication.changing_imports(db, job) as ledger:
            standing = stations.standing(store.studies.db)
            publication.apply_stations(db, ledger, standing, lambda: None, job)
