"""What exports need to know of a collection, beyond its photos and verdicts."""

import json
import secrets
from collections.abc import Iterator
from typing import NamedTuple

from fieldsearch.store.database import Database
from fieldsearch.store.store import Store

_KEY_SETTING = "key_of_site_codes"


class ImportedSighting(NamedTuple):
    """What an import says of one species in a photo, beyond its name. Unknowns are None."""

    species: str
    count: int | None = None
    sex: str | None = None
    life_stage: str | None = None
    scientific_name: str | None = None
    common_name: str | None = None


class ImportedLabels(NamedTuple):
    """One import's word on the species or subjects of one photo."""

    photo_id: int
    is_by_machine: bool
    species: list[str]
    sightings: list[ImportedSighting]


def key_of_site_codes(store: Store) -> str:
    """Return the secret from which hidden sites get their codes. It stays the same.

    It is the uuid of the first study, whose row is kept even if it is deleted. A collection that
    hides places before it has a study is given a key of its own.
    """
    key = store.setting(_KEY_SETTING)
    if not key and store.studies.exists:
        sql = "SELECT json_extract(record, '$.uuid') FROM studies ORDER BY id"
        key = store.studies.db.value(sql)
    if key:
        return str(key)
    key = secrets.token_hex()
    if not store.db.writable:  # The codes then hold for this export alone.
        return key
    with store.db.transaction():
        key = store.setting(_KEY_SETTING) or key
        store.set_setting(_KEY_SETTING, key)
    return key


def imported_labels(db: Database, *, only_with_sightings: bool) -> Iterator[ImportedLabels]:
    """Yield what the imports in force say that photos show, from the oldest import on."""
    for page in db.stream(
        "SELECT photo_id, facts FROM statements WHERE import_id IN (SELECT id FROM imports) "
        "AND instr(facts, ?) ORDER BY import_id",
        '"sightings"' if only_with_sightings else "{",
    ):
        for photo_id, stored in page:
            facts = json.loads(stored)
            if facts.get("species") or facts.get("subjects"):
                sightings = [
                    ImportedSighting._make(map(sighting.get, ImportedSighting._fields))
                    for sighting in facts.get("sightings", ())
                ]
                species = facts.get("species", [])
                yield ImportedLabels(photo_id, bool(facts.get("machine")), species, sightings)
