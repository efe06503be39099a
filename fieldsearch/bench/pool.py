"""Which photos a benchmark ranks, and which of them its labels mean.

Paths serve only to join labels to photos. They never reach a ranking.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from fieldsearch.base.arrays import Ints
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets.benchmark import Benchmark, Names
from fieldsearch.filters.columns import Columns
from fieldsearch.media.walk import walk
from fieldsearch.store import datasets, files
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.vectors import Snapshot

_NOT_PHOTOS = (
    *(".csv", ".tsv", ".txt", ".md", ".json", ".jsonl", ".xlsx", ".pdf", ".py", ".xmp", ".part"),
    *(".npy", ".npz", ".parquet", ".tar", ".gz", ".tgz", ".zip", ".gitattributes"),
)


@dataclass
class Pool:
    # One for each photo, in an order that indexing does not change. 0 is a file not yet indexed.
    photo_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # Those files, by their place in `photo_ids`.
    unindexed: dict[int, Path] = field(default_factory=dict)
    # The place of each name of the benchmark that was found.
    places: dict[str, int] = field(default_factory=dict)
    # The first places are those of the benchmark's own files, and the rest the collection's.
    own: int = 0

    def distinct_ids(self) -> Ints:
        return np.flatnonzero(np.bincount(self.photo_ids)[1:]) + 1

    def id_of(self, name: str) -> int:
        return int(self.photo_ids[self.places[name]]) if name in self.places else 0


def for_fullrank(db: Database, columns: Columns, benchmark: Benchmark, job: Job) -> Pool:
    """The folder's photos alone, if the labels mean no others and are not for all of iNat24."""
    wanted, pool, ids = benchmark.names, Pool(), list[int]()
    names, spelled_out = Names(wanted), dict[str, int]()
    for path, key, photo_id in _photos_in(db, benchmark.folder, job):
        if key in wanted:
            spelled_out[key] = len(ids)
        elif name := names.match(key):
            # Two files that a short name could mean leave it unjoined.
            pool.places[name] = -1 if name in pool.places else len(ids)
        if not photo_id:
            pool.unindexed[len(ids)] = Path(path)
        ids.append(photo_id)
    pool.places = {name: at for name, at in pool.places.items() if at >= 0} | spelled_out
    pool.photo_ids, pool.own = np.array(ids, np.int64), len(ids)
    absent = [name for name in wanted if name not in pool.places]
    if not absent and not benchmark.official:
        return pool
    found, among = datasets.ids_of(db, absent), columns.visible & columns.in_dataset
    if any(map(datasets.species_of, absent)):
        among = among & (columns.taxon > 0)
    if not found and not ids and not benchmark.official:
        # Labels for photos that were indexed from somewhere else.
        by_file = datasets.ids_by_file_key(db)
        found = {name: number for name in absent if (number := by_file.get(name))}
        among = columns.visible
    elif not found and not benchmark.official:
        return pool
    among = among.copy()
    among[pool.photo_ids[pool.photo_ids < len(among)]] = False
    others = np.flatnonzero(among)
    for name, number in found.items():
        if (at := int(np.searchsorted(others, number))) < len(others) and others[at] == number:
            pool.places[name] = len(ids) + at
    pool.photo_ids = np.concatenate([pool.photo_ids, others])
    return pool


def for_rerank(db: Database, benchmark: Benchmark, snapshot: Snapshot, job: Job) -> Pool:
    """The candidates, as the collection's iNat24 photos if it has a vector for every one."""
    names = sorted(benchmark.names)
    places = {name: place for place, name in enumerate(names)}
    known = datasets.ids_of(db, [name for name in names if datasets.species_of(name)])
    ids = np.array([known.get(name, 0) for name in names], np.int64)
    if (snapshot.rows_of(ids) >= 0).all():
        return Pool(ids, {}, places)
    by_path = {
        os.path.normcase(path): photo_id
        for folder in benchmark.photo_folders
        for path, _, photo_id in _photos_in(db, folder, job)
    }
    paths = [benchmark.files[name] for name in names]
    ids = np.array([by_path.get(os.path.normcase(path), 0) for path in paths], np.int64)
    unindexed = {place: paths[place] for place in np.flatnonzero(ids == 0).tolist()}
    return Pool(ids, unindexed, places, len(ids))


def _photos_in(db: Database, folder: Path, job: Job) -> Iterator[tuple[str, str, int]]:
    """Each file that is or may be a photo: its path, its name, and its photo's id or else 0."""
    folder_ids: dict[str, list[int]] = {}
    for number, path in files.folder_paths(db).items():
        folder_ids.setdefault(path, []).append(number)
    job.begin("Looking for the benchmark's photos", unit="files")
    for listing in walk(folder, PurePosixPath()):
        place = str(folder / listing.folder)
        known = {
            (files.unpack(name), (size, changed)): photo_id if state == "indexed" else None
            for name, size, changed, photo_id, state in db.rows(
                "SELECT name, size, mtime_ns, photo_id, state FROM files "
                f"WHERE folder_id IN {LISTED} AND state IN ('indexed', 'skipped')",
                listed(folder_ids.get(place, ())),
            )
        }
        for name, facts in sorted(listing.files.items()):
            photo_id = known.get((name, facts), 0)
            if photo_id is not None and not name.lower().endswith(_NOT_PHOTOS):
                key = datasets.path_key(f"{listing.folder}/{name}")
                yield os.path.join(place, name), key, photo_id
        job.advance(len(listing.files))
