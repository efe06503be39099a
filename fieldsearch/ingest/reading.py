"""One file on its way through the pipeline, and the part of its reading that needs a decoder."""

from dataclasses import dataclass
from pathlib import Path

from fieldsearch.arrays import Array, Floats
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.spec import ImageRecipe
from fieldsearch.photos import decode
from fieldsearch.photos.decode import UnreadablePhoto
from fieldsearch.photos.metadata import Metadata


@dataclass
class Reading:
    file_id: int
    root: Path
    path: Path
    # The photo that the file showed at the last look.
    earlier_id: int | None
    inat_key: str | None = None
    # The file of the same shot beside it, if one of the two is a RAW, and whether this one is.
    partner_id: int | None = None
    is_raw: bool = False
    # The partner's photo, once this file is known to show it too.
    paired_with: int | None = None
    sidecar_name: str | None = None
    sidecar: Metadata | None = None
    sidecar_problem: str | None = None
    problem: UnreadablePhoto | None = None
    file_hash: bytes | None = None
    metadata: Metadata | None = None
    # These four stay None when the file is recognised without being decoded.
    picture: bytes | None = None
    size: tuple[int, int] | None = None
    thumbnail: bytes | None = None
    pixels: Array | None = None
    vector: Floats | None = None

    @property
    def identity(self) -> object:
        """Equal for two decoded files of the same photo."""
        return self.inat_key or (self.picture, self.metadata and self.metadata.taken_at)


def examine(
    path: Path, data: bytes, recipe: ImageRecipe
) -> tuple[bytes, tuple[int, int], Metadata, bytes, Array]:
    """Runs in a helper process. Returns the digest, size, tags, thumbnail and model's pixels."""
    decoded = decode.decode(data, path, at_least=2 * recipe.size)
    small = (decode.thumbnail(decoded.picture), prepare(decoded.picture, recipe))
    return decoded.digest, decoded.size, decoded.metadata, *small
