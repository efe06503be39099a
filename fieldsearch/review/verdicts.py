"""A verdict, and the words for the kinds of verdict and the ways of giving one."""

from collections.abc import Mapping
from dataclasses import dataclass

from fieldsearch.store.studies.actions import SECOND_REVIEWER

YES = "yes"
NO = "no"
UNSURE = "unsure"
VERDICTS = (YES, NO, UNSURE)
# What a photo with no verdict is called. Giving it as a verdict clears the photo's.
UNSEEN = "unseen"

# How a verdict came about.
PHOTO = "photo"
SELECTION = "selection"
EVENT = "event"
SECOND = SECOND_REVIEWER


@dataclass(frozen=True)
class Verdict:
    """What a reviewer said of one photo.

    Attributes:
        verdict: "yes", "no" or "unsure".
        labels: The kinds of match that it is. A no has none.
        note: The reviewer's own words.
        reviewer: Who gave it.
        time: When, in ISO 8601.
        via: Whether it was given to a "photo", a "selection" or an "event".
        action: The number of the keypress or command that gave it, which rises with time.
        seen: False for a frame that only received its event's verdict, and that nobody is known
            to have looked at. Such a frame does not count as reviewed.
    """

    verdict: str
    labels: tuple[str, ...] = ()
    note: str = ""
    reviewer: str = ""
    time: str = ""
    via: str = PHOTO
    action: int = 0
    seen: bool = True

    @property
    def for_event(self) -> bool:
        """Whether it was given to the photo's whole event."""
        return self.via == EVENT


class Changes(dict[int, Verdict | None]):
    """The new verdict of each photo that an action changed, by id. None is a cleared verdict.

    Attributes:
        kept: The earlier yes and unsure verdicts that the action left as they were, by photo id.
    """

    def __init__(
        self,
        changed: Mapping[int, Verdict | None] | None = None,
        kept: Mapping[int, Verdict] | None = None,
    ) -> None:
        super().__init__(changed or {})
        self.kept = dict(kept or {})

    def describe_kept(self) -> str:
        """Return a sentence that says which earlier verdicts were kept, or "" if none was."""
        kinds = [verdict.verdict for verdict in self.kept.values()]
        counts = [f"{kinds.count(kind):,} {kind}" for kind in (YES, UNSURE) if kind in kinds]
        return f"Kept {' and '.join(counts)} given earlier." if counts else ""


def only_seen(verdicts: Mapping[int, Verdict]) -> dict[int, Verdict]:
    """Return the verdicts of the photos that somebody looked at."""
    return {photo_id: verdict for photo_id, verdict in verdicts.items() if verdict.seen}
