"""What only a large collection meets: a real projection, and more files than may be open."""

import errno
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from fieldsearch import Job
from fieldsearch.base.arrays import unit
from fieldsearch.base.mapped_files import map_file
from fieldsearch.index import cache, upkeep
from fieldsearch.index.finder import Finder
from fieldsearch.index.ranking import Candidates
from fieldsearch.store.vectors import SEGMENT_ROWS

NO_MODEL = SimpleNamespace(installed=False)


def filled_space(collection, vectors):
    space = collection.engine.spaces.get("test", "test", vectors.shape[1])
    with space.writer() as writer, writer.appending(vectors, "fp32") as photo_ids:
        # Ids run against the rows, so that neither can pass for the other.
        photo_ids += range(len(vectors), 0, -1)
    return space


def test_indexes_of_fewer_dimensions_still_find_the_true_best(collection, monkeypatch):
    rows, dimension = 12_000, 512
    random = np.random.default_rng(0)
    # As in real embeddings, variance falls off along directions that are not the axes, and the
    # queries lie apart from all the photos.
    rotation, _ = np.linalg.qr(random.normal(size=(dimension, dimension)))
    spread = (1 + np.arange(dimension)) ** -0.4
    centres = random.normal(size=(300, dimension))
    photos = centres[random.integers(300, size=rows)] + random.normal(size=(rows, dimension))
    vectors = unit(photos * spread @ rotation).astype(np.float16)
    gap = unit(random.normal(size=dimension))
    texts = unit(unit(centres[:60] * spread @ rotation) + gap)
    probes, queries = texts[:40], texts[40:]
    monkeypatch.setattr(upkeep, "probe_vectors", lambda *_: probes)
    space = filled_space(collection, vectors)
    finder = Finder(space, SimpleNamespace(installed=True))
    everything = Candidates.everything(space.snapshot())
    truths = rows - np.argsort(-queries @ vectors.astype(np.float32).T, axis=1)[:, :50]
    for index in ("scan", "hnsw"):
        found = [finder.rank(everything, query, 50, index, Job()) for query in queries]
        assert {ranking.finder for ranking in found} == {index}
        assert finder.upkeep.caches[index].manifest().width <= dimension // 2
        recalls = [np.isin(t, r.photo_ids).mean() for t, r in zip(truths, found, strict=True)]
        assert np.mean(recalls) >= 0.99
    finder.close()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
def test_no_file_stays_open_for_vectors_or_codes(collection):
    vectors = unit(np.random.default_rng(0).normal(size=(6 * SEGMENT_ROWS, 8)))
    space = filled_space(collection, vectors)
    finder = Finder(space, NO_MODEL)
    ranking = finder.rank(Candidates.everything(space.snapshot()), vectors[0], 1, "scan", Job())
    assert (ranking.finder, ranking.photo_ids.tolist()) == ("scan", [len(vectors)])
    names = [file.path for file in psutil.Process().open_files()]
    assert [name for name in names if name.endswith((".f16", ".i8"))] == []


def test_a_view_keeps_its_map_alive(tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(200)))
    view = map_file(tmp_path / "data", 200)[100:]
    assert view[:2].tolist() == [100, 101]
    assert not view.flags.writeable


def test_too_many_open_files_is_not_taken_for_damage(collection, monkeypatch):
    def refuse(path):
        raise OSError(errno.EMFILE, "Too many open files", str(path))

    vectors = unit(np.random.default_rng(0).normal(size=(upkeep.EXACT_ROWS + 1, 8)))
    space = filled_space(collection, vectors)
    finder = Finder(space, NO_MODEL)
    finder.upkeep.build("scan", Job())
    everything = Candidates.everything(space.snapshot())
    with monkeypatch.context() as patch:
        patch.setattr(cache, "_checksum", refuse)
        assert finder.rank(everything, vectors[0], 5, "auto", Job()).finder == "exact"
        with pytest.raises(OSError, match="Too many"):
            finder.upkeep.withdraw_damaged()
    assert finder.rank(everything, vectors[0], 5, "auto", Job()).finder == "scan"


def test_candidates_are_chosen_by_photo_id(collection):
    snapshot = filled_space(collection, unit(np.eye(6))).snapshot()
    chosen = Candidates.of_photos(snapshot, [2, 3, 6, 99, -1])
    assert sorted(chosen.photo_ids) == [2, 3, 6]
    assert chosen.passing(np.array([True, True, False, True])).photo_ids.tolist() == [3]
    [best] = chosen.rank_exactly(snapshot.vectors_of([6]).astype(np.float32), 1, Job())
    assert best.photo_ids.tolist() == [6]
    with pytest.raises(KeyError, match="99"):
        snapshot.vectors_of([2, 99])
