"""The vectors of species' names, kept in the collection's cache as a long list takes minutes."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import xxhash

from fieldsearch.base.arrays import Floats, unit
from fieldsearch.base.disk import replacing
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.model import Model
from fieldsearch.store.store import Store
from fieldsearch.store.survey.species import Species

_PROMPTS = ("a {}", "a photo of a {}", "a camera trap photo of a {}")
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


class NameVectors:
    """Encodes each species of one model once. The caller holds a lock."""

    def __init__(self, store: Store, model: Model) -> None:
        self._model = model
        self._is_writable = store.db.writable
        name = xxhash.xxh3_64_hexdigest(f"{model.spec.key} {model.spec.text}".encode())
        self._path = store.cache_folder("species") / f"{name}.npz"
        self._known: dict[str, Floats] = {}
        with suppress(*_DAMAGE), open(self._path, "rb") as file, np.load(file) as saved:
            self._known = dict(zip(saved["texts"].tolist(), saved["vectors"], strict=True))

    def of(self, listed: Sequence[Species], job: Job) -> Floats:
        """Return a unit vector for each species."""
        keys = [json.dumps(texts_for(species)) for species in listed]
        lacking = [key for key in keys if key not in self._known]
        if lacking:
            job.begin("Reading the species' names", len(lacking))
            try:
                for key in lacking:
                    vectors = [self._encode(text) for text in json.loads(key)]
                    self._known[key] = unit(np.mean(vectors, axis=0))
                    job.advance(1)
            finally:
                self._save()
        return np.array([self._known[key] for key in keys], np.float32)

    def _encode(self, text: str) -> Floats:
        return self._model.text.encode(text, truncate=True)

    def _save(self) -> None:
        if not (self._is_writable and self._known):
            return
        with suppress(OSError):  # On a full disk, it does without the file.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as scratch, open(scratch, "wb") as file:
                np.savez(file, texts=list(self._known), vectors=list(self._known.values()))


def texts_for(species: Species) -> list[str]:
    """Return the texts whose mean stands for a species. Its phrase replaces its name."""
    if species.phrase:
        return [species.phrase]
    return [prompt.format(species.name) for prompt in _PROMPTS]
