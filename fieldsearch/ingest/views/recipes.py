"""The recipes that are stored with views, which say when they have to be made again."""

from collections.abc import Iterable, Sequence

import xxhash

from fieldsearch.media.close_ups import animals
from fieldsearch.store.database import Database
from fieldsearch.store.inventory.close_up_folders import CloseUpChoice

Detection = tuple
_CLIPS = "frames"


def detections_of(db: Database, photo_ids: Iterable[int]) -> dict[int, list[Detection]]:
    return {}


def for_photo(detections: Sequence[Detection], *, is_fixed: bool) -> str:
    """Return the recipe of a photo's close-ups. Only a fixed camera's come with an animal score."""
    scoring = "scored" if is_fixed else "unscored"
    return f"{animals.RECIPE}; {scoring}; {_boxes_mark(detections)}"


def suits_photo(recipe: str | None, detections: Sequence[Detection], *, is_fixed: bool) -> bool:
    """Say whether close-ups made by this recipe need not be made again."""
    return recipe in (
        for_photo(detections, is_fixed=is_fixed),
        for_photo(detections, is_fixed=True),
    )


def for_clip(choice: CloseUpChoice, detections: Sequence[Detection]) -> str:
    """Return the recipe of a clip's frames and their close-ups."""
    if choice is CloseUpChoice.OFF:
        return f"{_CLIPS}; "
    return f"{_CLIPS}; {animals.RECIPE}; {choice}; {_boxes_mark(detections)}"


def suits_clip(recipe: str | None, choice: CloseUpChoice, detections: Sequence[Detection]) -> bool:
    """Say whether a clip's views made by this recipe need not be made again."""
    if choice is CloseUpChoice.OFF:
        return recipe is not None and recipe.startswith(for_clip(choice, detections))
    return recipe in (for_clip(choice, detections), for_clip(CloseUpChoice.ON, detections))


def _boxes_mark(detections: Sequence[Detection]) -> str:
    if not detections:
        return "own boxes"
    places = [(tuple(each.box), each.at_s) for each in detections]
    return f"detector's boxes {xxhash.xxh3_64_hexdigest(repr(places).encode())}"
