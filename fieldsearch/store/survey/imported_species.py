"""The species that imports have given the photos of `collection.db`."""

import json

from fieldsearch.store.database import Database
from fieldsearch.store.imports.spelling import name_key


def names(db: Database) -> list[str]:
    """Return each imported species once, in order of name."""
    lists = db.column("SELECT DISTINCT species FROM photos WHERE species NOT NULL AND NOT hidden")
    by_key = {name_key(name): name for stored in lists for name in json.loads(stored)}
    return [by_key[key] for key in sorted(by_key)]
