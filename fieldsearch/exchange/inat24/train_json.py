"""Importing iNat24's `train.json`: taxonomy, dates, positions, licences and rights holders.

Its lists may come in any order, and they refer to each other. So they are first streamed into a
scratch database, and then merged into the collection in the order of their paths.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fieldsearch.base import wording
from fieldsearch.base.disk import exclusive, require_space
from fieldsearch.base.errors import CollectionBusy, CollectionError, InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.exchange import tar_stream
from fieldsearch.exchange.embeddings.embeddings_import import ImportReport
from fieldsearch.exchange.json_records import records
from fieldsearch.media.metadata import iso_time, valid_position
from fieldsearch.store import datasets
from fieldsearch.store.database import Database, Row
from fieldsearch.store.datasets import RANKS, Species
from fieldsearch.store.store import Store

_BATCH_ROWS = 25_000
_MAX_UNCERTAINTY_METRES = 20_000_000
_TABLES = {
    "images": "id, path, width, height, taken, latitude, longitude, uncertainty, holder, licence",
    "annotations": "image_id, category_id",
    "categories": f"id, name, common_name, {', '.join(f'[{rank}]' for rank in RANKS)}",
    "licenses": "id, name, url",
}
_FACTS = (
    *("inat_id", "dataset_path", "width", "height", "taken_at", "latitude", "longitude"),
    *("uncertainty", "rights_holder", "licence_id", "taxon_id"),
)
_MERGE = (
    f"INSERT INTO photos ({', '.join(_FACTS)}) VALUES ({', '.join('?' * len(_FACTS))}) "
    "ON CONFLICT (dataset_path) WHERE dataset_path IS NOT NULL DO UPDATE SET "
    + ", ".join(f"{n} = coalesce(excluded.{n}, {n})" for n in _FACTS if n != "dataset_path")
)


def import_metadata(store: Store, source: Path, report: ImportReport, job: Job) -> None:
    status = source.stat()
    stamp = f"{status.st_size}-{status.st_mtime_ns}"
    if store.setting("inat24_metadata") == stamp:
        report.notes.append(f"{source.name} was imported before.")
        return
    folder = store.cache_folder("import")
    busy = CollectionBusy(f"Another job is importing metadata into {store.folder}. Wait for it.")
    with exclusive(folder / "metadata.lock", busy), awake():
        scratch = _finished_scratch(folder / f"{stamp}.db")
        try:
            if scratch is None:
                _clear(folder)
                packed = source.suffix.lower() != ".json"
                require_space(folder, status.st_size * (10 if packed else 2), "The metadata")
                scratch = Database(folder / f"{stamp}.db", durable=False)
                _stage(scratch, source, job)
            _merge(scratch, store.db, report, job)
        finally:
            if scratch:
                scratch.close()
        store.set_setting("inat24_metadata", stamp)
        _clear(folder)


def _clear(folder: Path) -> None:
    for path in folder.glob("*.db*"):
        path.unlink()


def _finished_scratch(path: Path) -> Database | None:
    """The scratch database of an interrupted import, if it got as far as the merge."""
    scratch = Database(path, durable=False)
    try:
        if scratch.value("SELECT 1 FROM sqlite_master WHERE name = 'progress'"):
            return scratch
    except CollectionError:
        pass
    scratch.close()
    return None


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


def _stage(scratch: Database, source: Path, job: Job) -> None:
    for table, columns in _TABLES.items():
        scratch.run(f"CREATE TABLE {table} ({columns})")
    waiting: dict[str, list[Row]] = {table: [] for table in _TABLES}

    def flush(table: str) -> None:
        marks = ", ".join("?" * len(_TABLES[table].split(",")))
        scratch.run_many(f"INSERT INTO {table} VALUES ({marks})", waiting[table])
        waiting[table].clear()

    stage = f"Reading {source.name}"
    with tar_stream.open_stream(source, stage, job) as stream, _json_in(stream, source) as content:
        for section, record in records(content, str(source)):
            if section in _READERS:
                waiting[section].append(_READERS[section](record))
                if len(waiting[section]) == _BATCH_ROWS:
                    flush(section)
    for table in _TABLES:
        flush(table)
    if not scratch.value("SELECT 1 FROM images WHERE path IS NOT NULL LIMIT 1"):
        raise InputError(f"{source} lists no images with a file_name. Choose iNat24's train.json.")
    job.begin("Sorting the metadata")
    with scratch.transaction():
        scratch.run("CREATE INDEX by_path ON images (path)")
        job.check()
        scratch.run("CREATE INDEX by_image ON annotations (image_id, category_id)")
        scratch.run("CREATE TABLE progress AS SELECT '' AS path, 0 AS done")


def _merge(scratch: Database, db: Database, report: ImportReport, job: Job) -> None:
    with db.transaction():
        taxa = {
            row[0]: datasets.taxon_id(db, Species(row[1], row[2], row[3:]), overwrite=True)
            for row in scratch.rows("SELECT * FROM categories WHERE name IS NOT NULL")
        }
        licences = {
            number: datasets.licence_id(db, name or url, url)
            for number, name, url in scratch.rows("SELECT * FROM licenses")
            if name or url
        }

    def taxon_of(path: str, category: int | str | None) -> int | None:
        if category in taxa:
            return taxa[category]
        species = datasets.species_of(path)
        return datasets.taxon_id(db, species) if species else None

    def licence_of(licence: int | str | None) -> int | None:
        if isinstance(licence, str) and licence not in licences:  # A name in place of an id.
            licences[licence] = datasets.licence_id(db, licence, None)
        return licences.get(licence)

    total = scratch.value("SELECT max(rowid) FROM images")
    [(last, done)] = scratch.rows("SELECT * FROM progress")
    job.begin("Importing the metadata", total, done=done)
    while rows := scratch.rows(
        "SELECT *, (SELECT category_id FROM annotations WHERE image_id = images.id) FROM images "
        "WHERE path > ? GROUP BY path ORDER BY path LIMIT ?",
        *(last, _BATCH_ROWS),
    ):
        with db.transaction():
            db.run_many(_MERGE, [(*r[:-2], licence_of(r[-2]), taxon_of(r[1], r[-1])) for r in rows])
        last, done = rows[-1][1], done + len(rows)
        scratch.run("UPDATE progress SET path = ?, done = ?", last, done)
        job.advance(len(rows))
    report.described = done
    if done < total:
        left_out = wording.count(total - done, "image")
        report.notes.append(f"{left_out} had no file_name, or repeated one, and were left out.")


def _text(value: Any) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None


def _identifier(value: Any) -> int | str | None:
    """7, 7.0 and "7" are one id."""
    if type(value) is int:
        return value
    text = _text(value)
    if text and not (text.isascii() and text.isdigit() and len(text) < 19):
        return text
    return _whole(value, 0, 2**62)


def _whole(value: Any, least: int, most: int) -> int | None:
    try:
        return round(number) if least <= (number := float(value)) <= most else None
    except (TypeError, ValueError):
        return None


def _image(record: dict[str, Any]) -> Row:
    get = record.get
    name = _text(get("file_name"))
    return (
        _identifier(get("id")),
        name and datasets.path_key(name),
        _whole(get("width"), 1, 2**31),
        _whole(get("height"), 1, 2**31),
        iso_time(get("date")),
        *(valid_position(get("latitude"), get("longitude")) or (None, None)),
        _whole(get("location_uncertainty"), 0, _MAX_UNCERTAINTY_METRES),
        _text(get("rights_holder")),
        _identifier(get("license")),
    )


def _named(*texts: str) -> Callable[[dict[str, Any]], Row]:
    return lambda record: (_identifier(record.get("id")), *(_text(record.get(n)) for n in texts))


_READERS: dict[str, Callable[[dict[str, Any]], Row]] = {
    "images": _image,
    "annotations": lambda r: (_identifier(r.get("image_id")), _identifier(r.get("category_id"))),
    "categories": _named("name", "common_name", *RANKS),
    "licenses": _named("name", "url"),
}
