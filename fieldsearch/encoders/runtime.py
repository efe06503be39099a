"""The one place where ONNX Runtime sessions are made."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

from fieldsearch.base.arrays import Array, Floats, unit
from fieldsearch.encoders.pack import damaged

CPU, CUDA, CORE_ML = "CPUExecutionProvider", "CUDAExecutionProvider", "CoreMLExecutionProvider"
_PROVIDER_OPTIONS = {
    # The defaults would search for the best convolution anew at every batch size.
    CUDA: {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"},
    CORE_ML: {"ModelFormat": "MLProgram"},
}


@cache
def onnxruntime() -> Any:
    # The library reports to its maker unless this is set before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime


class Tower:
    """A running graph. Any number of threads may use it at once, and they share its weights."""

    def __init__(
        self,
        path: Path,
        provider: str = CPU,
        *,
        rewritten: bytes | None = None,
        mapped: bool = False,
        threads: int | None = None,
    ) -> None:
        """`rewritten` stands in for the graph at `path`.

        With `mapped`, weights are read in place: a quick start and little memory.
        """
        runtime = onnxruntime()
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or physical_cores()
        # Spinning threads would take the processor from decoding and from the window.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if mapped:
            options.add_session_config_entry("session.disable_prepacking", "1")
        if rewritten:
            weights_folder = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(weights_folder, str(path.parent))
        if provider == CORE_ML:  # It takes over more of a graph whose shapes are fixed.
            options.add_free_dimension_override_by_name("batch", 1)
        providers = [(p, _PROVIDER_OPTIONS.get(p, {})) for p in dict.fromkeys([provider, CPU])]
        try:
            if provider == CUDA:
                runtime.preload_dlls()
            self._session = runtime.InferenceSession(
                rewritten or str(path), options, providers=providers, enable_fallback=False
            )
        except Exception as error:
            if provider != CPU or is_out_of_memory(error):
                raise
            raise damaged(path.parent, f"{path.name} does not load") from error
        if self._session.get_providers()[0] != provider:
            raise RuntimeError("its libraries did not load")
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._run_options = runtime.RunOptions()

    def outputs(self, *inputs: Array) -> list[Array]:
        """Inputs beyond those that the graph takes are ignored."""
        feed = dict(zip(self._inputs, inputs, strict=False))
        return list(self._session.run(None, feed, self._run_options))

    def run(self, *inputs: Array) -> Floats:
        return unit(self.outputs(*inputs)[0])

    def abandon(self) -> None:
        """Make every run, now and later, fail at once."""
        self._run_options.terminate = True


def is_out_of_memory(error: Exception) -> bool:
    """The runtime has no class for it, and each of its libraries has its own words."""
    signs = ("out of memory", "failed to allocate", "alloc_failed", "bad_alloc", "bad allocation")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


@cache
def physical_cores() -> int:
    """The cores that this process may use, not counting hyper-threads."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1))


def accelerators() -> list[str]:
    """The providers worth trying. The GPU build lists CUDA even where there is no such card."""
    found = [CUDA] if _has_nvidia_driver() else []
    return found + [CORE_ML] * (CORE_ML in onnxruntime().get_available_providers())


def _has_nvidia_driver() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    no_device = 100
    return bool(driver.cuInit(0) != no_device)
