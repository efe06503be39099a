"""Deciding whether a new file is the photo that an imported vector was made from.

A path in a set of embeddings is no proof, since every card has a `DCIM/IMG_0001.jpg`. So unless the
embeddings give the picture's digest, the file is encoded and the two vectors are compared.
"""

from collections.abc import Iterable
from pathlib import Path

from fieldsearch.base.arrays import Floats, unit, widen
from fieldsearch.base.errors import ModelError
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.ingest.stages import FinishedFile
from fieldsearch.journal.photo_links import claimed_among
from fieldsearch.media import file_types, pictures
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.store import datasets
from fieldsearch.store.inventory import named_photos
from fieldsearch.store.vectors import Space, Spaces

# One model in two precisions agrees to about 0.99, and two models hardly at all.
SAME_MODEL_COSINE = 0.9
# The frames of one trap pass that too, so a verdict or a label asks for all but rounding.
SAME_PICTURE_COSINE = 0.999
# Below this, not even the coarsest precision can be to blame.
_UNRELATED_COSINE = 0.8


def encode_file(model: Model, path: Path) -> Floats | None:
    """Return a file's vector in full precision, or None if the file cannot be read.

    A clip gives None too, since there is no telling which of its frames a vector was made from.
    """
    if file_types.is_clip(path):
        return None
    recipe = model.spec.image
    try:
        picture = pictures.picture(path, 2 * recipe.size)
    except UnreadablePhoto:
        return None
    vector: Floats = model.image.encode([prepare(picture, recipe)])[0]
    return vector


class AwaitingPhotos:
    """The photos that came as a vector and a path, and have no file yet."""

    def __init__(self, space: Space, model: Model) -> None:
        self._store = space.store
        self._space = space
        self._models = {space.id: model}
        self._spaces: list[Space] = []
        if named_photos.any_awaiting_a_file(self._store.db):
            others = [other for other in Spaces(self._store).all() if other.id != space.id]
            self._spaces = [space, *others]

    def shown_by(self, file: FinishedFile) -> int | None:
        """Return the photo that awaits this file's name, if its vector is of this picture."""
        task = file.read.task
        if not self._spaces or file.embedding is None or task.inat_key:
            return None
        keys = datasets.keys_of_file(task.root, task.path)
        photo_id = named_photos.awaiting_name(self._store.db, keys)
        if photo_id is None:
            return None
        is_claimed = bool(claimed_among(self._store, [photo_id]))
        needed = SAME_PICTURE_COSINE if is_claimed else SAME_MODEL_COSINE
        for space in self._spaces:
            snapshot = space.snapshot()
            if not snapshot.has([photo_id])[0]:
                continue
            imported = unit(widen(snapshot.vectors_of([photo_id])))[0]
            if space is self._space:
                cosine = float(file.embedding.vector @ imported)
                if cosine >= needed:
                    return photo_id
                if cosine < _UNRELATED_COSINE or file.embedding.device.precision == "fp32":
                    return None
            vector = self._precise_vector(space, task.path)
            return photo_id if vector is not None and vector @ imported >= needed else None
        return None

    def retire_misfits(self, files: Iterable[FinishedFile]) -> int:
        """Take out the photos that claimed these very files and fit none, and count them.

        An absolute path names one file, so its vector is wrong or out of date. A relative one may
        be of another card, and stays. So does a photo that has been judged or labelled.
        """
        if not self._spaces:
            return 0
        db = self._store.db
        keys = [datasets.path_key(file.read.task.path.as_posix()) for file in files]
        ordinary_keys = [key for key in keys if not datasets.species_of(key)]
        photo_ids = {named_photos.awaiting_name(db, [key]) for key in ordinary_keys}
        misfits = {photo_id for photo_id in photo_ids if photo_id}
        misfits -= claimed_among(self._store, list(misfits))
        return named_photos.hide(db, misfits)

    def _precise_vector(self, space: Space, path: Path) -> Floats | None:
        try:
            if space.id not in self._models:
                self._models[space.id] = Model(space.model)
            return encode_file(self._models[space.id], path)
        except ModelError:  # Without the model that made the vector, nothing can be told.
            return None
