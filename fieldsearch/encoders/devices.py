"""Choosing what runs the image tower, and in which precision. Nothing is trusted untested."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Floats
from fieldsearch.base.errors import ModelError
from fieldsearch.encoders import runtime
from fieldsearch.encoders.catalogue import shipped_file
from fieldsearch.encoders.pack import IMAGE_GRAPH, Pack, damaged
from fieldsearch.encoders.probe import load_probe
from fieldsearch.encoders.runtime import CORE_ML, CPU, CUDA, Tower
from fieldsearch.encoders.spec import ModelSpec

PRECISIONS = ("auto", "fp32", "fp16", "int8")
RANGES = "ranges.npz"
NAMES = {CPU: "CPU", CUDA: "NVIDIA GPU", CORE_ML: "Core ML"}
_REMEDIES = {
    CUDA: "Update the NVIDIA driver, and install fieldsearch with its `cuda` extra.",
    CORE_ML: "Updating macOS may help.",
    CPU: "Indexing is as accurate without it, but slower.",
}
_SELF_TEST_COSINE = {"fp32": 0.999, "fp16": 0.998, "int8": 0.97}


@dataclass(frozen=True)
class Device:
    """What runs the image tower. `note` says why a faster choice is not in use."""

    provider: str
    precision: str
    note: str | None = None
    # How well it reproduced the known vector.
    cosine: float | None = None

    @property
    def name(self) -> str:
        return NAMES[self.provider]

    @property
    def is_cpu(self) -> bool:
        return self.provider == CPU

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}"


class Untrusted(ModelError):
    """A device that did not start, or did not reproduce the known vector."""

    def __init__(self, finding: str, advice: str = "") -> None:
        super().__init__(f"{finding} {advice}".strip())
        self.finding = finding


def ranges_path(spec: ModelSpec) -> Path | None:
    """The shipped calibration for this model's weights, without which it has no int8."""
    return shipped_file(spec, RANGES)


def require_precision(spec: ModelSpec, precision: str) -> None:
    if precision not in PRECISIONS:
        raise ModelError(f"There is no precision {precision!r}. Choose: {', '.join(PRECISIONS)}.")
    if precision == "int8" and not ranges_path(spec):
        raise ModelError(f"{spec.key} is not calibrated for int8. Choose auto, fp32 or fp16.")


def candidates(spec: ModelSpec, precision: str = "auto") -> list[Device]:
    """The ways to run a model, best first."""
    require_precision(spec, precision)
    ways = [Device(provider, "fp32") for provider in runtime.accelerators()]
    ways = [Device(CUDA, "fp16")] * (Device(CUDA, "fp32") in ways) + ways
    if precision != "auto":
        return [way for way in ways if way.precision == precision] + [Device(CPU, precision)]
    quantised = bool(spec.int8_measured and ranges_path(spec))
    return ways + [Device(CPU, "int8")] * quantised + [Device(CPU, "fp32")]


def preferred_device(spec: ModelSpec) -> str:
    """Only a self-test can tell whether an accelerator works, so it is named with that caveat."""
    first = candidates(spec)[0]
    return str(first) if first.is_cpu else f"{first.name} (not tried yet)"


def start_best(pack: Pack, ways: list[Device], threads: int) -> tuple[Tower, Device]:
    """Start on the first of these that passes the self-test."""
    failures: dict[str, str] = {}
    for way in ways:
        try:
            tower, device = start(pack, way, threads)
        except Untrusted as error:
            if way is ways[-1]:
                raise Untrusted(error.finding, "Choose the precision auto.") from None
            failures[way.provider] = str(error)
            continue
        if way == Device(CPU, "fp16") and not failures:
            failures[CUDA] = "No NVIDIA GPU was found, and fp16 is slow on a CPU. Choose auto."
        return tower, replace(device, note=" ".join(failures.values()) or None)
    raise AssertionError("there is always the processor")


def start(pack: Pack, way: Device, threads: int, *, mapped: bool = False) -> tuple[Tower, Device]:
    """Raises `Untrusted`, or `DamagedPack` if even float32 on the processor fails."""

    def load(merging: tuple[int, ...]) -> Tower:
        path = pack.folder / IMAGE_GRAPH
        graph = _rewritten(pack, way, merging)
        return Tower(path, way.provider, rewritten=graph, mapped=mapped, threads=threads)

    last_resort, recipe = way == Device(CPU, "fp32"), pack.spec.image
    try:
        cosine = float(_test_pattern_vector(tower := load(()), recipe.size) @ pack.known_vector)
        if cosine >= _SELF_TEST_COSINE[way.precision]:
            return load(recipe.merging) if recipe.merging else tower, replace(way, cosine=cosine)
        cause = f"it failed the self-test (cosine {cosine:.3f})"
    except Exception as error:  # A provider can fail in any way.
        if last_resort:
            if runtime.is_out_of_memory(error):
                raise MemoryError from error
            raise damaged(pack.folder, f"{IMAGE_GRAPH} does not run") from error
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
    if last_resort:
        raise damaged(pack.folder, cause)
    subject = way.precision if way.is_cpu else f"The {way.name}"
    if way == Device(CUDA, "fp16"):
        subject = "fp16 on the NVIDIA GPU"
    raise Untrusted(f"{subject} is not in use: {cause}. {_REMEDIES[way.provider]}")


def known_vector(folder: Path, size: int) -> Floats:
    return _test_pattern_vector(Tower(folder / IMAGE_GRAPH, mapped=True), size)


def _rewritten(pack: Pack, way: Device, merging: tuple[int, ...]) -> bytes | None:
    from fieldsearch.encoders.rewrites import rewrite

    return rewrite(
        pack.folder / IMAGE_GRAPH,
        way.precision,
        merging,
        ranges_path(pack.spec),
        probe=load_probe(pack.spec),
        # Core ML would hand each fused node back to the processor.
        fused=way.provider != CORE_ML or bool(merging),
    )


def _test_pattern_vector(tower: Tower, size: int) -> Floats:
    channel, y, x = np.mgrid[1:4, 0:size, 0:size]
    pattern = np.sin(x * channel / 17) * np.cos(y / (5 * channel))
    return np.asarray(tower.run(pattern[None].astype(np.float32))[0])
