"""A check of this computer: its providers, their self-tests, and how fast each encodes."""

import os
import platform
from dataclasses import dataclass, field
from importlib.metadata import version

from fieldsearch.base import wording
from fieldsearch.base.errors import ModelError, ModelNotInstalled
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import home
from fieldsearch.encoders import devices, runtime, speed
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.encoders.pack import WHOLE, find_spec, open_pack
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
        name = f"{self.device}, {self.precision}"
        if self.problem:
            return f"{name}: {self.problem}"
        passed = f"passed the self-test (cosine {self.cosine:.4f})"
        return f"{name}: {passed}, and encodes {self.photos_a_second:,.1f} photos a second"


@dataclass
class Diagnosis:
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
    """Check a model's pack, and try and time it on every device. Nothing is downloaded."""
    job, spec = job or Job(), find_spec(model)
    found = Diagnosis(_system(), runtime.onnxruntime().get_available_providers(), spec.key)
    if not runtime.accelerators():
        found.notes.append("No NVIDIA GPU with a driver was found, nor Core ML.")
    try:
        pack = open_pack(spec.key, job, reread=WHOLE)
        TextEncoder(pack).encode("a photo")
        for way in devices.candidates(spec):
            job.begin(f"Trying {way}")
            names = (way.name, way.provider, way.precision)
            try:
                encoder = ImageEncoder.for_many(pack, [way])
            except devices.Untrusted as error:
                found.trials.append(DeviceTrial(*names, problem=error.finding))
                continue
            rate = speed.measure(encoder, job)
            found.trials.append(
                DeviceTrial(*names, cosine=encoder.device.cosine, photos_a_second=rate)
            )
            if not found.device:
                found.device, found.precision, found.photos_a_second = way.name, way.precision, rate
                speed.remember(spec, way, rate)
            del encoder
    except ModelError as error:
        found.problem, found.installed = str(error), not isinstance(error, ModelNotInstalled)
    return found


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
