"""Frames of a camera trap, and the edits that people make to photos."""

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageOps

SIZE = (320, 240)
SECOND = "2024:05:01 03:00:00"


def picture(animal=None, *, scene=0, noise=0):
    """A fixed scene, with a small animal at its `animal`th step, and the sensor's noise."""
    random = np.random.default_rng(scene)
    pixels = np.full((SIZE[1], SIZE[0], 3), (115.0, 125.0, 100.0))
    for cells, strength in ((5, 28), (24, 12)):
        patches = Image.fromarray(random.normal(0, strength, (cells, cells)).astype(np.float32))
        pixels += np.asarray(patches.resize(SIZE, Image.Resampling.BICUBIC))[..., None]
    pixels += np.random.default_rng([scene, noise]).normal(0, 2, (*pixels.shape[:2], 1))
    drawn = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if animal is not None:
        left = 60 + 6 * (animal % 30)
        top = 90 + 12 * (animal // 30)
        ImageDraw.Draw(drawn).ellipse((left, top, left + 12, top + 8), fill=(30, 22, 15))
    return drawn


def frame(path, animal=None, *, taken=SECOND, scene=0, noise=0):
    """Save a frame as one camera would, with its serial number."""
    exif = Image.Exif()
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    tags[ExifTags.Base.BodySerialNumber] = "H500"
    if taken:
        tags[ExifTags.Base.DateTimeOriginal] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    picture(animal, scene=scene, noise=noise).save(path, exif=exif, quality=90)
    return path


def edit(path, change=lambda image: image, quality=90):
    """Change a photo's picture in place, and keep its tags."""
    with Image.open(path) as image:
        exif = image.info.get("exif", b"")
        changed = change(image.convert("RGB"))
    changed.save(path, exif=exif, quality=quality)
    return path


def brighten(path):
    return edit(path, EDITS["brighter"])


def _cropped(image, left, top, right, bottom):
    width, height = image.size
    return image.crop((left * width, top * height, right * width, bottom * height))


EDITS = {
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "darker": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    "contrast": lambda image: ImageEnhance.Contrast(image).enhance(1.5),
    "gamma": lambda image: image.point(lambda level: 255 * (level / 255) ** 0.6),
    "saturated": lambda image: ImageEnhance.Color(image).enhance(1.6),
    "sharpened": lambda image: ImageEnhance.Sharpness(image).enhance(2),
    "grey": ImageOps.grayscale,
    "halved": lambda image: image.reduce(2),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "mirrored": ImageOps.mirror,
    "banner cut off": lambda image: _cropped(image, 0, 0, 1, 0.92),
    "cropped": lambda image: _cropped(image, 0.13, 0.2, 0.71, 0.83),
    "straightened": lambda image: _cropped(
        image.rotate(2, Image.Resampling.BICUBIC), 0.05, 0.05, 0.95, 0.95
    ),
}
