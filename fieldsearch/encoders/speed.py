"""How fast this computer encodes photos, measured or estimated."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.disk import replacing
from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import home
from fieldsearch.encoders import devices
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import is_installed, known_specs
from fieldsearch.encoders.spec import ModelSpec

MEASURING_SECONDS = 2.0
_INT8_GAIN = 1.75
# The share of a bare matrix product's speed that a whole tower reaches.
_EFFICIENCY = 0.8


@dataclass(frozen=True)
class Speed:
    photos_a_second: float
    # Otherwise it is scaled from another model, or from a matrix product.
    measured: bool


def measure(encoder: ImageEncoder, job: Job) -> float:
    """Photos a second with every stream at work. Reading and decoding are not counted."""
    side = encoder.recipe.size
    photo = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)

    def stream(_: int) -> float:
        if not encoder.device.is_cpu:
            encoder.encode([photo] * encoder.batch_size)  # The first batch sets the device up.
        done, started = 0, time.perf_counter()
        while not done or (time.perf_counter() - started < MEASURING_SECONDS and not job.cancelled):
            done += len(encoder.encode([photo] * encoder.batch_size))
        return done / (time.perf_counter() - started)

    job.begin(f"Timing the model ({encoder.device})")
    with ThreadPoolExecutor(encoder.streams, "fieldsearch-encode") as pool:
        rate = sum(pool.map(stream, range(encoder.streams)))
    job.check()
    return rate


def remember(spec: ModelSpec, device: devices.Device, rate: float) -> None:
    saved = _remembered() | {spec.key: (rate, device.is_cpu)}
    with suppress(OSError), replacing(home() / "speeds.json") as scratch:
        scratch.write_text(json.dumps(saved))


def speeds(job: Job) -> dict[str, Speed]:
    """For every model whose cost is known. The smallest installed one is timed if none has been."""
    specs = {key: spec for key, spec in known_specs().items() if spec.gmacs}
    installed = sorted(filter(is_installed, specs), key=lambda key: specs[key].gmacs)
    for key in installed:
        if _remembered().keys() & specs.keys():
            break
        with suppress(ModelError):  # Its damage is reported elsewhere.
            encoder = Model(key).start_indexer("auto", job)
            remember(specs[key], encoder.device, measure(encoder, job))
    known = {key: found for key, found in _remembered().items() if key in specs}
    if known:
        key = max(known, key=lambda each: specs[each].gmacs)
        rate, on_cpu = known[key]
        power = rate * _cost(specs[key], on_cpu)
    else:
        power, on_cpu = _EFFICIENCY * _matrix_gmacs(), True
    estimates = {key: Speed(power / _cost(spec, on_cpu), False) for key, spec in specs.items()}
    return estimates | {key: Speed(rate, True) for key, (rate, _) in known.items()}


def _cost(spec: ModelSpec, on_cpu: bool) -> float:
    return spec.gmacs / (_INT8_GAIN if on_cpu and spec.int8_measured else 1)


def _remembered() -> dict[str, tuple[float, bool]]:
    try:
        saved = json.loads((home() / "speeds.json").read_bytes())
        return {key: (float(rate), bool(cpu)) for key, (rate, cpu) in saved.items() if rate > 0}
    except (AttributeError, OSError, TypeError, ValueError):
        return {}


def _matrix_gmacs() -> float:
    matrix, times = np.ones((1000, 1000), np.float32), []
    for _ in range(6):
        started = time.perf_counter()
        np.dot(matrix, matrix)
        times.append(time.perf_counter() - started)
    return 1 / min(times)
