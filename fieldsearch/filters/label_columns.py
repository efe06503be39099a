"""The named things that photos are filtered by: site, camera, keyword, species and subject."""

import json
import unicodedata
from collections.abc import Iterator

import numpy as np
import xxhash

from fieldsearch.base.arrays import Array
from fieldsearch.store.database import Database

# Each kind's field in `Filters`, and the word for one of it.
KINDS = {
    "sites": "site",
    "cameras": "camera",
    "keywords": "keyword",
    "species": "species",
    "subjects": "subject",
}
# The low bits of a photo's stream, which is equal for photos that could be of one event.
AT_A_SITE, IN_A_SEQUENCE = 1, 2
Label = tuple[str, str]


def plain(name: str) -> str:
    """One spelling, whatever the letter case, spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def read_block(db: Database, first: int, size: int) -> dict[str, Array]:
    """The labels of these photos as pairs, numbered within `label_names`, and their streams."""
    names: dict[Label, int] = {}
    pairs, streams = [], np.zeros(size, np.int64)
    for photo_id, sequence, site, camera, serial, *lists in db.rows(
        "SELECT id, sequence, site, camera, serial, keywords, species, subjects FROM photos "
        "WHERE id BETWEEN ? AND ? AND coalesce(sequence, site, camera, serial, keywords, species, "
        "subjects) NOT NULL",
        *(first, first + size - 1),
    ):
        for label in _labels(site, camera, serial, lists):
            pairs.append((photo_id, names.setdefault(label, len(names))))
        if identity := [sequence] if sequence else [*filter(None, (site, camera, serial))]:
            code = xxhash.xxh3_64_intdigest(json.dumps(identity).encode()) >> 3 << 2
            streams[photo_id - first] = code | (
                IN_A_SEQUENCE if sequence else AT_A_SITE * bool(site)
            )
    photos, numbers = np.array(pairs, np.int32).reshape(-1, 2).T
    written = np.frombuffer(json.dumps([*names]).encode(), np.uint8)
    return {"labelled_photo": photos, "label": numbers, "label_names": written, "stream": streams}


def _labels(
    site: str | None, camera: str | None, serial: str | None, lists: list[str | None]
) -> Iterator[Label]:
    found = {"sites": [site], "cameras": [camera, serial and f"{camera or ''} #{serial}".strip()]}
    found |= {k: json.loads(v) for k, v in zip([*KINDS][2:], lists, strict=True) if v}
    for kind, values in found.items():
        for value in {plain(each): each for each in values if each}.values():
            yield kind, value


class Registry:
    """Gives each label one number across all blocks. It only grows."""

    def __init__(self) -> None:
        self.labels: list[Label] = []
        self._numbers: dict[Label, int] = {}

    def renumber(self, block: dict[str, Array]) -> Array:
        numbers = []
        for kind, name in json.loads(block["label_names"].tobytes()):
            numbers.append(self._numbers.setdefault((kind, plain(name)), len(self.labels)))
            if numbers[-1] == len(self.labels):
                self.labels.append((kind, name))
        return np.asarray(np.array(numbers, np.int32)[block["label"]])
