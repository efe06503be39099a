"""From words and example photos to one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Floats, unit, widen
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.media import pictures
from fieldsearch.store.vectors import Snapshot

_SUBTRACTED_WEIGHT = 0.5
_SPREAD_SAMPLE = 512

Example = int | StrPath


@dataclass(frozen=True)
class Query:
    """`like` holds example photos, as ids or paths. `without` holds descriptions to subtract."""

    text: str = ""
    like: tuple[int | Path, ...] = ()
    without: tuple[str, ...] = ()
    # Whether text past the model's limit is cut short, rather than refused.
    truncate: bool = False

    @classmethod
    def of(
        cls, text: str, like: Example | Sequence[Example], without: str | Sequence[str]
    ) -> "Query":
        examples = like if isinstance(like, Sequence) and not isinstance(like, str) else [like]
        terms = [without] if isinstance(without, str) else without
        query = cls(
            text.strip(),
            tuple(each if isinstance(each, int) else absolute(each) for each in examples),
            tuple(term.strip() for term in terms if term.strip()),
        )
        if not query.text and not query.like:
            raise QueryError(
                "The query is empty. Describe the photo that you are looking for, or give an "
                "example photo."
            )
        return query

    def describe(self) -> str:
        examples = [f"photo {e}" if isinstance(e, int) else e.name for e in self.like]
        parts = [self.text, f"like {', '.join(examples)}" if examples else ""]
        parts.append(f"without {', '.join(self.without)}" if self.without else "")
        return "; ".join(filter(None, parts))


class QueryEncoder:
    """Any thread may use it. An example file is encoded once, however often the filters change."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._file_vector = lru_cache(maxsize=256)(self._encode_file)

    def vector(self, query: Query, snapshot: Snapshot) -> Floats:
        parts: list[tuple[float, Floats]] = []
        if query.text:
            parts.append((1, self._model.text.encode(query.text, truncate=query.truncate)))
        if query.like:
            parts.append(
                (1, unit(np.sum([self._example(e, snapshot) for e in query.like], axis=0)))
            )
        parts += [(-_SUBTRACTED_WEIGHT, self._model.text.encode(term)) for term in query.without]
        if len(parts) == 1:
            return parts[0][1]
        weights, vectors = np.array([w for w, _ in parts]), np.array([v for _, v in parts])
        # Photos score against a photo over a far wider range than against words, and would drown
        # them. So each part is divided by the spread of its own scores.
        if snapshot.count >= 8:
            spread = (np.nan_to_num(widen(snapshot.sample(_SPREAD_SAMPLE))) @ vectors.T).std(axis=0)
            weights = weights / np.maximum(spread, 1e-3)
        return unit(weights @ vectors)

    def _example(self, example: int | Path, snapshot: Snapshot) -> Floats:
        if isinstance(example, int):
            rows = snapshot.rows_of([min(example, 2**62)])
            if rows[0] < 0:
                raise QueryError(
                    f"There is no photo {example} indexed with {self._model.spec.key}. "
                    "Choose another."
                )
            return widen(snapshot.take(rows)[0])
        if not example.is_file():
            raise InputError(
                f"There is no file {example}. Check the spelling of the example photo."
            )
        status = example.stat()
        return self._file_vector(example, (status.st_size, status.st_mtime_ns))

    def _encode_file(self, path: Path, version: tuple[int, int]) -> Floats:
        recipe = self._model.spec.image
        picture = pictures.picture(path, 2 * recipe.size)
        return np.asarray(self._model.image.encode([prepare(picture, recipe)])[0])
