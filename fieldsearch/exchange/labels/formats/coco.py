"""COCO Camera Traps: images, annotations and categories."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.exchange.labels import boxes, cells
from fieldsearch.exchange.labels.formats.json_values import RecordQueue, as_id, as_text
from fieldsearch.exchange.labels.meanings import Vocabulary
from fieldsearch.exchange.labels.statements import Statement
from fieldsearch.media.metadata import valid_position
from fieldsearch.store.imports.detections import StatedBox

KIND = "COCO Camera Traps"
_SHOWN_LENGTH = 40


class _ListedPhoto(NamedTuple):
    image_id: str
    name: str
    time: str
    position: tuple[float, float] | None
    site: str | None
    sequence: str | None
    # As the file has them, if it does.
    width: object
    height: object


class _Annotated(NamedTuple):
    category: str
    box: StatedBox


class CocoDataset:
    """Collects a file's records. Its three lists may come in any order."""

    def __init__(self) -> None:
        self.photos = RecordQueue[_ListedPhoto]()
        # The format reserves category 0, and a file need not list it.
        self._categories = {"0": "empty"}
        # Each image's categories, until its statement is made, and then None.
        self._annotations: dict[str, tuple[str, ...] | None] = {}
        self._boxes: dict[str, list[_Annotated]] = defaultdict(list)

    def take(self, section: str, record: Any) -> bool:
        """Keep a record if it is of this format, and say whether it is."""
        if section == "images":
            self.photos.add(_photo(record))
        elif section == "annotations":
            image_id = as_id(record["image_id"])
            category = sys.intern(as_id(record["category_id"]))
            earlier = self._annotations.get(image_id) or ()
            if category not in earlier:
                self._annotations[image_id] = (*earlier, category)
            if box := boxes.from_pixels(record.get("bbox")):
                self._boxes[image_id].append(_Annotated(category, box))
        elif section == "categories":
            self._categories[as_id(record["id"])] = as_text(record["name"])
        else:
            return False
        return True

    def statements(
        self, source: object, date_order: str | None, vocabulary: Vocabulary, notes: list[str]
    ) -> Iterator[Statement]:
        """Yield a statement for each photo, and then add to `notes`."""
        times = cells.Times((photo.time for photo in self.photos), date_order)
        orphans = 0
        unread_dates = 0
        first_unread = ""
        for photo in self.photos:
            categories = self._annotations.get(photo.image_id, ())
            if categories is None:
                raise InputError(
                    f"{source} gives two images the id {photo.image_id}. Export it again."
                )
            self._annotations[photo.image_id] = None
            statement = Statement(photo.name, position=photo.position, site=photo.site)
            if photo.sequence:
                statement.sequence = f"{photo.site or ''}/{photo.sequence}"
            try:
                statement.taken_at = times.parse(photo.time) if photo.time else None
            except ValueError as error:
                unread_dates += 1
                first_unread = first_unread or f"“{photo.time[:_SHOWN_LENGTH]}”, {error}"
            labels = [self._categories[key] for key in categories if key in self._categories]
            orphans += len(categories) - len(labels)
            statement.add_labels(labels, vocabulary)
            statement.boxes = self._animals(photo, vocabulary) or None
            yield statement
        orphans += sum(len(categories or ()) for categories in self._annotations.values())
        if orphans:
            notes.append(f"Annotations of an image or category that is not listed: {orphans:,}.")
        if unread_dates:
            notes.append(f"Dates that were not used: {unread_dates:,}, such as {first_unread}.")

    def _animals(self, photo: _ListedPhoto, vocabulary: Vocabulary) -> list[StatedBox]:
        animals = []
        for category, box in self._boxes.pop(photo.image_id, ()):
            label = self._categories.get(category)
            if label and boxes.is_of_animal(vocabulary.meaning_of(label)):
                animals.append(boxes.within(box, photo.width, photo.height))
        return animals


def _photo(image: dict[str, Any]) -> _ListedPhoto:
    return _ListedPhoto(
        image_id=as_id(image.get("id")),
        name=as_text(image["file_name"]),
        time=str(image.get("datetime") or image.get("date_captured") or ""),
        position=valid_position(image.get("latitude"), image.get("longitude")),
        site=_optional_text(image.get("location")),
        sequence=_optional_text(image.get("seq_id")),
        width=image.get("width"),
        height=image.get("height"),
    )


def _optional_text(value: object) -> str | None:
    return None if value in (None, "") else wording.printable(str(value))
