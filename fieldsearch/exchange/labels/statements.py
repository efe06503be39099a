"""What a file says about one photo, in the same terms whichever format it came in."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from fieldsearch.filters.label_columns import plain
from fieldsearch.store.knowledge import Deployment, Facts

_SUBJECTS = {
    "animal": r"animals?",
    "blank": r"blank|empty|nothing|none|ghost|no animals?|false (trigger|positive)|misfire",
    "person": r"persons?|people|humans?|homo sapiens",
    "vehicle": r"vehicles?|car",
    "": r"unknown|unidentifi(ed|able)|unclassified|no cv result|\?*",
}


@dataclass
class Statement:
    """`name` is the photo's path as the file spells it."""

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

    def label(self, text: str, *, of_an_animal: bool = True) -> None:
        """Take a label that is a species, or else a word such as "empty" or "human"."""
        subject = subject_of(text)
        if subject is None:
            self.species.append(" ".join(text.replace("_", " ").split()))
        if subject := "animal" * of_an_animal if subject is None else subject:
            self.subjects.append(subject)

    def facts(self) -> Facts:
        said = {name: value for name, value in vars(self).items() if value}
        if position := said.pop("position", None):
            said |= {"latitude": position[0], "longitude": position[1]}
        del said["name"]
        return said


@dataclass
class Statements:
    kind: str
    # The folder from which the names are first looked for.
    base: Path
    items: list[Statement]
    notes: list[str] = field(default_factory=list)
    deployments: list[Deployment] = field(default_factory=list)


def subject_of(text: str) -> str | None:
    """animal, blank, person or vehicle; "" for a word that says nothing; None for any other."""
    word = plain(text).rstrip(".")
    return next((name for name, words in _SUBJECTS.items() if re.fullmatch(words, word)), None)
