"""Indexing that is killed, and files that the disk has lost."""

import random
import subprocess
import sys
import time

import numpy as np
import pytest

from fieldsearch import Collection
from fieldsearch.store.vectors.segments import SegmentFiles
from tests.support import making

INDEXER = """
import sys
from fieldsearch import Collection, Job
from fieldsearch.base import jobs
from fieldsearch.ingest import indexer
assert indexer.COMMIT_SECONDS and jobs._REPORT_SECONDS
indexer.COMMIT_SECONDS = 0.002
jobs._REPORT_SECONDS = 0
job = Job(lambda p: (p.stage, p.done) == ("Indexing", int(sys.argv[3])) and print(flush=True))
Collection(sys.argv[1]).add(sys.argv[2], job=job)
"""


def vectors_by_name(collection):
    snapshot = collection.engine.searcher().space.snapshot()
    photos = sorted(collection.photos(), key=lambda photo: photo.path)
    vectors = snapshot.vectors_of([photo.id for photo in photos])
    return [photo.path.name for photo in photos], vectors.astype(np.float32)


def assert_same(first, second):
    names, vectors = vectors_by_name(first)
    expected_names, expected_vectors = vectors_by_name(second)
    assert names == expected_names
    assert len(first) == len(second)
    assert (vectors * expected_vectors).sum(axis=1).min() > 0.999


def test_twenty_kills_end_as_an_unbroken_run_does(collection, tmp_path):
    folder = tmp_path / "photos"
    making.photos(folder, each=300)
    moments = random.Random(0)
    counts = []
    for _ in range(20):
        files_first = str(moments.randrange(30))
        command = [sys.executable, "-c", INDEXER, tmp_path / "killed", folder, files_first]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(moments.uniform(0, 0.02))
            process.kill()
        with Collection(tmp_path / "killed", create=False) as killed:
            counts.append(len(killed))
            assert len(killed.search("red")) == len(killed)
    assert counts == sorted(counts)
    assert any(0 < count < 900 for count in counts)
    collection.add(folder)
    with Collection(tmp_path / "killed") as killed:
        assert killed.add(folder).encoded == 900 - counts[-1]
        assert_same(killed, collection)


def test_a_write_that_tears_before_its_commit_is_made_again(
    collection, folder, tmp_path, monkeypatch, without_graph
):
    write = SegmentFiles.write

    def tear(files, first_row, vectors):
        write(files, first_row, np.full_like(vectors[: len(vectors) // 2], np.nan))
        raise OSError(28, "No space left on device")

    with Collection(tmp_path / "torn") as torn:
        with monkeypatch.context() as patch:
            patch.setattr(SegmentFiles, "write", tear)
            with pytest.raises(OSError, match="No space"):
                torn.add(folder)
        assert len(torn) == 0
        torn.add(folder)
        collection.add(folder)
        assert_same(torn, collection)


@pytest.mark.parametrize("damage", ["garbage", "cut", "gone"])
def test_committed_vectors_that_the_disk_lost_are_made_again(
    collection, folder, tmp_path, monkeypatch, damage
):
    monkeypatch.setattr("fieldsearch.ingest.indexer.COMMIT_SECONDS", 3600)  # One batch.
    with Collection(tmp_path / "torn") as torn:
        torn.add(folder)
    [segment] = torn.folder.glob("vectors/*/*.f16")
    data = segment.read_bytes()
    if damage == "gone":
        segment.unlink()
    elif damage == "cut":
        segment.write_bytes(data[:300])
    else:
        segment.write_bytes(data[:300] + b"\xff" * 200 + data[500:])
    collection.add(folder)
    with Collection(torn.folder) as torn:
        results = torn.search("red")
        assert (results[:], results.coverage.waiting) == ([], 12)
        assert torn.add(folder).encoded == 12
        assert_same(torn, collection)
        found = [hit.path for hit in torn.search("red", index="hnsw")]
        assert found == [hit.path for hit in collection.search("red")]


@pytest.mark.parametrize("index", ["hnsw", "scan"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:40] + b"\xff" * (len(data) - 40),
        lambda data: b"",
    ],
)
def test_a_damaged_cache_is_rebuilt(collection, folder, index, damage):
    collection.add(folder)
    expected = collection.search("red", index=index)[:]
    collection.close()
    for path in (collection.folder / "cache").rglob("*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    with Collection(collection.folder) as reopened:
        results = reopened.search("red", index=index)
        assert (results.index, results[:]) == (index, expected)
        assert reopened.counts().passing == 12
