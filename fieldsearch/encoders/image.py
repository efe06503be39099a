"""Photos to vectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from fieldsearch.base.arrays import Array, Floats, unit
from fieldsearch.encoders import devices
from fieldsearch.encoders.devices import Device
from fieldsearch.encoders.pack import Pack
from fieldsearch.encoders.runtime import CPU, CUDA, Tower, is_out_of_memory, physical_cores
from fieldsearch.encoders.spec import ImageRecipe, ModelSpec

_GPU_BATCH = 64
# Beyond this, the longer side is cropped before it is resized, which may shift it by a pixel.
_MAX_ASPECT = 64


@dataclass(frozen=True)
class EncodedFrame:
    """What the image tower makes of one picture."""

    vector: Floats
    # The log odds of an animal in each patch, by row and column. None for a model with no probe.
    probe_map: Floats | None


def prepare(picture: Image.Image, recipe: ImageRecipe) -> Array:
    """Resize an upright RGB picture for the model. The result is bytes, so it queues cheaply."""
    side, method = recipe.size, Image.Resampling[recipe.interpolation.upper()]
    if recipe.resize == "squash":
        return np.asarray(picture.resize((side, side), method))
    short = min(picture.size)
    if max(picture.size) > _MAX_ASPECT * short:
        left, top = ((length - short) / 2 for length in picture.size)
        return np.asarray(
            picture.resize((side, side), method, (left, top, left + short, top + short))
        )
    width, height = (int(side * length / short) for length in picture.size)
    whole = round if recipe.resize == "crop" else int
    left, top = whole((width - side) / 2), whole((height - side) / 2)
    return np.asarray(picture.resize((width, height), method))[top : top + side, left : left + side]


def to_tensor(prepared: Sequence[Array], recipe: ImageRecipe) -> Floats:
    planes = np.ascontiguousarray(np.stack(prepared).transpose(0, 3, 1, 2), np.float32)
    planes /= 255
    planes -= np.array(recipe.mean, np.float32)[:, None, None]
    planes /= np.array(recipe.std, np.float32)[:, None, None]
    return planes


def cpu_streams(spec: ModelSpec) -> int:
    """Photos encoded side by side scale better than threads within one, but each needs memory."""
    import psutil

    for_weights, for_a_stream = 2e7 * spec.gmacs**0.9, 4e7 + 6e5 * spec.gmacs
    spare = psutil.virtual_memory().available / 2 - for_weights
    return max(1, min(physical_cores(), int(spare / for_a_stream)))


class ImageEncoder:
    """`streams` threads should call `encode` at once, each with `batch_size` photos."""

    def __init__(self, tower: Tower, device: Device, recipe: ImageRecipe, streams: int = 1) -> None:
        self._tower, self.device, self.recipe, self.streams = tower, device, recipe, streams
        # A processor gains nothing from batches, and in int8 a photo's vector would depend on
        # the others in its batch.
        self.batch_size = _GPU_BATCH if device.provider == CUDA and not recipe.merging else 1

    @classmethod
    def for_many(cls, pack: Pack, ways: list[Device]) -> "ImageEncoder":
        streams = cpu_streams(pack.spec)
        tower, device = devices.start_best(pack, ways, physical_cores() - streams + 1)
        return cls(tower, device, pack.spec.image, streams if device.is_cpu else 1)

    @classmethod
    def for_few(cls, pack: Pack) -> "ImageEncoder":
        """Quick to start and small in memory, for example photos."""
        tower, device = devices.start(pack, Device(CPU, "fp32"), physical_cores(), mapped=True)
        return cls(tower, device, pack.spec.image)

    def encode(self, prepared: Sequence[Array]) -> Floats:
        """Return a unit vector for each picture that `prepare` gave."""
        return np.array([frame.vector for frame in self.encode_frames(prepared)])

    def encode_frames(self, prepared: Sequence[Array]) -> list[EncodedFrame]:
        """Return the same vectors as `encode`, each with its probe map.

        Raises:
            MemoryError: If the device has no room even for one picture.
        """
        frames: list[EncodedFrame] = []
        while len(frames) < len(prepared):
            batch = prepared[len(frames) : len(frames) + self.batch_size]
            try:
                frames += self._encode_batch(batch)
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise MemoryError from error
                self.batch_size = len(batch) // 2
        return frames

    def _encode_batch(self, batch: Sequence[Array]) -> list[EncodedFrame]:
        outputs = self._tower.outputs(to_tensor(batch, self.recipe))
        vectors = unit(outputs[0])
        if len(outputs) == 1:
            return [EncodedFrame(vector, None) for vector in vectors]
        patches_a_side = math.isqrt(outputs[1][0].size)
        maps = outputs[1].reshape(len(batch), patches_a_side, patches_a_side)
        return [EncodedFrame(vector, each) for vector, each in zip(vectors, maps, strict=True)]

    def abandon(self) -> None:
        self._tower.abandon()
