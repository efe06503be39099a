"""A camera trap's folder, a detector's results for it, and a look at the views that photos have."""

import json

from PIL import ExifTags, Image, ImageDraw

from fieldsearch.store.views import ViewReader
from tests.support import scenes


def trap_frames(folder, numbers=range(6), scene=0):
    """Frames a minute apart. Each with an odd number has a small red animal, somewhere else."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number in numbers:
        picture = scenes.picture(scene=scene, noise=number)
        if number % 2:
            left = 20 + 47 * number % 260
            top = 30 + 71 * number % 170
            ImageDraw.Draw(picture).ellipse((left, top, left + 30, top + 24), fill=(90, 0, 0))
        exif = Image.Exif()
        taken = f"2024:05:01 {3 + number // 60:02}:{number % 60:02}:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        paths.append(folder / f"IMG_{number:04}.JPG")
        picture.save(paths[-1], exif=exif, quality=90)
    return paths


def detector_results(path, boxes_by_file):
    """MegaDetector's JSON, with one animal in each of these files."""
    images = [
        {"file": str(file), "detections": [{"category": "1", "conf": 0.9, "bbox": list(box)}]}
        for file, box in boxes_by_file.items()
    ]
    categories = {"1": "animal", "2": "person", "3": "vehicle"}
    path.write_text(json.dumps({"images": images, "detection_categories": categories}), "utf-8")
    return path


def views_by_name(collection, model=None):
    """Each file's further views, or None for one that has not been looked at."""
    reader = ViewReader(collection.engine.searcher(model).space)
    return {
        photo.path.name: reader.views_of(photo.id)[0] if reader.recipes([photo.id]) else None
        for photo in collection.photos()
    }
