"""The former home of `store.imports`, until its users have moved."""

from fieldsearch.store.database import Database
from fieldsearch.store.imports import history
from fieldsearch.store.imports.history import copy_statements as copy_statements
from fieldsearch.store.imports.history import drop_copied_statements as drop_copied_statements
from fieldsearch.store.imports.history import follow_folder
from fieldsearch.store.imports.history import has_imports as has_imports
from fieldsearch.store.imports.history import imports as imports
from fieldsearch.store.imports.records import Deployment as Deployment
from fieldsearch.store.imports.records import Facts as Facts
from fieldsearch.store.imports.records import Import as Import
from fieldsearch.store.imports.settler import Settler as Settler
from fieldsearch.store.imports.settler import uncover as uncover

relink = follow_folder


def deployments(db: Database) -> list[Deployment]:
    """Return each period that a camera ran."""
    ledger = history.read_ledger(db)
    periods = [(site.name, site.period) for site in ledger.sites]
    periods += [(row.site, row.period) for row in ledger.deployments]
    return [(ledger.spelled(name), period.start, period.end) for name, period in periods]
