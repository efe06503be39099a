"""`export embeddings`, and the way back."""

import shutil

import numpy as np
import pyarrow.parquet
import pytest

from fieldsearch import Cancelled, Collection, FieldsearchError, Job
from fieldsearch.exchange.embeddings import shard_writer
from fieldsearch.review import Study
from tests.maintenance.test_crashes import assert_same
from tests.support import making
from tests.support.tiny_model import KEY, OTHER_KEY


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
    assert vectors.dtype == np.float16
    assert (vectors * expected).sum(axis=1).min() > 0.999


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
        assert len(other) == 12
        assert other.search("red")[0].path.is_file()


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
    assert len([*folder.iterdir()]) == 12
    assert not [*tmp_path.glob("*out*")]


def foreign(folder, paths, names=None, key=KEY):
    """Embeddings of these files, as another program would write them."""
    names = names or [f"DCIM/{path.name}" for path in paths]
    return making.embeddings(folder, names, making.encode(paths, key), shards=1)


def fit_their_files(collection, key=KEY):
    """Whether each photo with a file and a vector has the vector of that file."""
    snapshot = collection.engine.searcher(key).space.snapshot()
    photos = [p for p in collection.photos() if p.can_be_opened and snapshot.has([p.id])[0]]
    stored = snapshot.vectors_of([photo.id for photo in photos])
    return (stored * making.encode([photo.path for photo in photos], key)).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("indexed_with", [KEY, OTHER_KEY])
def test_a_vector_is_not_lent_to_another_photo_of_its_name(collection, tmp_path, indexed_with):
    paths = making.photos(tmp_path / "DCIM", each=1)
    collection.import_embeddings(foreign(tmp_path / "vectors", paths), model=KEY)
    making.photo(paths[0], "blue")
    collection.add(tmp_path / "DCIM", model=indexed_with)
    assert [photo.path.name for photo in collection.photos() if not photo.has_file] == ["red0.jpg"]
    assert len(collection) == 4
    assert fit_their_files(collection)


def test_a_verdict_on_a_photo_without_a_file_goes_only_to_its_very_picture(collection, tmp_path):
    paths = [making.photo(tmp_path / f"DCIM/{number}.jpg") for number in range(2)]
    collection.import_embeddings(foreign(tmp_path / "vectors", paths), model=KEY)
    study = Study(collection, "s", create=True)
    study.judge([1, 2], "yes")
    making.photo(paths[0], seed=3)
    second_card = collection.import_embeddings(foreign(tmp_path / "later", paths), model=KEY)
    assert second_card.vectors == 0
    report = collection.add(tmp_path / "DCIM")
    assert (report.encoded, report.compared) == (1, 1)
    assert [collection.photo(number).has_file for number in study.verdicts()] == [False, True]


def test_our_own_export_knows_its_pictures_whatever_their_names(collection, tmp_path):
    paths = [making.photo(tmp_path / f"DCIM/{number}.jpg") for number in range(3)]
    collection.add(tmp_path / "DCIM")
    collection.export_embeddings(tmp_path / "out")
    paths[1].replace(paths[0])
    making.photo(paths[1], seed=3)
    with Collection(tmp_path / "other") as other:
        other.import_embeddings(tmp_path / "out", model=KEY)
        report = other.add(tmp_path / "DCIM")
        assert (report.encoded, report.recognised, report.compared) == (1, 2, 0)
        assert fit_their_files(other)


@pytest.mark.parametrize("key", [KEY, OTHER_KEY])
def test_vectors_of_files_since_replaced_or_swapped_are_passed_over(collection, tmp_path, key):
    paths = making.photos(tmp_path / "DCIM", each=2)
    collection.add(tmp_path / "DCIM")
    vectors = foreign(tmp_path / "vectors", paths, key=key)
    paths[2].replace(paths[0])
    making.photo(paths[2], "blue")
    collection.refresh()
    report = collection.import_embeddings(vectors, model=key)
    assert "Passed over 2 vectors whose path" in report.describe()
    assert fit_their_files(collection, key)


def test_a_nan_row_costs_only_itself_unless_all_are(collection, tmp_path):
    vectors = making.encode(making.photos(tmp_path / "DCIM", each=2))
    names = [f"{number}.jpg" for number in range(6)]
    with pytest.raises(FieldsearchError, match="NaN"):
        collection.import_embeddings(
            making.embeddings(tmp_path / "bad", names, vectors * np.nan), model=KEY
        )
    vectors[1] = 0
    vectors[4] = np.nan
    report = collection.import_embeddings(
        making.embeddings(tmp_path / "some", names, vectors), model=KEY
    )
    assert "2 vectors of NaN, infinity or zeros, such as row 1" in report.describe()
    assert [hit.path.name for hit in collection.search("blue")[:1]] == ["5.jpg"]
    assert report.vectors == len(collection) == 4


def test_a_vector_that_misfits_the_file_at_its_absolute_path_is_dropped(collection, tmp_path):
    paths = making.photos(tmp_path / "DCIM", each=2)
    names = [str(path) for path in paths]
    vectors = making.embeddings(tmp_path / "vectors", names, making.encode(paths))
    collection.import_embeddings(vectors, model=KEY)
    making.photo(paths[0], "blue")
    making.photo(paths[1], "green")
    Study(collection, "s", create=True).judge([collection.search("red")[0].id], "yes")
    report = collection.add(tmp_path / "DCIM")
    # The one that was judged stays, with its verdict.
    assert (report.misfit_vectors, report.compared) == (1, 4)
    assert len(collection) == len(collection.search("red")) == 7
