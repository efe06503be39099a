"""The matches in COCO Camera Traps format. A person gave the verdicts, and a machine the boxes."""

import json
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.disk import exporting
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.base.times import has_hour, without_offset
from fieldsearch.journal.action_log import now
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.search.csv_export import describe_coverage
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View

_ABOUT_BOXES = (
    "Each bbox is the close-up that a model chose. Nobody drew or checked it, and it is wider "
    "than the animal."
)
# The format keeps the id 0 for this name.
_EMPTY = "empty"


def write(snapshot: StudySnapshot, path: Path) -> int:
    """Write each match as an image, annotated with its labels or else with the study's name.

    A frame that only received its event's verdict has a sequence-level annotation, and no box.

    Returns:
        The number of images.
    """
    photo_ids = [frame_id for sighting in snapshot.sightings for frame_id in sighting.frame_ids]
    views = snapshot.ranks.views_of(photo_ids)
    study_name = snapshot.public_text(snapshot.study.name)
    category_ids = {_EMPTY: 0}
    images = []
    annotations = []
    for original in snapshot.photos(photo_ids, "Exporting"):
        photo = snapshot.public_photo(original)
        verdict = snapshot.public_verdict(snapshot.verdicts[photo.id])
        images.append(_image(snapshot, photo))
        for name in verdict.labels or [study_name]:
            category_id = category_ids.setdefault(name, len(category_ids))
            annotation = {
                "id": f"{photo.id}-{category_id}",
                "image_id": str(photo.id),
                "category_id": category_id,
                "sequence_level_annotation": not verdict.seen,
            }
            if verdict.seen:
                annotation |= _where_it_matched(photo, views[photo.id])
            annotations.append(annotation)
    document = {
        "info": {
            "generator": EXPORT_MARK,
            "version": "1.0",
            "description": study_name,
            "date_created": now().partition("T")[0],
            "coverage": describe_coverage(snapshot.not_indexed),
            "boxes": _ABOUT_BOXES,
        },
        "categories": [{"id": number, "name": name} for name, number in category_ids.items()],
        "images": images,
        "annotations": annotations,
    }
    with exporting(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
    return len(images)


def _image(snapshot: StudySnapshot, photo: Photo) -> dict[str, Any]:
    image: dict[str, Any] = {
        "id": str(photo.id),
        "file_name": wording.printable(photo.path.as_posix()),
        "width": photo.width,
        "height": photo.height,
        "location": photo.site,
        "rights_holder": photo.rights_holder,
        "kind": photo.kind,
        "duration_s": photo.duration_s,
    }
    if photo.taken_at and has_hour(photo.taken_at):
        image["datetime"] = without_offset(photo.taken_at).replace("T", " ")
    if snapshot.has_event[photo.id]:
        image["seq_id"] = str(snapshot.events[photo.id])
    return {name: value for name, value in image.items() if value is not None}


def _where_it_matched(photo: Photo, view: View) -> dict[str, Any]:
    place: dict[str, Any] = {}
    if view.at_s is not None:
        place["at_s"] = view.at_s
    if view.box and photo.width and photo.height:
        left, top, right, bottom = view.box.pixels((photo.width, photo.height))
        place["bbox"] = [left, top, right - left, bottom - top]
        place["bbox_source"] = "machine"
    return place
