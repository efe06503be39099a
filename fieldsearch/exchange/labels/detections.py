"""The JSON formats: COCO Camera Traps, and the two in which MegaDetector's results come."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.json_records import items
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.statements import Statement, Statements, subject_of
from fieldsearch.media.metadata import valid_position

_USUAL_THRESHOLD, _USUAL_FOR_SPECIES = 0.2, 0.5
_USUAL_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
_IMAGE_KEYS = ("id", "file_name", "datetime", "date_captured", "location", "seq_id")
# A detection's category and confidence, and its best class and confidence.
_Detection = tuple[str, float, str, float]


def read(path: Path, threshold: float | None, date_order: str | None, job: Job) -> Statements:
    """The lists may come in any order, so what matters of each is kept until the end."""
    rest: dict[str, Any] = {}
    detected: list[tuple[str, list[_Detection] | None]] = []
    images, marks, categories = [], [], {}
    job.begin(f"Reading {path.name}", unit="records")
    value: Any = None
    try:
        for section, value in items(path):
            if section in ("", "images") and "file" in value:
                detected.append((_text(value["file"]), _detections(value)))
            elif section == "images":
                keys = (*_IMAGE_KEYS, "latitude", "longitude")
                images.append(
                    {key: value.get(key) for key in keys} | {"name": _text(value["file_name"])}
                )
            elif section == "annotations":
                marks.append((_id(value["image_id"]), _id(value["category_id"])))
            elif section == "categories":
                categories[_id(value["id"])] = _text(value["name"])
            elif isinstance(value, dict):
                rest[section] = value
            job.advance()
        if detected:
            return _megadetector(path, detected, rest, threshold)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "has a value of the wrong kind"
        raise InputError(
            f"{path} {cause}, at or near {str(value)[:120]}. Export it again from its program."
        ) from None
    if not images:
        raise InputError(
            f"{path} lists no images. Choose a file of COCO Camera Traps or of MegaDetector."
        )
    return _coco(path, images, marks, categories, date_order)


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TypeError
    return wording.printable(value)


def _id(value: object) -> str:
    return str(int(value) if isinstance(value, float) else value).strip()


def _confidence(value: Any) -> float:
    if not (math.isfinite(number := float(value)) and -1 <= number <= 1.001):
        raise ValueError
    return number


def _detections(image: dict[str, Any]) -> list[_Detection] | None:
    if image.get("failure") or image.get("detections") is None:
        return None
    found = []
    for each in image["detections"]:
        classes = [(_id(n), _confidence(c)) for n, c, *_ in each.get("classifications") or ()]
        confidence = _confidence(each["conf"] if "conf" in each else each["confidence"])
        best = max(classes, key=lambda pair: pair[1], default=("", 0.0))
        found.append((_id(each["category"]), confidence, *best))
    return found


def _megadetector(
    path: Path,
    detected: list[tuple[str, list[_Detection] | None]],
    rest: dict[str, Any],
    threshold: float | None,
) -> Statements:
    def advised(part: str, key: str, usual: float) -> float:
        return _confidence((rest.get("info", {}).get(part) or {}).get(key) or usual)

    if threshold is None:
        threshold = advised("detector_metadata", "typical_detection_threshold", _USUAL_THRESHOLD)
    sure = advised("classifier_metadata", "typical_classification_threshold", _USUAL_FOR_SPECIES)
    kinds, classes = rest.get("detection_categories"), rest.get("classification_categories", {})
    statements, tally = [], Counter[str]()
    for name, detections in detected:
        statements.append(said := Statement(name))
        kept = [each for each in detections or () if each[1] >= threshold]
        for category, _, best, confidence in kept:
            label = _text(kinds[category] if kinds else _USUAL_CATEGORIES.get(category, category))
            said.label(label)
            if best and confidence >= sure and subject_of(species := _text(classes[best])) is None:
                said.label(species)
        said.subjects += ["blank"] * (detections is not None and not kept)
        tally["failed" if detections is None else "faint" if detections and not kept else ""] += 1
    notes = [f"A detection counts from a confidence of {threshold:g}."]
    if tally["faint"]:
        notes.append(f"Marked blank for having only fainter ones: {tally['faint']:,}.")
    if tally["failed"]:
        notes.append(f"Left unmarked, as the detector failed on them: {tally['failed']:,}.")
    return Statements("MegaDetector", path.parent, statements, notes)


def _coco(
    path: Path,
    images: list[dict[str, Any]],
    marks: list[tuple[str, str]],
    categories: dict[str, str],
    date_order: str | None,
) -> Statements:
    written = [str(image["datetime"] or image["date_captured"] or "") for image in images]
    times, by_id, unread = cells.Times(written, date_order), dict[str, Statement](), []
    for image, time in zip(images, written, strict=True):
        said = Statement(
            image["name"], position=valid_position(image["latitude"], image["longitude"])
        )
        try:
            said.taken_at = times.parse(time) if time else None
        except ValueError as error:
            unread.append(f"“{time[:40]}”, {error}")
        said.site, said.sequence = (
            None if image[key] in (None, "") else wording.printable(str(image[key]))
            for key in ("location", "seq_id")
        )
        said.sequence = said.sequence and f"{said.site or ''}/{said.sequence}"
        if by_id.setdefault(_id(image["id"]), said) is not said:
            raise InputError(f"{path} gives two images the id {image['id']}. Export it again.")
    orphans = 0
    for image_id, category in marks:
        label = categories.get(category, "empty" if category == "0" else None)
        if label and image_id in by_id:
            by_id[image_id].label(label)
        else:
            orphans += 1
    notes = [f"Annotations of an image or category that is not listed: {orphans:,}."] * bool(
        orphans
    )
    if unread:
        notes.append(f"Dates that were not used: {len(unread):,}, such as {unread[0]}.")
    return Statements("COCO Camera Traps", path.parent, list(by_id.values()), notes)
