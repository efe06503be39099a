"""Telling drives apart, and following a folder to its new place.

A path does not say which drive is there, and neither does a volume number: two cards in one reader
share it, and it changes from one computer to the next. So the files themselves are asked.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from fieldsearch.base.errors import InputError
from fieldsearch.media import decode
from fieldsearch.media.isolation import isolated
from fieldsearch.media.walk import is_hidden
from fieldsearch.store import files, presence
from fieldsearch.store.database import Database
from fieldsearch.store.files import Root, pack
from fieldsearch.store.presence import Witness

_DECODED_WITNESSES = 5


def present_roots(db: Database, near: Path | None = None) -> list[Root]:
    """The roots whose own folder is at their path now. With `near`, only those that overlap it."""
    best: dict[Path, tuple[tuple[int, bool], Root]] = {}
    looked_at = []
    for root in files.roots(db):
        overlaps = not near or near.is_relative_to(root.path) or root.path.is_relative_to(near)
        if not overlaps or (volume := presence.volume(root.path)) is None:
            continue
        looked_at.append(root)
        sample = presence.witnesses_of(db, root)
        same, other = _votes(db, sample, root.path)
        # On the same volume, one other picture may be an edit, and all may have been renamed.
        benefit = volume == root.volume and not root.displaced and other < 2
        merit = (same - other, volume == root.volume)
        is_best = root.path not in best or merit > best[root.path][0]
        if is_best and (same > other or (same and volume == root.volume) or benefit or not sample):
            best[root.path] = (merit, root)
    present = [root for _, root in best.values()]
    for root in looked_at:
        volume = presence.volume(root.path) if root in present else root.volume
        sql = "UPDATE roots SET displaced = ?, volume = ? WHERE id = ?"
        if (root.displaced, root.volume) != (root not in present, volume):
            db.run(sql, root not in present, volume, root.id)
    return present


def root_for(db: Database, folder: Path) -> Root:
    """The root that holds `folder`. A new one takes over the roots that lie inside it."""
    present = present_roots(db, folder)
    for root in sorted(present, key=lambda each: -len(each.path.parts)):
        if _reaches(root.path, folder):
            return root
    with db.transaction():
        volume = presence.volume(folder) or ""
        sql = "INSERT INTO roots (path, volume) VALUES (?, ?) RETURNING id"
        new = db.value(sql, pack(folder), volume)
        for inner in present:
            if _reaches(folder, inner.path):
                prefix = PurePosixPath(inner.path.relative_to(folder).as_posix())
                db.run_many(
                    "UPDATE folders SET root_id = ?, path = ? WHERE id = ?",
                    [(new, pack(prefix / p), n) for p, n in files.folders_of(db, inner).items()],
                )
                db.run("DELETE FROM roots WHERE id = ?", inner.id)
    return Root(new, folder, volume)


def relink(db: Database, old: Path, new: Path) -> tuple[list[Path], list[int]]:
    """Point the roots at or below `old` to `new`, where their photos are found there.

    Returns the folders to look at again, and those that could not simply be pointed elsewhere,
    as `new` is in the collection already or `old` is only a part of a root.
    """
    wanted = set(files.folders_under(db, [old]))
    if not wanted:
        known = ", ".join(dict.fromkeys(str(root.path) for root in files.roots(db))) or "none"
        raise InputError(f"The collection has no photos from {old}. Its folders are: {known}.")
    places, left_behind, example = [], [], None
    for root in files.roots(db):
        folder_ids = [n for n in files.folders_of(db, root).values() if n in wanted]
        is_whole = root.path.is_relative_to(old)
        target = new / root.path.relative_to(old) if is_whole else new
        inner = Path() if is_whole or not folder_ids else old.relative_to(root.path)
        sample = [
            Witness(each.place.relative_to(inner), each.size, each.mtime_ns, each.photo_id)
            for each in presence.witnesses(db, folder_ids)
        ]
        same, other = _votes(db, sample, target)
        if same <= other:
            example = example or next((target / each.place for each in sample), None)
            continue
        if is_whole and not [each for each in present_roots(db, target) if each.id != root.id]:
            sql = "UPDATE roots SET path = ?, volume = ?, displaced = 0 WHERE id = ?"
            db.run(sql, pack(target), presence.volume(target), root.id)
        else:
            left_behind += folder_ids
        places.append(target)
    if not places:
        raise InputError(
            f"{new} does not hold the photos of {old}: {example or 'each'} is missing or is "
            "another photo. Choose the folder that matches it. Nothing was changed."
        )
    return places, left_behind


def _reaches(outer: Path, inner: Path) -> bool:
    """Whether a walk of the one would enter the other."""
    return inner.is_relative_to(outer) and not any(map(is_hidden, inner.relative_to(outer).parts))


def _votes(db: Database, sample: list[Witness], folder: Path) -> tuple[int, int]:
    """How many of these files are in `folder` and show their photo, and how many show another."""
    found = {each: each.compare(folder) for each in sample}
    doubtful = [each for each, state in found.items() if state in ("touched", "changed")]
    votes = Counter({True: [*found.values()].count("same")})
    if len(doubtful) >= votes[True]:
        votes.update(islice(_still_shown(db, doubtful, folder), _DECODED_WITNESSES))
    return votes[True], votes[False]


def _still_shown(db: Database, doubtful: list[Witness], folder: Path) -> Iterator[bool]:
    """A copy has a new time, new tags change the size, and an edit keeps the time of capture."""
    for each in doubtful:
        try:
            picture, time = isolated(_picture_and_time, folder / each.place)
        except decode.UnreadablePhoto:
            continue
        sql = "SELECT picture IS NULL OR picture = ? OR camera_time = ? FROM photos WHERE id = ?"
        yield bool(db.value(sql, picture, time, each.photo_id))


def _picture_and_time(path: Path) -> tuple[bytes, str | None]:
    decoded = decode.load(path, decode.THUMBNAIL_SIDE)
    return decoded.digest, decoded.metadata.taken_at
