"""Keeping the photos of chosen taxa from iNat24's 441 GB archive, as it streams past."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.exchange import tar_stream
from fieldsearch.exchange.embeddings.embeddings_import import ImportReport
from fieldsearch.store import datasets
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.store import Store
from fieldsearch.store.taxonomy import Taxonomy

# 441 GB over 4.8 million photos.
TYPICAL_PHOTO_BYTES = 92_000
_MAX_PHOTO_BYTES = 200_000_000
_UNSAFE_NAME = re.compile(r'[\\:*?"<>|\x00-\x1f]|^\.')


def save_photos(
    store: Store, source: str, folder: Path, taxa: Sequence[str], report: ImportReport, job: Job
) -> None:
    """Write the chosen taxa's photos, or all of them, under `folder/train`.

    A dropped connection resumes where it broke. A second run has to read the archive from its
    start, since gzip allows nothing else, but it writes only what is missing.
    """
    is_chosen, expected = _choice(store, taxa)
    held = sum(
        len(list(species.iterdir()))
        for species in folder.glob("train/*/")
        if expected and is_chosen(species.name)
    )
    require_space(folder, ((expected or 0) - held) * TYPICAL_PHOTO_BYTES, "Saving the photos")
    kept, seen = 0, 0
    with awake(), tar_stream.open_stream(source, "Reading the photo archive", job) as stream:
        for member, content in tar_stream.members(stream):
            *_, species, name = f"/{member.name}".split("/")
            if not datasets.species_in(species) or member.size > _MAX_PHOTO_BYTES:
                continue
            seen += 1
            if not is_chosen(species) or _UNSAFE_NAME.search(name) or _UNSAFE_NAME.search(species):
                continue
            path = folder / "train" / species / name
            if not path.exists() or not path.stat().st_size:
                path.parent.mkdir(parents=True, exist_ok=True)
                # The walk passes over names that begin so, should a crash leave one.
                partial = path.with_name("._partial")
                partial.write_bytes(content.read())
                partial.replace(path)
                report.photos_saved += 1
            if (kept := kept + 1) == expected:
                return
    if not kept:
        which = f"of {', '.join(taxa)} among its {seen:,}" if seen else "in iNat24's layout"
        raise InputError(
            f"{source} has no photos {which}. Check the names: before train.json is imported, "
            "only scientific ones are known."
        )
    if expected:
        report.notes.append(f"The archive held {kept:,} of the {expected:,} photos expected.")


def _choice(store: Store, taxa: Sequence[str]) -> tuple[Callable[[str], bool], int | None]:
    """Which species folders to keep, and how many photos they hold if the metadata says."""
    db = store.db
    if not taxa:
        return lambda _: True, None
    if store.setting("inat24_metadata"):
        # A misspelt name must fail now, not after 441 GB.
        taxonomy = Taxonomy(datasets.all_species(db))
        ids = {number for name in taxa for number in taxonomy.find(name).species_ids}
        rows = db.rows(
            "SELECT substr(dataset_path, 7, instr(substr(dataset_path, 7), '/') - 1), count(*) "
            f"FROM photos WHERE inat_id IS NOT NULL AND taxon_id IN {LISTED} GROUP BY 1",
            listed(ids),
        )
        return dict(rows).__contains__, sum(count for _, count in rows)

    @cache
    def by_lineage(folder: str) -> bool:
        species = datasets.species_in(folder)
        return bool(species and any(map(Taxonomy({0: species}).matches, taxa)))

    return by_lineage, None
