"""What an import of labels or sites did, or would do."""

from dataclasses import dataclass, field

from fieldsearch.base import wording
from fieldsearch.exchange.labels.meanings import LabelCount
from fieldsearch.store.imports.records import SITES, Facts

PREVIEW_ROWS = 20


@dataclass(frozen=True, slots=True)
class Unmatched:
    """A name in an imported file for which nothing was imported, and why."""

    name: str
    reason: str


@dataclass
class LabelReport:
    """How a file of labels or sites was read and matched.

    Attributes:
        kind: The file's format, or "sites".
        id: The number by which the import can be undone. None if nothing was stored.
        matched: How many of the file's names were found.
        unmatched: The other names.
        photos: How many photos the file speaks of.
        unmentioned: How many of the collection's photos it says nothing about.
        notes: Whatever else the user should know, in whole sentences.
        header: A table's headings.
        columns: For a table, the heading that each field was read from.
        preview: A few rows as they were understood, those that matched first.
        labels: How each label in the file was understood, the commonest first.
    """

    kind: str
    id: int | None = None
    matched: int = 0
    unmatched: list[Unmatched] = field(default_factory=list)
    photos: int = 0
    unmentioned: int = 0
    notes: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    preview: list[Facts] = field(default_factory=list)
    labels: list[LabelCount] = field(default_factory=list)

    def preview_table(self) -> tuple[list[str], list[list[str]]]:
        """Return the preview as headings and rows of text."""
        names = list(dict.fromkeys(name for row in self.preview for name in row))
        rows = [[_cell_text(row.get(name, "")) for name in names] for row in self.preview]
        return [name.replace("_", " ").capitalize() for name in names], rows

    def describe(self) -> str:
        """Return the counts and the notes, as one paragraph."""
        noun = "folder" if self.kind == SITES else "name"
        names = wording.count(self.matched + len(self.unmatched), noun)
        photos = wording.count(self.photos, "photo")
        sentences = [f"{self.matched:,} of {names} matched, for {photos}."]
        if self.unmentioned:
            others = wording.count(self.unmentioned, "other photo")
            sentences.append(f"The file says nothing of {others}.")
        return " ".join(sentences + self.notes)


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "; ".join(value)
    return str(value)
