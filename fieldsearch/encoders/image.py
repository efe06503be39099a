"""Photos to vectors."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from fieldsearch.arrays import Array, Floats
from fieldsearch.encoders.catalogue import ImageRecipe
from fieldsearch.encoders.pack import IMAGE_GRAPH, Pack
from fieldsearch.encoders.runtime import start_image_tower
from fieldsearch.errors import ModelError

PRECISIONS = ("auto", "fp32", "fp16", "int8")


def choose_precision(key: str, wanted: str) -> str:
    if wanted not in ("auto", "fp32"):
        raise ModelError(f"{key} cannot run in {wanted}. Choose the precision auto or fp32.")
    return "fp32"


def prepare(picture: Image.Image, recipe: ImageRecipe) -> Array:
    """Resize an upright RGB picture for the model. The result is bytes, so it queues cheaply."""
    side, method = recipe.size, Image.Resampling[recipe.interpolation.upper()]
    if recipe.resize != "squash":
        raise ModelError(f"The resize method {recipe.resize!r} is unknown. Update fieldsearch.")
    return np.asarray(picture.resize((side, side), method))


class ImageEncoder:
    def __init__(self, pack: Pack, precision: str = "auto") -> None:
        self.recipe = recipe = pack.spec.image
        self.precision = choose_precision(pack.spec.key, precision)
        self._tower, self.device = start_image_tower(
            pack.folder / IMAGE_GRAPH, recipe.size, pack.known_vector
        )
        # A processor gains nothing from batches, and small ones keep commits frequent.
        self.batch_size = 1 if self.device.is_cpu else 16
        self._mean = np.array(recipe.mean, np.float32)
        self._std = np.array(recipe.std, np.float32)

    def encode(self, prepared: Sequence[Array]) -> Floats:
        batch = (np.stack(prepared).astype(np.float32) / 255 - self._mean) / self._std
        return self._tower.run(np.ascontiguousarray(batch.transpose(0, 3, 1, 2)))
