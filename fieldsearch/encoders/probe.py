"""The probe: a few weights that find animals in what the image tower computes anyway."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Floats
from fieldsearch.encoders.catalogue import shipped_file
from fieldsearch.encoders.spec import ModelSpec

PROBE = "probe.npz"


@dataclass(frozen=True)
class Probe:
    """A network with one hidden layer, from a patch's token to the log odds of an animal there."""

    # The space whose tokens it was fitted on.
    space_id: str
    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats
    # From a whole frame's vector to the log odds that a camera trap took it.
    trap_weights: Floats
    trap_bias: Floats


def load_probe(spec: ModelSpec) -> Probe | None:
    """Return the probe that is shipped for this model's space, if there is one."""
    path = shipped_file(spec, PROBE)
    if path is None:
        return None
    probe = _read(path)
    return probe if probe.space_id == spec.space_id else None


def trap_likeness(spec: ModelSpec, vectors: Floats) -> list[float | None]:
    """Say for each photo's vector how much it looks like a camera trap's frame.

    Returns:
        Log odds, so above 0 for a likely trap frame. All None if the model has no probe.
    """
    probe = load_probe(spec)
    if probe is None or not len(vectors):
        return [None] * len(vectors)
    return [float(odds) for odds in vectors @ probe.trap_weights + probe.trap_bias]


@cache
def _read(path: Path) -> Probe:
    with np.load(path, allow_pickle=False) as saved:
        weights = {name: saved[name].astype(np.float32) for name in saved if name != "space_id"}
        return Probe(space_id=str(saved["space_id"]), **weights)
