"""The probe: a few weights that find animals in what the image tower computes anyway."""

from dataclasses import asdict, dataclass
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
    # The checkpoint's names for the norms whose outputs, side by side, make a patch's token.
    norms: tuple[str, ...]
    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats
    # From a whole frame's vector to its `trap_likeness`.
    trap_weights: Floats
    trap_bias: Floats

    def save(self, path: Path) -> None:
        """Write it as plain arrays, for `load_probe`."""
        np.savez_compressed(path, allow_pickle=False, **asdict(self))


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
        Above 0 for a likely trap frame, and below for others. All None if the model has no probe.
    """
    probe = load_probe(spec)
    if probe is None or not len(vectors):
        return [None] * len(vectors)
    return [float(likeness) for likeness in vectors @ probe.trap_weights + probe.trap_bias]


@cache
def _read(path: Path) -> Probe:
    with np.load(path, allow_pickle=False) as saved:
        return Probe(
            space_id=str(saved["space_id"]),
            norms=tuple(saved["norms"].tolist()),
            hidden_weights=saved["hidden_weights"],
            hidden_bias=saved["hidden_bias"],
            output_weights=saved["output_weights"],
            output_bias=saved["output_bias"],
            trap_weights=saved["trap_weights"],
            trap_bias=saved["trap_bias"],
        )
