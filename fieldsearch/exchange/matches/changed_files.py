"""Noticing that a file shows another picture than when it was indexed, as on the next card."""

import os
from collections import Counter
from pathlib import Path

from fieldsearch.exchange.matches.paths import Candidate, PhotoFolder
from fieldsearch.media import decode, pictures

# A folder is trusted once so many of its files, and no others, were found untouched.
_ENOUGH_UNTOUCHED = 20
# Once so many touched files of a folder agree, the rest are not decoded.
_ENOUGH_DECODED = 3


class ChangedFiles:
    """Looks at a few files of each folder, as looking at all would be slow on a network drive."""

    def __init__(self) -> None:
        self._untouched: Counter[PhotoFolder] = Counter()
        self._same_picture: Counter[PhotoFolder] = Counter()
        self._other_picture: Counter[PhotoFolder] = Counter()

    def has_changed(self, candidate: Candidate) -> bool:
        """Say whether another picture now has a file's path. A missing file has not changed."""
        file = candidate.file
        folder = candidate.folder
        may_be_trusted = file.state != "pending" and not self._other_picture[folder]
        if may_be_trusted and self._untouched[folder] >= _ENOUGH_UNTOUCHED:
            return False
        path = folder.path / file.name
        if file.picture is None or not _was_touched(path, candidate):
            self._untouched[folder] += 1
            return False
        same = self._same_picture[folder]
        other = self._other_picture[folder]
        if max(same, other) >= _ENOUGH_DECODED and not min(same, other):
            return other > 0
        try:
            changed = pictures.digest(path) != file.picture
        except decode.UnreadablePhoto:
            return False
        tally = self._other_picture if changed else self._same_picture
        tally[folder] += 1
        return changed


def _was_touched(path: Path, candidate: Candidate) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    file = candidate.file
    # The size and time of a file that awaits indexing are already those of its new content.
    is_as_indexed = (status.st_size, status.st_mtime_ns) == (file.size, file.mtime_ns)
    return file.state == "pending" or not is_as_indexed
