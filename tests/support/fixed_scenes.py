"""Small grey frames of a textured scene, as a fixed or a carried camera would take them."""

import numpy as np
from PIL import Image

from fieldsearch.media.close_ups.like_frames import GREY_SIDE


def grey_frame(scene=0, shot=0, animals=(), shift=0, light=1.0):
    """Each animal is the (x, y) of a dark square's middle, as fractions. `shift` is in pixels."""
    random = np.random.default_rng(scene)
    shading = Image.fromarray(random.uniform(70, 170, (6, 6)).astype(np.float32))
    size = (GREY_SIDE, GREY_SIDE)
    pixels = np.array(shading.resize(size, Image.Resampling.BILINEAR)) + random.normal(0, 10, size)
    pixels = np.roll(pixels, shift, axis=1)
    for x, y in animals:
        column = round(x * GREY_SIDE)
        row = round(y * GREY_SIDE)
        pixels[row - 4 : row + 4, column - 4 : column + 4] = 10
    pixels += np.random.default_rng([scene, shot, 1]).normal(0, 1, size)
    return (light * pixels).clip(0, 255).astype(np.uint8)


def holds(box, point):
    x, y = point
    return box.x < x < box.x + box.width and box.y < y < box.y + box.height
