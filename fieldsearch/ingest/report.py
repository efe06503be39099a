"""What an indexing run did."""

from dataclasses import dataclass

from fieldsearch.base import wording


@dataclass
class IndexReport:
    """What one run did. `recognised` counts copies, renames and photos that had vectors."""

    encoded: int = 0
    recognised: int = 0
    unchanged: int = 0
    skipped: int = 0
    # The collection's photos whose files are not there.
    offline: int = 0
    device: str | None = None
    precision: str | None = None
    device_note: str | None = None

    def describe(self) -> str:
        parts = [
            f"Indexed {wording.count(self.encoded, 'new photo')}",
            self.recognised and f"{self.recognised:,} recognised without encoding",
            self.unchanged and f"{self.unchanged:,} unchanged",
            self.skipped and f"{wording.count(self.skipped, 'file')} skipped",
        ]
        if not (self.encoded or self.recognised or self.unchanged):
            parts[0] = "No photos were found"
        offline = f" {wording.count(self.offline, 'photo')} offline, and still searchable."
        return (
            ", ".join(p for p in parts if isinstance(p, str)) + "." + offline * bool(self.offline)
        )
