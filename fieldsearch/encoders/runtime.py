"""The one place where ONNX Runtime sessions are made."""

import ctypes
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.arrays import Array, Floats, unit
from fieldsearch.encoders.pack import damaged

_CPU, _CUDA, _CORE_ML = "CPUExecutionProvider", "CUDAExecutionProvider", "CoreMLExecutionProvider"
_DEVICE_NAMES = {_CPU: "CPU", _CUDA: "NVIDIA GPU", _CORE_ML: "Core ML"}
_REMEDIES = {
    _CUDA: "Update the NVIDIA driver, and install fieldsearch with its `cuda` extra.",
    _CORE_ML: "Updating macOS may help.",
}
_SELF_TEST_COSINE = 0.999


@dataclass(frozen=True)
class Device:
    """What runs the image tower. `note` says why a faster device is not in use."""

    name: str
    note: str | None = None

    @property
    def is_cpu(self) -> bool:
        return self.name == _DEVICE_NAMES[_CPU]


@cache
def _runtime() -> Any:
    # The library reports to its maker unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime


class Tower:
    """A graph with one input and one output. Any thread may run it."""

    def __init__(self, graph: Path, provider: str = _CPU, *, mapped: bool = False) -> None:
        """With `mapped`, weights are read in place: a quick start and little memory."""
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = physical_cores()
        # Spinning threads would take the processor from decoding and from the window.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if mapped:
            options.add_session_config_entry("session.disable_prepacking", "1")
        providers = list(dict.fromkeys([provider, _CPU]))
        try:
            self._session = runtime.InferenceSession(
                str(graph), options, providers=providers, enable_fallback=False
            )
        except Exception as error:
            if provider != _CPU or isinstance(error, MemoryError):
                raise
            raise damaged(graph.parent, f"{graph.name} does not load") from error
        if self._session.get_providers()[0] != provider:
            raise RuntimeError("its libraries did not load")
        self._input = self._session.get_inputs()[0].name

    def run(self, batch: Array) -> Floats:
        return unit(self._session.run(None, {self._input: batch})[0])


@cache
def physical_cores() -> int:
    """The cores that this process may use, not counting hyper-threads."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1))


def known_vector(graph: Path, size: int) -> Floats:
    return _test_pattern_vector(Tower(graph, mapped=True), size)


def start_image_tower(graph: Path, size: int, known: list[float]) -> tuple[Tower, Device]:
    """Start on the best provider that loads and reproduces the pack's known vector."""

    def passes(tower: Tower) -> bool:
        return float(_test_pattern_vector(tower, size) @ np.array(known)) >= _SELF_TEST_COSINE

    note = None
    for provider in accelerators():
        try:
            if provider == _CUDA:
                _runtime().preload_dlls()
            tower = Tower(graph, provider)
            if passes(tower):
                return tower, Device(_DEVICE_NAMES[provider])
            cause = "it gave a wrong result in the self-test"
        except Exception as error:  # A provider can fail in any way, and the CPU is left.
            cause = str(error).strip().partition("\n")[0][:200]
        note = f"The {_DEVICE_NAMES[provider]} is not in use: {cause}. {_REMEDIES[provider]}"
    tower = Tower(graph)
    if not passes(tower):
        raise damaged(graph.parent, "it gives a wrong result in the self-test")
    return tower, Device(_DEVICE_NAMES[_CPU], note)


def preferred_device() -> str:
    """Only a self-test can tell whether an accelerator works, so it is named with that caveat."""
    return next(
        (f"{_DEVICE_NAMES[p]} (not tried yet)" for p in accelerators()), _DEVICE_NAMES[_CPU]
    )


def accelerators() -> list[str]:
    """The providers worth trying. The GPU build lists CUDA even where there is no such card."""
    available = _runtime().get_available_providers()
    wanted = [_CUDA, _CORE_ML] if _has_nvidia_driver() else [_CORE_ML]
    return [provider for provider in wanted if provider in available]


def _has_nvidia_driver() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    no_device = 100
    return bool(driver.cuInit(0) != no_device)


def _test_pattern_vector(tower: Tower, size: int) -> Floats:
    channel, y, x = np.mgrid[1:4, 0:size, 0:size]
    pattern = np.sin(x * channel / 17) * np.cos(y / (5 * channel))
    return np.asarray(tower.run(pattern[None].astype(np.float32))[0])
