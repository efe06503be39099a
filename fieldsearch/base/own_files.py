"""Telling fieldsearch's own files from the user's: the parts of a collection, and exports."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

# An export that is not a table holds these words near its start, so that it can be known again.
EXPORT_MARK = "Exported by fieldsearch"

_DATABASES = ("collection.db", "studies.db", "thumbnails.db")
_FOLDERS = ("vectors", "cache", "backups")
# How much of each end of a file is read to recognise it.
_PEEK_BYTES = 16_384
_ZIP_START = b"PK\3\4"

# Columns that an exported table has always had. A table that has all of one line is ours.
_TABLE_SIGNATURES = (
    {"rank", "score", "id", "path", "uncertainty_m", "group_size", "query", "model", "index"},
    {"id", "path", "verdict", "judged_at", "judged_as", "rights_holder", "inat_id", "in_study"},
    {"by", "name", "label", "reviewed", "unseen", "trap_nights", "events_per_trap_night"},
    {"id", "path_then", "verdict", "judged_at", "judged_as", "action", "undone"},
    {"query_id", "hits_in_top_50", "index_recall", "uses_metadata", "numeric_precision"},
    {"Station", "DateTimeOriginal", "n_images", "scientific_name", "independence", "coverage"},
    {"species", "site", "records_per_100_trap_nights", "unidentified_events", "rate_is"},
)
# The same for a GeoJSON file, a benchmark run and a report that were written without the mark.
_TEXT_SIGNATURES = (
    (b'{"type": "FeatureCollection", "features": [', b'"judged_as": ', b'"in_study": '),
    (b'{"type": "FeatureCollection", "features": []}',),
    (b'"hits_in_top_50": ', b'"index_recall": '),
    (b"default-src 'none'; img-src data:;", b".quiet, figcaption { color: #565f5a; }"),
)
# A detection history, or its effort. camtrapR's own have no heading above the stations.
_OCCASIONS_HEADER = re.compile(rb"\xef\xbb\xbfStation,(o1|\d{4}-\d\d-\d\d)[-,o\d]*(\r\n|$)")
# Other programs write Darwin Core too, so ours is known by these columns, in this order.
_DARWIN_CORE_HEADER = (
    "occurrenceID,basisOfRecord,scientificName,eventDate,eventID,locationID,decimalLatitude,"
    "decimalLongitude,geodeticDatum,coordinateUncertaintyInMeters,vernacularName,kingdom,phylum,"
    "class,order,family,genus,occurrenceStatus,identifiedBy,dateIdentified,associatedMedia,"
    "license,rightsHolder,occurrenceRemarks,dynamicProperties,datasetName,dataGeneralizations,"
    "informationWithheld"
)


def collection_owning(path: Path) -> Path | None:
    """Return the collection that keeps, or would keep, one of its own files at `path`."""
    for folder in path.parents:
        name = path.relative_to(folder).parts[0].lower()
        is_reserved = name in _FOLDERS or name.startswith(_DATABASES)
        if is_reserved and _is_collection(folder):
            return folder
    return None


def is_export(path: Path, columns: Sequence[str] = ()) -> bool:
    """Tell from its content whether fieldsearch exported a file.

    Args:
        path: A regular file.
        columns: The header of the table that is about to be written, if it is a table.
    """
    start, end = _both_ends(path)
    if EXPORT_MARK.encode() in start:
        return True
    if start.startswith(_ZIP_START):  # A workbook has the mark as its archive's comment.
        return end.endswith(EXPORT_MARK.encode())
    for signature in _TEXT_SIGNATURES:
        if all(text in start or text in end for text in signature):
            return True
    if _OCCASIONS_HEADER.match(start):
        return True
    header = _header(start)
    if columns and header == list(columns):
        return True
    if ",".join(header).startswith(_DARWIN_CORE_HEADER):
        return True
    return any(signature <= set(header) for signature in _TABLE_SIGNATURES)


def _is_collection(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _DATABASES)


def _both_ends(path: Path) -> tuple[bytes, bytes]:
    with open(path, "rb") as file:
        start = file.read(_PEEK_BYTES)
        file.seek(max(0, path.stat().st_size - _PEEK_BYTES))
        return start, file.read(_PEEK_BYTES)


def _header(start: bytes) -> list[str]:
    lines = start.decode("utf-8-sig", "replace").splitlines()
    try:
        return next(csv.reader(lines[:1]), [])
    except csv.Error:
        return []
