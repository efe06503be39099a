"""Importing whichever parts of iNat24 a folder holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base import download
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import known_specs
from fieldsearch.exchange.embeddings import embeddings_import as embeddings
from fieldsearch.exchange.embeddings import shard_reader
from fieldsearch.exchange.embeddings.embeddings_import import ImportReport
from fieldsearch.exchange.inat24.photo_archive import save_photos
from fieldsearch.exchange.inat24.train_json import import_metadata
from fieldsearch.ingest import pipeline
from fieldsearch.store import datasets, files
from fieldsearch.store.vectors import Space

METADATA_ADDRESS = "https://ml-inat-competition-datasets.s3.amazonaws.com/2024/train.json.tar.gz"
PHOTOS_ADDRESS = "https://ml-inat-competition-datasets.s3.amazonaws.com/2024/train.tar.gz"
EMBEDDINGS_PAGE = "https://github.com/inquire-benchmark/INQUIRE/blob/main/data/README.md"
METADATA_BYTES, PHOTOS_BYTES, EMBEDDINGS_BYTES = 438_000_000, 441_000_000_000, 8_300_000_000
PUBLISHED_MODEL = "siglip-so400m-14-384"
_METADATA_NAMES = ("train.json", "train.json.tar.gz", "train.json.tar", "train.json.gz")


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
        """The model whose embeddings are here, provided that we can run its text tower."""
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
        for wanted in (key, None):
            for path, named in self.embeddings.items():
                if named == wanted:
                    return path
        # With no photos to encode instead, the import has to say why these will not do.
        return None if self.photos else next(iter(self.embeddings), None)

    def archive_to_read(self, key: str, named: str | None, taxa: Sequence[str]) -> str | None:
        """The folder's own archive is unpacked only for chosen taxa, or if it is all there is."""
        if (
            named is None
            and self.photo_archive
            and (taxa or not (self.photos or self.embeddings_for(key)))
        ):
            return str(self.photo_archive)
        return named

    def space_needed(self, key: str) -> int:
        """Roughly, in the collection. The archives are compressed."""
        source, needed = self.embeddings_for(key), 0.0
        if self.metadata:
            needed += self.metadata.stat().st_size * (2 if self.metadata.suffix == ".json" else 10)
        if source:
            paths = [source] if source.is_file() else list(source.glob("img_emb/*"))
            needed += sum(p.stat().st_size for p in paths) * (1.7 if source.is_file() else 1.3)
        return round(needed)


def find_parts(folder: Path) -> Parts:
    children = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    archives = [
        path
        for path in sorted([*children.values(), *folder.glob("embs/*")])
        if embeddings.is_archive(path) and not path.name.lower().startswith(("train.", "._"))
    ]
    sets = [*(shard_reader.shard_folders(folder) if children else []), *archives]
    is_train = any(datasets.species_in(name.name) for name in children.values())
    return Parts(
        folder,
        next((children[name] for name in _METADATA_NAMES if name in children), None),
        {path: embeddings.model_named_by(path) for path in sets},
        folder if is_train else children.get("train"),
        children.get("train.tar.gz") or children.get("train.tar"),
    )


def download_metadata(folder: Path, address: str, job: Job) -> None:
    destination = folder / "train.json.tar.gz"
    held = download.bytes_held(destination)
    require_space(folder, METADATA_BYTES - held, "Downloading iNat24's metadata")
    total = METADATA_BYTES if address == METADATA_ADDRESS else None
    job.begin("Downloading iNat24's metadata", total, "bytes", held)
    download.download(address, destination, job)


def import_parts(
    space: Space, model: Model, parts: Parts, archive: str | None, taxa: Sequence[str], job: Job
) -> ImportReport:
    report, store = ImportReport(model=model.spec.key), space.store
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
        import_metadata(store, parts.metadata, report, job)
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
    """The embeddings came first, so this is the first chance to compare them with photos."""
    rows = space.store.db.rows(
        f"SELECT f.photo_id, r.path, d.path, f.name FROM files f {files.PLACES} JOIN photos p "
        "ON p.id = f.photo_id WHERE f.state = 'indexed' AND p.picture IS NULL LIMIT 3"
    )
    snapshot = space.snapshot()
    pairs = [
        (files.full_path(*row[1:]), snapshot.take(np.array([place]))[0])
        for row, place in zip(rows, snapshot.rows_of([row[0] for row in rows]), strict=True)
        if place >= 0
    ]
    if pairs:
        embeddings.compare_with_photos(model, pairs, str(space.store.folder), report, job)
