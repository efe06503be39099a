"""The copies that a second reviewer judges: pictures alone, under names that tell nothing."""

from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.base.jobs import Job
from fieldsearch.media import pictures
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.media.video import copies as clip_copies
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View

SUFFIXES = (".jpg", clip_copies.SUFFIX)
_LONGEST_SIDE = 3000
_JPEG_QUALITY = 92


@dataclass(frozen=True)
class BlindCopy:
    """A copy, as the page to judge in needs to know it.

    Attributes:
        name: Its file's name.
        is_clip: Whether it is played.
        at_s: The moment at which a clip opens.
        box: The close-up that matched, if one did.
    """

    name: str
    is_clip: bool
    at_s: float | None
    box: FrameBox | None


def write_blind_copy(
    photo: Photo, view: View, folder: Path, stem: str, job: Job
) -> BlindCopy | None:
    """Copy a photo's or a clip's pictures alone, or return None if its file cannot be read.

    A thumbnail will not do: nobody should be asked to judge one against another's original.
    """
    if not photo.can_be_opened:
        return None
    target = folder / f"{stem}{clip_copies.SUFFIX if photo.is_clip else '.jpg'}"
    try:
        if photo.is_clip:
            clip_copies.write_browser_copy(photo.path, target, job.stop_event)
        else:
            picture = pictures.picture(photo.path, _LONGEST_SIDE // 2, _LONGEST_SIDE)
            # Pillow would save the original's comment, in which trail cameras write their names.
            picture.info.clear()
            picture.save(target, quality=_JPEG_QUALITY)
    except UnreadablePhoto:
        target.unlink(missing_ok=True)
        return None
    return BlindCopy(target.name, photo.is_clip, view.at_s, view.box)
