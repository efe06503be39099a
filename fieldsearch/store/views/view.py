"""What a view is, and what is stored for one photo."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fieldsearch.base.arrays import Array
from fieldsearch.base.frame_box import FrameBox

CLOSE_UP = "close-up"
FRAME = "frame"


@dataclass(frozen=True)
class View:
    """A picture that can be taken from a photo or a clip. `View()` is a whole photo.

    Attributes:
        box: The part of the frame that a close-up shows, or None for all of it.
        at_s: The moment of a clip, in seconds from its start. None for a photo.
    """

    box: FrameBox | None = None
    at_s: float | None = None

    @property
    def kind(self) -> str:
        """Either "close-up" or "frame"."""
        return CLOSE_UP if self.box else FRAME

    @property
    def key(self) -> str:
        """A text that equal views share, for caches."""
        return json.dumps(self.to_json())

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "View":
        """Read what `to_json` wrote."""
        box = saved.get("box")
        return cls(FrameBox(*box) if box else None, saved.get("at_s"))

    def to_json(self) -> dict[str, Any]:
        """Return `box`, as a list of x, y, width and height, and `at_s`. Either may be None."""
        return {"box": list(self.box) if self.box else None, "at_s": self.at_s}

    def describe(self) -> str:
        """Return a phrase such as "a part, at 12.5 s". It is empty for a whole photo."""
        parts = ["a part"] if self.box else []
        if self.at_s is not None:
            parts.append(f"at {self.at_s:.1f} s")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False)
class ViewSet:
    """All of a photo's views but the main one. With none, it records that there are none.

    Attributes:
        recipe: How they were chosen, so that they can be made again when that changes.
        views: In any order. A clip's close-up has the `at_s` of the poster or of one of the frames.
        vectors: A unit vector for each view.
        poster_at_s: For a clip, the moment of the frame that gave its main vector.
    """

    recipe: str
    views: Sequence[View] = ()
    vectors: Array | Sequence[Array] = ()
    poster_at_s: float | None = None
