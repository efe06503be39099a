"""Copying an original into an export: as it is, or with nothing that tells its exact place."""

from collections.abc import Iterator
from pathlib import Path

from fieldsearch.base.jobs import Job
from fieldsearch.media import bare_copy
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.media.isolation import isolated
from fieldsearch.media.video import copies as clip_copies
from fieldsearch.reports.hidden_places import PlaceHider
from fieldsearch.store.photos import Photo

_BYTES_A_READ = 1 << 20


def copy_original(photo: Photo, target: Path, hider: PlaceHider | None, job: Job) -> None:
    """Copy a photo or a clip.

    Args:
        photo: The photo, with its real place.
        target: The new file.
        hider: If given, a photo keeps only its time and a coarse position, and a clip no tags.
        job: For cancelling.

    Raises:
        UnreadablePhoto: The original is at fault, and nothing is left at `target`.
        OSError: The copy cannot be written.
    """
    if not photo.can_be_opened:
        raise UnreadablePhoto(photo.path, "It is offline, or not on this computer.")
    try:
        if hider is None:
            _copy_bytes(photo.path, target, job)
        elif photo.is_clip:
            clip_copies.write_bare_copy(photo.path, target, job.stop_event)
        else:
            coarse = hider.photo(photo)
            position = None if coarse.latitude is None else (coarse.latitude, coarse.longitude)
            target.write_bytes(isolated(bare_copy.scrubbed, photo.path, photo.taken_at, position))
    except UnreadablePhoto:
        target.unlink(missing_ok=True)
        raise


def _copy_bytes(path: Path, target: Path, job: Job) -> None:
    with open(target, "wb") as file:
        for piece in _pieces_of(path):
            file.write(piece)
            job.check()


def _pieces_of(path: Path) -> Iterator[bytes]:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise UnreadablePhoto(path, "It is not there now.")
        with open(path, "rb") as file:
            while piece := file.read(_BYTES_A_READ):
                yield piece
    except OSError as error:
        raise UnreadablePhoto(path, f"{error.strerror}.") from None
