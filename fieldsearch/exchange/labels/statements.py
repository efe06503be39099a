"""What a file says about each photo, in the same terms whichever format it came in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.exchange.labels.meanings import (
    SUBJECTS,
    LabelCount,
    Meaning,
    Vocabulary,
    usual_meaning,
)
from fieldsearch.store.imports.records import Deployment, Facts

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
            name = " ".join(wording.printable(label).replace("_", " ").split())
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
        """Return what is known, as it is stored."""
        facts = {name: value for name in _PLAIN_FACTS if (value := getattr(self, name))}
        if self.position:
            facts["latitude"], facts["longitude"] = self.position
        if self.machine and (self.species or self.subjects):
            facts["machine"] = True
        return facts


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


def subject_of(text: str) -> str | None:
    """Return a label's subject, "" for a word that says nothing, or None for a species."""
    meaning = usual_meaning(text)
    if meaning is Meaning.SPECIES:
        return None
    return "" if meaning is Meaning.IGNORE else meaning.value
