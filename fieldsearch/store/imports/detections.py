"""Where imported files say that the animals are. The boxes are kept among an import's facts."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.imports.records import Facts

# The name of the fact. Its value is a list of what `StatedBox.as_fact` gives.
BOXES = "boxes"
_DECIMALS = 4
# SQLite finds a word in the facts several times faster than it parses them.
_HAS_BOXES = f"""instr(facts, '"{BOXES}": [') AND import_id IN (SELECT id FROM imports)"""


@dataclass(frozen=True, slots=True)
class StatedBox:
    """An animal's box as a file gives it.

    Attributes:
        place: Its left, top, width and height in the upright frame.
        confidence: From 0 to 1. A person's box has 1.
        in_pixels: Whether `place` is in pixels, and not in fractions.
        frame: In a clip, the number of its frame, from 0.
        frame_rate: The clip's frames a second, if the file gives them.
    """

    place: tuple[float, float, float, float]
    confidence: float = 1.0
    in_pixels: bool = False
    frame: int | None = None
    frame_rate: float | None = None

    def as_fact(self) -> Facts:
        """Return it as it is stored."""
        fact: Facts = {
            "place": [round(number, _DECIMALS) for number in self.place],
            "confidence": self.confidence,
        }
        if self.in_pixels:
            fact["in_pixels"] = True
        if self.frame is not None:
            fact["frame"] = self.frame
        if self.frame_rate:
            fact["frame_rate"] = self.frame_rate
        return fact


@dataclass(frozen=True, slots=True)
class AnimalBox:
    """An imported box, in fractions of the displayed frame and within it."""

    box: FrameBox
    confidence: float
    # In a clip: its moment if the import gave a frame rate, and the number of its frame.
    at_s: float | None = None
    frame: int | None = None


def any_boxes(db: Database) -> bool:
    """Say whether any import has looked for animals' boxes."""
    return bool(db.value(f"SELECT 1 FROM statements WHERE {_HAS_BOXES} LIMIT 1"))


def photos_with_boxes(db: Database) -> set[int]:
    """Return the photos for which `animal_boxes` may have an answer."""
    pages = db.stream(f"SELECT photo_id FROM statements WHERE {_HAS_BOXES}")
    return {photo_id for page in pages for (photo_id,) in page}


def animal_boxes(db: Database, photo_ids: Iterable[int]) -> dict[int, list[AnimalBox]]:
    """Return the boxes of some photos, each photo's from the newest import that looked at it.

    Returns:
        By photo, its boxes with the surest first. The list is empty where a detector found no
        animal, and a photo that none looked at is left out.
    """
    found: dict[int, list[AnimalBox]] = {}
    files_met = set()
    for photo_id, file, facts, width, height in db.rows(
        "SELECT s.photo_id, i.path, s.facts, p.width, p.height FROM statements s "
        "JOIN imports i ON i.id = s.import_id JOIN photos p ON p.id = s.photo_id "
        f"WHERE s.photo_id IN {LISTED} ORDER BY s.import_id DESC",
        listed(photo_ids),
    ):
        # Of the imports from one path, only the latest that speaks of a photo counts.
        if photo_id in found or (photo_id, file) in files_met:
            continue
        files_met.add((photo_id, file))
        stated = json.loads(facts).get(BOXES) if facts else None
        if stated is not None:
            boxes = filter(None, (_placed(StatedBox(**fact), width, height) for fact in stated))
            found[photo_id] = sorted(boxes, key=lambda box: -box.confidence)
    return found


def by_moment(
    boxes: Iterable[AnimalBox], frame_rate: float | None = None
) -> dict[float, list[FrameBox]]:
    """Sort a clip's boxes by their moments, keeping their order. One with no moment is left out.

    Args:
        boxes: What `animal_boxes` gives for the clip.
        frame_rate: The clip's own frames a second, for an import that only numbers the frames.
    """
    moments = defaultdict(list)
    for found in boxes:
        if found.at_s is not None:
            moments[found.at_s].append(found.box)
        elif found.frame is not None and frame_rate:
            moments[round(found.frame / frame_rate, 3)].append(found.box)
    return dict(moments)


def _placed(stated: StatedBox, width: int | None, height: int | None) -> AnimalBox | None:
    """Turn a box into fractions, and cut it to the frame. One that lies outside gives None."""
    if not stated.in_pixels:
        width = height = 1
    if not (width and height):
        return None
    x, y, box_width, box_height = stated.place
    left = max(x / width, 0)
    top = max(y / height, 0)
    right = min((x + box_width) / width, 1)
    bottom = min((y + box_height) / height, 1)
    if right <= left or bottom <= top:
        return None
    at_s = None
    if stated.frame is not None and stated.frame_rate:
        at_s = round(stated.frame / stated.frame_rate, 3)
    box = FrameBox(left, top, right - left, bottom - top)
    return AnimalBox(box, stated.confidence, at_s, stated.frame)
