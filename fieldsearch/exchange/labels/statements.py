"""What a file says about each photo, in the same terms whichever format it came in."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.exchange.labels import boxes
from fieldsearch.exchange.labels.meanings import (
    SUBJECTS,
    LabelCount,
    Meaning,
    Vocabulary,
    usual_meaning,
)
from fieldsearch.store.imports.detections import BOXES, StatedBox
from fieldsearch.store.imports.records import Deployment, Facts

SIGHTINGS = "sightings"
_PLAIN_FACTS = (
    "taken_at",
    "uncertainty",
    "site",
    "camera",
    "sequence",
    "keywords",
    "species",
    "subjects",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class StatedSighting:
    """Some animals of one species in a photo, as a file counts and describes them."""

    # As it stands among the statement's species.
    species: str
    count: int | None = None
    sex: str | None = None
    life_stage: str | None = None
    scientific_name: str | None = None
    common_name: str | None = None

    def as_fact(self) -> Facts:
        """Return what is known, as it is stored."""
        return {name: value for name, value in asdict(self).items() if value}


@dataclass(slots=True)
class Statement:
    """What one row or record says about one photo.

    Attributes:
        name: The photo's path as the file spells it.
        taken_at: The time in ISO 8601, with an offset only if the file gives one.
        uncertainty: Of the position, in metres.
        sequence: A key that the photos of one event share.
        machine: The species and subjects are a detector's or a classifier's, not a person's.
        other_name: A second path for the photo, for when `name` fits none or several.
        deployment: The deployment's id, where `site` is the name of its place.
        sightings: The counts and other details of its species, where the file has any.
        boxes: Where its animals are. None if the file does not say, and empty if it has none.
    """

    name: str
    taken_at: str | None = None
    position: tuple[float, float] | None = None
    uncertainty: int | None = None
    site: str | None = None
    camera: str | None = None
    sequence: str | None = None
    keywords: list[str] = field(default_factory=list)
    species: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    machine: bool = False
    other_name: str | None = None
    deployment: str | None = None
    sightings: list[StatedSighting] = field(default_factory=list)
    boxes: list[StatedBox] | None = None

    def add_labels(
        self, labels: Iterable[str], vocabulary: Vocabulary, *, of_animals: bool = True
    ) -> None:
        """Count each of these labels once, and take it for what it means.

        Args:
            labels: Species, or words such as "empty".
            vocabulary: The file's.
            of_animals: Whether a species is surely an animal, and not a plant.
        """
        for label in dict.fromkeys(labels):
            self.add_label(label, vocabulary.meet(label), of_animals=of_animals)

    def add_label(self, label: str, meaning: Meaning, *, of_animals: bool = True) -> None:
        """Take a label as a species or a subject, or not at all."""
        if meaning in SUBJECTS:
            self.add_subject(meaning)
        elif meaning is Meaning.SPECIES:
            name = species_name(label)
            if name not in self.species:
                self.species.append(name)
            if of_animals:
                self.add_subject(Meaning.ANIMAL)

    def add_subject(self, subject: Meaning) -> None:
        """Add a subject. Blank gives way to any other."""
        if subject in self.subjects or (subject is Meaning.BLANK and self.subjects):
            return
        if Meaning.BLANK in self.subjects:
            self.subjects.remove(Meaning.BLANK)
        self.subjects.append(subject.value)

    def facts(self) -> Facts:
        """Return the plain facts, which a preview shows."""
        facts = {name: value for name in _PLAIN_FACTS if (value := getattr(self, name))}
        if self.position:
            facts["latitude"], facts["longitude"] = self.position
        if self.machine and (self.species or self.subjects):
            facts["machine"] = True
        return facts

    def stored_facts(self) -> Facts:
        """Return all that is known, as it is stored."""
        facts = self.facts()
        if self.sightings:
            facts[SIGHTINGS] = [sighting.as_fact() for sighting in self.sightings]
        if self.boxes is not None:
            facts[BOXES] = boxes.surest(box.as_fact() for box in self.boxes)
        return facts

    def of_its_clip(self) -> "Statement":
        """Return a statement about a frame that was saved from a clip as one about the clip.

        The frame's own file is its second name. Any other statement is returned as it is.
        """
        found = boxes.clip_and_frame(self.name)
        if found is None:
            return self
        clip, frame = found
        framed = self.boxes and [replace(box, frame=frame) for box in self.boxes]
        # The same animals are in frame after frame, so their counts must not be added up.
        return replace(self, name=clip, other_name=self.name, boxes=framed, sightings=[])


@dataclass
class Statements:
    """All that a file says.

    `items` can be gone through once, and may raise InputError on the way. The lists are whole only
    after that.

    Attributes:
        kind: The format's name.
        base: The folder from which the names are first looked for.
        notes: What the user should know about how it was read.
        deployments: The periods in which cameras ran.
        labels: How each label was understood.
    """

    kind: str
    base: Path
    items: Iterable[Statement] = ()
    notes: list[str] = field(default_factory=list)
    deployments: list[Deployment] = field(default_factory=list)
    labels: list[LabelCount] = field(default_factory=list)


def species_name(label: str) -> str:
    """Spell a label as it is stored among a photo's species."""
    return " ".join(wording.printable(label).replace("_", " ").split())


def subject_of(text: str) -> str | None:
    """Return a label's subject, "" for a word that says nothing, or None for a species."""
    meaning = usual_meaning(text)
    if meaning is Meaning.SPECIES:
        return None
    return "" if meaning is Meaning.IGNORE else meaning.value
