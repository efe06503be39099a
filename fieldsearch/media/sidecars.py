"""Reading a sidecar: an XMP file, or the JSON that Google Takeout puts beside a photo."""

import json
from pathlib import Path
from typing import Any

from fieldsearch.base.times import is_utc, utc_from_epoch
from fieldsearch.media.metadata import Metadata, merged, valid_position
from fieldsearch.media.tags import xmp


def read_sidecar(path: Path) -> Metadata:
    """Read a sidecar. A JSON file that is not Takeout's says nothing.

    Raises:
        OSError: If the file cannot be read.
        ValueError: If it is damaged or too large, with the cause.
    """
    with open(path, "rb") as file:
        content = file.read(xmp.MAX_BYTES + 1)
    if len(content) > xmp.MAX_BYTES:
        raise ValueError("it is over 4 MB")
    if path.suffix.lower() == ".json":
        return _from_takeout(content)
    return _from_xmp(content)


def _from_xmp(content: bytes) -> Metadata:
    tags = xmp.parse_xmp(content)
    created_time = tags.created_time
    if created_time and is_utc(created_time):
        # It may be only a program's stamp, so no hour is worked out from it.
        created_time = created_time.partition("T")[0]
    facts = Metadata(
        position=tags.position,
        keywords=tags.keywords,
        sidecar_time=tags.shot_times[0] if tags.shot_times else None,
        second_sidecar_time=tags.shot_times[1] if len(tags.shot_times) > 1 else None,
        utc_time=tags.gps_time,
        created_time=created_time,
    )
    return merged([facts])


def _from_takeout(content: bytes) -> Metadata:
    try:
        record = json.loads(content)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    # Its creationTime is when the photo was uploaded.
    try:
        utc_time = utc_from_epoch(float(_member(record, "photoTakenTime", "timestamp")))
    except (TypeError, ValueError, OverflowError):
        utc_time = None
    position = None
    for place in ("geoData", "geoDataExif"):
        latitude = _member(record, place, "latitude")
        position = position or valid_position(latitude, _member(record, place, "longitude"))
    return Metadata(position=position, utc_time=utc_time)


def _member(record: Any, section: str, name: str) -> Any:
    members = record.get(section) if isinstance(record, dict) else None
    return members.get(name) if isinstance(members, dict) else None
