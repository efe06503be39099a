"""Photos that a data set names by path, with or without a file, and their taxa and licences."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

from fieldsearch.base.wording import printable
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.files import PLACES, full_path, unpack

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus")
_INAT_FOLDER = re.compile(r"\d{5}((?:_(?:[A-Z][^_]*)?){5})_([^_]+)_(.+)")
_JPEG_SUFFIXES = (".jpg", ".jpeg")


@dataclass(frozen=True)
class Species:
    name: str
    common_name: str | None
    # One name for each of RANKS, or None.
    lineage: tuple[str | None, ...]


@lru_cache(maxsize=20_000)
def species_in(folder: str) -> Species | None:
    """The species that an iNat24 folder's name spells, if it is such a name."""
    match = _INAT_FOLDER.fullmatch(folder)
    if not match:
        return None
    lineage = (*(name or None for name in match[1].split("_")[1:]), match[2])
    return Species(f"{match[2]} {match[3].replace('_', ' ')}", None, lineage)


def path_key(path: str) -> str:
    """One spelling for a data set's path, whichever prefix, slashes and suffix a file gave it."""
    path = path.strip().replace("\\", "/").removeprefix("./")
    if not path.isascii():
        path = unicodedata.normalize("NFC", printable(path))
    if path[-5:].lower().endswith(_JPEG_SUFFIXES):
        path = path[: path.rindex(".")]
    above, _, stem = path.rpartition("/")
    folder = above.rpartition("/")[2]
    return f"train/{folder}/{stem}" if species_in(folder) else path


def species_of(key: str) -> Species | None:
    return species_in(key.rpartition("/")[0].removeprefix("train/"))


def keys_of_file(root: Path, path: Path) -> list[str]:
    """The paths by which a data set might name this file, most specific first."""
    parts, depth = path.as_posix().split("/"), len(path.parts) - len(root.parts)
    spellings = (parts, parts[-depth - 1 :], parts[-depth:])
    return list(dict.fromkeys(path_key("/".join(spelling)) for spelling in spellings))


def ids_of(db: Database, keys: Sequence[str]) -> dict[str, int]:
    sql = f"SELECT dataset_path, id FROM photos WHERE dataset_path IN {LISTED}"
    return db.mapping(sql, listed(keys))


def ids_by_file_key(db: Database) -> dict[str, int | None]:
    """The photos of ordinary files, under each of their keys. None marks a key that two share."""
    ids: dict[str, int | None] = {}
    for rows in db.stream(
        f"SELECT r.path, d.path, f.name, f.photo_id FROM files f {PLACES} "
        "JOIN photos p ON p.id = f.photo_id WHERE p.picture IS NOT NULL AND f.state != 'replaced'"
    ):
        for root, folder, name, photo_id in rows:
            for key in keys_of_file(Path(unpack(root)), full_path(root, folder, name)):
                if not species_of(key):
                    ids[key] = photo_id if ids.get(key, photo_id) == photo_id else None
    return ids


def ensure_photos(db: Database, keys: Sequence[str]) -> dict[str, int]:
    """The id for each key. A new photo takes its taxon from its path, if that spells one."""
    with db.transaction():
        ids = ids_of(db, keys)
        if new := [key for key in dict.fromkeys(keys) if key not in ids]:
            species = [species_of(key) for key in new]
            taxa = {each: taxon_id(db, each) for each in dict.fromkeys(species) if each}
            first = 1 + (db.value("SELECT max(id) FROM photos") or 0)
            numbers = range(first, first + len(new))
            db.run_many(
                "INSERT INTO photos (id, dataset_path, taxon_id) VALUES (?, ?, ?)",
                zip(numbers, new, (each and taxa[each] for each in species), strict=True),
            )
            ids.update(zip(new, numbers, strict=True))
    return ids


def taxon_id(db: Database, species: Species, *, overwrite: bool = False) -> int:
    """Two kingdoms may use one name, so the kingdom is part of a species' identity."""
    key = " ".join(f"{species.lineage[0] or ''} {species.name}".replace("×", "").casefold().split())
    known = db.value("SELECT id FROM taxa WHERE key = ?", key)
    if known and not overwrite:
        return int(known)
    *names, lineage = astuple(species)
    sql = "INSERT OR REPLACE INTO taxa VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
    return int(db.value(sql, known, key, *names, *lineage))


def all_species(db: Database) -> dict[int, Species]:
    rows = db.rows("SELECT * FROM taxa")
    return {row[0]: Species(row[2], row[3], row[4:]) for row in rows}


def licence_id(db: Database, name: str, url: str | None) -> int:
    return int(
        db.value(
            "INSERT INTO licences VALUES (NULL, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET url = excluded.url RETURNING id",
            *(name, url),
        )
    )


def all_licences(db: Database) -> dict[int, tuple[str, str | None]]:
    return {number: (name, url) for number, name, url in db.rows("SELECT * FROM licences")}
