"""Which photos a benchmark ranks, and which of them its labels mean.

Paths serve only to join labels to photos. They never reach a ranking.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from fieldsearch.base.arrays import Ints, Mask
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets.benchmark import Benchmark, NameMatcher
from fieldsearch.filters.columns import Columns
from fieldsearch.media.walk import walk
from fieldsearch.store import benchmarks, datasets, files
from fieldsearch.store.database import Database
from fieldsearch.store.vectors import Snapshot

# The id that stands for a file that is not indexed yet, or for a name that fits no photo.
NO_PHOTO = 0
_NOT_PHOTOS = (
    ".csv",
    ".gitattributes",
    ".gz",
    ".json",
    ".jsonl",
    ".md",
    ".npy",
    ".npz",
    ".parquet",
    ".part",
    ".pdf",
    ".py",
    ".tar",
    ".tgz",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xmp",
    ".zip",
)


@dataclass(frozen=True)
class Pool:
    """The photos that a run ranks."""

    # One for each photo, in an order that indexing does not change.
    photo_ids: Ints
    # The files that are not indexed yet, by their place in `photo_ids`.
    unindexed: dict[int, Path]
    # The place of each name of the benchmark that was found.
    places: dict[str, int]
    # So many of the first places are the benchmark's own files. The rest are the collection's.
    own: int

    def distinct_ids(self) -> Ints:
        """Return the ids of the indexed photos, each once, though a photo may have copies."""
        return np.flatnonzero(np.bincount(self.photo_ids)[1:]) + 1

    def id_of(self, name: str) -> int:
        """Return the id of the photo that the benchmark calls so, or `NO_PHOTO`."""
        return int(self.photo_ids[self.places[name]]) if name in self.places else NO_PHOTO


class _PhotoFile(NamedTuple):
    path: str
    # Its path within the benchmark's folder, spelled as a benchmark's names are.
    key: str
    photo_id: int


def pool_for_fullrank(db: Database, columns: Columns, benchmark: Benchmark, job: Job) -> Pool:
    """Return the photos of the benchmark's folder.

    If its labels mean photos of the collection too, or are INQUIRE's own, those are added.
    """
    pool = _pool_of_folder(db, benchmark, job)
    absent = [name for name in benchmark.names if name not in pool.places]
    if not absent and not benchmark.official:
        return pool

    ids_by_name = datasets.ids_of(db, absent)
    if ids_by_name or benchmark.official:
        data_set = columns.visible & columns.in_dataset
        if any(datasets.species_of(name) for name in absent):
            data_set &= columns.taxon > 0
        return _extended(pool, data_set, ids_by_name)
    if pool.own:
        return pool

    # The labels are for photos that were indexed from somewhere else.
    by_file = datasets.ids_by_file_key(db)
    ids_by_name = {name: photo_id for name in absent if (photo_id := by_file.get(name))}
    return _extended(pool, columns.visible, ids_by_name)


def pool_for_rerank(db: Database, benchmark: Benchmark, snapshot: Snapshot, job: Job) -> Pool:
    """Return the candidates: the collection's iNat24 photos if all have vectors, else the files."""
    names = sorted(benchmark.names)
    places = {name: place for place, name in enumerate(names)}
    inat_ids = datasets.ids_of(db, [name for name in names if datasets.species_of(name)])
    photo_ids = np.array([inat_ids.get(name, NO_PHOTO) for name in names], np.int64)
    if snapshot.has(photo_ids).all():
        return Pool(photo_ids, {}, places, own=0)

    ids_by_path = {}
    for folder in benchmark.photo_folders:
        for file in _photo_files(db, folder, job):
            ids_by_path[os.path.normcase(file.path)] = file.photo_id
    paths = [benchmark.files[name] for name in names]
    photo_ids = np.array(
        [ids_by_path.get(os.path.normcase(path), NO_PHOTO) for path in paths], np.int64
    )
    unindexed = {place: paths[place] for place in np.flatnonzero(photo_ids == NO_PHOTO).tolist()}
    return Pool(photo_ids, unindexed, places, own=len(photo_ids))


def _pool_of_folder(db: Database, benchmark: Benchmark, job: Job) -> Pool:
    names = benchmark.names
    matcher = NameMatcher(names)
    photo_ids: list[int] = []
    unindexed: dict[int, Path] = {}
    exact_places: dict[str, int] = {}
    loose_places: dict[str, list[int]] = {}
    for place, file in enumerate(_photo_files(db, benchmark.folder, job)):
        photo_ids.append(file.photo_id)
        if file.photo_id == NO_PHOTO:
            unindexed[place] = Path(file.path)
        if file.key in names:
            exact_places[file.key] = place
        elif name := matcher.match(file.key):
            loose_places.setdefault(name, []).append(place)
    # Two files that a short name could mean leave it unjoined.
    places = {name: found[0] for name, found in loose_places.items() if len(found) == 1}
    return Pool(np.array(photo_ids, np.int64), unindexed, places | exact_places, len(photo_ids))


def _extended(pool: Pool, wanted: Mask, ids_by_name: dict[str, int]) -> Pool:
    """Add the collection's `wanted` photos to a pool, and join the names that mean them."""
    wanted = wanted.copy()
    wanted[pool.photo_ids[pool.photo_ids < len(wanted)]] = False
    added_ids = np.flatnonzero(wanted)
    places = dict(pool.places)
    for name, photo_id in ids_by_name.items():
        position = int(np.searchsorted(added_ids, photo_id))
        if position < len(added_ids) and added_ids[position] == photo_id:
            places[name] = len(pool.photo_ids) + position
    return Pool(np.concatenate([pool.photo_ids, added_ids]), pool.unindexed, places, pool.own)


def _photo_files(db: Database, folder: Path, job: Job) -> Iterator[_PhotoFile]:
    """Yield each file that is a photo, or that may be one as it has not been read yet."""
    folder_ids: dict[str, list[int]] = {}
    for folder_id, path in files.folder_paths(db).items():
        folder_ids.setdefault(path, []).append(folder_id)
    job.begin("Looking for the benchmark's photos", unit="files")
    for listing in walk(folder, PurePosixPath()):
        place = str(folder / listing.folder)
        known = {
            (file.name, file.size, file.mtime_ns): file.photo_id
            for file in benchmarks.known_files(db, folder_ids.get(place, ()))
        }
        for name, (size, mtime_ns) in sorted(listing.files.items()):
            photo_id = known.get((name, size, mtime_ns), NO_PHOTO)
            was_skipped = photo_id is None
            if not was_skipped and not name.lower().endswith(_NOT_PHOTOS):
                key = datasets.path_key(f"{listing.folder}/{name}")
                yield _PhotoFile(os.path.join(place, name), key, photo_id or NO_PHOTO)
        job.advance(len(listing.files))
