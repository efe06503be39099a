"""Keeping the photos of chosen taxa from iNat24's 441 GB archive, as it streams past."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.exchange import tar_stream
from fieldsearch.exchange.embeddings.import_report import ImportReport
from fieldsearch.store import datasets, inat24
from fieldsearch.store.store import Store
from fieldsearch.store.taxonomy import Taxonomy

# 441 GB over 4.8 million photos.
TYPICAL_PHOTO_BYTES = 92_000
_MAX_PHOTO_BYTES = 200_000_000
_UNSAFE_NAME = re.compile(r'[\\:*?"<>|\x00-\x1f]|^\.')


@dataclass(frozen=True)
class _ChosenSpecies:
    """Which species' folders to keep."""

    includes: Callable[[str], bool]
    # How many photos they hold, if the metadata says.
    photo_count: int | None = None


def save_photos(
    store: Store, source: str, folder: Path, taxa: Sequence[str], report: ImportReport, job: Job
) -> None:
    """Write the chosen taxa's photos, or all of them, under `folder/train`.

    A dropped connection resumes where it broke. A second run has to read the archive from its
    start, since gzip allows nothing else, but it writes only what is missing.

    Args:
        store: The collection, whose metadata says what the names mean.
        source: The archive's path or address.
        folder: Where the parts of iNat24 are kept.
        taxa: Scientific or common names. None at all means every photo.
        report: Receives the number of photos saved, and any notes.
        job: Follows the progress, and may cancel it.

    Raises:
        QueryError: If the metadata has no such taxon.
        InputError: If the archive is damaged, or has none of these photos.
    """
    chosen = _choose_species(store, taxa)
    require_space(
        folder, _photos_to_come(folder, chosen) * TYPICAL_PHOTO_BYTES, "Saving the photos"
    )
    seen = 0
    kept = 0
    with awake(), tar_stream.open_stream(source, "Reading the photo archive", job) as stream:
        for member, content in tar_stream.members(stream):
            above, _, name = member.name.rpartition("/")
            species = above.rpartition("/")[2]
            if not datasets.species_in(species) or member.size > _MAX_PHOTO_BYTES:
                continue
            seen += 1
            if not chosen.includes(species):
                continue
            if _UNSAFE_NAME.search(name) or _UNSAFE_NAME.search(species):
                continue
            path = folder / "train" / species / name
            if not path.exists() or not path.stat().st_size:
                _save(content, path)
                report.photos_saved += 1
            kept += 1
            if kept == chosen.photo_count:
                return
    if not kept:
        which = f"of {', '.join(taxa)} among its {seen:,}" if seen else "in iNat24's layout"
        raise InputError(
            f"{source} has no photos {which}. Check the names: before train.json is imported, "
            "only scientific ones are known."
        )
    if chosen.photo_count:
        note = f"The archive held {kept:,} of the {chosen.photo_count:,} photos expected."
        report.notes.append(note)


def _save(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The walk passes over names that begin so, should a crash leave one.
    partial = path.with_name("._partial")
    partial.write_bytes(content.read())
    partial.replace(path)


def _photos_to_come(folder: Path, chosen: _ChosenSpecies) -> int:
    if not chosen.photo_count:
        return 0
    saved = 0
    for species in folder.glob("train/*/"):
        if chosen.includes(species.name):
            saved += len(list(species.iterdir()))
    return chosen.photo_count - saved


def _choose_species(store: Store, taxa: Sequence[str]) -> _ChosenSpecies:
    if not taxa:
        return _ChosenSpecies(lambda _: True)
    if inat24.imported_file(store.db):
        # A misspelt name must fail now, not after 441 GB.
        taxonomy = Taxonomy(datasets.all_species(store.db))
        taxon_ids = {taxon_id for name in taxa for taxon_id in taxonomy.find(name).species_ids}
        counts = inat24.photos_by_folder(store.db, taxon_ids)
        return _ChosenSpecies(lambda folder_name: folder_name in counts, sum(counts.values()))

    @cache
    def is_in_lineage(folder_name: str) -> bool:
        species = datasets.species_in(folder_name)
        if species is None:
            return False
        lineage = Taxonomy({0: species})
        return any(lineage.matches(name) for name in taxa)

    return _ChosenSpecies(is_in_lineage)
