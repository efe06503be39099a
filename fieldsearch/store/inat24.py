"""iNat24's metadata: the scratch database that sorts it, and its place in a collection."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldsearch.base.errors import CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.base.times import (
    PhotoTime,
    Position,
    TimeClues,
    TimeSource,
    has_hour,
    is_utc,
    iso_time,
    settle_time,
    time_from_utc,
)
from fieldsearch.store import files, settings
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.datasets import RANKS, DatasetSpecies
from fieldsearch.store.imports import settler

# An id in train.json. Most are numbers.
Identifier = int | str | None

_IMPORTED_FILE_SETTING = "inat24_metadata"
# The id up to which the times of format 5 have been made local, or `_ALL_LOCAL`.
_LOCAL_TIMES_SETTING = "inat24_local_times"
_ALL_LOCAL = "all"
_PHOTOS_PER_TRANSACTION = 25_000
_MIDNIGHT_IN_UTC = "T00:00:00+00:00"


# The records are named tuples, as there are five million and SQLite takes them as they are.
class ImageRecord(NamedTuple):
    """One of train.json's images. All fields but the last are columns of `photos`."""

    inat_id: Identifier
    dataset_path: str | None
    width: int | None
    height: int | None
    taken_at: str | None
    time_source: str | None
    utc_time: str | None
    latitude: float | None
    longitude: float | None
    uncertainty: int | None
    rights_holder: str | None
    licence: Identifier


class AnnotationRecord(NamedTuple):
    """Which species an image shows."""

    image_id: Identifier
    category_id: Identifier


class LicenceRecord(NamedTuple):
    """One of train.json's licences."""

    id: Identifier
    name: str | None
    url: str | None


@dataclass(frozen=True)
class CategoryRecord:
    """One of train.json's species."""

    id: Identifier
    species: DatasetSpecies


class SortedImage(NamedTuple):
    """An image, with the category that its annotation gives it."""

    image: ImageRecord
    category_id: Identifier


class LinkedImage(NamedTuple):
    """An image, with the ids that its licence and taxon have in the collection."""

    image: ImageRecord
    licence_id: int | None
    taxon_id: int | None


@dataclass(frozen=True)
class MergeProgress:
    """How far the images have been merged, in the order of their paths."""

    last_path: str
    images: int


@dataclass(frozen=True)
class AttachedFile:
    """A file that was given to a photo by its path, without being read."""

    photo_id: int
    path: Path


