"""Deciding which photo each row of a set of embeddings belongs to, if any.

A row names its photo by a path, but a path may have shown another picture when the vector was
made. So a row's digest decides where it has one. Otherwise a vector is kept from any photo that
it is seen not to fit, or whose file's name has been used twice.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fieldsearch.base.arrays import Array, Ints, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.embeddings.shard_reader import NamedRows
from fieldsearch.journal.photo_links import claimed_among
from fieldsearch.store import datasets
from fieldsearch.store.inventory import named_photos, pictures
from fieldsearch.store.inventory.pictures import Shot
from fieldsearch.store.store import Store

_ROWS_PER_TRANSACTION = 25_000


class Trust(IntEnum):
    """How far a row's vector may be taken for its photo's."""

    # The row is passed over.
    NONE = 0
    # Only if the photo has a vector, and the two agree.
    IF_CONFIRMED = 1
    # Unless the photo has a vector, and the two disagree.
    UNLESS_CONTRADICTED = 2
    FULL = 3


@dataclass(frozen=True)
class RowOwners:
    """For each of some rows, its photo and a `Trust`."""

    photo_ids: Ints
    trust: Array


class OwnerFinder:
    """Finds the photos of rows, and adds a photo without a file for each row that has none."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._photo_by_file = datasets.ids_by_file_key(store.db)
        self._under_reused_names: set[int] = set()
        if self._photo_by_file:
            self._under_reused_names = named_photos.photos_under_reused_names(store.db)

    @property
    def has_files(self) -> bool:
        """Whether any row could belong to a photo that came as an ordinary file."""
        return bool(self._photo_by_file)

    def owners(self, named: NamedRows, usable: Mask, job: Job) -> RowOwners:
        """Return the owners of these rows. Those that are not `usable` get none."""
        owners = RowOwners(np.zeros(len(usable), np.int64), np.zeros(len(usable), np.int8))
        # Sorted keys keep SQLite's reads and writes in order.
        rows = sorted(np.flatnonzero(usable).tolist(), key=named.keys.__getitem__)
        for first in range(0, len(rows), _ROWS_PER_TRANSACTION):
            with self._db.transaction():
                self._fill(owners, named, rows[first : first + _ROWS_PER_TRANSACTION])
            job.check()
        return owners

    def _fill(self, owners: RowOwners, named: NamedRows, rows: list[int]) -> None:
        # A path of iNat24 names one photo for ever.
        ordinary = [row for row in rows if not datasets.species_of(named.keys[row])]
        known = self._known_photos(named, ordinary)
        for row, (photo_id, trust) in known.items():
            owners.photo_ids[row] = photo_id
            owners.trust[row] = trust
        rest = [row for row in rows if row not in known]
        ids = datasets.ensure_photos(self._db, [named.keys[row] for row in rest])
        owners.photo_ids[rest] = [ids[named.keys[row]] for row in rest]
        owners.trust[rest] = Trust.FULL
        expected = {
            ids[named.keys[row]]: digest
            for row in ordinary
            if row not in known and (digest := named.pictures[row])
        }
        named_photos.expect_pictures(self._db, expected)

    def _known_photos(self, named: NamedRows, rows: list[int]) -> dict[int, tuple[int, Trust]]:
        """Return the photo and trust of each row that does not simply belong to its key."""
        holder_ids = datasets.ids_of(self._db, [named.keys[row] for row in rows])
        holders = pictures.shots(self._db, holder_ids.values())
        fileless = [shot.photo_id for shot in holders.values() if shot.picture is None]
        claimed = claimed_among(self._store, fileless)
        digests = [named.pictures[row] for row in rows]
        showing = pictures.shots_showing(self._db, filter(None, digests))
        known = {}
        for row in rows:
            key = named.keys[row]
            holder = holders.get(holder_ids.get(key, 0))
            if digest := named.pictures[row]:
                owner = self._by_digest(key, digest, showing.get(digest, []), holder, claimed)
            else:
                owner = self._by_path(key, holder, claimed)
            if owner:
                known[row] = owner
        return known

    def _by_digest(
        self, key: str, digest: bytes, showing: list[Shot], holder: Shot | None, claimed: set[int]
    ) -> tuple[int, Trust] | None:
        ids = [shot.photo_id for shot in showing]
        for photo_id in (self._photo_by_file.get(key), holder and holder.photo_id, *ids):
            if photo_id and photo_id in ids:
                return photo_id, Trust.FULL
        if self._photo_by_file.get(key):
            return 0, Trust.NONE
        if holder is None or holder.expected_picture == digest:
            return None
        if holder.picture or holder.expected_picture:
            return 0, Trust.NONE
        return (holder.photo_id, Trust.IF_CONFIRMED) if holder.photo_id in claimed else None

    def _by_path(
        self, key: str, holder: Shot | None, claimed: set[int]
    ) -> tuple[int, Trust] | None:
        if photo_id := self._photo_by_file.get(key):
            has_named_another = holder is not None and holder.photo_id != photo_id
            if has_named_another or photo_id in self._under_reused_names:
                return photo_id, Trust.IF_CONFIRMED
            return photo_id, Trust.UNLESS_CONTRADICTED
        if holder is None:
            return None
        if holder.picture:  # Its file has since been renamed, replaced or forgotten.
            return holder.photo_id, Trust.IF_CONFIRMED
        if holder.expected_picture or holder.photo_id in claimed:
            return holder.photo_id, Trust.UNLESS_CONTRADICTED
        return None
