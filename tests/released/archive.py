"""Unpack the collection written by the release at 0c9d1ab. See make_collection.py."""

import tarfile
from dataclasses import dataclass
from pathlib import Path

ARCHIVE = Path(__file__).with_name("collection_0c9d1ab.tar.xz")
# Where the collection remembers its photos. Nothing is there: relink it to `Release.photos`.
ORIGINAL_PHOTOS = Path("/tmp/fieldsearch-release/photos")
MODEL = "released"


@dataclass(frozen=True)
class Release:
    collection: Path
    photos: Path
    # Searching by words, relinking and refreshing need `load_model(release.pack)` first.
    pack: Path


def unpack(folder: Path) -> Release:
    """Put a fresh copy of the collection, its photos and its model pack into `folder`."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return Release(
        collection=folder / "collection",
        photos=folder / "photos",
        pack=folder / "released.fieldsearch-model",
    )
