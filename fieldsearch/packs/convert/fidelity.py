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
QUERIES = (
    "a heron swallowing a fish",
    "Wilson’s warbler & its 12 chicks, in the Rüppell's red-tailed nest!",
    "a moth on a wall " * 30,
)


@dataclass(frozen=True)
class Fidelity:
    image_cosine: float
    text_cosine: float
    # The largest difference in a normalised pixel.
    pixel_error: float
    same_tokens: bool

    @property
    def faults(self) -> list[str]:
        checks = {
            "pixels": self.pixel_error < 1e-4,
            "tokens": self.same_tokens,
            f"image vectors (cosine {self.image_cosine:.4f})": self.image_cosine >= LEAST_COSINE,
            f"text vectors (cosine {self.text_cosine:.4f})": self.text_cosine >= LEAST_COSINE,
        }
        return [name for name, passed in checks.items() if not passed]


def drawn_pictures() -> list[Image.Image]:
    """Three, as the graphs are traced with two. Their crops start between pixels."""
    random = np.random.default_rng(0)
    return [
        Image.fromarray(random.integers(0, 256, (9, 12, 3), np.uint8)).resize(size)
        for size in ((500, 333), (375, 500), (97, 60))
    ]


def compare(
    reference: Reference, pack: Pack, pictures: Sequence[Image.Image], queries: Sequence[str]
) -> Fidelity:
    prepared = [prepare(picture, pack.spec.image) for picture in pictures]
    pixels = torch.stack([reference.pixels(picture) for picture in pictures])
    text, tokens = TextEncoder(pack), [reference.tokens(query) for query in queries]
    with torch.no_grad():
        their_images = unit(reference.encode_image(pixels).numpy())
        their_texts = unit(reference.encode_text(torch.tensor(tokens)).numpy())
    encoder = ImageEncoder.for_few(pack)
    encoder.batch_size = len(prepared)
    texts = np.array([text.encode(query, truncate=True) for query in queries])
    return Fidelity(
        float((encoder.encode(prepared) * their_images).sum(axis=1).min()),
        float((texts * their_texts).sum(axis=1).min()),
        float(np.abs(to_tensor(prepared, pack.spec.image) - pixels.numpy()).max()),
        tokens == [list(text.tokens(query, truncate=True)) for query in queries],
    )
