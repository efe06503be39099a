"""Devices and precisions. No GPU is needed: a stand-in wraps the real tower on the processor."""

import numpy as np
import pytest

from fieldsearch import Job, diagnose
from fieldsearch.encoders import devices, image, runtime
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.runtime import CORE_ML, CPU, CUDA, Tower
from tests.support import making


@pytest.fixture
def gpu(monkeypatch):
    class Card(Tower):
        room, wrong_in, batches = 1000, (), []

        def __init__(self, path, provider, *, rewritten, **settings):
            super().__init__(path, CPU, rewritten=rewritten, **settings)
            self.on_card = provider == CUDA
            self.precision = "fp16" if b"Cast" in rewritten else "fp32"

        def outputs(self, batch):
            if self.on_card and len(batch) > self.room:
                raise RuntimeError("Failed to allocate memory for requested buffer of size 1")
            self.batches.append(len(batch))
            wrong = self.on_card and self.precision in self.wrong_in
            return [np.roll(super().outputs(batch)[0], int(wrong), axis=1)]

    monkeypatch.setattr(runtime, "accelerators", lambda: [CUDA])
    monkeypatch.setattr(devices, "Tower", Card)
    return Card


def precisions(collection):
    space = collection.engine.searcher().space
    return space.precisions(space.snapshot().live)


def test_a_gpu_runs_fp16_and_halves_its_batch_until_it_fits(gpu, collection, folder):
    gpu.room = 3
    report = collection.add(folder)
    assert (report.device, report.precision, report.device_note) == ("NVIDIA GPU", "fp16", None)
    assert max(gpu.batches) == 3
    assert precisions(collection) == {"fp16": 12}
    photos, snapshot = list(collection.photos()), collection.engine.searcher().space.snapshot()
    stored = snapshot.take(snapshot.rows_of([photo.id for photo in photos]))
    assert (stored * making.encode([photo.path for photo in photos])).sum(axis=1).min() > 0.999


@pytest.mark.parametrize(
    ("wrong_in", "device", "note"),
    [
        (("fp16",), "NVIDIA GPU, fp32", "fp16 on the NVIDIA GPU is not in use"),
        (("fp16", "fp32"), "CPU, fp32", "The NVIDIA GPU is not in use"),
    ],
)
def test_a_device_that_computes_wrongly_is_not_trusted(gpu, wrong_in, device, note):
    gpu.wrong_in = wrong_in
    chosen = Model().start_indexer("auto", Job()).device
    assert str(chosen) == device
    assert all(part in chosen.note for part in (note, "self-test", "NVIDIA driver"))
    assert [bool(trial.problem) for trial in diagnose().trials] == [True, len(wrong_in) > 1, False]


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("provider", [CUDA, CORE_ML])
def test_a_provider_that_does_not_start_is_named_with_a_remedy(cli, folder, monkeypatch, provider):
    if provider in runtime.accelerators():
        pytest.skip("it may start here")
    monkeypatch.setattr(runtime, "accelerators", lambda: [provider])
    result = cli("index", folder)
    assert f"The {devices.NAMES[provider]} is not in use" in result.stderr
    assert "Updat" in result.stderr
    assert "Indexed 12" in result.stdout


def test_asking_for_a_finer_precision_encodes_again_and_a_coarser_does_not(collection, folder):
    assert "slow on a CPU" in collection.add(folder, precision="fp16").device_note
    assert collection.add(folder).encoded == 0
    assert collection.add(folder, precision="fp32").encoded == 12
    assert collection.add(folder, precision="fp16").encoded == 0
    assert precisions(collection) == {"fp32": 12}
    assert len(collection.search("red")) == 12


def test_int8_is_refused_for_a_model_without_calibration(cli, folder):
    assert "not calibrated" in cli("index", folder, "--precision", "int8", status=1).output


def test_streams_follow_the_cores_and_the_memory(monkeypatch):
    import psutil

    monkeypatch.setattr(image, "physical_cores", lambda: 16)
    memory, found = psutil.virtual_memory(), []
    for free in (64e9, 9e9, 1e9):
        monkeypatch.setattr(psutil, "virtual_memory", lambda f=free: memory._replace(available=f))
        found.append(image.cpu_streams(Model("siglip-so400m-14-384").spec))
    assert found[0] == 16 > found[1] > found[2] == 1


def test_doctor_reports_the_self_test_and_a_speed(cli):
    found = cli("doctor", "--json")
    assert CPU in found["providers"]
    assert found["problem"] is None
    assert found["trials"][-1]["cosine"] > 0.999
    assert found["photos_a_second"] > 0


def test_doctor_works_without_a_model(cli, no_model):
    assert "models install tiny" in cli("doctor").output