def _insert(table: str, columns: Sequence[str]) -> str:
    names = ", ".join(f"[{column}]" for column in columns)
    marks = ", ".join("?" for _ in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({marks})"


_CATEGORY_COLUMNS = ("id", "name", "common_name", *RANKS)
_SCRATCH_TABLES = {
    "images": ImageRecord._fields,
    "annotations": AnnotationRecord._fields,
    "categories": _CATEGORY_COLUMNS,
    "licences": LicenceRecord._fields,
}


class MetadataScratch:
    """A database that holds train.json's lists until they have been joined and merged."""

    def __init__(self, path: Path) -> None:
        self._db = Database(path, durable=False)

    def close(self) -> None:
        """Close the file, and leave it for an import that resumes."""
        self._db.close()

    def is_sorted(self) -> bool:
        """Say whether an earlier import got as far as `sort`, so that it can be resumed."""
        try:
            return bool(self._db.value("SELECT 1 FROM sqlite_master WHERE name = 'progress'"))
        except CollectionError:
            return False

    def create_tables(self) -> None:
        """Make a new file ready for the lists."""
        for table, columns in _SCRATCH_TABLES.items():
            names = ", ".join(f"[{column}]" for column in columns)
            self._db.run(f"CREATE TABLE {table} ({names})")

    def add_images(self, images: Iterable[ImageRecord]) -> None:
        """Append to the list of images."""
        self._db.run_many(_insert("images", ImageRecord._fields), images)

    def add_annotations(self, annotations: Iterable[AnnotationRecord]) -> None:
        """Append to the list of annotations."""
        self._db.run_many(_insert("annotations", AnnotationRecord._fields), annotations)

    def add_licences(self, licences: Iterable[LicenceRecord]) -> None:
        """Append to the list of licences."""
        self._db.run_many(_insert("licences", LicenceRecord._fields), licences)

    def add_categories(self, categories: Iterable[CategoryRecord]) -> None:
        """Append to the list of species."""
        rows = []
        for category in categories:
            species = category.species
            rows.append((category.id, species.name, species.common_name, *species.lineage))
        self._db.run_many(_insert("categories", _CATEGORY_COLUMNS), rows)

    def has_named_images(self) -> bool:
        """Say whether any image has a path."""
        return bool(self._db.value("SELECT 1 FROM images WHERE dataset_path IS NOT NULL LIMIT 1"))

    def sort(self, job: Job) -> None:
        """Index the finished lists."""
        with self._db.transaction():
            self._db.run("CREATE INDEX by_path ON images (dataset_path)")
            job.check()
            self._db.run("CREATE INDEX by_image ON annotations (image_id, category_id)")
            self._db.run("CREATE TABLE progress AS SELECT '' AS last_path, 0 AS images")

    def categories(self) -> list[CategoryRecord]:
        """Return all the species."""
        names = ", ".join(f"[{column}]" for column in _CATEGORY_COLUMNS)
        rows = self._db.rows(f"SELECT {names} FROM categories")
        return [
            CategoryRecord(category_id, DatasetSpecies(name, common_name, tuple(lineage)))
            for category_id, name, common_name, *lineage in rows
        ]

    def licences(self) -> list[LicenceRecord]:
        """Return all the licences."""
        return [LicenceRecord(*row) for row in self._db.rows("SELECT id, name, url FROM licences")]

    def image_count(self) -> int:
        """Count the images, with or without a path."""
        return int(self._db.value("SELECT max(rowid) FROM images") or 0)

    def images_after(self, path: str, limit: int) -> list[SortedImage]:
        """Return the next images in the order of their paths, one for each path."""
        rows = self._db.rows(
            "SELECT (SELECT category_id FROM annotations WHERE image_id = images.inat_id), "
            f"{', '.join(ImageRecord._fields)} FROM images "
            "WHERE dataset_path > ? GROUP BY dataset_path ORDER BY dataset_path LIMIT ?",
            path,
            limit,
        )
        return [SortedImage(ImageRecord._make(image), category) for category, *image in rows]

    def progress(self) -> MergeProgress:
        """Return how far the merge has got."""
        [(last_path, images)] = self._db.rows("SELECT last_path, images FROM progress")
        return MergeProgress(last_path, images)

    def save_progress(self, progress: MergeProgress) -> None:
        """Record how far the merge has got."""
        sql = "UPDATE progress SET last_path = ?, images = ?"
        self._db.run(sql, progress.last_path, progress.images)


def observation_time(written: object, position: Position | None) -> PhotoTime:
    """Return the local time for one of iNat24's dates, which are in UTC.

    Midnight on the dot is how a date without an hour is written, so it stays a bare date.
    """
    time = iso_time(written)
    if time is None:
        return PhotoTime()
    if time.endswith(_MIDNIGHT_IN_UTC):
        return PhotoTime(time.removesuffix(_MIDNIGHT_IN_UTC), TimeSource.IMPORT)
    return time_from_utc(time, position) if is_utc(time) else PhotoTime(time, TimeSource.IMPORT)


def merge_images(db: Database, images: Iterable[LinkedImage]) -> None:
    """Add photos, or fill in those that have these paths already. An unknown erases nothing."""
    columns = (*ImageRecord._fields[:-1], "licence_id", "taxon_id")
    # Neither UTC nor a bare date replaces the hour of a file that has its camera's clock.
    keeps_own_time = (
        "excluded.taken_at IS NULL OR (camera_time LIKE '%T%' "
        "AND (excluded.utc_time IS NOT NULL OR excluded.taken_at NOT LIKE '%T%'))"
    )
    updates = []
    for column in columns:
        if column in ("taken_at", "time_source", "utc_time"):
            updates.append(f"{column} = iif({keeps_own_time}, {column}, excluded.{column})")
        elif column != "dataset_path":
            updates.append(f"{column} = coalesce(excluded.{column}, {column})")
    db.run_many(
        f"{_insert('photos', columns)} ON CONFLICT (dataset_path) WHERE dataset_path IS NOT NULL "
        f"DO UPDATE SET {', '.join(updates)}",
        [(*image[:-1], licence_id, taxon_id) for image, licence_id, taxon_id in images],
    )


def imported_file(db: Database) -> str | None:
    """Return the stamp of the train.json that was last imported whole, if any was."""
    return settings.get(db, _IMPORTED_FILE_SETTING)


def mark_imported(db: Database, stamp: str) -> None:
    """Record that a train.json has been imported whole. Call `localise_old_times` first."""
    with db.transaction():
        settings.put(db, _IMPORTED_FILE_SETTING, stamp)
        settings.put(db, _LOCAL_TIMES_SETTING, _ALL_LOCAL)


def localise_old_times(db: Database, job: Job) -> None:
    """Turn the UTC that format 5 stored for iNat24's photos into local time.

    It resumes where it was stopped, and costs two look-ups when there is nothing to do.
    """
    progress = settings.get(db, _LOCAL_TIMES_SETTING)
    if progress == _ALL_LOCAL or imported_file(db) is None:
        return
    last_id = db.value("SELECT max(id) FROM photos") or 0
    done = int(progress or 0)
    job.begin("Working out iNat24's local times", last_id, done=done)
    while done < last_id:
        end = min(done + _PHOTOS_PER_TRANSACTION, last_id)
        with db.transaction():
            _localise_between(db, done + 1, end)
            settings.put(db, _LOCAL_TIMES_SETTING, str(end))
        job.advance(end - done)
        done = end
    settings.put(db, _LOCAL_TIMES_SETTING, _ALL_LOCAL)


def photos_by_folder(db: Database, taxon_ids: Iterable[int]) -> dict[str, int]:
    """Count iNat24's photos of some species, by the name of each species' folder."""
    below_train = f"substr(dataset_path, {len('train/') + 1})"
    return db.mapping(
        f"SELECT substr({below_train}, 1, instr({below_train}, '/') - 1) AS folder, count(*) "
        f"FROM photos WHERE inat_id IS NOT NULL AND taxon_id IN {LISTED} GROUP BY folder",
        listed(taxon_ids),
    )


def attached_files(db: Database, limit: int) -> list[AttachedFile]:
    """Return a few of the files that were attached to photos without being read."""
    rows = db.rows(
        f"SELECT f.photo_id, r.path, d.path, f.name FROM files f {files.PLACES} "
        "JOIN photos p ON p.id = f.photo_id "
        "WHERE f.state = 'indexed' AND p.picture IS NULL LIMIT ?",
        limit,
    )
    return [
        AttachedFile(photo_id, files.full_path(root, folder, name))
        for photo_id, root, folder, name in rows
    ]


def _localise_between(db: Database, first_id: int, last_id: int) -> None:
    among = "FROM photos WHERE id BETWEEN ? AND ? AND inat_id IS NOT NULL"
    covered = db.column(f"SELECT id {among} AND overridden IS NOT NULL", first_id, last_id)
    for photo_id in covered:
        settler.uncover(db, photo_id)
    rows = db.rows(
        f"SELECT id, taken_at, camera_time, latitude, longitude {among} "
        "AND utc_time IS NULL AND taken_at LIKE '%+00:00' AND taken_at IS NOT camera_time",
        first_id,
        last_id,
    )
    changes = []
    for photo_id, taken_at, camera_time, latitude, longitude in rows:
        position = None if latitude is None else (latitude, longitude)
        time = observation_time(taken_at, position)
        if has_hour(camera_time):
            time = settle_time(TimeClues(camera=iso_time(camera_time), utc=time.utc_time), position)
        changes.append((time.taken_at, time.source, time.utc_time, photo_id))
    db.run_many(
        "UPDATE photos SET taken_at = ?, time_source = ?, utc_time = ? WHERE id = ?", changes
    )
    if covered:
        settler.settle(db, covered)
