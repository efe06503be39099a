"""Date, position, camera and keywords, from EXIF, XMP, IPTC, maker notes and sidecars."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import ExifTags, Image, IptcImagePlugin

from fieldsearch.base.times import PhotoTime, TimeClues, is_utc, settle_time
from fieldsearch.base.times import iso_time as iso_time
from fieldsearch.media import maker_notes
from fieldsearch.media.name_times import time_in_name

_MAX_XMP_BYTES, _MAX_XMP_DEPTH = 4_000_000, 64
_XMP_DEGREES = re.compile(r"(\d+),(\d+(?:\.\d+)?)(?:,(\d+(?:\.\d+)?))?([NSEW])")
_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME = (2, 25), (2, 55), (2, 60)
_MAX_KEYWORDS = 1000
_Tag, _Gps = ExifTags.Base, ExifTags.GPS


@dataclass(frozen=True)
class Metadata:
    taken_at: str | None = None
    position: tuple[float, float] | None = None
    camera: str | None = None
    keywords: tuple[str, ...] = ()
    serial: str | None = None
    sidecar_time: str | None = None
    name_time: str | None = None
    utc_time: str | None = None
    created_time: str | None = None

    def time_clues(self) -> TimeClues:
        """Return what each source says about the time."""
        return TimeClues(
            sidecar=self.sidecar_time,
            camera=self.taken_at,
            file_name=self.name_time,
            utc=self.utc_time,
            file_created=self.created_time,
        )

    def settled_time(self) -> PhotoTime:
        """Return the photo's own time, before any site or import is laid over it."""
        return settle_time(self.time_clues(), self.position)

    def to_text(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})

    @classmethod
    def from_text(cls, text: str) -> "Metadata":
        read: dict[str, Any] = json.loads(text)
        read |= {name: tuple(value) for name, value in read.items() if isinstance(value, list)}
        return cls(**read)


def merged(sources: Sequence[Metadata]) -> Metadata:
    """Each fact from the first that has it, and the keywords of all."""
    first: dict[str, Any] = {}
    for each in reversed(sources):
        first |= {name: value for name, value in vars(each).items() if value}
    words = dict.fromkeys(word for each in sources for word in each.keywords if word)
    first["keywords"] = tuple(words)[:_MAX_KEYWORDS]
    return Metadata(**first)


def describe_file(name: str, own: Metadata, sidecars: Sequence[Metadata] = ()) -> Metadata:
    """Combine a file's own tags with what its sidecars and its name say."""
    time = time_in_name(name)
    from_name = Metadata(utc_time=time) if is_utc(time) else Metadata(name_time=time)
    beside = merged(sidecars)
    tags = merged([beside, own, from_name])
    return replace(tags, keywords=beside.keywords or tags.keywords)


def read_sidecar(path: Path) -> Metadata:
    """Raises `OSError` or `ValueError`, with the cause."""
    with open(path, "rb") as file:
        packet = file.read(_MAX_XMP_BYTES + 1)
    if packet.startswith((b"\xff\xfe", b"\xfe\xff")):
        packet = packet.decode("utf-16").encode()
    try:
        tags = merged([_parse_xmp(packet)])
        return replace(tags, taken_at=None, sidecar_time=tags.taken_at)
    except (ElementTree.ParseError, LookupError, OverflowError) as error:
        raise ValueError(str(error)) from None


def valid_position(latitude: Any, longitude: Any) -> tuple[float, float] | None:
    """Cameras without a fix write 0, 0, which is therefore unknown."""
    try:
        position = (round(float(latitude), 7), round(float(longitude), 7))
    except (TypeError, ValueError, OverflowError):
        return None
    on_earth = abs(position[0]) <= 90 and abs(position[1]) <= 180
    return position if on_earth and position != (0, 0) else None


def read_metadata(source: Image.Image | bytes) -> Metadata:
    """Read an opened picture, or a RAW file that is laid out as a TIFF. Never raises."""
    readers: list[Callable[[Any], Metadata]] = [_from_exif]
    if isinstance(source, Image.Image):
        readers += [_from_xmp, _from_iptc, _from_picture_info]
    found = []
    for reader in readers:
        try:
            found.append(reader(source))
        except Exception:  # One broken block must cost neither the others nor the picture.
            continue
    tags = merged(found)
    # XMP may know the zone of a time that EXIF gives without one.
    fuller = [t for each in found if (t := each.taken_at) and t.startswith(tags.taken_at or "")]
    return replace(tags, taken_at=max(fuller, key=len, default=None))


