"""Copies of the matches, in a new folder with a table that credits them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import building
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.reports.photo_copies import copy_original
from fieldsearch.review.exports import photo_rows
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.search.csv_export import write_with_coverage
from fieldsearch.store.photos import Photo

# For the frames of events whose verdict does not say which frame was seen.
WHOLE_EVENTS = "whole-events"
_UNSAFE_IN_A_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_USABLE_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,10}")
# File systems allow 255 bytes, and Windows 260 characters for the whole path.
_LONGEST_STEM_BYTES = 60


@dataclass(frozen=True)
class PhotoCopy:
    """What became of one photo: the name of its copy, or else why it has none."""

    photo: Photo
    name: str | None = None
    problem: str | None = None


def write(snapshot: StudySnapshot, folder: Path) -> int:
    """Copy the matches, and return how many were copied. `photos.csv` lists the others too."""
    seen_ids = [photo_id for photo_id in snapshot.match_ids if snapshot.counted[photo_id].seen]
    unseen_ids = [
        frame_id
        for sighting in snapshot.sightings
        if not sighting.verdict.seen
        for frame_id in sighting.frame_ids
    ]
    if unseen_ids:
        snapshot.note(
            f"The folder {WHOLE_EVENTS} has every frame of the events that were judged without a "
            "record of which frame was seen. Some of those may be empty."
        )
    with building(folder) as scratch:
        photo_ids = [*snapshot.ranks.best_first(seen_ids), *unseen_ids]
        copies = copy_photos(
            snapshot,
            photo_ids,
            scratch,
            keep_names=not snapshot.hider,
            subfolders=dict.fromkeys(unseen_ids, WHOLE_EVENTS),
        )
        maker = photo_rows.PhotoRows(snapshot)
        rows = ((copy.name, *maker.row(copy.photo), copy.problem) for copy in copies)
        header = ("file", *photo_rows.COLUMNS, "not_copied")
        write_with_coverage(scratch / "photos.csv", header, rows, snapshot.not_indexed)
    return sum(copy.name is not None for copy in copies)


def copy_photos(
    snapshot: StudySnapshot,
    photo_ids: Sequence[int],
    folder: Path,
    *,
    keep_names: bool,
    subfolders: dict[int, str] | None = None,
) -> list[PhotoCopy]:
    """Copy photos into a folder, except for pictures of people and files that cannot be read.

    Args:
        snapshot: The study, which gets a note on whatever is left out.
        photo_ids: The photos.
        folder: Where the copies go.
        keep_names: Whether a copy's name holds the original's, after the photo's id.
        subfolders: For the photos that go into a folder below `folder`, its name.
    """
    withheld = snapshot.withheld_people(photo_ids)
    copies = []
    failures = []
    for photo in snapshot.photos(photo_ids, "Copying the photos"):
        if photo.id in withheld:
            copies.append(PhotoCopy(photo, problem="may show a person"))
            continue
        name = _name_of_copy(snapshot.public_photo(photo), keep_names=keep_names)
        if subfolders and photo.id in subfolders:
            name = f"{subfolders[photo.id]}/{name}"
            (folder / name).parent.mkdir(exist_ok=True)
        try:
            copy_original(photo, folder / name, snapshot.hider, snapshot.job)
        except UnreadablePhoto as error:
            failures.append(f"photo {photo.id}." if snapshot.hider else str(error))
            problem = "could not be read" if photo.can_be_opened else "offline"
            copies.append(PhotoCopy(photo, problem=problem))
        else:
            copies.append(PhotoCopy(photo, name))
    if failures:
        snapshot.note(f"Not copied: {wording.count(len(failures), 'photo')}, such as {failures[0]}")
    return copies


def _name_of_copy(photo: Photo, *, keep_names: bool) -> str:
    """Return a name that any system accepts. It holds the id, since cameras repeat their names."""
    suffix = photo.path.suffix if _USABLE_SUFFIX.fullmatch(photo.path.suffix) else ""
    if not keep_names:
        return f"photo-{photo.id}{suffix}"
    stem = _UNSAFE_IN_A_NAME.sub("_", wording.printable(photo.path.stem))
    stem = stem.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore").rstrip(". ")
    return f"{photo.id}-{stem}{suffix}"
