"""What one keypress or command does to photos that may be identified already."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.arguments import whole_number
from fieldsearch.base.errors import QueryError
from fieldsearch.journal.identification_log import NewIdentification
from fieldsearch.journal.identifications import LIFE_STAGES, SEXES, Identification, Sighting
from fieldsearch.store.survey.species import Species, SpeciesKind

MAX_COUNT = 1_000_000


@dataclass(frozen=True)
class Changed:
    """What an action changed. It is false if that is nothing.

    Attributes:
        identifications: Each changed photo's identification as it now is, or None, by its id.
        events: How many events were identified or cleared as a whole.
        kept: The frames of those events that were not named, and keep their own identification.
        added_species: The species that came into the list by being named.
    """

    identifications: Mapping[int, Identification | None] = field(default_factory=dict)
    events: int = 0
    kept: Mapping[int, Identification] = field(default_factory=dict)
    added_species: tuple[Species, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.identifications)

    def notes(self) -> list[str]:
        """Return a sentence on each thing that the user may not have expected."""
        notes = [f"Added {species.name} to the species list." for species in self.added_species]
        if self.kept:
            frames = wording.count(len(self.kept), "frame")
            said = "; ".join(dict.fromkeys(kept.describe() for kept in self.kept.values()))
            notes.append(f"Kept the identification of {frames} that you did not name: {said}.")
        return notes

    def to_json(self) -> dict[str, Any]:
        """Return the object that `identify --json` prints."""
        photos = [
            {"id": photo_id, "sightings": now.to_json()["sightings"] if now else []}
            for photo_id, now in self.identifications.items()
        ]
        return {
            "photos": photos,
            "events": self.events,
            "kept": list(self.kept),
            "added_species": [species.name for species in self.added_species],
        }


@dataclass(frozen=True)
class Target:
    """One photo, or one event, that is to be identified."""

    named_ids: Sequence[int]
    other_frame_ids: Sequence[int] = ()
    is_event: bool = False


class Decision:
    """Turns photos' earlier identifications into the new ones, and remembers what it left.

    Args:
        targets: The photos or events.
        sightings: What they show. None at all clears them.
        also: Whether the sightings join those that are there.
    """

    def __init__(
        self, targets: Sequence[Target], sightings: Sequence[Sighting], *, also: bool
    ) -> None:
        self._targets = targets
        self._sightings = tuple(sightings)
        self._also = also
        self.kept: dict[int, Identification] = {}
        self.changed_events = 0

    def __call__(self, earlier: Mapping[int, Identification]) -> list[NewIdentification]:
        """Return the identifications to save, given those of the targets' photos."""
        decided = [new for target in self._targets if (new := self._for(target, earlier))]
        self.changed_events = sum(new.of_event for new in decided)
        return decided

    def _for(
        self, target: Target, earlier: Mapping[int, Identification]
    ) -> NewIdentification | None:
        others = []
        for photo_id in target.other_frame_ids:
            own = earlier.get(photo_id)
            if own and not own.of_event and self._sightings:
                if own.sightings != self._sightings:
                    self.kept[photo_id] = own
            else:
                others.append(photo_id)
        before = [earlier.get(photo_id) for photo_id in (*target.named_ids, *others)]
        sightings = self._sightings
        if self._also:
            sightings = _joined([one for one in before if one], sightings)
        new = NewIdentification(sightings, target.named_ids, others, target.is_event)
        return new if before and not _is_said_already(new, before) else None


def tidied(sightings: Iterable[Sighting]) -> tuple[Sighting, ...]:
    """Return sightings with their words in lower case, and a blank with no count.

    Raises:
        QueryError: There is none, one stands twice or is impossible, or a blank has company.
    """
    tidy = tuple(map(_tidy, sightings))
    if not tidy:
        raise QueryError("Name a species, or blank, person, vehicle or unidentified.")
    if len(tidy) > 1 and any(map(_is_blank, tidy)):
        raise QueryError("A blank shows nothing. Give either blank or the species.")
    groups = [_group(sighting) for sighting in tidy]
    for sighting in tidy:
        if groups.count(_group(sighting)) > 1:
            raise QueryError(f"{sighting.species.name} is named twice. Give it once, with a count.")
    return tidy


def _tidy(sighting: Sighting) -> Sighting:
    if _is_blank(sighting):
        return Sighting(sighting.species, count=0)
    count = whole_number(sighting.count, "count")
    if not 1 <= count <= MAX_COUNT:
        raise QueryError(f"The count is {count:,}. Give one from 1 to {MAX_COUNT:,}.")
    return replace(
        sighting,
        count=count,
        sex=_choice(sighting.sex, SEXES, "sex"),
        life_stage=_choice(sighting.life_stage, LIFE_STAGES, "life stage"),
    )


def _choice(given: str | None, choices: Sequence[str], noun: str) -> str | None:
    word = (given or "").strip().lower()
    if word and word not in choices:
        raise QueryError(
            f"The {noun} is “{given}”. Choose {' or '.join(choices)}, or leave it out."
        )
    return word or None


def _joined(earlier: Sequence[Identification], added: Sequence[Sighting]) -> tuple[Sighting, ...]:
    """Frames of one event show the same animals, so their counts are not added up."""
    if any(map(_is_blank, added)):
        return tuple(added)
    by_group: dict[tuple[int, str | None, str | None], Sighting] = {}
    for identification in earlier:
        for sighting in identification.sightings:
            if not _is_blank(sighting):
                most = by_group.setdefault(_group(sighting), sighting)
                by_group[_group(sighting)] = max(most, sighting, key=lambda one: one.count)
    by_group.update((_group(sighting), sighting) for sighting in added)
    return tuple(by_group.values())


def _group(sighting: Sighting) -> tuple[int, str | None, str | None]:
    return sighting.species.id, sighting.sex, sighting.life_stage


def _is_blank(sighting: Sighting) -> bool:
    return sighting.species.kind is SpeciesKind.BLANK


def _is_said_already(new: NewIdentification, before: Sequence[Identification | None]) -> bool:
    if not new.sightings:
        return not any(before)
    first = before[0]
    if first is None or any(one is not first for one in before):
        return False
    return first.sightings == new.sightings and first.of_event == new.of_event
