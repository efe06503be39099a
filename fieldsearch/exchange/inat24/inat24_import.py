"""Importing whichever parts of iNat24 a folder holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import download
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.embeddings import embeddings_import as embeddings
from fieldsearch.exchange.embeddings import shard_checks, shard_reader
from fieldsearch.exchange.embeddings.import_report import ImportReport
from fieldsearch.exchange.inat24 import train_json
from fieldsearch.exchange.inat24.photo_archive import save_photos
from fieldsearch.ingest import pipeline
from fieldsearch.store import datasets, inat24
from fieldsearch.store.vectors import Space

METADATA_ADDRESS = "https://ml-inat-competition-datasets.s3.amazonaws.com/2024/train.json.tar.gz"
PHOTOS_ADDRESS = "https://ml-inat-competition-datasets.s3.amazonaws.com/2024/train.tar.gz"
EMBEDDINGS_PAGE = "https://github.com/inquire-benchmark/INQUIRE/blob/main/data/README.md"
METADATA_BYTES = 438_000_000
PHOTOS_BYTES = 441_000_000_000
EMBEDDINGS_BYTES = 8_300_000_000
PUBLISHED_MODEL = "siglip-so400m-14-384"
_METADATA_NAMES = ("train.json", "train.json.tar.gz", "train.json.tar", "train.json.gz")
# The room that embeddings take in a collection, as a multiple of their size.
_GROWTH_OF_PACKED_EMBEDDINGS = 1.7
_GROWTH_OF_UNPACKED_EMBEDDINGS = 1.3
_PHOTOS_COMPARED = 3


@dataclass(frozen=True)
class Parts:
    """What a folder holds of iNat24."""

    folder: Path
    metadata: Path | None
    # Each set of embeddings, with the model that its name gives, if any.
    embeddings: dict[Path, str | None]
    photos: Path | None
    photo_archive: Path | None

    def default_model(self) -> str | None:
        """Return the model whose embeddings are here, or None if there are none.

        Raises:
            InputError: If they name no model whose text tower can be run.
        """
        named = [key for key in self.embeddings.values() if key]
        usable = [key for key in named if key in known_specs()]
        if named and not usable:
            raise InputError(
                f"The embeddings in {self.folder} are for {', '.join(named)}, which fieldsearch "
                f"cannot run. Download those for {PUBLISHED_MODEL}."
            )
        if self.embeddings and not usable:
            raise InputError(
                f"The name of {next(iter(self.embeddings))} does not say which model made those "
                "embeddings. Name the model."
            )
        return PUBLISHED_MODEL if PUBLISHED_MODEL in usable else next(iter(usable), None)

    def embeddings_for(self, key: str) -> Path | None:
        """Return the embeddings to import for a model: its own, or else ones that name none."""
        for wanted in (key, None):
            for path, named in self.embeddings.items():
                if named == wanted:
                    return path
        # With no photos to encode instead, the import has to say why these will not do.
        return None if self.photos else next(iter(self.embeddings), None)

    def archive_to_read(self, key: str, named: str | None, taxa: Sequence[str]) -> str | None:
        """Return the path or address of the photo archive to unpack, if any.

        Args:
            key: The model.
            named: The archive that the user named, which comes first.
            taxa: The folder's own archive is unpacked only for these, or if it is all there is.
        """
        if named is not None or self.photo_archive is None:
            return named
        is_all_there_is = not (self.photos or self.embeddings_for(key))
        return str(self.photo_archive) if taxa or is_all_there_is else None

    def space_needed(self, key: str) -> int:
        """Estimate the bytes that the metadata and a model's embeddings take in a collection."""
        needed: float = train_json.space_needed(self.metadata) if self.metadata else 0
        source = self.embeddings_for(key)
        if source and source.is_file():
            needed += source.stat().st_size * _GROWTH_OF_PACKED_EMBEDDINGS
        elif source:
            shard_bytes = sum(shard.stat().st_size for shard in source.glob("img_emb/*"))
            needed += shard_bytes * _GROWTH_OF_UNPACKED_EMBEDDINGS
        return round(needed)


