"""Names for the array types that pass between layers, and two conversions that all of them use."""

from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Halves = NDArray[np.float16]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]


def unit(vectors: Array) -> Floats:
    """Scale along the last axis to length one. A zero vector stays zero."""
    floats = np.asarray(vectors, dtype=np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", floats, floats))[..., None]
    return np.asarray(floats / np.maximum(lengths, 1e-12), dtype=np.float32)


def widen(halves: Halves) -> Floats:
    """Convert to float32, several times faster than numpy does."""
    floats = np.empty(halves.shape, np.float32)
    if halves.size:
        numkong.astype(halves, "float32", out=floats)
    return floats


def narrow(floats: Floats) -> Halves:
    """Convert to float16, several times faster than numpy does."""
    halves = np.empty(floats.shape, np.float16)
    if floats.size:
        numkong.astype(floats, "float16", out=halves)
    return halves
