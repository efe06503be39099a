"""The named things that photos are filtered by: site, camera, keyword, species and subject."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import xxhash

from fieldsearch.base.arrays import Array
from fieldsearch.store import photo_labels
from fieldsearch.store.database import Database
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.photo_labels import PhotoLabels

# Each kind's field in `Filters`, and the word for one of it.
KINDS = {
    "sites": "site",
    "cameras": "camera",
    "keywords": "keyword",
    "species": "species",
    "subjects": "subject",
}
# A photo's stream is a number that is equal for photos that could be of one event. These flags
# are its lowest bits, and the rest is a hash of its sequence, or of its site and camera.
AT_A_SITE = 1
IN_A_SEQUENCE = 2
_FLAG_BITS = 2
_SIGN_BITS = 1
# A key of `KINDS`, and a name.
Label = tuple[str, str]
# One spelling of a name, whatever its letter case, spaces and underscores.
plain = name_key


def read_block(db: Database, first: int, size: int) -> dict[str, Array]:
    """Read the labels and streams of `size` photos, from the id `first` on.

    Returns:
        Arrays that can be cached as they are. `labelled_photo` and `label` are pairs of a photo's
        id and a place in `label_names`, which is a list of labels as JSON. `stream` has one
        value for each photo.
    """
    numbers: dict[Label, int] = {}
    labelled_photos = []
    label_numbers = []
    streams = np.zeros(size, np.int64)
    for photo in photo_labels.between(db, first, first + size - 1):
        for label in _labels(photo):
            labelled_photos.append(photo.photo_id)
            label_numbers.append(numbers.setdefault(label, len(numbers)))
        streams[photo.photo_id - first] = _stream(photo)
    return {
        "labelled_photo": np.array(labelled_photos, np.int32),
        "label": np.array(label_numbers, np.int32),
        "label_names": np.frombuffer(json.dumps(list(numbers)).encode(), np.uint8),
        "stream": streams,
    }


def _stream(photo: PhotoLabels) -> int:
    if photo.sequence:
        identity = [photo.sequence]
        flags = IN_A_SEQUENCE
    else:
        identity = [name for name in (photo.site, photo.camera, photo.serial) if name]
        flags = AT_A_SITE if photo.site else 0
    if not identity:
        return 0
    digest = xxhash.xxh3_64_intdigest(json.dumps(identity).encode())
    return (digest >> (_FLAG_BITS + _SIGN_BITS) << _FLAG_BITS) | flags


def _labels(photo: PhotoLabels) -> Iterator[Label]:
    cameras = [photo.camera]
    if photo.serial:
        cameras.append(f"{photo.camera or ''} #{photo.serial}".strip())
    names_by_kind: dict[str, Sequence[str | None]] = {
        "sites": [photo.site],
        "cameras": cameras,
        "keywords": photo.keywords,
        "species": photo.species,
        "subjects": photo.subjects,
    }
    for kind, names in names_by_kind.items():
        spellings = {plain(name): name for name in names if name}
        for name in spellings.values():
            yield kind, name


class Registry:
    """Gives each label one number across all blocks. It only grows."""

    def __init__(self) -> None:
        self.labels: list[Label] = []
        self._numbers: dict[Label, int] = {}

    def renumber(self, block: dict[str, Array]) -> Array:
        """Return the `label` array of a block from `read_block`, as places in `labels`."""
        numbers = []
        for kind, name in json.loads(block["label_names"].tobytes()):
            key = (kind, plain(name))
            if key not in self._numbers:
                self._numbers[key] = len(self.labels)
                self.labels.append((kind, name))
            numbers.append(self._numbers[key])
        return np.asarray(np.array(numbers, np.int32)[block["label"]])
