import random
import subprocess
import sys
import time

import numpy as np
import pytest

from fieldsearch import Collection
from fieldsearch.store import vectors
from tests.support import making

INDEXER = """
import sys
from fieldsearch import Collection, Job, jobs
from fieldsearch.ingest import run
run.COMMIT_SECONDS, jobs._REPORT_SECONDS = 0.002, 0
job = Job(lambda p: (p.stage, p.done) == ("Indexing", int(sys.argv[3])) and print(flush=True))
Collection(sys.argv[1]).add(sys.argv[2], job=job)
"""


def vectors_by_name(collection):
    snapshot = collection.engine.searcher().space.snapshot()
    photos = sorted(collection.photos(), key=lambda photo: photo.path)
    rows = snapshot.rows_of([photo.id for photo in photos])
    assert (rows >= 0).all()
    return [photo.path.name for photo in photos], snapshot.take(rows).astype(np.float32)


def assert_same(first, second):
    (names, ours), (expected_names, theirs) = vectors_by_name(first), vectors_by_name(second)
    assert names == expected_names and len(first) == len(second)
    assert (ours * theirs).sum(axis=1).min() > 0.999


def test_twenty_kills_end_as_an_unbroken_run_does(collection, tmp_path):
    making.photos(folder := tmp_path / "photos", each=300)
    moments, counts = random.Random(0), []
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
    assert counts == sorted(counts) and any(0 < count < 900 for count in counts)
    collection.add(folder)
    with Collection(tmp_path / "killed") as killed:
        assert killed.add(folder).encoded == 900 - counts[-1]
        assert_same(killed, collection)


def test_a_write_that_tears_before_its_commit_is_made_again(
    collection, folder, tmp_path, monkeypatch
):
    write = vectors.Writer._write

    def tear(writer, first, data):
        write(writer, first, memoryview(b"\x7f" * (len(data) // 2)))
        raise OSError(28, "No space left on device")

    with Collection(tmp_path / "torn") as torn:
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(vectors.Writer, "_write", tear)
            torn.add(folder)
        assert len(torn) == 0
        torn.add(folder)
        collection.add(folder)
        assert_same(torn, collection)


@pytest.mark.parametrize("damage", ["garbage", "cut", "gone"])
def test_committed_vectors_that_the_disk_lost_are_made_again(collection, folder, tmp_path, damage):
    with Collection(tmp_path / "torn") as torn:
        torn.add(folder)
    [segment] = torn.folder.glob("vectors/*/*.f16")
    with open(segment, "r+b") as file:
        file.seek(300)
        file.write(b"\xff" * 200) if damage == "garbage" else file.truncate()
    if damage == "gone":
        segment.unlink()
    collection.add(folder)
    with Collection(torn.folder) as torn:
        assert len(torn.search("red")[:]) <= 12
        assert torn.add(folder).encoded > 0
        assert_same(torn, collection)
        assert [h.path for h in torn.search("red", index="hnsw")] == [
            h.path for h in collection.search("red")
        ]


@pytest.mark.parametrize("index", ["hnsw", "scan"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b[:40] + b"\xff" * (len(b) - 40), lambda b: b""],
)
def test_a_damaged_cache_is_rebuilt(collection, folder, index, damage):
    collection.add(folder)
    expected = collection.search("red", index=index)[:]
    collection.close()
    for path in filter(lambda path: path.is_file(), (collection.folder / "cache").rglob("*")):
        path.write_bytes(damage(path.read_bytes()))
    with Collection(collection.folder) as reopened:
        results = reopened.search("red", index=index)
        assert (results.index, results[:]) == (index, expected)
        assert reopened.counts().passing == 12
