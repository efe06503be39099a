"""Comparing a pack with the model that it was made from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from fieldsearch.base.arrays import unit
from fieldsearch.encoders.image import ImageEncoder, prepare, to_tensor
from fieldsearch.encoders.pack import Pack
from fieldsearch.encoders.text import TextEncoder
from fieldsearch.packs.convert.reference import Reference

LEAST_COSINE = 0.9999
_MOST_PIXEL_ERROR = 1e-4
QUERIES = (
    "a heron swallowing a fish",
    "Wilson’s warbler & its 12 chicks, in the Rüppell's red-tailed nest!",
    "a moth on a wall " * 30,
)


@dataclass(frozen=True)
class Fidelity:
    """How closely a pack matches its source. Each cosine is the least that was found."""

    image_cosine: float
    text_cosine: float
    # The largest difference in a normalised pixel.
    pixel_error: float
    same_tokens: bool

    @property
    def faults(self) -> list[str]:
        """The ways in which the pack differs too much."""
        checks = {
            "pixels": self.pixel_error < _MOST_PIXEL_ERROR,
            "tokens": self.same_tokens,
            f"image vectors (cosine {self.image_cosine:.4f})": self.image_cosine >= LEAST_COSINE,
            f"text vectors (cosine {self.text_cosine:.4f})": self.text_cosine >= LEAST_COSINE,
        }
        return [name for name, passed in checks.items() if not passed]


def drawn_pictures() -> list[Image.Image]:
    """Return three test pictures, as the graphs are traced with two. Crops start between pixels."""
    random = np.random.default_rng(0)
    return [
        Image.fromarray(random.integers(0, 256, (9, 12, 3), np.uint8)).resize(size)
        for size in ((500, 333), (375, 500), (97, 60))
    ]


def compare(
    reference: Reference, pack: Pack, pictures: Sequence[Image.Image], queries: Sequence[str]
) -> Fidelity:
    """Put the same pictures and queries through a pack and its source model."""
    prepared = [prepare(picture, pack.spec.image) for picture in pictures]
    pixels = torch.stack([reference.pixels(picture) for picture in pictures])
    text = TextEncoder(pack)
    tokens = [reference.tokens(query) for query in queries]
    with torch.no_grad():
        their_images = unit(reference.encode_image(pixels).numpy())
        their_texts = unit(reference.encode_text(torch.tensor(tokens)).numpy())
    encoder = ImageEncoder.for_few(pack)
    encoder.batch_size = len(prepared)
    texts = np.array([text.encode(query, truncate=True) for query in queries])
    return Fidelity(
        image_cosine=float((encoder.encode(prepared) * their_images).sum(axis=1).min()),
        text_cosine=float((texts * their_texts).sum(axis=1).min()),
        pixel_error=float(np.abs(to_tensor(prepared, pack.spec.image) - pixels.numpy()).max()),
        same_tokens=tokens == [list(text.tokens(query, truncate=True)) for query in queries],
    )
