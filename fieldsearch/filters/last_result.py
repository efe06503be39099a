"""Keeping a result that takes a pass over all photos, for as long as its inputs stand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Kept(Generic[Result]):
    sources: Sequence[object]
    settings: object
    result: Result


class LastResult(Generic[Result]):
    """The last result of one computation. Two threads may both compute it, which does no harm."""

    def __init__(self) -> None:
        self._kept: _Kept[Result] | None = None

    def get(
        self, compute: Callable[[], Result], sources: Sequence[object], settings: object = None
    ) -> Result:
        """Return the last result if its inputs were these, and otherwise compute it.

        Args:
            compute: Makes the result.
            sources: Large inputs that never change. They have to be the very same objects.
            settings: Small inputs, which have to be equal.
        """
        kept = self._kept
        if (
            kept is None
            or kept.settings != settings
            or any(old is not new for old, new in zip(kept.sources, sources, strict=True))
        ):
            kept = _Kept(sources, settings, compute())
            self._kept = kept
        return kept.result
