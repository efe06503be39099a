"""Fewer dimensions that keep the order of scores, with their number chosen by a probe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Floats, Halves, widen
from fieldsearch.store.vectors import Snapshot

WIDTHS = (192, 256, 384, 512)
_SAMPLE_ROWS = 50_000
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
        return int(self.basis.shape[1])

    def apply(self, vectors: Halves) -> Floats:
        projected = widen(vectors) @ self.basis
        projected -= self.offset
        return np.nan_to_num(projected, copy=False, posinf=0, neginf=0)

    def save(self, path: Path) -> None:
        with open(path, "wb") as file:
            np.savez(file, basis=self.basis, offset=self.offset, query_basis=self.query_basis)

    @classmethod
    def load(cls, path: Path) -> "Projection":
        with np.load(path) as arrays:
            return cls(arrays["basis"], arrays["offset"], arrays["query_basis"])


def for_graph(snapshot: Snapshot, probes: Floats | None) -> Projection:
    """Uncentred, because centring makes the norms uneven and a graph then loses its way."""
    basis = _principal_axes(_sample(snapshot), snapshot.count, probes)
    return Projection(basis, np.zeros(basis.shape[1], np.float32), basis)


def for_scan(snapshot: Snapshot, probes: Floats | None) -> Projection:
    """Centred, rotated so that each dimension carries a like share, and scaled to fill an int8."""
    sample = _sample(snapshot)
    mean = sample.mean(axis=0)
    sample -= mean
    axes = _principal_axes(sample, snapshot.count, probes)
    width = axes.shape[1]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    axes = axes @ rotation.astype(np.float32)
    # The margin is for photos unlike any in the sample, which are often the ones sought.
    step = np.maximum(1.25 * np.abs(sample @ axes).max(axis=0), 1e-3) / 127
    basis = (axes / step).astype(np.float32)
    return Projection(basis, mean @ basis, (axes * step).astype(np.float32))


def _sample(snapshot: Snapshot) -> Floats:
    sample = np.nan_to_num(widen(snapshot.sample(_SAMPLE_ROWS)), copy=False)
    return np.clip(sample, -1, 1, out=sample)


def _principal_axes(sample: Floats, population: int, probes: Floats | None) -> Floats:
    axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))[1][:, ::-1].astype(np.float32)
    if probes is None:
        return np.ascontiguousarray(axes[:, : WIDTHS[1]])
    # The top 50 of the whole collection is about this many rows of the sample.
    k = max(5, 50 * len(sample) // population)
    depth = min(len(sample), _OVERSAMPLING * k)
    truth = np.argpartition(probes @ sample.T, -k, axis=1)[:, -k:]
    for width in WIDTHS:
        basis = np.ascontiguousarray(axes[:, :width])
        rough = (probes @ basis @ basis.T) @ sample.T
        cutoff = np.partition(rough, -depth, axis=1)[:, -depth, None]
        if (np.take_along_axis(rough, truth, axis=1) >= cutoff).mean() >= _PROBE_RECALL:
            break
    return basis
