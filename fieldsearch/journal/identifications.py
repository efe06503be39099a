"""What an identification is: who saw how many of which species, on a photo or in an event."""

from dataclasses import dataclass
from typing import Any

from fieldsearch.store.survey.species import Species

SEXES = ("female", "male")
LIFE_STAGES = ("adult", "subadult", "juvenile")


@dataclass(frozen=True)
class Sighting:
    """Some animals of one species.

    Attributes:
        species: The species, or blank, person, vehicle or unidentified.
        count: How many. It is 0 for a blank.
        sex: "female" or "male", if known.
        life_stage: "adult", "subadult" or "juvenile", if known.
    """

    species: Species
    count: int = 1
    sex: str | None = None
    life_stage: str | None = None

    def describe(self) -> str:
        """Put it in words, such as "red deer (2 adult female)"."""
        details = [str(self.count)] if self.count > 1 else []
        details += [detail for detail in (self.life_stage, self.sex) if detail]
        return f"{self.species.name} ({' '.join(details)})" if details else self.species.name

    def to_json(self) -> dict[str, Any]:
        """Return its fields, with the species by its names."""
        return {
            "species": self.species.name,
            "scientific_name": self.species.scientific_name or None,
            "count": self.count,
            "sex": self.sex,
            "life_stage": self.life_stage,
        }


@dataclass(frozen=True)
class Identification:
    """What a reviewer said of one photo, or of one event as a whole.

    Attributes:
        id: Its number, which rises with time.
        sightings: What was there. In the history, none means that the photos were cleared.
        photo_ids: The photo, or those frames of the event on which it stands.
        seen_photo_ids: Those of them that the reviewer named. Any other frame may be empty.
        of_event: Whether it is the event's, and so one observation however many frames it has.
        reviewer: Who made it.
        time: When, in ISO 8601.
        action: The number of the keypress or command that made it.
        stands: False in the history, for one that was undone.
    """

    id: int
    sightings: tuple[Sighting, ...]
    photo_ids: tuple[int, ...]
    seen_photo_ids: tuple[int, ...]
    of_event: bool
    reviewer: str
    time: str
    action: int
    stands: bool = True

    def describe(self) -> str:
        """Put its sightings in words, such as "red deer (2), red fox"."""
        return ", ".join(sighting.describe() for sighting in self.sightings) or "cleared"

    def to_json(self) -> dict[str, Any]:
        """Return its fields, as `identifications list --json` prints them."""
        return {**vars(self), "sightings": [sighting.to_json() for sighting in self.sightings]}
