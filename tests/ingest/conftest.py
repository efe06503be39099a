import pytest

from fieldsearch.search.engine import SearchEngine


@pytest.fixture
def no_search_indexes(monkeypatch):
    """Building them starts a process after every run, and searching works without them."""
    monkeypatch.setattr(SearchEngine, "update_indexes", lambda *_, **__: None)


@pytest.fixture
def each_file_committed(monkeypatch):
    """Every file is committed, and reported to the job, by itself."""
    monkeypatch.setattr("fieldsearch.ingest.indexer.COMMIT_SECONDS", 0)
    monkeypatch.setattr("fieldsearch.base.jobs._REPORT_SECONDS", 0)
