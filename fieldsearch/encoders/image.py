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
from fieldsearch.encoders.runtime import CUDA, Tower, is_out_of_memory, physical_cores
from fieldsearch.encoders.spec import ImageRecipe, ModelSpec

_GPU_BATCH = 64
# Beyond this, the longer side is cropped before it is resized, which may shift it by a pixel.
_MAX_ASPECT = 64
# A rough fit of a tower's memory to its work, in billions of multiply-adds a photo (GMACs).
_WEIGHT_BYTES_AT_ONE_GMAC = 20e6
_WEIGHT_GROWTH_EXPONENT = 0.9
_STREAM_BASE_BYTES = 40e6
_STREAM_BYTES_PER_GMAC = 0.6e6
_SHARE_OF_FREE_MEMORY = 0.5


@dataclass(frozen=True)
class EncodedFrame:
    """What the image tower makes of one picture."""

    vector: Floats
    # The log odds of an animal in each patch, by row and column. None for a model with no probe.
    probe_map: Floats | None


def prepare(picture: Image.Image, recipe: ImageRecipe) -> Array:
    """Resize an upright RGB picture for the model. The result is bytes, so it queues cheaply."""
    side = recipe.size
    method = Image.Resampling[recipe.interpolation.upper()]
    if recipe.resize == "squash":
        return np.asarray(picture.resize((side, side), method))
    shorter = min(picture.size)
    if max(picture.size) > _MAX_ASPECT * shorter:
        left = (picture.width - shorter) / 2
        top = (picture.height - shorter) / 2
        middle = (left, top, left + shorter, top + shorter)
        return np.asarray(picture.resize((side, side), method, middle))
    width = int(side * picture.width / shorter)
    height = int(side * picture.height / shorter)
    resized = np.asarray(picture.resize((width, height), method))
    to_pixel = round if recipe.resize == "crop" else int
    first_column = to_pixel((width - side) / 2)
    first_row = to_pixel((height - side) / 2)
    return resized[first_row : first_row + side, first_column : first_column + side]


def to_tensor(prepared: Sequence[Array], recipe: ImageRecipe) -> Floats:
    """Stack prepared pictures as the tower takes them: normalised, with channels first."""
    planes = np.ascontiguousarray(np.stack(prepared).transpose(0, 3, 1, 2), np.float32)
    planes /= 255
    planes -= np.array(recipe.mean, np.float32)[:, None, None]
    planes /= np.array(recipe.std, np.float32)[:, None, None]
    return planes


def cpu_streams(spec: ModelSpec) -> int:
    """Decide how many photos to encode side by side: one a core, if memory allows.

    That scales better than several threads on one photo.
    """
    import psutil

    weight_bytes = _WEIGHT_BYTES_AT_ONE_GMAC * spec.gmacs**_WEIGHT_GROWTH_EXPONENT
    stream_bytes = _STREAM_BASE_BYTES + _STREAM_BYTES_PER_GMAC * spec.gmacs
    spare_bytes = psutil.virtual_memory().available * _SHARE_OF_FREE_MEMORY - weight_bytes
    return max(1, min(physical_cores(), int(spare_bytes / stream_bytes)))


class ImageEncoder:
    """A running image tower.

    For full speed, `streams` threads call it at once, each with `batch_size` photos.
    """

    def __init__(self, tower: Tower, device: Device, recipe: ImageRecipe, streams: int = 1) -> None:
        self._tower = tower
        self.device = device
        self.recipe = recipe
        self.streams = streams
        # A processor gains nothing from batches, and in int8 a photo's vector would depend on
        # the others in its batch.
        self.batch_size = _GPU_BATCH if device.provider == CUDA and not recipe.merging else 1

    @classmethod
    def for_many(cls, pack: Pack, candidates: list[Device]) -> "ImageEncoder":
        """Start an encoder for indexing, on the first of these devices that passes its self-test.

        Raises:
            Untrusted: If none does.
        """
        streams = cpu_streams(pack.spec)
        # Cores that get no stream of their own help the others.
        threads = physical_cores() - streams + 1
        tower, device = devices.start_best(pack, candidates, threads)
        return cls(tower, device, pack.spec.image, streams if device.is_cpu else 1)

    @classmethod
    def for_few(cls, pack: Pack) -> "ImageEncoder":
        """Start an encoder for example photos: quick to start, and small in memory."""
        tower, device = devices.start(pack, devices.LAST_RESORT, physical_cores(), mapped=True)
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
        """Make all encoding, now and later, fail at once. Any thread may call it."""
        self._tower.abandon()
