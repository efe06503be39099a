"""Fewer dimensions that keep the order of scores, with their number chosen by a probe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Floats, Halves, widen
from fieldsearch.store.vectors import Snapshot

WIDTHS = (192, 256, 384, 512)
# The width that is taken without a probe.
USUAL_WIDTH = 256
# The largest value in an int8 code.
LARGEST_CODE = 127
_SAMPLE_ROWS = 50_000
# Codes leave room for photos unlike any in the sample, which are often the ones sought.
_RANGE_MARGIN = 1.25
_LEAST_RANGE = 1e-3
# The probe looks for the best so many of the collection, and for at least so many of the sample.
_PROBE_DEPTH = 50
_LEAST_SAMPLE_DEPTH = 5
# A width passes when the true best lie among this many times as many candidates.
_OVERSAMPLING = 20
_PROBE_RECALL = 0.99


@dataclass(frozen=True)
class Projection:
    """`vector @ basis - offset`. With `query @ query_basis`, dot products keep their order."""

    basis: Floats
    offset: Floats
    query_basis: Floats

    @property
    def width(self) -> int:
        """The number of dimensions after projecting."""
        return int(self.basis.shape[1])

    def apply(self, vectors: Halves) -> Floats:
        """Project stored vectors. A value that is not finite becomes zero."""
        projected = widen(vectors) @ self.basis
        projected -= self.offset
        return np.nan_to_num(projected, copy=False, posinf=0, neginf=0)

    def save(self, path: Path) -> None:
        """Write the projection to a file."""
        with open(path, "wb") as file:
            np.savez(file, basis=self.basis, offset=self.offset, query_basis=self.query_basis)

    @classmethod
    def load(cls, path: Path) -> "Projection":
        """Read a projection that `save` wrote."""
        with np.load(path) as arrays:
            return cls(arrays["basis"], arrays["offset"], arrays["query_basis"])


def for_graph(snapshot: Snapshot, probes: Floats | None) -> Projection:
    """Fit the graph's projection.

    It is uncentred, because centring makes the norms uneven and a graph then loses its way.
    """
    basis = _principal_axes(_sample(snapshot), snapshot.count, probes)
    return Projection(basis, np.zeros(basis.shape[1], np.float32), basis)


def for_scan(snapshot: Snapshot, probes: Floats | None) -> Projection:
    """Fit the scan's projection.

    It is centred, rotated so that each dimension carries a like share, and scaled to fill an int8.
    """
    sample = _sample(snapshot)
    mean = sample.mean(axis=0)
    sample -= mean
    axes = _principal_axes(sample, snapshot.count, probes)
    width = axes.shape[1]
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))
    axes = axes @ rotation.astype(np.float32)
    ranges = _RANGE_MARGIN * np.abs(sample @ axes).max(axis=0)
    step = np.maximum(ranges, _LEAST_RANGE) / LARGEST_CODE
    basis = (axes / step).astype(np.float32)
    return Projection(basis, mean @ basis, (axes * step).astype(np.float32))


def _sample(snapshot: Snapshot) -> Floats:
    sample = np.nan_to_num(widen(snapshot.sample(_SAMPLE_ROWS)), copy=False)
    return np.clip(sample, -1, 1, out=sample)


def _principal_axes(sample: Floats, population: int, probes: Floats | None) -> Floats:
    """Return the fewest of the sample's main axes that keep the probes' best results."""
    _, weakest_first = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    axes = weakest_first[:, ::-1].astype(np.float32)
    if probes is None:
        return np.ascontiguousarray(axes[:, :USUAL_WIDTH])
    k = max(_LEAST_SAMPLE_DEPTH, _PROBE_DEPTH * len(sample) // population)
    depth = min(len(sample), _OVERSAMPLING * k)
    truth = np.argpartition(probes @ sample.T, -k, axis=1)[:, -k:]
    for width in WIDTHS:
        basis = np.ascontiguousarray(axes[:, :width])
        rough = (probes @ basis @ basis.T) @ sample.T
        cutoff = np.partition(rough, -depth, axis=1)[:, -depth, None]
        if (np.take_along_axis(rough, truth, axis=1) >= cutoff).mean() >= _PROBE_RECALL:
            break
    return basis