def find_parts(folder: Path) -> Parts:
    """Look for the parts of iNat24 in a folder, which need not exist, or may be `train` itself."""
    children = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    embedding_sets = list(shard_reader.shard_folders(folder)) if children else []
    for path in sorted([*children.values(), *folder.glob("embs/*")]):
        if embeddings.is_archive(path) and not path.name.lower().startswith(("train.", "._")):
            embedding_sets.append(path)
    is_train = any(datasets.species_in(child.name) for child in children.values())
    return Parts(
        folder=folder,
        metadata=next((children[name] for name in _METADATA_NAMES if name in children), None),
        embeddings={path: shard_checks.model_named_by(path) for path in embedding_sets},
        photos=folder if is_train else children.get("train"),
        photo_archive=children.get("train.tar.gz") or children.get("train.tar"),
    )


def download_metadata(folder: Path, address: str, job: Job) -> None:
    """Download train.json.tar.gz into a folder, resuming an earlier try."""
    destination = folder / "train.json.tar.gz"
    downloaded = download.bytes_held(destination)
    require_space(folder, METADATA_BYTES - downloaded, "Downloading iNat24's metadata")
    total = METADATA_BYTES if address == METADATA_ADDRESS else None
    job.begin("Downloading iNat24's metadata", total, "bytes", downloaded)
    download.download(address, destination, job)


def import_parts(
    space: Space, model: Model, parts: Parts, archive: str | None, taxa: Sequence[str], job: Job
) -> ImportReport:
    """Import the metadata, the embeddings and the photos, as far as they are there.

    Args:
        space: The collection's vectors for the model.
        model: The model that made the embeddings, and that encodes photos which have none.
        parts: What the folder holds.
        archive: The path or address of a photo archive to unpack.
        taxa: The taxa whose photos are to be kept from the archive.
        job: Follows the progress, and may cancel it.

    Raises:
        InputError: If there is nothing to import, or a part is damaged or for another model.
    """
    report = ImportReport(model=model.spec.key)
    store = space.store
    vectors = parts.embeddings_for(model.spec.key)
    archive = parts.archive_to_read(model.spec.key, archive, taxa)
    if taxa and not archive:
        raise InputError(
            f"Taxa choose photos from train.tar.gz, and {parts.folder} has no such file. "
            "Name the archive or its address."
        )
    if not (parts.metadata or vectors or parts.photos or archive):
        raise InputError(
            f"{parts.folder} holds no part of iNat24. Put in it any of: train.json.tar.gz, the "
            "embeddings (a folder or tar), and the folder train or train.tar.gz."
        )
    if parts.metadata:
        train_json.import_metadata(store, parts.metadata, report, job)
    photos = parts.photos
    if archive:
        save_photos(store, archive, parts.folder, taxa, report, job)
        photos = parts.folder / "train"
    elif parts.photo_archive and not photos:
        report.notes.append(f"{parts.photo_archive.name} was not unpacked. Choose taxa to keep.")
    if vectors:
        if photos:  # Listing them first lets a few be compared with the vectors.
            pipeline.index_folders(space, model, [photos], "auto", job, encode=False)
        embeddings.import_embeddings(space, model, vectors, report, job)
    if photos:
        indexed = pipeline.index_folders(space, model, [photos], "auto", job)
        report.photos_attached = indexed.recognised + indexed.unchanged
        report.photos_encoded = indexed.encoded
        if indexed.recognised and not vectors:
            _compare_attached(space, model, report, job)
    return report


def _compare_attached(space: Space, model: Model, report: ImportReport, job: Job) -> None:
    """Compare a few photos with the embeddings that were imported before them."""
    attached = inat24.attached_files(space.store.db, _PHOTOS_COMPARED)
    snapshot = space.snapshot()
    pairs = []
    for file in attached:
        if snapshot.has([file.photo_id]).all():
            [vector] = snapshot.vectors_of([file.photo_id])
            pairs.append((file.path, vector))
    if pairs:
        shard_checks.compare_with_photos(model, pairs, str(space.store.folder), report, job)
