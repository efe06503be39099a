"""Vectors that are zeroed or unusable never count as searched, and are made again."""

import numpy as np
import pytest

from fieldsearch import Collection
from fieldsearch.base import disk
from fieldsearch.store.vectors import SEGMENT_ROWS, damage
from fieldsearch.store.vectors.segments import SegmentFiles
from tests.support import making

ROW_BYTES = 128


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.parametrize("lost", [bytes(ROW_BYTES), bytes(10), b"\x00\x7e" * 64])
def test_lost_vectors_are_not_searched_before_any_writer_runs(
    judged, tmp_path, monkeypatch, lost, writable
):
    making.photo(tmp_path / "later" / "newest.jpg")
    with Collection(judged) as collection:
        collection.add(tmp_path / "later")
    overwrite(next(judged.glob("vectors/*/*.f16")), 12 * ROW_BYTES, lost)
    with monkeypatch.context() as patch:
        patch.setattr(disk, "is_writable", lambda _: writable)
        with Collection(judged) as collection:
            results = collection.search("red")
            assert (results.coverage.searched, results.coverage.waiting) == (12, 1)
            assert "newest.jpg" not in [hit.path.name for hit in results]
            assert collection.status().searchable == {"tiny": 12}
    with Collection(judged) as collection:
        assert collection.refresh().encoded == 1
        assert len(collection.search("red")) == 13


@pytest.mark.parametrize("value", [np.nan, np.inf, 0])
def test_a_vector_that_was_committed_unusable_costs_only_itself(judged, value):
    with Collection(judged) as collection:
        space = collection.engine.searcher().space
        vectors = space.snapshot().vectors_of([1, 2, 3])
        vectors[1] = value
        with space.writer() as writer, writer.appending(vectors, "fp32") as photo_ids:
            photo_ids += [13, 14, 15]
        assert space.snapshot().has([13, 14, 15]).tolist() == [True, False, True]
        with space.writer():
            assert 14 not in space.committed_photos()


def test_sound_vectors_are_read_once_and_again_when_their_file_changes(collection, monkeypatch):
    monkeypatch.setattr(damage, "_SETTLING_SECONDS", 0)
    rows = SEGMENT_ROWS + 9000
    space = collection.engine.searcher().space
    for first, end in ((0, 30_000), (30_000, rows)):
        vectors = np.ones((end - first, space.dimension), np.float16)
        with space.writer() as writer, writer.appending(vectors, "fp32") as photo_ids:
            photo_ids += range(first + 1, end + 1)
    read = SegmentFiles.read
    rows_read = []
    monkeypatch.setattr(
        SegmentFiles, "read", lambda *call: rows_read.append(call[2]) or read(*call)
    )

    def count():
        with Collection(collection.folder) as reopened:
            return reopened.engine.searcher().space.snapshot().count

    assert (count(), count(), rows_read) == (rows, rows, [rows])
    overwrite(space.files.path(1), 0, bytes(4096))
    assert count() == 30_000
