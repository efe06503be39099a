"""SpeciesNet's results: one prediction for a photo, or in the newer layout one for each box."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fieldsearch.exchange.labels.boxes import from_fractions
from fieldsearch.exchange.labels.formats import json_values, taxon_names
from fieldsearch.exchange.labels.formats.json_values import as_confidence, as_id, as_text
from fieldsearch.exchange.labels.meanings import Meaning, Vocabulary, usual_meaning
from fieldsearch.exchange.labels.statements import Statement
from fieldsearch.store.imports.detections import StatedBox

KIND = "SpeciesNet"
# A photo has one prediction, so a person beside an animal shows only as a box, of at least this.
_BYSTANDER_CONFIDENCE = 0.5


class _PredictedPhoto(NamedTuple):
    name: str
    labels: list[str]
    # Whether the detector looked and found nothing that counts.
    is_blank: bool
    # None if no detector looked.
    animals: list[StatedBox] | None


class SpeciesNetResults:
    """Collects a file's predictions.

    Args:
        threshold: The least confidence of a detection, if the user chose one.
    """

    def __init__(self, threshold: float | None) -> None:
        self.photos = json_values.RecordQueue[_PredictedPhoto]()
        self._threshold = json_values.USUAL_THRESHOLD if threshold is None else threshold
        self._faint = 0
        self._failed = 0

    def take(self, section: str, record: Any) -> bool:
        """Keep a record if it is of this format, and say whether it is."""
        if section != "predictions" or "filepath" not in record:
            return False
        detections = record.get("detections")
        labels = self._labels(record, detections or [])
        is_blank = not labels and detections is not None and not record.get("failures")
        self._faint += bool(is_blank and detections)
        self._failed += bool(not labels and record.get("failures"))
        animals = None if detections is None else self._animals(detections)
        self.photos.add(_PredictedPhoto(as_text(record["filepath"]), labels, is_blank, animals))
        return True

    def statements(self, vocabulary: Vocabulary, notes: list[str]) -> Iterator[Statement]:
        """Yield a statement for each photo, and then add to `notes`."""
        for photo in self.photos:
            statement = Statement(photo.name, machine=True, boxes=photo.animals)
            statement.add_labels(photo.labels, vocabulary)
            if photo.is_blank:
                statement.add_subject(Meaning.BLANK)
            yield statement
        notes.extend(json_values.detector_notes(self._threshold, self._faint, self._failed))

    def _animals(self, detections: list[dict[str, Any]]) -> list[StatedBox]:
        animals = []
        for detection in detections:
            confidence = as_confidence(detection["conf"])
            is_animal = usual_meaning(_category(detection)) is Meaning.ANIMAL
            box = from_fractions(detection.get("bbox"), confidence)
            if box and is_animal and confidence >= self._threshold:
                animals.append(box)
        return animals

    def _labels(self, record: dict[str, Any], detections: list[dict[str, Any]]) -> list[str]:
        boxes = [box for box in detections if as_confidence(box["conf"]) >= self._threshold]
        if record.get("prediction"):
            label = taxon_names.from_speciesnet(as_text(record["prediction"]))
        else:
            label = _sure_class(record.get("classifications"))
        if not label:
            return [_box_label(box) for box in boxes]
        meaning = usual_meaning(label)
        if meaning is Meaning.BLANK:
            return [label]
        if meaning is Meaning.IGNORE:
            return [label, *(_category(box) for box in boxes)]
        bystanders = [
            _category(box)
            for box in boxes
            if as_confidence(box["conf"]) >= _BYSTANDER_CONFIDENCE
            and usual_meaning(_category(box)) in (Meaning.PERSON, Meaning.VEHICLE)
        ]
        return [label, *bystanders]


def _box_label(box: dict[str, Any]) -> str:
    """Return a box's final class, or else its classifier's sure one, or else its category."""
    final = box.get("processed_classification") or {}
    if final.get("class"):
        label = taxon_names.from_speciesnet(as_text(final["class"]))
    else:
        label = _sure_class(box.get("raw_classifications"))
    if label and usual_meaning(label) is not Meaning.IGNORE:
        return label
    return _category(box)


def _sure_class(classifications: dict[str, Any] | None) -> str:
    """Return the classifier's best class if it is sure enough, or else ""."""
    if not classifications or not classifications.get("classes"):
        return ""
    scores = [as_confidence(score) for score in classifications["scores"]]
    if max(scores) < json_values.USUAL_SPECIES_THRESHOLD:
        return ""
    best = classifications["classes"][scores.index(max(scores))]
    return taxon_names.from_speciesnet(as_text(best))


def _category(box: dict[str, Any]) -> str:
    """Return what the detector saw. A box that stands for the whole photo has no category."""
    label = box.get("label")
    if label in ("animal", "human", "vehicle"):
        return str(label)
    return json_values.DETECTOR_CATEGORIES.get(as_id(box.get("category")), "unknown")
