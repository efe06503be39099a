"""The facts about a project that Camtrap DP needs and that no photo tells."""

import json
import re
from dataclasses import asdict, dataclass, fields
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from fieldsearch.base.errors import QueryError
from fieldsearch.base.wording import printable
from fieldsearch.collection import Collection

SAMPLING_DESIGNS = {
    "simpleRandom": "At random",
    "systematicRandom": "On a regular grid",
    "clusteredRandom": "In clusters placed at random",
    "experimental": "To study an effect, not at random",
    "targeted": "Where particular species are likely",
    "opportunistic": "With no design",
}
CAPTURE_METHODS = {"activityDetection": "Set off by movement", "timeLapse": "At set times"}
# Those that GBIF accepts. Any other licence's identifier may be given too.
DATA_LICENCES = ("CC0-1.0", "CC-BY-4.0", "CC-BY-NC-4.0")
NEEDED = ("title", "contact", "sampling_design")
_SETTING = "camtrap_dp_project"
_OFFSET = re.compile(r"(?:utc|gmt)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")
_LICENCE = re.compile(r"[-a-zA-Z0-9._]*")


@dataclass(frozen=True)
class Project:
    """A camera-trap project. The first three are needed, and other texts may stay empty.

    Attributes:
        title: Its name.
        contact: The person to ask about the data.
        sampling_design: How the sites were chosen: a key of `SAMPLING_DESIGNS`.
        time_zone: That of the cameras' clocks: a name such as Europe/Oslo, or an offset such as
            +01:00 for clocks that ignore summer time. Empty for the zone of each site's position.
        email: The contact's.
        organization: The contact's.
        description: What the project is about.
        capture_method: "activityDetection" or "timeLapse".
        individual_animals: Whether individuals are marked or can be recognised.
        data_licence: The tables' licence, such as CC-BY-4.0. Give both licences or neither.
        media_licence: The pictures' licence.

    Raises:
        QueryError: A value is given and cannot be used.
    """

    title: str = ""
    contact: str = ""
    sampling_design: str = ""
    time_zone: str = ""
    email: str = ""
    organization: str = ""
    description: str = ""
    capture_method: str = "activityDetection"
    individual_animals: bool = False
    data_licence: str = ""
    media_licence: str = ""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            tidy = bool(value) if field.type is bool else printable(str(value or "").strip())
            object.__setattr__(self, field.name, tidy)
        if self.sampling_design:
            _require_choice("sampling design", self.sampling_design, SAMPLING_DESIGNS)
        _require_choice("capture method", self.capture_method, CAPTURE_METHODS)
        if self.time_zone:
            zone_named(self.time_zone)
        if self.email and not _EMAIL.fullmatch(self.email):
            raise QueryError(f"“{self.email}” is not an e-mail address. Correct it, or give none.")
        for licence in (self.data_licence, self.media_licence):
            if not _LICENCE.fullmatch(licence):
                raise QueryError(f"“{licence}” is not a licence's code. Give one like CC-BY-4.0.")

    def missing(self) -> list[str]:
        """Return the names of the fields that are needed and empty."""
        names = [name for name in NEEDED if not getattr(self, name)]
        if self.data_licence and not self.media_licence:
            names.append("media_licence")
        if self.media_licence and not self.data_licence:
            names.append("data_licence")
        return names


def saved_project(collection: Collection) -> Project:
    """Return the project that the collection was last exported with. At first it is empty."""
    return Project(**json.loads(collection.engine.store.setting(_SETTING) or "{}"))


def save_project(collection: Collection, project: Project) -> None:
    """Remember a project for the next export. Raises `CollectionError` if that is read-only."""
    collection.engine.store.set_setting(_SETTING, json.dumps(asdict(project)))


@cache
def zone_named(name: str) -> tzinfo:
    """Return the zone of a name such as Europe/Oslo, or of an offset, or raise `QueryError`."""
    if offset := _OFFSET.fullmatch(name.lower()):
        sign, hours, minutes = offset.groups("0")
        ahead = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-ahead if sign == "-" else ahead)
    spellings = {known.lower(): known for known in available_timezones()}
    if known := spellings.get(name.lower().replace(" ", "_")):
        return ZoneInfo(known)
    raise QueryError(
        f"“{name}” is not a time zone. Give a name like Europe/Oslo, or an offset like +01:00."
    )


def _require_choice(noun: str, value: str, choices: dict[str, str]) -> None:
    if value not in choices:
        raise QueryError(f"There is no {noun} “{value}”. Choose: {', '.join(choices)}.")
