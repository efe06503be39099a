"""What exporting a model gave."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Export:
    """An exported model. Each cosine is the least between its vectors and the source model's."""

    key: str
    folder: Path
    image_cosine: float
    text_cosine: float

    def describe(self) -> str:
        """Put the outcome in words."""
        return (
            f"Exported {self.key}. It matches the source model at cosine {self.image_cosine:.5f} "
            f"for photos and {self.text_cosine:.5f} for text."
        )
