import json
import shutil

import numpy as np
import pytest

from fieldsearch import Cancelled, Job, install_model
from fieldsearch.base import disk
from fieldsearch.base.errors import (
    DownloadError,
    InputError,
    ModelError,
    ModelNotInstalled,
    QueryError,
)
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import is_installed

WEIGHTS = "/tests/tiny/resolve/r1/weights"


def test_a_dropped_download_goes_on_where_it_broke(server, no_model):
    server.drop_after, reports = 20_000, []
    install_model(job=Job(reports.append))
    assert [offset for path, offset in server.requests if path == WEIGHTS] == [0, 20_000, 40_000]
    assert any(report.unit == "bytes" and report.done == report.total for report in reports)
    assert np.linalg.norm(Model().text.encode("red")) == pytest.approx(1)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_resumes_in_a_later_run(server, no_model, home, honours_ranges):
    (partial := home / "models" / ".tiny.download").mkdir(parents=True)
    (partial / "weights.part").write_bytes(server.files[WEIGHTS][:30_000])
    server.honours_ranges = honours_ranges
    install_model()
    assert (WEIGHTS, 30_000 * honours_ranges) in server.requests
    assert is_installed("tiny")
    assert not partial.exists()


def test_other_weights_than_the_pinned_ones_are_refused(server, no_model):
    server.files[WEIGHTS] = server.files["/tests/other/resolve/r1/weights"]
    with pytest.raises(DownloadError, match="checksum"):
        install_model()
    assert not is_installed("tiny")


def test_a_cancelled_install_leaves_no_pack(server, no_model):
    job = Job(lambda progress: progress.stage.startswith("Installing") and job.cancel())
    with pytest.raises(Cancelled):
        install_model(job=job)
    assert not is_installed("tiny")


def test_disk_space_is_checked_before_anything_is_fetched(server, no_model, monkeypatch):
    monkeypatch.setattr(disk, "free_space", lambda _: 1000)
    with pytest.raises(InputError, match=r"needs .* is free"):
        install_model()
    assert not server.requests


def test_without_model_or_network_the_message_says_how_to_get_one(no_model):
    with pytest.raises(ModelNotInstalled, match="fieldsearch models install tiny"):
        Model().text.encode("red")
    with pytest.raises(DownloadError, match="install it on another computer and copy"):
        install_model()


def test_a_pack_works_on_a_computer_that_does_not_know_it(home):
    expected = Model("other").text.encode("red")
    (home / "catalogue.toml").unlink()
    shutil.rmtree(home / "other")
    assert np.array_equal(Model("other").text.encode("red"), expected)


def test_a_damaged_pack_is_named_and_installing_repairs_it(server, home):
    (home / "models/tiny/text.onnx").write_bytes(b"x")
    with pytest.raises(ModelError, match=r"damaged: text\.onnx"):
        Model().text.encode("red")
    install_model()
    assert Model().text.encode("red")[0] > 0.5


def test_a_newer_pack_is_refused(home):
    path = home / "models/tiny/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(ModelError, match="newer fieldsearch"):
        Model().text.encode("red")


def test_a_query_is_refused_rather_than_cut_short():
    text = Model().text
    assert len(text.tokens("red " * 31)) == 32
    with pytest.raises(QueryError, match=r"too long.*31 tokens"):
        text.tokens("red " * 32)
