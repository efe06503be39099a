import pytest

from tests.support.survey import Survey


@pytest.fixture
def survey(collection, tmp_path, monkeypatch):
    # Nothing here searches, and building the search indexes takes most of a small job's time.
    monkeypatch.setattr(collection.engine, "update_indexes", lambda *_, **__: None)
    return Survey(collection, tmp_path / "disk")
