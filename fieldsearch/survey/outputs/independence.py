"""The rule that makes independent records of a species' photos at one site, as camtrapR has it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from numbers import Real

from fieldsearch.base.errors import QueryError
from fieldsearch.collection import Collection

LAST_RECORD = "last-record"
LAST_INDEPENDENT = "last-independent"
# What the interval can be measured from, in a user's words.
SINCE = {
    LAST_RECORD: "the last photo of that species",
    LAST_INDEPENDENT: "the last independent record",
}
USUAL_MINUTES = 30
_SETTING = "independence"


@dataclass(frozen=True)
class Independence:
    """When a photo begins a new record of its species at its site.

    Attributes:
        minutes: The least time that must have passed. Exactly that long is enough.
        since: From when: "last-record" is the photo before, and "last-independent" the start of
            the record before.

    Raises:
        QueryError: The minutes are negative or no number, or `since` is neither choice.
    """

    minutes: float = USUAL_MINUTES
    since: str = LAST_RECORD

    def __post_init__(self) -> None:
        if not (isinstance(self.minutes, Real) and 0 <= self.minutes < math.inf):
            raise QueryError(f"The interval is {self.minutes!r}. Give 0 or more minutes.")
        if self.since not in SINCE:
            raise QueryError(f"An interval is not since {self.since!r}. Give {' or '.join(SINCE)}.")
        object.__setattr__(self, "minutes", float(self.minutes))

    def describe(self) -> str:
        """Return a phrase such as "30 min since the last independent record"."""
        return f"{self.minutes:g} min since {SINCE[self.since]}"

    def record_starts(self, moments: Sequence[int]) -> dict[int, int]:
        """Find the photos that begin a record. Photos of the same second are never two records.

        Args:
            moments: The times of one species' photos at one site, in seconds and in order.

        Returns:
            For each such photo's place in `moments`, the seconds that had passed, or 0 for the
            first of all.
        """
        if not moments:
            return {}
        # Rounding keeps 0.1 minutes from being a little more than 6 seconds.
        least_seconds = max(1, round(self.minutes * 60, 6))
        starts = {0: 0}
        measured_from = moments[0]
        for place, moment in enumerate(moments):
            passed = moment - measured_from
            if passed >= least_seconds:
                starts[place] = passed
            if passed >= least_seconds or self.since == LAST_RECORD:
                measured_from = moment
        return starts


def saved_independence(
    collection: Collection, minutes: float | None = None, since: str | None = None
) -> Independence:
    """Return the collection's own rule, with `minutes` or `since` in its place where given."""
    saved = Independence(**json.loads(collection.engine.store.setting(_SETTING) or "{}"))
    return Independence(
        saved.minutes if minutes is None else minutes, saved.since if since is None else since
    )


def save_independence(collection: Collection, independence: Independence) -> None:
    """Make this the collection's own rule. Raises `CollectionError` if that is read-only."""
    collection.engine.store.set_setting(_SETTING, json.dumps(asdict(independence)))
