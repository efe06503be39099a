"""`export embeddings`, and the way back."""

import shutil

import numpy as np
import pyarrow.parquet
import pytest

from fieldsearch import Cancelled, Collection, FieldsearchError, Job
from fieldsearch.exchange.embeddings import shard_writer
from tests.maintenance.test_crashes import assert_same
from tests.support import making
from tests.support.tiny_model import KEY


def read(folder):
    """As another tool would."""
    vectors = np.concatenate([np.load(path) for path in sorted(folder.glob("img_emb/*.npy"))])
    tables = map(pyarrow.parquet.read_table, sorted(folder.glob("metadata/*.parquet")))
    return [path for table in tables for path in table["image_path"].to_pylist()], vectors


def test_the_shards_hold_each_photos_vector_beside_its_path(
    collection, folder, tmp_path, monkeypatch
):
    collection.add(folder)
    making.photo(folder / "red0.jpg", "blue", seed=1)
    collection.refresh()
    monkeypatch.setattr(shard_writer, "SHARD_ROWS", 1)
    assert collection.export_embeddings(tmp_path / "out") == 12
    paths, vectors = read(tmp_path / "out")
    assert sorted(paths) == sorted(path.as_posix() for path in folder.iterdir())
    expected = making.encode([folder / path for path in paths])
    assert vectors.dtype == np.float16 and (vectors * expected).sum(axis=1).min() > 0.999


def test_they_come_back_without_encoding(cli, collection, folder, tmp_path):
    collection.add(folder)
    told = cli("export", "embeddings", tmp_path / "out", "-c", collection.folder, "--json")
    assert told == {"vectors": 12, "model": KEY}
    with Collection(tmp_path / "other") as other:
        other.import_embeddings(tmp_path / "out", model=KEY)
        assert other.add(folder).encoded == 0
        assert_same(other, collection)


def test_relative_paths_fit_the_photos_on_another_computer(collection, folder, tmp_path):
    collection.add(folder)
    collection.export_embeddings(tmp_path / "there" / "vectors", relative=True)
    assert read(tmp_path / "there" / "vectors")[0][0] == "photos/blue0.jpg"
    shutil.move(folder, tmp_path / "there")
    with Collection(tmp_path / "other") as other:
        other.import_embeddings(tmp_path / "there" / "vectors", model=KEY)
        assert other.add(tmp_path / "there" / "photos").encoded == 0
        assert len(other) == 12 and other.search("red")[0].path.is_file()


def test_inat24s_photos_keep_their_own_paths(inat_collection, inat, tmp_path):
    inat_collection.export_embeddings(tmp_path / "out")
    assert sorted(read(tmp_path / "out")[0]) == sorted(path[:-4] for path in inat.all_paths)


def test_an_export_replaces_nothing_and_leaves_no_half(collection, folder, tmp_path):
    with pytest.raises(FieldsearchError, match="Index some photos"):
        collection.export_embeddings(tmp_path / "out")
    collection.add(folder)
    with pytest.raises(FieldsearchError, match="not empty"):
        collection.export_embeddings(folder)
    job = Job(lambda progress: progress.stage.startswith("Exporting") and job.cancel())
    with pytest.raises(Cancelled):
        collection.export_embeddings(tmp_path / "out", job=job)
    assert len([*folder.iterdir()]) == 12 and not [*tmp_path.glob("*out*")]
