"""What a file, its name and its sidecars say about a photo, and how these are combined."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from fieldsearch.base.times import (
    PhotoTime,
    Position,
    TimeClues,
    has_hour,
    in_zone_of_clock,
    is_utc,
    iso_time,
    settle_time,
    without_offset,
)
from fieldsearch.media.name_times import time_in_name

_MAX_KEYWORDS = 1000
# About a centimetre.
_POSITION_DECIMALS = 7


@dataclass(frozen=True)
class Metadata:
    """The facts about one photo. Whatever is unknown is None, and times are in ISO 8601."""

    # The camera's clock, from the tags inside the file. `settled_time` gives the time to show.
    taken_at: str | None = None
    position: Position | None = None
    camera: str | None = None
    keywords: tuple[str, ...] = ()
    serial: str | None = None
    # The other sources of time, which `TimeClues` describes.
    sidecar_time: str | None = None
    name_time: str | None = None
    utc_time: str | None = None
    created_time: str | None = None
    # A sidecar's other date of the shot, if it has two. `describe_file` chooses between them.
    second_sidecar_time: str | None = None
    # A clip's stamp that may be the camera's clock or UTC. `describe_file` decides which.
    unzoned_time: str | None = None
    neighbours_time: str | None = None
    # What a Live Photo and its clip have in common.
    live_photo_id: str | None = None

    def time_clues(self) -> TimeClues:
        """Return what each source says about the time."""
        return TimeClues(
            sidecar=iso_time(self.sidecar_time),
            camera=iso_time(self.taken_at),  # Format 5 stored impossible offsets.
            file_name=self.name_time,
            utc=self.utc_time,
            neighbours=self.neighbours_time,
            file_created=self.created_time,
        )

    def settled_time(self) -> PhotoTime:
        """Return the photo's own time, before any site or import is laid over it."""
        return settle_time(self.time_clues(), self.position)

    def to_text(self) -> str:
        """Return the known facts as JSON, for storing."""
        return json.dumps(_known_facts(self))

    @classmethod
    def from_text(cls, text: str) -> "Metadata":
        """Read what `to_text` wrote."""
        facts: dict[str, Any] = json.loads(text)
        for name, value in facts.items():
            if isinstance(value, list):
                facts[name] = tuple(value)
        return cls(**facts)


def merged(sources: Sequence[Metadata]) -> Metadata:
    """Take each fact from the first source that has it, and the keywords of all."""
    facts: dict[str, Any] = {}
    for source in reversed(sources):
        facts |= _known_facts(source)
    keywords = dict.fromkeys(word for source in sources for word in source.keywords if word)
    facts["keywords"] = tuple(keywords)[:_MAX_KEYWORDS]
    return Metadata(**facts)


def describe_file(name: str, own: Metadata, sidecars: Sequence[Metadata] = ()) -> Metadata:
    """Combine a file's own tags with what its sidecars and its name say.

    Args:
        name: The file's name, without its folders.
        own: The tags inside the file.
        sidecars: The tags of its sidecars, the most trusted first. Their keywords replace the
            file's own, since a program that writes sidecars removes keywords only there.
    """
    time = time_in_name(name)
    from_name = Metadata(utc_time=time) if is_utc(time) else Metadata(name_time=time)
    if own.unzoned_time:
        own = _with_stamp_placed(own, name, time)
    beside = merged(sidecars)
    tags = merged([beside, own, from_name])
    sidecar_time = beside.sidecar_time
    if (
        sidecar_time
        and own.taken_at
        and without_offset(sidecar_time) == without_offset(own.taken_at)
    ):
        # Some programs correct only one of the two, and leave the camera's in the other.
        sidecar_time = beside.second_sidecar_time or sidecar_time
    return replace(
        tags,
        keywords=beside.keywords or tags.keywords,
        sidecar_time=sidecar_time,
        second_sidecar_time=None,
    )


def _with_stamp_placed(own: Metadata, name: str, name_time: str | None) -> Metadata:
    """Decide whether a clip's stamp is the camera's clock or UTC.

    The formats define it as UTC, which phones and computers write. A camera that knows no zone can
    only write its clock. A time in the name shows which it is. Failing that, such cameras are told
    by their suffixes, which are in capitals as the standard for memory cards demands.
    """
    in_utc = iso_time(f"{own.unzoned_time}Z")
    if is_utc(name_time):
        return replace(own, utc_time=in_utc)
    if in_utc and name_time and has_hour(name_time):
        zoned = in_zone_of_clock(in_utc, without_offset(name_time))
        if not is_utc(zoned):
            return replace(own, utc_time=in_utc, name_time=zoned)
        return replace(own, taken_at=own.unzoned_time)
    if PurePath(name).suffix.isupper():
        return replace(own, taken_at=own.unzoned_time)
    return replace(own, utc_time=in_utc)


def valid_position(latitude: Any, longitude: Any) -> Position | None:
    """Return a position if it is on Earth. Cameras without a fix write 0, 0, which gives None."""
    try:
        north = round(float(latitude), _POSITION_DECIMALS)
        east = round(float(longitude), _POSITION_DECIMALS)
    except (TypeError, ValueError, OverflowError):
        return None
    on_earth = abs(north) <= 90 and abs(east) <= 180
    return (north, east) if on_earth and (north or east) else None


def _known_facts(metadata: Metadata) -> dict[str, Any]:
    return {name: value for name, value in vars(metadata).items() if value}
