"""Which photos were encoded together, and withdrawing what was computed from misread pixels."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.vectors import batches
from fieldsearch.store.vectors.batches import NO_PHOTO, PHOTO_ID, Batch


def withdraw_results(db: Database, photo_ids: Collection[int], except_space: str) -> None:
    """Disown these photos' vectors in every other space, and drop their rerankers' scores."""
    db.run(f"DELETE FROM answers WHERE photo_id IN {LISTED}", listed(photo_ids))
    db.run(f"DELETE FROM reranked_views WHERE photo_id IN {LISTED}", listed(photo_ids))
    for space_id, _, _ in batches.listed_spaces(db):
        if space_id == except_space:
            continue
        revised = []
        for first_row, stored_ids, checksum in db.rows(
            "SELECT first_row, photo_ids, checksum FROM vector_batches WHERE space_id = ?", space_id
        ):
            batch = Batch(first_row, np.frombuffer(stored_ids, PHOTO_ID), checksum)
            is_wrong = np.isin(batch.photo_ids, list(photo_ids))
            if is_wrong.any():
                kept = np.where(is_wrong, NO_PHOTO, batch.photo_ids).astype(PHOTO_ID)
                revised.append(replace(batch, photo_ids=kept))
        if revised:
            batches.revise(db, space_id, revised)


def first_encoded_together(db: Database, first_id: int, second_id: int) -> bool:
    """Say whether one commit gave two photos their first vectors, so both were on disk at once."""
    wanted = [np.array(photo_id, PHOTO_ID).tobytes() for photo_id in (first_id, second_id)]
    # The search for bytes may also match across two ids, so each batch found is looked into.
    for stored_ids in db.column(
        "SELECT photo_ids FROM vector_batches WHERE instr(photo_ids, ?) OR instr(photo_ids, ?) "
        "ORDER BY rowid",
        *wanted,
    ):
        present = np.isin([first_id, second_id], np.frombuffer(stored_ids, PHOTO_ID))
        if present.any():
            return bool(present.all())
    return False
