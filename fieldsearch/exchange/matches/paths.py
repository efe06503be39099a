"""Which files a path in somebody's table fits."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from fieldsearch.base.errors import InputError
from fieldsearch.store import files
from fieldsearch.store.database import Database
from fieldsearch.store.imports.folder_contents import indexed_folders
from fieldsearch.store.imports.spelling import folded, name_key, path_parts
from fieldsearch.store.imports.spool import NamedFile

_FILE_ADDRESS = "file://"
_SUFFIXES = re.compile(r"(\.[0-9]?[a-z][a-z0-9]{0,4}){1,3}$")
# A camera's own folder may be added to a collection, so its site's name can lie this far above.
_TELLING_LEVELS_ABOVE_ROOT = 2


@dataclass(frozen=True, eq=False, slots=True)
class PhotoFolder:
    """A folder of the collection, as names are matched against it."""

    path: Path
    parts: tuple[str, ...]
    # How many parts a name must share with one of its files, unless that is all of the name.
    least_shared: int
    displaced: bool
    # The `name_key` of each part that may name a site or a camera.
    names: frozenset[str]


@dataclass(frozen=True, eq=False, slots=True)
class Candidate:
    """A file that a name may mean."""

    file: NamedFile
    folder: PhotoFolder


@dataclass(frozen=True, slots=True)
class Fit:
    """The files that one name fits best.

    Attributes:
        parts: The name, as `parts_of` gives it.
        candidates: The files.
        shared: How many parts, from the end, the name shares with their paths.
        is_beside: Whether the name leads to them from the folder of the labels file.
        near_misses: If there are no candidates, the files whose paths share the most with it.
    """

    parts: Sequence[str]
    candidates: Sequence[Candidate] = ()
    shared: int = 0
    is_beside: bool = False
    near_misses: Sequence[Candidate] = ()


def parts_of(name: str) -> list[str]:
    """Return the folded parts of a path that a table gives, which may be a file's address."""
    if name[: len(_FILE_ADDRESS)].lower() == _FILE_ADDRESS:
        name = unquote(name[len(_FILE_ADDRESS) :])
    return path_parts(name.strip())


def stem_of(name: str) -> str:
    """Return the last part of a path without its suffixes, as a table may leave them out."""
    last = name.rpartition("/")[2].rpartition("\\")[2]
    if last.strip() in ("", ".") or "%" in last:
        last = "".join(parts_of(name)[-1:])
    return _without_suffixes(last)


@lru_cache(maxsize=20_000)
def _without_suffixes(file_name: str) -> str:
    return _SUFFIXES.sub("", folded(file_name.strip()))


def require_photos_in(db: Database, inside: Path | None) -> None:
    """Raise InputError if an import is to keep to a folder that the collection does not have."""
    if inside and not files.folders_under(db, [inside]):
        raise InputError(f"The collection has no photos from {inside}. Index it first.")


def photo_folders(db: Database, inside: Path | None) -> dict[int, PhotoFolder]:
    """Return the collection's folders by id, or only those at or below `inside`."""
    allowed = set(files.folders_under(db, [inside])) if inside else None
    folders = {}
    for folder in indexed_folders(db):
        if allowed is not None and folder.id not in allowed:
            continue
        parts = tuple(path_parts(folder.path))
        top = len(path_parts(inside or folder.root))
        # The file's own name is one more part. Without `inside`, that alone is not enough.
        least_shared = max(1 if inside else 2, len(parts) - top + 1)
        telling = parts[max(0, top - 1 - _TELLING_LEVELS_ABOVE_ROOT) :]
        names = frozenset(map(name_key, telling))
        folders[folder.id] = PhotoFolder(folder.path, parts, least_shared, folder.displaced, names)
    return folders


class PathTree:
    """Files of one stem, by the ends of their paths. A level is sorted out when a name needs it."""

    def __init__(self, candidates: Iterable[Candidate], base: Sequence[str]) -> None:
        """`base` is the parts of the folder from which a name is tried first."""
        self._base = base
        self._by_tail: dict[tuple[str, ...], list[Candidate]] = defaultdict(list)
        self._opened: set[tuple[str, ...]] = set()
        for candidate in candidates:
            name = folded(candidate.file.name)
            for last in {name, os.path.splitext(name)[0]}:
                self._by_tail[(last,)].append(candidate)

    def fit(self, name: str) -> Fit:
        """Try a name from the base folder, and then by the end that it shares with a file's path.

        All of the name must be shared, or else all of the file's path below its root. So a path
        from another computer matches, while `siteB/1.jpg` never matches `siteA/1.jpg`.
        """
        parts = parts_of(name)
        from_base = _without_steps_up([*self._base, *parts])
        shared, sharing = self._longest_tail(from_base)
        if shared == len(from_base):
            beside = [file for file in sharing if len(file.folder.parts) + 1 == shared]
            if beside:
                return Fit(parts, _likeliest(name, beside), shared, is_beside=True)
        shared, sharing = self._longest_tail(parts)
        if shared == len(parts):
            return Fit(parts, _likeliest(name, sharing), shared)
        enough = [file for file in sharing if shared >= file.folder.least_shared]
        if enough:
            return Fit(parts, _likeliest(name, enough), shared)
        return Fit(parts, shared=shared, near_misses=sharing)

    def _longest_tail(self, parts: Sequence[str]) -> tuple[int, list[Candidate]]:
        """Return how many parts from the end are shared with any file, and those files."""
        tail: tuple[str, ...] = ()
        for part in reversed(parts):
            if tail and tail not in self._opened:
                self._open(tail)
            if (part, *tail) not in self._by_tail:
                break
            tail = (part, *tail)
        return len(tail), self._by_tail.get(tail, [])

    def _open(self, tail: tuple[str, ...]) -> None:
        self._opened.add(tail)
        for candidate in self._by_tail[tail]:
            above = candidate.folder.parts
            if len(tail) <= len(above):
                self._by_tail[(above[-len(tail)], *tail)].append(candidate)


def _without_steps_up(parts: list[str]) -> list[str]:
    resolved: list[str] = []
    for part in parts:
        if part == "..":
            del resolved[-1:]
        else:
            resolved.append(part)
    return resolved


def _likeliest(name: str, candidates: list[Candidate]) -> list[Candidate]:
    """Of files that differ only in their spelling, or that took turns at one path, keep one."""
    if len(candidates) <= 1:
        return candidates
    candidates = [file for file in candidates if name.endswith(file.file.name)] or candidates
    in_use = {file.folder.parts for file in candidates if _is_in_place(file)}
    return [file for file in candidates if _is_in_place(file) or file.folder.parts not in in_use]


def _is_in_place(candidate: Candidate) -> bool:
    return not candidate.folder.displaced and candidate.file.state != "offline"
