"""What an import of embeddings, or of iNat24's parts, did."""

from dataclasses import dataclass, field


@dataclass
class ImportReport:
    """What `import_embeddings` or `import_inat24` did.

    Attributes:
        vectors: Vectors that were stored.
        already_held: Rows whose photo had that vector already.
        described: Photos that iNat24's metadata described.
        photos_saved: Photos that were saved from iNat24's archive.
        photos_attached: Files that were joined to their vectors without encoding.
        photos_encoded: Files that had no vector, and were encoded.
        model: The key of the model that the vectors belong to.
        notes: What was checked, and which rows were passed over.
    """

    vectors: int = 0
    already_held: int = 0
    described: int = 0
    photos_saved: int = 0
    photos_attached: int = 0
    photos_encoded: int = 0
    model: str | None = None
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        """Return the counts that are not 0 and the notes, one a line."""
        counts = {
            "Photos described by the metadata": self.described,
            "Vectors imported": self.vectors,
            "Vectors already held": self.already_held,
            "Photos saved from the archive": self.photos_saved,
            "Photos attached without encoding": self.photos_attached,
            "Photos encoded": self.photos_encoded,
        }
        lines = [f"{label}: {number:,}." for label, number in counts.items() if number]
        return "\n".join((lines or ["Nothing was new."]) + self.notes)
