"""Importing iNat24's `train.json`: taxonomy, dates, positions, licences and rights holders.

Its lists may come in any order, and they refer to each other. So they are first streamed into a
scratch database, and then merged into the collection in the order of their paths.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from fieldsearch.base import wording
from fieldsearch.base.disk import exclusive, require_space
from fieldsearch.base.errors import CollectionBusy, InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.exchange import tar_stream
from fieldsearch.exchange.embeddings.import_report import ImportReport
from fieldsearch.exchange.json_records import records
from fieldsearch.media.metadata import valid_position
from fieldsearch.store import datasets, inat24
from fieldsearch.store.database import Database
from fieldsearch.store.datasets import RANKS, DatasetSpecies
from fieldsearch.store.inat24 import Identifier, MetadataScratch
from fieldsearch.store.store import Store

T = TypeVar("T")
JsonObject = dict[str, Any]
# The room that an import takes, as a multiple of the file's size.
GROWTH_OF_PACKED_FILE = 10
_GROWTH_OF_PLAIN_FILE = 2
_BATCH_ROWS = 25_000
# Half way round the Earth.
_MAX_UNCERTAINTY_METRES = 20_000_000
_MAX_SIDE_PIXELS = 2**31
# Longer numbers may not fit SQLite's integers.
_MAX_ID_DIGITS = 18
_MAX_ID = 2**62


def space_needed(source: Path) -> int:
    """Estimate the bytes that importing a train.json, packed or not, takes in the collection."""
    is_plain = source.suffix.lower() == ".json"
    return source.stat().st_size * (_GROWTH_OF_PLAIN_FILE if is_plain else GROWTH_OF_PACKED_FILE)


def import_metadata(store: Store, source: Path, report: ImportReport, job: Job) -> None:
    """Import a train.json, or resume an import of it that was interrupted.

    Args:
        store: The collection.
        source: The file, which may be packed with tar, gzip or both.
        report: Receives the number of photos described, and any notes.
        job: Follows the progress, and may cancel it.

    Raises:
        InputError: If the file is damaged or lists no images. Nothing is imported then.
        CollectionBusy: If another job is importing metadata.
    """
    inat24.localise_old_times(store.db, job)
    status = source.stat()
    stamp = f"{status.st_size}-{status.st_mtime_ns}"
    if inat24.imported_file(store.db) == stamp:
        report.notes.append(f"{source.name} was imported before.")
        return
    folder = store.cache_folder("import")
    scratch_path = folder / f"lists-{stamp}.db"
    busy = CollectionBusy(f"Another job is importing metadata into {store.folder}. Wait for it.")
    with exclusive(folder / "metadata.lock", busy), awake():
        with closing(MetadataScratch(scratch_path)) as scratch:
            can_resume = scratch.is_sorted()
        if not can_resume:
            _delete_scratch_files(folder)
            require_space(folder, space_needed(source), "The metadata")
        with closing(MetadataScratch(scratch_path)) as scratch:
            if not can_resume:
                _stage(scratch, source, job)
            _merge(scratch, store.db, report, job)
        inat24.mark_imported(store.db, stamp)
        _delete_scratch_files(folder)


def _delete_scratch_files(folder: Path) -> None:
    for path in folder.glob("*.db*"):
        path.unlink()


@contextmanager
def _json_in(stream: io.BufferedReader, source: Path) -> Iterator[IO[bytes]]:
    if not tar_stream.is_tar(stream):
        yield stream
        return
    for member, content in tar_stream.members(stream):
        if member.name.lower().endswith(".json"):
            yield content
            return
    raise InputError(f"{source} holds no JSON file. Choose train.json or train.json.tar.gz.")


class _ListWriter(Generic[T]):
    """Reads the entries of one of the file's lists, and saves them in batches."""

    def __init__(
        self, read: Callable[[JsonObject], T | None], save: Callable[[list[T]], None]
    ) -> None:
        self._read = read
        self._save = save
        self._waiting: list[T] = []

    def add(self, entry: JsonObject) -> None:
        """Take one entry, unless it is of no use."""
        record = self._read(entry)
        if record is not None:
            self._waiting.append(record)
        if len(self._waiting) == _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        """Save what is waiting."""
        self._save(self._waiting)
        self._waiting = []


def _stage(scratch: MetadataScratch, source: Path, job: Job) -> None:
    scratch.create_tables()
    writers: dict[str, _ListWriter[Any]] = {
        "images": _ListWriter(_image, scratch.add_images),
        "annotations": _ListWriter(_annotation, scratch.add_annotations),
        "categories": _ListWriter(_category, scratch.add_categories),
        "licenses": _ListWriter(_licence, scratch.add_licences),
    }
    stage = f"Reading {source.name}"
    with tar_stream.open_stream(source, stage, job) as stream, _json_in(stream, source) as content:
        for section, entry in records(content, str(source)):
            if section in writers:
                writers[section].add(entry)
    for writer in writers.values():
        writer.flush()
    if not scratch.has_named_images():
        raise InputError(f"{source} lists no images with a file_name. Choose iNat24's train.json.")
    job.begin("Sorting the metadata")
    scratch.sort(job)


