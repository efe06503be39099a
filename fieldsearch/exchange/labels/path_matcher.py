"""Which photo a name in somebody's file means. A doubtful name is reported, and never guessed."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from fieldsearch.base.jobs import Job
from fieldsearch.store import files
from fieldsearch.store.database import Database
from fieldsearch.store.knowledge import folded

NOT_FOUND = "No photo of the collection has this path."
_NOT_INDEXED = "The file is not indexed. Import again once it is."
_MANY_PHOTOS = "More than one photo has this name. Give its folder too, or keep to one folder."
_MANY_NAMES = "Another name fits the same photo as well or better. Keep to one folder."


@dataclass
class Matches:
    photo_ids: dict[str, int] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


def parts_of(name: str) -> list[str]:
    if name.lower().startswith("file://"):
        name = unquote(name[7:])
    return [part for part in folded(name.strip()).split("/") if part not in ("", ".")]


def match(db: Database, names: Iterable[str], base: Path, inside: Path | None, job: Job) -> Matches:
    """A name is tried from `base`, and then by the end of the path that it shares with a file.

    All of the name must be shared, or else all of the file's path below its root. So a path from
    another computer matches, while `siteB/1.jpg` never matches `siteA/1.jpg`.
    """
    wanted = {name: parts_of(name) for name in names}
    job.begin("Matching the names to photos", len(wanted), "names")
    tree = _Tree(db, {parts[-1] for parts in wanted.values() if parts}, inside)
    found, claims = Matches(), defaultdict(list)
    for name, parts in wanted.items():
        near = parts_of(os.path.normpath(Path(inside or base, *parts)))
        shared, ends = tree.beside(near) or tree.sharing(parts)
        # Two files may differ in nothing but their spelling.
        ends = [end for end in ends if name.endswith(end.name)] or ends
        photo_ids = {end.photo_id for end in ends}
        if len(photo_ids) != 1 or None in photo_ids:
            found.reasons[name] = (
                _MANY_PHOTOS if len(photo_ids) > 1 else _NOT_INDEXED if ends else NOT_FOUND
            )
        else:
            found.photo_ids[name] = ends[0].photo_id or 0
            claims[ends[0]].append((shared >= len(parts), shared, name))
        job.advance()
    for rivals in (each for each in claims.values() if len(each) > 1):
        for whole, shared, name in rivals:
            if not whole and any(r[1] >= shared and wanted[r[2]] != wanted[name] for r in rivals):
                del found.photo_ids[name]
                found.reasons[name] = _MANY_NAMES
    return found


@dataclass(frozen=True, eq=False, slots=True)
class _End:
    name: str
    folder: tuple[str, ...]
    photo_id: int | None
    # How many parts a name must share with it, if not all of its own.
    least: int


class _Tree:
    """Files by the ends of their paths. A level is sorted out only when a name reaches it."""

    def __init__(self, db: Database, last_parts: set[str], inside: Path | None) -> None:
        roots = {root.id: len(parts_of(str(root.path))) for root in files.roots(db)}
        depths = db.mapping("SELECT id, root_id FROM folders")
        folders = {n: tuple(parts_of(path)) for n, path in files.folder_paths(db).items()}
        allowed = set(files.folders_under(db, [inside])) if inside else folders.keys()
        self._ends: dict[tuple[str, ...], list[_End]] = defaultdict(list)
        self._opened: set[tuple[str, ...]] = set()
        sql = (
            "SELECT folder_id, name, photo_id FROM files WHERE state NOT IN ('replaced', 'sidecar')"
        )
        for rows in db.stream(sql):
            for folder_id, stored, photo_id in rows:
                plain = folded(name := files.unpack(stored))
                # A table may leave the suffix out.
                for last in (
                    {plain, plain.rpartition(".")[0]} & last_parts if folder_id in allowed else ()
                ):
                    folder = folders[folder_id]
                    above = len(parts_of(str(inside))) if inside else roots[depths[folder_id]]
                    least = max(1 if inside else 2, len(folder) - above + 1)
                    self._ends[last,].append(_End(name, folder, photo_id, least))

    def beside(self, parts: list[str]) -> tuple[int, list[_End]] | None:
        ends = [end for end in self._with_tail(parts) if len(end.folder) + 1 == len(parts)]
        return (len(parts), ends) if ends else None

    def sharing(self, parts: list[str]) -> tuple[int, list[_End]]:
        for shared in range(min(len(parts), 64), 0, -1):
            if ends := self._with_tail(parts[-shared:]):
                if shared == len(parts):
                    return shared, ends
                return shared, [end for end in ends if shared >= end.least]
        return 0, []

    def _with_tail(self, parts: list[str]) -> list[_End]:
        tail: tuple[str, ...] = ()
        for part in reversed(parts):
            if tail and tail not in self._opened:
                self._opened.add(tail)
                for end in self._ends[tail]:
                    if len(tail) <= len(end.folder):
                        self._ends[end.folder[-len(tail)], *tail].append(end)
            if (tail := (part, *tail)) not in self._ends:
                return []
        return self._ends.get(tail, [])
