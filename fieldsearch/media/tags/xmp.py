"""The times, position and keywords in an XMP packet, from inside a file or from a sidecar."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fieldsearch.base.times import Position, has_hour, is_utc, iso_time
from fieldsearch.media.metadata import valid_position

MAX_BYTES = 4_000_000
_MAX_DEPTH = 64
_NUMBER = r"\d+(?:\.\d+)?(?:/\d+)?"
# The standard has "57,6.5N" and "57,6,30N". Programs also write "-57.108" and "57° 6' 30\" N".
_ANGLE = re.compile(
    rf"(?P<before>[-+NSEW]?)\s*(?P<degrees>{_NUMBER})"
    rf"(?:(?:\s*(?:,|°|deg)\s*|\s+)(?P<minutes>{_NUMBER})"
    rf"(?:(?:\s*[,'\N{{PRIME}}]\s*|\s+)(?P<seconds>{_NUMBER}))?)?"
    r"[\s°'\"\N{PRIME}\N{DOUBLE PRIME}]*(?P<after>[NSEW]?)[a-z]*",
    re.IGNORECASE,
)
_DECIMAL_COMMA = re.compile(r"([-+]?\d+),(\d{3,}\s*[NSEW]?)")
# Properties are matched by their names in lower case, whatever their namespaces.
_LATITUDES = ("gpslatitude", "latitude", "decimallatitude")
_LONGITUDES = ("gpslongitude", "gpslongtitude", "longitude", "decimallongitude")  # DJI's spelling.
# Each list of keywords, and what parts the levels of a tree in it.
_KEYWORD_LISTS = {
    "subject": "|",  # Dublin Core, which all programs write.
    "hierarchicalsubject": "|",  # Lightroom, Bridge, Capture One, darktable.
    "tagslist": "/",  # digiKam.
    "lastkeywordxmp": "/",  # Windows.
    "catalogsets": "|",  # Media Pro.
}
# darktable files its own bookkeeping under this keyword.
_BOOKKEEPING = "darktable|"
_ACDSEE_CATEGORY = re.compile(r"<Category\b[^>]*>([^<]+)")


@dataclass(frozen=True)
class XmpTags:
    """What a packet says. Times are as `iso_time` spells them."""

    # DateTimeOriginal and DateCreated, which both mean the shot. The best comes first.
    shot_times: tuple[str, ...] = ()
    # CreateDate, which means the file.
    created_time: str | None = None
    gps_time: str | None = None
    position: Position | None = None
    keywords: tuple[str, ...] = ()
    make: str = ""
    model: str = ""
    serial: str = ""


class _Properties:
    """The values of the properties that some elements have, as attributes or as children."""

    def __init__(self, owners: list[Element]) -> None:
        self._attributes: dict[str, list[str]] = {}
        self._children: dict[str, list[Element]] = {}
        for owner in owners:
            for name, value in owner.items():
                self._attributes.setdefault(_plain_name(name), []).append(value)
            for child in owner:
                self._children.setdefault(_plain_name(child.tag), []).append(child)

    def values(self, name: str) -> list[str]:
        """Return a property's value, or the items of its list."""
        texts = list(self._attributes.get(name, []))
        for child in self._children.get(name, []):
            texts += child.itertext()
        return [text.strip() for text in texts if text.strip()]

    def first(self, *names: str) -> str:
        """Return the value of the first of these properties that has one."""
        return next((value for name in names for value in self.values(name)), "")

    def within(self, name: str) -> "_Properties":
        """Return the fields of a structure, at any depth."""
        return _Properties([part for top in self._children.get(name, []) for part in top.iter()])


def parse_xmp(packet: bytes) -> XmpTags:
    """Read a packet in UTF-8, UTF-16 or UTF-32. An impossible value costs only itself.

    Raises:
        ValueError: If it is not XML, or is too large or too deeply nested, with the cause.
    """
    document = _parse_xml(packet)
    # Deeper descriptions are of other things, such as the files that a composite was made from.
    roots = [element for element in document.iter() if _plain_name(element.tag) == "rdf"]
    properties = _Properties(list(roots[0]) if roots else list(document.iter()))
    written = properties.values("datetimeoriginal") + properties.values("datecreated")
    shot_times = [time for time in map(iso_time, written) if time]
    gps_time = iso_time(properties.first("gpstimestamp", "gpsdatetime"))
    return XmpTags(
        shot_times=tuple(sorted(shot_times, key=lambda time: not has_hour(time))),
        created_time=iso_time(properties.first("createdate", "datetimedigitized")),
        gps_time=gps_time if is_utc(gps_time) else None,
        position=_position(properties) or _position(properties.within("locationcreated")),
        keywords=tuple(dict.fromkeys(filter(_is_legible, _keywords(properties)))),
        make=properties.first("make"),
        model=properties.first("model"),
        serial=properties.first("bodyserialnumber", "serialnumber"),
    )


def _parse_xml(packet: bytes) -> Element:
    if len(packet) > MAX_BYTES:
        raise ValueError("it is over 4 MB")
    text = packet.decode(json.detect_encoding(packet), "replace")
    if "<!DOCTYPE" in text or "<" not in text:
        raise ValueError("it is not XMP")
    try:
        document = ElementTree.fromstring(text[text.index("<") : text.rfind(">") + 1])
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from None
    level = [document]
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise ValueError(f"it is nested over {_MAX_DEPTH} deep")
    return document


def _plain_name(name: str) -> str:
    return name.rpartition("}")[2].lower()


def _position(properties: _Properties) -> Position | None:
    latitude = _degrees(properties.first(*_LATITUDES), properties.first("gpslatituderef"))
    longitude = _degrees(properties.first(*_LONGITUDES), properties.first("gpslongituderef"))
    return valid_position(latitude, longitude)


def _degrees(written: str, reference: str) -> float | None:
    """Read an angle, whose side is given by a sign, a letter or a property of its own."""
    if decimal := _DECIMAL_COMMA.fullmatch(written):
        written = f"{decimal[1]}.{decimal[2]}"
    match = _ANGLE.fullmatch(written)
    if not match:
        return None
    try:
        minutes = _fraction(match["minutes"] or "0")
        seconds = _fraction(match["seconds"] or "0")
        angle = _fraction(match["degrees"]) + minutes / 60 + seconds / 3600
    except ZeroDivisionError:
        return None
    if minutes > 60 or seconds > 60:
        return None
    side = match["after"] or match["before"].lstrip("+") or reference[:1]
    is_negative = match["before"] == "-" or side.upper() in ("S", "W")
    return -angle if is_negative else angle


def _fraction(written: str) -> float:
    numerator, _, denominator = written.partition("/")
    return float(numerator) / float(denominator or 1)


def _keywords(properties: _Properties) -> Iterator[str]:
    """Yield the plain keywords, and each level of each program's tree."""
    for name, separator in _KEYWORD_LISTS.items():
        for path in properties.values(name):
            if not path.startswith(_BOOKKEEPING):
                yield from (level.strip() for level in path.split(separator))
    # The Metadata Working Group's tree is a structure, and ACDSee's is XML inside a text.
    yield from properties.within("keywords").values("keyword")
    for category in _ACDSEE_CATEGORY.findall(properties.first("categories")):
        yield html.unescape(category).strip()


def _is_legible(keyword: str) -> bool:
    return bool(keyword) and "\N{REPLACEMENT CHARACTER}" not in keyword
