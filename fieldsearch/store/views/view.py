"""What a view is, and what is stored for one photo."""

from collections.abc import Sequence
from dataclasses import dataclass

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
