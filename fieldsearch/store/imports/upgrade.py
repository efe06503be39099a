"""Bringing the imports that format 5 stored under the rules of today."""

import json
from dataclasses import replace

from fieldsearch.store.database import Database
from fieldsearch.store.imports import history, publication
from fieldsearch.store.imports.ledger import Ledger
from fieldsearch.store.imports.records import SITE_IDS, ImportRecord
from fieldsearch.store.imports.settler import Settler
from fieldsearch.store.imports.site_placement import SiteRow, SitesFile, plan_sites
from fieldsearch.store.migrations.m007_imports import UNSETTLED_SETTING


def apply_current_rules(db: Database) -> None:
    """Place the old sites tables and settle the photos again, if a migration has asked for it.

    Call it after the last step of an upgrade, in the same transaction.
    """
    if not db.run("DELETE FROM settings WHERE key = ?", UNSETTLED_SETTING):
        return
    old = history.read_ledger(db)
    ledger = Ledger([])
    photo_ids = publication.photos_with_imported_values(db)
    for import_id in old.records:
        history.remove_import(db, import_id)
    for import_id, record in old.records.items():
        placed = _placed(db, ledger, record) if record.sites else record
        history.add_import(db, placed)
        ledger = ledger.with_import(placed)
        photo_ids |= history.photos_touched_by(db, import_id)
    Settler(db).settle(photo_ids)


def _placed(db: Database, ledger: Ledger, record: ImportRecord) -> ImportRecord:
    rows = [SiteRow(site, site.folder, (site.folder,)) for site in record.sites]
    table = SitesFile(record.entry.path, rows, takes_all=True)
    plan = plan_sites(db, ledger, table, record.entry.id)
    statements = ((photo, json.dumps({SITE_IDS: ids})) for photo, ids in plan.site_ids.items())
    history.add_statements(db, record.entry.id, statements)
    return replace(record, sites=plan.sites, withdrawn_sites=plan.withdrawn)
