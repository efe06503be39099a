"""What an import of iNat24 would do and need, worked out before it starts."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import free_space, nearest_existing
from fieldsearch.base.download import is_address
from fieldsearch.base.locations import home
from fieldsearch.encoders.pack import find_spec, is_installed
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.exchange.inat24.inat24_import import (
    METADATA_BYTES,
    PHOTOS_BYTES,
    Parts,
    find_parts,
)
from fieldsearch.exchange.inat24.train_json import GROWTH_OF_PACKED_FILE
from fieldsearch.packs.checkpoint_download import space_to_install
from fieldsearch.store.store import Store, is_collection


@dataclass(frozen=True)
class ImportPlan:
    """An import of iNat24, in a user's words."""

    model: str
    # What would be done.
    lines: list[str]
    # What has to change before the import can start.
    obstacles: list[str]


@dataclass(frozen=True)
class _SpaceNeeded:
    place: Path
    size: int


@dataclass(frozen=True)
class _PlanStep:
    """One part of the plan: what it says, the room that it takes, and what stands in its way."""

    line: str | None = None
    needs: tuple[_SpaceNeeded, ...] = ()
    obstacle: str | None = None


def plan_import(
    folder: Path,
    collection: Path,
    model: str | None = None,
    *,
    metadata_from: str | None = None,
    photos_from: str | None = None,
    taxa: Sequence[str] = (),
) -> ImportPlan:
    """Work out what `Collection.import_inat24` would do, and change nothing.

    Args:
        folder: Where the parts of iNat24 are, or will be downloaded to.
        collection: The collection's folder, which need not exist yet.
        model: The model's key, if it is not to be taken from the embeddings' name.
        metadata_from: An address from which to download train.json, if the folder has none.
        photos_from: The path or address of the photo archive.
        taxa: The taxa whose photos are to be kept.

    Raises:
        InputError: If the embeddings are for no model that can be run.
    """
    parts = find_parts(folder)
    spec = find_spec(model or parts.default_model() or _model_of(collection))
    vectors = parts.embeddings_for(spec.key)
    archive = parts.archive_to_read(spec.key, photos_from, taxa)
    embeddings = vectors.name if vectors else "none, so new photos are encoded here"
    in_collection = _SpaceNeeded(collection, parts.space_needed(spec.key))
    steps = [
        _PlanStep(f"Embeddings: {embeddings}.", (in_collection,)),
        _metadata_step(parts, collection, metadata_from),
        _photos_step(parts, archive, taxa),
        _model_step(spec),
    ]
    if not (parts.metadata or metadata_from or vectors or parts.photos or archive):
        obstacle = f"{folder} holds no part of iNat24 yet. Download one into it."
        steps.append(_PlanStep(obstacle=obstacle))
    needs = [need for step in steps for need in step.needs]
    steps += [_disk_step(need) for need in _by_drive(needs)]
    return ImportPlan(
        model=spec.key,
        lines=[step.line for step in steps if step.line],
        obstacles=[step.obstacle for step in steps if step.obstacle],
    )


def _metadata_step(parts: Parts, collection: Path, address: str | None) -> _PlanStep:
    if parts.metadata:
        return _PlanStep(f"Metadata: {parts.metadata.name}.")
    if not address:
        return _PlanStep("Metadata: none.")
    needs = (
        _SpaceNeeded(parts.folder, METADATA_BYTES),
        _SpaceNeeded(collection, GROWTH_OF_PACKED_FILE * METADATA_BYTES),
    )
    return _PlanStep(f"Metadata: to be downloaded ({wording.size(METADATA_BYTES)}).", needs)


def _photos_step(parts: Parts, archive: str | None, taxa: Sequence[str]) -> _PlanStep:
    if not archive:
        line = f"Photos: in {parts.photos.name}." if parts.photos else "Photos: none."
        obstacle = "Taxa choose photos from train.tar.gz. Say where to stream it from."
        return _PlanStep(line, obstacle=obstacle if taxa else None)
    line = f"Photos: {', '.join(taxa) or 'all'}, from {archive}."
    if not (is_address(archive) or Path(archive).is_file()):
        return _PlanStep(line, obstacle=f"There is no file {archive}. Check the spelling.")
    if taxa:
        warning = "The archive is read until the last of them, which may be near its end."
        return _PlanStep(f"{line} {warning}")
    size = PHOTOS_BYTES if is_address(archive) else Path(archive).stat().st_size
    return _PlanStep(line, (_SpaceNeeded(parts.folder, size),))


def _model_step(spec: ModelSpec) -> _PlanStep:
    if is_installed(spec.key):
        return _PlanStep(f"Model: {spec.name}, installed.")
    download = wording.size(spec.download_bytes)
    line = f"Model: {spec.name}, not installed: searching needs a download of {download}."
    return _PlanStep(line, (_SpaceNeeded(home(), space_to_install(spec)),))


def _by_drive(needs: list[_SpaceNeeded]) -> list[_SpaceNeeded]:
    """Add up what falls on each drive, under the first place that is on it."""
    totals: dict[int, _SpaceNeeded] = {}
    for need in needs:
        drive = nearest_existing(need.place).stat().st_dev
        so_far = totals.get(drive, _SpaceNeeded(need.place, 0))
        totals[drive] = _SpaceNeeded(so_far.place, so_far.size + need.size)
    return list(totals.values())


def _disk_step(need: _SpaceNeeded) -> _PlanStep:
    free = free_space(need.place)
    amount = (
        f"about {wording.size(need.size)} on the drive of {need.place}, "
        f"with {wording.size(free)} free"
    )
    if need.size > free:
        return _PlanStep(obstacle=f"This needs {amount}. Free some space, or choose less.")
    return _PlanStep(f"Disk: {amount}.")


def _model_of(collection: Path) -> str | None:
    if not is_collection(collection):
        return None
    with closing(Store(collection)) as store:
        return store.model()