def _text(value: object) -> str:
    """Tags hold UTF-8 or a Windows code page, and Pillow reads both as Latin-1."""
    if not isinstance(value, str | bytes):
        return ""
    raw = value if isinstance(value, bytes) else value.encode("latin-1", "replace")
    raw = raw.partition(b"\0")[0].strip()
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def _from_exif(source: Image.Image | bytes) -> Metadata:
    if isinstance(source, bytes):
        exif = Image.Exif()
        exif.load(source)
    else:
        exif = source.getexif()
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    times = (
        iso_time(_text(tags.get(time)) + _text(tags.get(offset)))
        for time, offset in (
            (_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal),
            (_Tag.DateTimeDigitized, _Tag.OffsetTimeDigitized),
        )
    )
    make, model = _text(tags.get(_Tag.Make)), _text(tags.get(_Tag.Model))
    if model.upper() == "CUDDEBACK":  # It writes the two the wrong way round.
        make, model = model, make
    named_twice = make and model.lower().startswith(make.lower().split()[0])
    camera = model if named_twice else f"{make} {model}".strip()
    position = _exif_position(exif.get_ifd(ExifTags.IFD.GPSInfo))
    note = maker_notes.reconyx(tags.get(_Tag.MakerNote))
    taken_at = next(filter(None, times), None) or iso_time(note.time)
    serial = _text(tags.get(_Tag.BodySerialNumber)) or note.serial
    return Metadata(taken_at, position, camera or note.camera, serial=serial)


def _exif_position(gps: Mapping[int, Any]) -> tuple[float, float] | None:
    def degrees(value: int, reference: int) -> float:
        parts = gps[value] if isinstance(gps[value], tuple) else (gps[value],)
        angle = sum(float(part) / 60**place for place, part in enumerate(parts))
        return float(-angle if _text(gps.get(reference)).upper()[:1] in ("S", "W") else angle)

    try:
        latitude = degrees(_Gps.GPSLatitude, _Gps.GPSLatitudeRef)
        return valid_position(latitude, degrees(_Gps.GPSLongitude, _Gps.GPSLongitudeRef))
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None


def _from_xmp(image: Image.Image) -> Metadata:
    packet = image.info.get("xmp") or b""
    return _parse_xmp(packet.encode() if isinstance(packet, str) else packet)


def _parse_xmp(packet: bytes) -> Metadata:
    if len(packet) > _MAX_XMP_BYTES or b"<!DOCTYPE" in packet or b">" not in packet:
        raise ValueError("it is not XMP, or is over 4 MB")
    text = packet[packet.index(b"<") : packet.rindex(b">") + 1].decode(errors="replace")
    document = ElementTree.fromstring(text)
    if _depth(document) > _MAX_XMP_DEPTH:
        raise ValueError(f"it is nested over {_MAX_XMP_DEPTH} deep")

    def values(name: str) -> Iterator[str]:
        for element in document.iter():
            if element.tag.endswith("}" + name):
                yield from filter(None, (text.strip() for text in element.itertext()))
            yield from (value for key, value in element.items() if key.endswith("}" + name))

    def degrees(name: str) -> float | None:
        match = _XMP_DEGREES.fullmatch(next(values(name), ""))
        if not match:
            return None
        angle = int(match[1]) + float(match[2]) / 60 + float(match[3] or 0) / 3600
        return -angle if match[4] in "SW" else angle

    names = ("DateTimeOriginal", "CreateDate", "DateCreated")
    times = (iso_time(value) for name in names for value in values(name))
    position = valid_position(degrees("GPSLatitude"), degrees("GPSLongitude"))
    return Metadata(next(filter(None, times), None), position, None, tuple(values("subject")))


def _depth(document: ElementTree.Element) -> int:
    level, depth = [document], 0
    while level:
        level, depth = [child for element in level for child in element], depth + 1
    return depth


def _from_iptc(image: Image.Image) -> Metadata:
    tags = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    words, written = tags.get(_IPTC_KEYWORDS, []), _text(tags.get(_IPTC_DATE))
    written = re.sub(r"^(\d{4})(\d\d)", r"\1-\2-", written)
    written += re.sub(r"^(\d\d)(\d\d)", r" \1:\2:", _text(tags.get(_IPTC_TIME)))
    keywords = tuple(map(_text, [words] if isinstance(words, bytes) else words))
    return Metadata(iso_time(written), keywords=keywords)


def _from_picture_info(image: Image.Image) -> Metadata:
    segment = getattr(image, "app", {}).get("APP12", b"")
    return Metadata(iso_time(maker_notes.picture_info(segment).time))
