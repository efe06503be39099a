"""Checks on the values in other programs' JSON, and a place to keep many of them on disk."""

import math
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError

# A detection counts from this confidence, and a classifier's species from the next.
USUAL_THRESHOLD = 0.2
USUAL_SPECIES_THRESHOLD = 0.5
DETECTOR_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
# MegaDetector marks a suspected repeat by negating its confidence, and rounding can pass 1.
_LEAST_CONFIDENCE = -1
_MOST_CONFIDENCE = 1.001
_BATCH_SIZE = 2000
_SHOWN_LENGTH = 120

_Value = TypeVar("_Value")


class RecordQueue(Generic[_Value]):
    """Records that wait for the rest of their file, in a nameless temporary file of our own."""

    def __init__(self) -> None:
        self._file: Any = None
        self._batches_written = 0
        self._batch: list[_Value] = []

    def __len__(self) -> int:
        return self._batches_written * _BATCH_SIZE + len(self._batch)

    def __iter__(self) -> Iterator[_Value]:
        if self._file:
            self._file.seek(0)
        for _ in range(self._batches_written):
            yield from pickle.load(self._file)
        yield from self._batch

    def add(self, value: _Value) -> None:
        """Add a record at the end."""
        self._batch.append(value)
        if len(self._batch) == _BATCH_SIZE:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(self._batch, self._file)
            self._batches_written += 1
            self._batch = []

    def close(self) -> None:
        """Delete the temporary file."""
        if self._file:
            self._file.close()


@contextmanager
def shape_errors_explained(source: object, record: object) -> Iterator[None]:
    """Turn the errors that a record of the wrong shape causes into an InputError."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "has a value of the wrong kind"
        raise InputError(
            f"{source} {cause}, at or near {str(record)[:_SHOWN_LENGTH]}. Export it again from "
            "its program."
        ) from None


def as_text(value: object) -> str:
    """Return text that is not empty, or raise TypeError."""
    if not isinstance(value, str) or not value.strip():
        raise TypeError
    return wording.printable(value)


def as_id(value: object) -> str:
    """Return an id in one spelling, whether it is 7, 7.0 or "7"."""
    return str(int(value) if isinstance(value, float) else value).strip()


def as_confidence(value: Any) -> float:
    """Return a confidence, or raise TypeError or ValueError."""
    number = float(value)
    if not (math.isfinite(number) and _LEAST_CONFIDENCE <= number <= _MOST_CONFIDENCE):
        raise ValueError
    return number


def detector_notes(threshold: float, faint: int, failed: int) -> list[str]:
    """Say how a detector's results were read, given how many photos were faint or failed."""
    notes = [f"A detection counts from a confidence of {threshold:g}."]
    if faint:
        notes.append(f"Marked blank for having only fainter ones: {faint:,}.")
    if failed:
        notes.append(f"Left unmarked, as the detector failed on them: {failed:,}.")
    return notes
