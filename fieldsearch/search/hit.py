"""A photo in a ranking."""

from dataclasses import KW_ONLY, dataclass

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View


@dataclass(frozen=True)
class Hit(Photo):
    """A photo or clip in a ranking.

    Attributes:
        rank: Its place, counted from 1.
        score: On the scale of a cosine. It is not a probability.
        box: The close-up that matched, in fractions of the frame. None if the whole frame did.
        at_s: A clip's best moment, in seconds from its start. None for a photo.
    """

    rank: int
    score: float
    _: KW_ONLY
    box: FrameBox | None = None
    at_s: float | None = None

    @property
    def view(self) -> View:
        """The view that matched."""
        return View(self.box, self.at_s)


def shown_view(photo: Photo) -> View:
    """Return the view that matched if the photo is a hit, and otherwise its main one."""
    return photo.view if isinstance(photo, Hit) else View()
