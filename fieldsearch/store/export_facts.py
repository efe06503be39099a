"""What exports need to know of a collection, beyond its photos and verdicts."""

import json
import secrets
from dataclasses import dataclass

from fieldsearch.store.database import Database
from fieldsearch.store.store import Store

_KEY_SETTING = "key_of_site_codes"


@dataclass(frozen=True, slots=True)
class ImportedSighting:
    """What an import says of one species in a photo, beyond its name. Unknowns are None."""

    species: str
    count: int | None = None
    sex: str | None = None
    life_stage: str | None = None
    scientific_name: str | None = None
    common_name: str | None = None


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


def imported_sightings(db: Database) -> dict[int, tuple[ImportedSighting, ...]]:
    """Return, by photo id, the details of the newest import in force that gives any."""
    found = {}
    for page in db.stream(
        "SELECT photo_id, json_extract(facts, '$.sightings') AS sightings FROM statements "
        "WHERE import_id IN (SELECT id FROM imports) AND sightings NOT NULL ORDER BY import_id"
    ):
        for photo_id, sightings in page:
            found[photo_id] = tuple(ImportedSighting(**stored) for stored in json.loads(sightings))
    return found


def labelled_by_people(db: Database) -> set[int]:
    """Return the photos whose species or subjects some import gives as a person's opinion."""
    return set(
        db.column(
            "SELECT photo_id FROM statements WHERE import_id IN (SELECT id FROM imports) "
            "AND json_extract(facts, '$.machine') IS NULL "
            "AND coalesce(json_extract(facts, '$.species'), json_extract(facts, '$.subjects')) "
            "NOT NULL"
        )
    )
