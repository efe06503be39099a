"""MegaDetector's results, as a batch file or as Microsoft's list. AddaxAI writes the first too."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fieldsearch.exchange.labels import boxes
from fieldsearch.exchange.labels.formats import json_values, taxon_names
from fieldsearch.exchange.labels.formats.json_values import as_confidence, as_id, as_text
from fieldsearch.exchange.labels.meanings import Meaning, Vocabulary, usual_meaning
from fieldsearch.exchange.labels.statements import Statement
from fieldsearch.store.imports.detections import StatedBox

KIND = "MegaDetector"
_SECTIONS = ("info", "detection_categories", "classification_categories")
# AddaxAI's category for a box whose species it turned down.
_TURNED_DOWN = "unidentified animal"


class _Box(NamedTuple):
    category: str
    confidence: float
    best_class: str
    class_confidence: float
    place: StatedBox | None


class _DetectedPhoto(NamedTuple):
    name: str
    # None if the detector failed on it.
    boxes: list[_Box] | None
    is_checked: bool


class MegaDetectorResults:
    """Collects a file's records. Its categories may come after its photos."""

    def __init__(self) -> None:
        self.photos = json_values.RecordQueue[_DetectedPhoto]()
        self._sections: dict[str, Any] = {}

    def take(self, section: str, record: Any) -> bool:
        """Keep a record if it is of this format, and say whether it is."""
        if section in ("", "images") and "file" in record:
            is_checked = record.get("manually_checked") is True
            found = _boxes(record, is_microsofts=not section)
            self.photos.add(_DetectedPhoto(as_text(record["file"]), found, is_checked))
            return True
        if section in _SECTIONS and isinstance(record, dict):
            self._sections[section] = record
            return True
        return False

    def statements(
        self, source: object, threshold: float | None, vocabulary: Vocabulary, notes: list[str]
    ) -> Iterator[Statement]:
        """Yield a statement for each photo, and then add to `notes`."""
        with json_values.shape_errors_explained(source, self._sections.get("info")):
            if threshold is None:
                threshold = self._advised(
                    "detector_metadata", "typical_detection_threshold", json_values.USUAL_THRESHOLD
                )
            species_threshold = self._advised(
                "classifier_metadata",
                "typical_classification_threshold",
                json_values.USUAL_SPECIES_THRESHOLD,
            )
        faint = 0
        failed = 0
        for photo in self.photos:
            statement = Statement(photo.name, machine=not photo.is_checked)
            kept = [box for box in photo.boxes or () if box.confidence >= threshold]
            with json_values.shape_errors_explained(source, photo.name):
                labels = [self._label(box, species_threshold) for box in kept]
            statement.add_labels(labels, vocabulary)
            if photo.boxes is None:
                failed += 1
            else:
                statement.boxes = [
                    box.place
                    for box, label in zip(kept, labels, strict=True)
                    if box.place and boxes.is_of_animal(vocabulary.meaning_of(label))
                ]
            if photo.boxes is not None and not kept:
                statement.add_subject(Meaning.BLANK)
                faint += bool(photo.boxes)
            yield statement
        notes.extend(json_values.detector_notes(threshold, faint, failed))

    def _advised(self, part: str, key: str, usual: float) -> float:
        """Return the threshold that the file advises for its detector or its classifier."""
        metadata = self._sections.get("info", {}).get(part) or {}
        return as_confidence(metadata.get(key) or usual)

    def _label(self, box: _Box, species_threshold: float) -> str:
        categories = self._sections.get("detection_categories")
        if categories:
            label = as_text(categories[box.category])
        else:
            label = as_text(json_values.DETECTOR_CATEGORIES.get(box.category, box.category))
        is_open = usual_meaning(label) is Meaning.ANIMAL and label != _TURNED_DOWN
        if is_open and box.best_class and box.class_confidence >= species_threshold:
            classes = self._sections.get("classification_categories", {})
            class_label = taxon_names.from_speciesnet(as_text(classes[box.best_class]))
            # A classifier that sees nothing does not unsay the detector's animal.
            if usual_meaning(class_label) not in (Meaning.BLANK, Meaning.IGNORE):
                label = class_label
        return taxon_names.without_rank(label)


def _boxes(photo: dict[str, Any], is_microsofts: bool) -> list[_Box] | None:
    if photo.get("failure") or photo.get("detections") is None:
        return None
    found = []
    for detection in photo["detections"]:
        best_class = ""
        best_confidence = 0.0
        for class_id, written, *_ in detection.get("classifications") or ():
            if as_confidence(written) > best_confidence:
                best_class = as_id(class_id)
                best_confidence = as_confidence(written)
        confidence = as_confidence(detection["conf" if "conf" in detection else "confidence"])
        # A batch file's records keep their own spelling when they are saved as a bare list.
        has_corners = is_microsofts and "conf" not in detection
        read_box = boxes.from_corners if has_corners else boxes.from_fractions
        place = read_box(detection.get("bbox"), confidence)
        if place:
            place = boxes.in_frame(place, detection.get("frame_number"), photo.get("frame_rate"))
        category = as_id(detection["category"])
        found.append(_Box(category, confidence, best_class, best_confidence, place))
    return found
