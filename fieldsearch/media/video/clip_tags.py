"""The time, position and camera that are written inside a clip's own file."""

import re
import struct
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from fieldsearch.base.times import (
    Position,
    has_hour,
    is_utc,
    iso_time,
    utc_from_epoch,
    without_offset,
)
from fieldsearch.media.metadata import Metadata, merged, valid_position
from fieldsearch.media.tags.embedded import camera_name

_APPLE = "com.apple.quicktime."
# In the names or values of tags, the signs of a device or program that knows its zone.
_KNOWS_ITS_ZONE = re.compile(
    r"com\.android|com\.apple|core media|xavc|\bdji|handbrake|adobe|mainconcept|google", re.I
)
# An unset stamp is zero, which reads as the start of 1601, 1904 or 1970.
_FIRST_SET_YEAR = "1971"
# ISO 6709 has degrees, and then perhaps minutes and seconds, with no sign between them.
_ISO_6709 = re.compile(
    r"(?P<north>[-+]\d\d?(?:\d\d){0,2}(?:\.\d+)?)(?P<east>[-+]\d{1,3}(?:\d\d){0,2}(?:\.\d+)?)"
)

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_CREATED = struct.Struct("<48xQ")  # In ten-millionths of a second since 1601.
_SECONDS_FROM_1601_TO_1970 = 11_644_473_600

# A camcorder's AVCHD has records of five bytes inside its frames: a tag and its value.
_AVCHD_SIGNATURE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_AVCHD_RECORD_BYTES = 5
_AVCHD_YEAR_AND_MONTH = 0x18
_AVCHD_DAY_AND_CLOCK = 0x19


def read_clip_tags(
    container: Mapping[str, str], stream: Mapping[str, str], head: bytes, first_packet: bytes
) -> Metadata:
    """Gather what a clip says about itself.

    Args:
        container: The file's tags, as FFmpeg names them.
        stream: Those of its video stream.
        head: The start of the file.
        first_packet: The first frame, as it is stored.
    """
    tags = {name.lower(): value.strip() for name, value in {**stream, **container}.items()}
    make = _first(tags, f"{_APPLE}make", "com.android.manufacturer", "make", "maker")
    model = _first(tags, f"{_APPLE}model", "com.android.model", "model")
    keywords = _first(tags, f"{_APPLE}keywords", "keywords").split(",")
    facts = Metadata(
        taken_at=_local_time(tags) or _avchd_time(first_packet),
        position=_position(_first(tags, f"{_APPLE}location.iso6709", "location")),
        camera=camera_name(make, model),
        keywords=tuple(word.strip() for word in keywords),
        live_photo_id=tags.get(f"{_APPLE}content.identifier"),
    )
    stamp = _set_time(tags.get("creation_time")) or _asf_time(head)
    if stamp and has_hour(stamp) and not has_hour(facts.taken_at):
        # The stream's own tags count too, where the file's have the same names.
        written = " ".join([*tags, *tags.values(), *stream.values()])
        if facts.position or _KNOWS_ITS_ZONE.search(written):
            facts = replace(facts, utc_time=stamp)
        else:
            facts = replace(facts, unzoned_time=without_offset(stamp))
    return merged([facts])


def _first(tags: Mapping[str, str], *names: str) -> str:
    return next((tags[name] for name in names if tags.get(name)), "")


def _set_time(written: str | None) -> str | None:
    time = iso_time(written)
    return time if time and time >= _FIRST_SET_YEAR else None


def _local_time(tags: Mapping[str, str]) -> str | None:
    """Return the clock at the camera, from a tag that is sure to hold it."""
    written = tags.get(f"{_APPLE}creationdate", "")
    # Its +0000 is a real zone, as in Britain in winter. A Z is an exporter's UTC.
    if _set_time(written) and not written.endswith("Z"):
        return iso_time(written)
    stamp = _set_time(tags.get("creation_time"))
    offset = tags.get("com.samsung.android.utc_offset")
    if stamp and is_utc(stamp) and offset:
        in_that_zone = iso_time(without_offset(stamp) + offset) or stamp
        if zone := datetime.fromisoformat(in_that_zone).tzinfo:
            return datetime.fromisoformat(stamp).astimezone(zone).isoformat()
    # An AVI's IDIT and ICRD have no zone, and QuickTime's date has the camera's own.
    for time in (stamp, _set_time(tags.get("date"))):
        if has_hour(time) and not is_utc(time):
            return time
    return None


def _asf_time(head: bytes) -> str | None:
    start = head.find(_ASF_FILE_PROPERTIES)
    if start < 0 or len(head) < start + _ASF_CREATED.size:
        return None
    (ticks,) = _ASF_CREATED.unpack_from(head, start)
    return _set_time(utc_from_epoch(ticks // 10**7 - _SECONDS_FROM_1601_TO_1970))


def _avchd_time(packet: bytes) -> str | None:
    # H.264 puts a 3 after two zeros wherever they could be taken for the start of a unit.
    content = packet.partition(_AVCHD_SIGNATURE)[2].replace(b"\0\0\3", b"\0\0")
    if not content:
        return None
    records: dict[int, bytes] = {}
    for number in range(content[0]):
        start = 1 + number * _AVCHD_RECORD_BYTES
        if record := content[start : start + _AVCHD_RECORD_BYTES]:
            records.setdefault(record[0], record[1:])
    # Each half of a byte is a decimal digit. The first byte is the zone, which is seldom set.
    month = records.get(_AVCHD_YEAR_AND_MONTH, b"")[1:].hex()
    day = records.get(_AVCHD_DAY_AND_CLOCK, b"").hex()
    return _set_time(f"{month[:4]}-{month[4:]}-{day[:2]} {day[2:4]}:{day[4:6]}:{day[6:]}")


def _position(written: str) -> Position | None:
    match = _ISO_6709.match(written)
    if not match:
        return None
    return valid_position(_degrees(match["north"], 2), _degrees(match["east"], 3))


def _degrees(written: str, degree_digits: int) -> float:
    """Read a sign and then degrees, degrees and minutes, or degrees, minutes and seconds."""
    whole_digits = len(written[1:].partition(".")[0])
    number = abs(float(written))
    fraction = 0.0
    for _ in range(max(whole_digits - degree_digits, 0) // 2):
        number, sixtieths = divmod(number, 100)
        fraction = (sixtieths + fraction) / 60
    return -(number + fraction) if written.startswith("-") else number + fraction
