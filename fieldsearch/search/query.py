"""From words and example photos to one vector."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from fieldsearch.base.arguments import whole_number
from fieldsearch.base.arrays import Floats, unit, widen
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.media import pictures
from fieldsearch.store.photos import Photo
from fieldsearch.store.vectors import Snapshot

# How much a description in `without` counts against the 1 of the words and of the examples.
_SUBTRACTED_WEIGHT = 0.5
# The spread of a vector's scores is measured on up to this many photos, and on no fewer than that.
_SPREAD_SAMPLE = 512
_LEAST_SPREAD_SAMPLE = 8
_LEAST_SPREAD = 1e-3
_CACHED_EXAMPLE_FILES = 256

# An example photo: its id, or the path of any photo file.
Example = int | StrPath


@dataclass(frozen=True)
class Query:
    """What is searched for."""

    text: str = ""
    # Example photos, as ids or paths.
    like: tuple[int | Path, ...] = ()
    # Descriptions to subtract.
    without: tuple[str, ...] = ()
    # Whether text past the model's limit is cut short, rather than refused.
    truncate: bool = False

    @classmethod
    def of(
        cls, text: str, like: Example | Sequence[Example], without: str | Sequence[str]
    ) -> "Query":
        """Make a query from the arguments of a search, where one value may stand for a list.

        Raises:
            QueryError: There are neither words nor examples.
        """
        examples = like if isinstance(like, Iterable) and not isinstance(like, str) else [like]
        terms = [without] if isinstance(without, str) else without
        query = cls(
            text=text.strip(),
            like=tuple(_id_or_path(example) for example in examples),
            without=tuple(term.strip() for term in terms if term.strip()),
        )
        if not query.text and not query.like:
            raise QueryError(
                "The query is empty. Describe the photo that you are looking for, or give an "
                "example photo."
            )
        return query

    def describe(self) -> str:
        """Put it in words, such as "a heron; like photo 12; without a nest"."""
        parts = [self.text] if self.text else []
        if self.like:
            names = [
                f"photo {example}" if isinstance(example, int) else example.name
                for example in self.like
            ]
            parts.append(f"like {', '.join(names)}")
        if self.without:
            parts.append(f"without {', '.join(self.without)}")
        return "; ".join(parts)


def _id_or_path(example: object) -> int | Path:
    if isinstance(example, Photo):
        return example.id
    if isinstance(example, str | os.PathLike):
        return absolute(example)
    return whole_number(example, "example photo's id")


class QueryEncoder:
    """Turns queries into vectors with one model. Any thread may use it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # An example file is encoded once, however often the filters change.
        self._file_vector = lru_cache(maxsize=_CACHED_EXAMPLE_FILES)(self._encode_file)

    def vector(self, query: Query, snapshot: Snapshot) -> Floats:
        """Return the unit vector that the photos of `snapshot` are to be scored against.

        Raises:
            QueryError: The text is too long, or an example's id has no vector.
            InputError: An example's file cannot be read.
        """
        vectors: list[Floats] = []
        weights: list[float] = []
        if query.text:
            vectors.append(self._model.text.encode(query.text, truncate=query.truncate))
            weights.append(1)
        if query.like:
            examples = [self._example_vector(example, snapshot) for example in query.like]
            vectors.append(unit(np.sum(examples, axis=0)))
            weights.append(1)
        for term in query.without:
            vectors.append(self._model.text.encode(term))
            weights.append(-_SUBTRACTED_WEIGHT)
        if len(vectors) == 1:
            return vectors[0]
        return _combine(np.array(vectors), np.array(weights), snapshot)

    def _example_vector(self, example: int | Path, snapshot: Snapshot) -> Floats:
        if isinstance(example, int):
            if not snapshot.has([example])[0]:
                raise QueryError(
                    f"There is no photo {example} indexed with {self._model.spec.key}. "
                    "Choose another."
                )
            return widen(snapshot.vectors_of([example])[0])
        if not example.is_file():
            raise InputError(
                f"There is no file {example}. Check the spelling of the example photo."
            )
        status = example.stat()
        return self._file_vector(example, status.st_size, status.st_mtime_ns)

    def _encode_file(self, path: Path, size: int, mtime_ns: int) -> Floats:
        """Encode a photo. The size and time are only there to tell the cache of a change."""
        recipe = self._model.spec.image
        picture = pictures.picture(path, 2 * recipe.size)
        return np.asarray(self._model.image.encode([prepare(picture, recipe)])[0])


def _combine(vectors: Floats, weights: Floats, snapshot: Snapshot) -> Floats:
    """Add up the parts of a query, each divided by the spread of its own scores.

    Photos score against a photo over a far wider range than against words, and would drown them.
    """
    if snapshot.count >= _LEAST_SPREAD_SAMPLE:
        sample = widen(snapshot.sample(_SPREAD_SAMPLE))
        spreads = (sample @ vectors.T).std(axis=0)
        weights = weights / np.maximum(spreads, _LEAST_SPREAD)
    return unit(weights @ vectors)
