import pytest

from fieldsearch.review import Study


@pytest.fixture
def judged(collection, folder, without_graph):
    """A closed collection of twelve photos, three of them judged. It is the folder."""
    collection.add(folder)
    study = Study(collection, "s", create=True)
    for name, verdict in (("red0", "yes"), ("red1", "unsure"), ("blue0", "no")):
        study.judge(folder / f"{name}.jpg", verdict)
    collection.close()
    return collection.folder


@pytest.fixture
def without_graph(monkeypatch):
    """Building the graph starts a process, which takes longer than the rest of such a test."""
    monkeypatch.setattr("fieldsearch.index.upkeep.Upkeep.due", lambda *_, **__: [])