class _Linker:
    """Gives images the ids that their licences and taxa have in the collection."""

    def __init__(self, scratch: MetadataScratch, db: Database) -> None:
        self._db = db
        self._taxa: dict[Identifier, int] = {}
        self._licences: dict[Identifier, int] = {}
        with db.transaction():
            for category in scratch.categories():
                self._taxa[category.id] = datasets.taxon_id(db, category.species, overwrite=True)
            for licence in scratch.licences():
                if name := licence.name or licence.url:
                    self._licences[licence.id] = datasets.licence_id(db, name, licence.url)

    def link(self, sorted_image: inat24.SortedImage) -> inat24.LinkedImage:
        """Look up an image's licence and taxon, and add any that the lists lack."""
        image, category_id = sorted_image
        if isinstance(image.licence, str) and image.licence not in self._licences:
            # A name stands in place of an id.
            self._licences[image.licence] = datasets.licence_id(self._db, image.licence, None)
        taxon_id = self._taxa.get(category_id)
        if taxon_id is None and (species := datasets.species_of(image.dataset_path or "")):
            taxon_id = datasets.taxon_id(self._db, species)
        return inat24.LinkedImage(image, self._licences.get(image.licence), taxon_id)


def _merge(scratch: MetadataScratch, db: Database, report: ImportReport, job: Job) -> None:
    linker = _Linker(scratch, db)
    total = scratch.image_count()
    progress = scratch.progress()
    job.begin("Importing the metadata", total, done=progress.images)
    while batch := scratch.images_after(progress.last_path, _BATCH_ROWS):
        with db.transaction():
            inat24.merge_images(db, map(linker.link, batch))
        last_path = batch[-1].image.dataset_path or ""
        progress = inat24.MergeProgress(last_path, progress.images + len(batch))
        scratch.save_progress(progress)
        job.advance(len(batch))
    report.described = progress.images
    if progress.images < total:
        left_out = wording.count(total - progress.images, "image")
        report.notes.append(f"{left_out} had no file_name, or repeated one, and were left out.")


def _image(entry: JsonObject) -> inat24.ImageRecord:
    name = _text(entry.get("file_name"))
    position = valid_position(entry.get("latitude"), entry.get("longitude"))
    latitude, longitude = position or (None, None)
    time = inat24.observation_time(entry.get("date"), position)
    return inat24.ImageRecord(
        inat_id=_identifier(entry.get("id")),
        dataset_path=datasets.path_key(name) if name else None,
        width=_whole_number(entry.get("width"), 1, _MAX_SIDE_PIXELS),
        height=_whole_number(entry.get("height"), 1, _MAX_SIDE_PIXELS),
        taken_at=time.taken_at,
        time_source=str(time.source) if time.source else None,
        utc_time=time.utc_time,
        latitude=latitude,
        longitude=longitude,
        uncertainty=_whole_number(entry.get("location_uncertainty"), 0, _MAX_UNCERTAINTY_METRES),
        rights_holder=_text(entry.get("rights_holder")),
        licence=_identifier(entry.get("license")),
    )


def _annotation(entry: JsonObject) -> inat24.AnnotationRecord:
    image_id = _identifier(entry.get("image_id"))
    return inat24.AnnotationRecord(image_id, _identifier(entry.get("category_id")))


def _category(entry: JsonObject) -> inat24.CategoryRecord | None:
    name = _text(entry.get("name"))
    if name is None:
        return None
    lineage = tuple(_text(entry.get(rank)) for rank in RANKS)
    species = DatasetSpecies(name, _text(entry.get("common_name")), lineage)
    return inat24.CategoryRecord(_identifier(entry.get("id")), species)


def _licence(entry: JsonObject) -> inat24.LicenceRecord:
    licence_id = _identifier(entry.get("id"))
    return inat24.LicenceRecord(licence_id, _text(entry.get("name")), _text(entry.get("url")))


def _text(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    return value.strip() or None


def _identifier(value: Any) -> Identifier:
    """Read an id, so that 7, 7.0 and "7" are one."""
    if type(value) is int:
        return value
    text = _text(value)
    if text and not (text.isascii() and text.isdigit() and len(text) <= _MAX_ID_DIGITS):
        return text
    return _whole_number(value, 0, _MAX_ID)


def _whole_number(value: Any, least: int, most: int) -> int | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return round(number) if least <= number <= most else None
