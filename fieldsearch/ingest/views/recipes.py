"""The recipes that are stored with views, which say when they have to be made again."""

from collections.abc import Sequence

import xxhash

from fieldsearch.media.close_ups import animals
from fieldsearch.media.video import clip_views
from fieldsearch.store.imports.detections import AnimalBox
from fieldsearch.store.inventory import frames
from fieldsearch.store.inventory.close_up_folders import CloseUpChoice
from fieldsearch.store.vectors import Space

_DETECTORS_BOXES = "detector's boxes"


def any_from_a_detector(space: Space) -> bool:
    """Say whether any of a space's views were made from a detector's boxes."""
    return frames.any_recipe_holds(space.store.db, space.companion.id, _DETECTORS_BOXES)


def for_photo(detections: Sequence[AnimalBox], *, is_fixed: bool) -> str:
    """Return the recipe of a photo's close-ups. Only a fixed camera's come with an animal score."""
    scoring = "scored" if is_fixed else "unscored"
    return f"{animals.RECIPE}; {scoring}; {_boxes_mark(detections)}"


def suits_photo(recipe: str | None, detections: Sequence[AnimalBox], *, is_fixed: bool) -> bool:
    """Say whether close-ups made by this recipe need not be made again."""
    return recipe in (
        for_photo(detections, is_fixed=is_fixed),
        for_photo(detections, is_fixed=True),
    )


def for_clip(choice: CloseUpChoice, detections: Sequence[AnimalBox]) -> str:
    """Return the recipe of a clip's frames and their close-ups."""
    if choice is CloseUpChoice.OFF:
        return f"{clip_views.RECIPE}; "
    return f"{clip_views.RECIPE}; {animals.RECIPE}; {choice}; {_boxes_mark(detections)}"


def suits_clip(recipe: str | None, choice: CloseUpChoice, detections: Sequence[AnimalBox]) -> bool:
    """Say whether a clip's views made by this recipe need not be made again."""
    if choice is CloseUpChoice.OFF:
        return recipe is not None and recipe.startswith(for_clip(choice, detections))
    return recipe in (for_clip(choice, detections), for_clip(CloseUpChoice.ON, detections))


def _boxes_mark(detections: Sequence[AnimalBox]) -> str:
    if not detections:
        return "own boxes"
    places = [(tuple(each.box), each.at_s, each.frame) for each in detections]
    return f"{_DETECTORS_BOXES} {xxhash.xxh3_64_hexdigest(repr(places).encode())}"
