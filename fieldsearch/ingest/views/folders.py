"""Which folders get close-ups: the user's switch, and what `auto` makes of a folder."""

from collections.abc import Sequence
from pathlib import Path

from fieldsearch.base.arrays import Array, unit, widen
from fieldsearch.base.errors import InputError
from fieldsearch.encoders import probe
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.media.close_ups import animals, fixed_cameras
from fieldsearch.media.close_ups.fixed_cameras import FrameClues
from fieldsearch.media.close_ups.like_frames import grey_of_thumbnail
from fieldsearch.store import files
from fieldsearch.store.inventory import close_up_folders
from fieldsearch.store.inventory.close_up_folders import CloseUpChoice, FolderCloseUps
from fieldsearch.store.inventory.frames import FolderFrame
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import Space


def parse_choice(text: str) -> CloseUpChoice:
    """Return the choice that a word names.

    Raises:
        InputError: It names none.
    """
    try:
        return CloseUpChoice(text)
    except ValueError:
        raise InputError(f"Close-ups cannot be “{text}”. Choose auto, on or off.") from None


def set_switch(store: Store, folder: Path, choice: str) -> None:
    """Set the switch of a folder and of all below it. The next refresh acts on it.

    Raises:
        InputError: The choice is not auto, on or off, or the folder is not in the collection.
    """
    chosen = parse_choice(choice)
    folder_ids = files.folders_under(store.db, [folder])
    if not folder_ids:
        raise InputError(f"The collection has no photos from {folder}. Check the path.")
    close_up_folders.set_choice(store.db, folder_ids, chosen)


def gets_close_ups(
    space: Space, spec: ModelSpec, folder: FolderCloseUps, stills: Sequence[FolderFrame]
) -> bool:
    """Say whether a folder's photos get close-ups. `auto` judges it again whenever they change."""
    if folder.choice is not CloseUpChoice.AUTO:
        return folder.gets_close_ups
    db = space.store.db
    contents = f"{len(stills)} {sum(still.photo_id for still in stills)} {animals.RECIPE}"
    with_probe = probe.load_probe(spec) is not None
    if close_up_folders.is_judged(db, folder.id, contents, with_probe=with_probe):
        return folder.gets_close_ups
    sample = [stills[place] for place in fixed_cameras.sample(len(stills))]
    is_fixed = fixed_cameras.is_fixed_camera(_clues(space, spec, sample))
    close_up_folders.save_judgement(
        db, folder.id, contents, fixed_camera=is_fixed, with_probe=with_probe
    )
    return is_fixed


def stored_grey(store: Store, frame: FolderFrame) -> Array | None:
    """Return a frame's small grey copy from its thumbnail, or None if that is lost or damaged."""
    thumbnail = store.thumbnails.get(frame.picture)
    try:
        return grey_of_thumbnail(thumbnail) if thumbnail else None
    except (OSError, ValueError):
        return None


def _clues(space: Space, spec: ModelSpec, sample: list[FolderFrame]) -> list[FrameClues]:
    snapshot = space.snapshot()
    photo_ids = [frame.photo_id for frame in sample]
    encoded = [each for each, has in zip(photo_ids, snapshot.has(photo_ids), strict=True) if has]
    vectors = unit(widen(snapshot.vectors_of(encoded)))
    likeness = dict(zip(encoded, probe.trap_likeness(spec, vectors), strict=True))
    clues = []
    for frame in sample:
        grey = stored_grey(space.store, frame)
        if grey is not None:
            frames_clues = FrameClues(
                grey=grey,
                camera=frame.camera,
                trap_likeness=likeness.get(frame.photo_id),
                taken_at=frame.taken_at,
            )
            clues.append(frames_clues)
    return clues
