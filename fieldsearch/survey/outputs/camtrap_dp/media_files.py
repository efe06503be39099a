"""The names under which a package lists its photos and clips, and their copies in it."""

import os
import re
from pathlib import Path, PurePosixPath

from fieldsearch.base import wording
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.reports import people, photo_copies
from fieldsearch.store.imports import folder_contents
from fieldsearch.store.photos import Photo
from fieldsearch.survey.outputs.survey_snapshot import SurveySnapshot

_FOLDER = "media"
# The schema forbids two dots together, and a path that begins with a dot or a tilde.
_FORBIDDEN_IN_A_PATH = re.compile(r"^[.~]|(?<=\.)\.|[\r\n]")
# The system's own table differs between computers, and lacks several of these.
_TYPE_BY_SUFFIX = {
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".gif": "image/gif",
    ".bmp": "image/bmp",
    ".tif": "image/tiff",
    ".tiff": "image/tiff",
    ".webp": "image/webp",
    ".heic": "image/heic",
    ".heif": "image/heif",
    ".avif": "image/avif",
    ".mp4": "video/mp4",
    ".m4v": "video/mp4",
    ".mov": "video/quicktime",
    ".avi": "video/x-msvideo",
    ".mts": "video/mp2t",
    ".asf": "video/x-ms-asf",
}


class MediaFiles:
    """Names the media of one package, and copies them into it if `folder` is given."""

    def __init__(self, snapshot: SurveySnapshot, photo_ids: list[int], folder: Path | None) -> None:
        self._snapshot = snapshot
        self._folder = folder
        self._base = _common_root(snapshot, photo_ids)
        self._taken: set[str] = set()
        self._unreadable: list[int] = []
        self._withheld: set[int] = set()
        if folder and not snapshot.include_people:
            self._withheld = people.showing_people(snapshot.collection, photo_ids, snapshot.job)

    def path_of(self, photo: Photo) -> str:
        """Return a photo's relative path, which no other photo has. Ask once for each."""
        if self._snapshot.hider:
            name = self._snapshot.public_photo(photo).path.name
        elif self._base and photo.path.is_relative_to(self._base):
            name = photo.path.relative_to(self._base).as_posix()
        else:
            name = photo.path.relative_to(photo.path.anchor).as_posix()
        name = _FORBIDDEN_IN_A_PATH.sub("_", wording.printable(name))
        if name.casefold() in self._taken:  # Two cards can have been read at the same path.
            name = f"photo-{photo.id}/{name}"
        self._taken.add(name.casefold())
        return f"{_FOLDER}/{name}" if self._folder else name

    def copy(self, photo: Photo, path: str) -> bool:
        """Copy a photo to its path if that is wanted and allowed, and say whether it was."""
        if self._folder is None or photo.id in self._withheld:
            return False
        target = self._folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            photo_copies.copy_original(photo, target, self._snapshot.hider, self._snapshot.job)
        except UnreadablePhoto:
            self._unreadable.append(photo.id)
            return False
        return True

    def add_notes(self) -> None:
        """Tell what was not copied. Call it after the last copy."""
        if self._withheld:
            self._snapshot.note(people.left_out_note(len(self._withheld)))
        self._snapshot.note_photos(
            "Listed but not copied, being offline or unreadable",
            self._unreadable,
            "Plug in their drive, and export again.",
        )


def media_type(photo: Photo, path: str) -> str:
    """Return the type of a photo's or clip's file, such as image/jpeg."""
    suffix = PurePosixPath(path).suffix.lower()
    kind = "video" if photo.is_clip else "image"
    known = _TYPE_BY_SUFFIX.get(suffix, "")
    return known if known.startswith(kind) else f"{kind}/x-{suffix[1:] or 'unknown'}"


def _common_root(snapshot: SurveySnapshot, photo_ids: list[int]) -> Path | None:
    """Return the deepest folder above all the indexed folders that hold these photos."""
    columns = snapshot.columns
    wanted = set(photo_ids)
    links = zip(columns.linked_photo.tolist(), columns.linked_folder.tolist(), strict=True)
    folder_ids = {folder_id for photo_id, folder_id in links if photo_id in wanted}
    folders = folder_contents.indexed_folders(snapshot.collection.engine.store.db)
    try:
        return Path(os.path.commonpath([one.root for one in folders if one.id in folder_ids]))
    except ValueError:  # They lie on several drives, or have no files.
        return None
