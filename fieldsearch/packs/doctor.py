"""A check of this computer: its providers, their self-tests, and how fast each encodes."""

import os
import platform
from dataclasses import dataclass, field, replace
from importlib.metadata import version

from fieldsearch.base import wording
from fieldsearch.base.errors import ModelError, ModelNotInstalled
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import home
from fieldsearch.encoders import devices, runtime, speed
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.encoders.pack import WHOLE, Pack, find_spec, open_pack
from fieldsearch.encoders.text import TextEncoder


@dataclass(frozen=True)
class DeviceTrial:
    """One device in one precision. It has a `problem`, or else its figures."""

    device: str
    provider: str
    precision: str
    problem: str | None = None
    cosine: float | None = None
    photos_a_second: float | None = None

    def describe(self) -> str:
        """Put the outcome on one line."""
        name = f"{self.device}, {self.precision}"
        if self.problem:
            return f"{name}: {self.problem}"
        passed = f"passed the self-test (cosine {self.cosine:.4f})"
        return f"{name}: {passed}, and encodes {self.photos_a_second:,.1f} photos a second"


@dataclass
class Diagnosis:
    """What `diagnose` found, with the fields of `doctor --json`."""

    system: dict[str, str]
    providers: list[str]
    model: str
    installed: bool = True
    # What keeps the model from running at all.
    problem: str | None = None
    trials: list[DeviceTrial] = field(default_factory=list)
    # What indexing will use, and its speed.
    device: str | None = None
    precision: str | None = None
    photos_a_second: float | None = None
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        """Return the report as `doctor` prints it."""
        lines = [f"{name}: {value}" for name, value in self.system.items()]
        lines += [f"Providers in this build: {', '.join(self.providers)}", *self.notes, ""]
        lines.append(self.problem or f"Model: {self.model}. Its files match their checksums.")
        lines += [f"  {trial.describe()}" for trial in self.trials]
        if self.photos_a_second:
            hours = wording.duration(100_000 / self.photos_a_second)
            lines += ["", f"Indexing will use: {self.device}, {self.precision}."]
            lines.append(f"100,000 photos take {hours}, and longer for large files or slow drives.")
        return "\n".join(lines)


def diagnose(model: str | None = None, *, job: Job | None = None) -> Diagnosis:
    """Check a model's pack, and try and time it on every device. Nothing is downloaded.

    Args:
        model: The model's key, or None for the default model.
        job: It follows the work, and can cancel it.

    Returns:
        The findings. A pack that is missing or damaged is their `problem`, and raises nothing.

    Raises:
        ModelError: There is no such model.
    """
    job = job or Job()
    spec = find_spec(model)
    diagnosis = Diagnosis(_system(), runtime.onnxruntime().get_available_providers(), spec.key)
    if not runtime.accelerators():
        diagnosis.notes.append("No NVIDIA GPU with a driver was found, nor Core ML.")
    try:
        pack = open_pack(spec.key, job, reread=WHOLE)
        TextEncoder(pack).encode("a photo")
        for device in devices.candidates(spec):
            trial = _try_device(pack, device, job)
            diagnosis.trials.append(trial)
            if trial.photos_a_second and not diagnosis.device:  # The first that works is used.
                diagnosis.device = device.name
                diagnosis.precision = device.precision
                diagnosis.photos_a_second = trial.photos_a_second
                speed.remember(spec, device, trial.photos_a_second)
    except ModelError as error:
        diagnosis.problem = str(error)
        diagnosis.installed = not isinstance(error, ModelNotInstalled)
    return diagnosis


def _try_device(pack: Pack, device: devices.Device, job: Job) -> DeviceTrial:
    job.begin(f"Trying {device}")
    trial = DeviceTrial(device.name, device.provider, device.precision)
    try:
        encoder = ImageEncoder.for_many(pack, [device])
    except devices.Untrusted as error:
        return replace(trial, problem=error.finding)
    return replace(trial, cosine=encoder.device.cosine, photos_a_second=speed.measure(encoder, job))


def _system() -> dict[str, str]:
    import psutil

    memory = psutil.virtual_memory()
    cores = f"{runtime.physical_cores()} cores, {os.cpu_count()} threads"
    return {
        "fieldsearch": version("fieldsearch"),
        "System": f"{platform.platform()}, Python {platform.python_version()}",
        "Processor": f"{platform.machine()}, {cores}",
        "Memory": f"{wording.size(memory.total)}, {wording.size(memory.available)} free",
        "Data folder": str(home()),
        "ONNX Runtime": runtime.onnxruntime().__version__,
    }
