"""What an import of iNat24 would do and need, worked out before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import free_space, nearest_existing
from fieldsearch.base.download import is_address
from fieldsearch.base.locations import home
from fieldsearch.encoders.pack import find_spec, is_installed
from fieldsearch.exchange.inat24 import inat24_import
from fieldsearch.packs.install import space_to_install
from fieldsearch.store.store import Store, is_collection


@dataclass(frozen=True)
class ImportPlan:
    model: str
    lines: list[str]
    # What has to change before the import can start.
    obstacles: list[str]


def plan_import(
    folder: Path,
    collection: Path,
    model: str | None = None,
    *,
    metadata_from: str | None = None,
    photos_from: str | None = None,
    taxa: Sequence[str] = (),
) -> ImportPlan:
    parts = inat24_import.find_parts(folder)
    spec = find_spec(model or parts.default_model() or _model_of(collection))
    vectors, archive = (
        parts.embeddings_for(spec.key),
        parts.archive_to_read(spec.key, photos_from, taxa),
    )
    needs, obstacles = [(collection, parts.space_needed(spec.key))], []
    metadata = str(parts.metadata.name) if parts.metadata else "none"
    if metadata_from and not parts.metadata:
        metadata = f"to be downloaded ({wording.size(inat24_import.METADATA_BYTES)})"
        needs += [
            (folder, inat24_import.METADATA_BYTES),
            (collection, 10 * inat24_import.METADATA_BYTES),
        ]
    photos = f"in {parts.photos.name}" if parts.photos else "none"
    if archive:
        photos = f"{', '.join(taxa) or 'all'}, from {archive}"
        if not (is_address(archive) or Path(archive).is_file()):
            obstacles.append(f"There is no file {archive}. Check the spelling.")
        elif taxa:
            photos += ". The archive is read until the last of them, which may be near its end"
        else:
            size = (
                inat24_import.PHOTOS_BYTES if is_address(archive) else Path(archive).stat().st_size
            )
            needs.append((folder, size))
    elif taxa:
        obstacles.append("Taxa choose photos from train.tar.gz. Say where to stream it from.")
    if not (parts.metadata or metadata_from or vectors or parts.photos or archive):
        obstacles.append(f"{folder} holds no part of iNat24 yet. Download one into it.")
    state = "installed"
    if not is_installed(spec.key):
        state = f"not installed: searching needs a download of {wording.size(spec.download_bytes)}"
        needs.append((home(), space_to_install(spec)))
    lines = [
        f"Embeddings: {vectors.name if vectors else 'none, so new photos are encoded here'}.",
        f"Metadata: {metadata}.",
        f"Photos: {photos}.",
        f"Model: {spec.name}, {state}.",
    ]
    drives: dict[int, tuple[Path, int]] = {}
    for place, size in needs:
        first, total = drives.get(drive := nearest_existing(place).stat().st_dev, (place, 0))
        drives[drive] = (first, total + size)
    for place, size in drives.values():
        free = free_space(place)
        line = f"about {wording.size(size)} on the drive of {place}, with {wording.size(free)} free"
        if size > free:
            obstacles.append(f"This needs {line}. Free some space, or choose less.")
        else:
            lines.append(f"Disk: {line}.")
    return ImportPlan(spec.key, lines, obstacles)


def _model_of(collection: Path) -> str | None:
    if not is_collection(collection):
        return None
    store = Store(collection)
    try:
        return store.model()
    finally:
        store.close()
