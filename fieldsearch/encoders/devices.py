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
# How closely each precision must reproduce the pack's known vector.
_SELF_TEST_COSINE = {"fp32": 0.999, "fp16": 0.998, "int8": 0.97}
_MOST_CAUSE_CHARACTERS = 200


@dataclass(frozen=True)
class Device:
    """What runs the image tower, and in which precision."""

    # ONNX Runtime's name for it.
    provider: str
    precision: str
    # Why a faster choice is not in use.
    note: str | None = None
    # How well it reproduced the known vector.
    cosine: float | None = None

    @property
    def name(self) -> str:
        """The provider as users know it, such as "NVIDIA GPU"."""
        return NAMES[self.provider]

    @property
    def is_cpu(self) -> bool:
        """Whether it is the processor, and no accelerator."""
        return self.provider == CPU

    def __str__(self) -> str:
        return f"{self.name}, {self.precision}"


# The pack's graph as it is. If this fails, the pack is at fault and not the device.
LAST_RESORT = Device(CPU, "fp32")


class Untrusted(ModelError):
    """A device that did not start, or did not reproduce the known vector."""

    def __init__(self, finding: str, advice: str = "") -> None:
        super().__init__(f"{finding} {advice}".strip())
        self.finding = finding


def ranges_path(spec: ModelSpec) -> Path | None:
    """Find the shipped calibration for this model's weights, without which it has no int8."""
    return shipped_file(spec, RANGES)


def require_precision(spec: ModelSpec, precision: str) -> None:
    """Raise `ModelError` unless the model can run in this precision."""
    if precision not in PRECISIONS:
        raise ModelError(f"There is no precision {precision!r}. Choose: {', '.join(PRECISIONS)}.")
    if precision == "int8" and not ranges_path(spec):
        raise ModelError(f"{spec.key} is not calibrated for int8. Choose auto, fp32 or fp16.")


def candidates(spec: ModelSpec, precision: str = "auto") -> list[Device]:
    """List the devices that might run a model, best first. The last is always the processor.

    Raises:
        ModelError: If the model cannot run in this precision.
    """
    require_precision(spec, precision)
    accelerators = runtime.accelerators()
    devices = [Device(provider, "fp32") for provider in accelerators]
    if CUDA in accelerators:
        devices.insert(0, Device(CUDA, "fp16"))
    if precision != "auto":
        matching = [device for device in devices if device.precision == precision]
        return [*matching, Device(CPU, precision)]
    if spec.int8_measured and ranges_path(spec):
        devices.append(Device(CPU, "int8"))
    return [*devices, LAST_RESORT]


def preferred_device(spec: ModelSpec) -> str:
    """Name the device that would be tried first. Only a self-test can vouch for an accelerator."""
    first = candidates(spec)[0]
    return str(first) if first.is_cpu else f"{first.name} (not tried yet)"


def start_best(pack: Pack, devices: list[Device], threads: int) -> tuple[Tower, Device]:
    """Start the image tower on the first of these devices that passes the self-test.

    Returns:
        The tower, and its device with a note on those that were passed over.

    Raises:
        Untrusted: If none passes.
    """
    failures: dict[str, str] = {}
    for device in devices:
        try:
            tower, tested = start(pack, device, threads)
        except Untrusted as error:
            if device is devices[-1]:
                raise Untrusted(error.finding, "Choose the precision auto.") from None
            failures[device.provider] = str(error)
            continue
        if device == Device(CPU, "fp16") and not failures:
            failures[CUDA] = "No NVIDIA GPU was found, and fp16 is slow on a CPU. Choose auto."
        return tower, replace(tested, note=" ".join(failures.values()) or None)
    raise AssertionError("there is always the processor")


def start(
    pack: Pack, device: Device, threads: int, *, mapped: bool = False
) -> tuple[Tower, Device]:
    """Start the image tower on one device, and test it against the pack's known vector.

    Args:
        pack: The model.
        device: Where to run it.
        threads: How many threads one run may use.
        mapped: Read the weights in place, for a quick start and little memory.

    Returns:
        The tower, and the device with the cosine that it reached.

    Raises:
        Untrusted: If the device fails.
        DamagedPack: If even `LAST_RESORT` fails.
        MemoryError: If `LAST_RESORT` has too little memory.
    """

    def load(merging: tuple[int, ...]) -> Tower:
        path = pack.folder / IMAGE_GRAPH
        graph = _rewritten(pack, device, merging)
        return Tower(path, device.provider, rewritten=graph, mapped=mapped, threads=threads)

    recipe = pack.spec.image
    try:
        # The known vector is that of the graph without merging.
        tower = load(merging=())
        cosine = float(_test_pattern_vector(tower, recipe.size) @ pack.known_vector)
        if cosine >= _SELF_TEST_COSINE[device.precision]:
            if recipe.merging:
                tower = load(recipe.merging)
            return tower, replace(device, cosine=cosine)
        cause = f"it failed the self-test (cosine {cosine:.3f})"
    except Exception as error:  # A provider can fail in any way.
        if device == LAST_RESORT:
            if runtime.is_out_of_memory(error):
                raise MemoryError from error
            raise damaged(pack.folder, f"{IMAGE_GRAPH} does not run") from error
        cause = _brief_cause(error)
    if device == LAST_RESORT:
        raise damaged(pack.folder, cause)
    raise Untrusted(f"{_subject(device)} is not in use: {cause}. {_REMEDIES[device.provider]}")


def known_vector(folder: Path, size: int) -> Floats:
    """Compute the vector for a new pack's manifest, from its graph and its side in pixels."""
    return _test_pattern_vector(Tower(folder / IMAGE_GRAPH, mapped=True), size)


def _brief_cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_MOST_CAUSE_CHARACTERS].rstrip(".") or type(error).__name__


def _subject(device: Device) -> str:
    """Name a device at the start of a sentence."""
    if device.is_cpu:
        return device.precision
    if device == Device(CUDA, "fp16"):
        return "fp16 on the NVIDIA GPU"
    return f"The {device.name}"


def _rewritten(pack: Pack, device: Device, merging: tuple[int, ...]) -> bytes:
    from fieldsearch.encoders.rewrites import rewrite  # Importing onnx would slow every start.

    return rewrite(
        pack.folder / IMAGE_GRAPH,
        device.precision,
        merging,
        ranges_path(pack.spec),
        probe=load_probe(pack.spec),
        # Core ML would hand each fused node back to the processor.
        fused=device.provider != CORE_ML or bool(merging),
    )


def _test_pattern_vector(tower: Tower, size: int) -> Floats:
    # Any smooth waves would do, but every pack holds the vector of these.
    channel, y, x = np.mgrid[1:4, 0:size, 0:size]
    pattern = np.sin(x * channel / 17) * np.cos(y / (5 * channel))
    return np.asarray(tower.run(pattern[None].astype(np.float32))[0])
