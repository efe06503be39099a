import itertools
import json
import shutil
import subprocess
import sys
import tarfile

import numpy as np
import pytest

from fieldsearch import Filters, Job, bench
from fieldsearch.base import disk
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.exchange.inat24 import import_plan
from fieldsearch.media import decode, pictures
from fieldsearch.store import inat24
from tests.support import making


def score(collection, inat, tmp_path):
    labels = making.fullrank_tables(tmp_path / "labels", inat.paths)
    return bench.run(collection, bench.Settings(data=labels)).summary["ap"]


@pytest.mark.parametrize("order", [*itertools.permutations(["metadata", "embeddings", "photos"])])
def test_the_parts_may_come_in_any_order(collection, inat, tmp_path, order):
    for step, part in enumerate(order, 1):
        getattr(inat, f"give_{part}")(tmp_path / part)
        collection.import_inat24(tmp_path / part)
        assert len(collection) == 12
        if order[:step] != ("metadata",):
            assert score(collection, inat, tmp_path) == pytest.approx(100)
    hits = collection.search("blue")[:4]
    assert sorted(hit.path for hit in hits) == [
        tmp_path / "photos" / path for path in inat.paths["blue"]
    ]
    hit = next(hit for hit in hits if hit.path.name == "u2-2.jpg")
    assert (hit.taxon, hit.common_name, hit.inat_id) == ("Cyanocitta cristata", "Blue Jay", 1010)
    assert (hit.taken_at, hit.latitude, hit.longitude, hit.uncertainty_m) == (
        "2023-02-02T16:42:00+12:00",
        21,
        179.5,
        5,
    )
    assert (hit.licence, hit.rights_holder) == ("Attribution-NonCommercial License", "observer 2")
    assert collection.thumbnail(hit)


def test_embeddings_alone_give_taxa_from_their_paths(collection, inat, tmp_path):
    making.tar(
        tmp_path / "parts/tiny.tar", inat.give_embeddings(tmp_path)
    )  # gzip, despite its name
    assert collection.import_inat24(tmp_path / "parts").vectors == 12
    hits = collection.search("red", filters=Filters(taxa=["Corvidae"]))[:]
    assert sorted(hit.path.as_posix() for hit in hits) == inat.paths["blue"]
    assert {(hit.taxon, hit.has_file) for hit in hits} == {("Cyanocitta cristata", False)}


def test_photos_with_vectors_are_attached_without_being_read(
    collection, inat, tmp_path, monkeypatch
):
    inat.give_embeddings(tmp_path / "parts")
    inat.give_photos(tmp_path / "parts")
    read, real = [], decode.read_bytes
    monkeypatch.setattr(decode, "read_bytes", lambda path: read.append(path) or real(path))
    monkeypatch.setattr(pictures, "isolated", lambda function, *given: function(*given))
    report = collection.import_inat24(tmp_path / "parts")
    assert (report.photos_attached, report.photos_encoded, len(read)) == (12, 0, 3)


def test_equal_pictures_with_distinct_inat24_paths_stay_distinct(collection, inat):
    shutil.copy(inat.folder / inat.paths["red"][0], inat.folder / inat.paths["red"][1])
    collection.import_inat24(inat.folder)
    assert len(collection.search("red")) == 12


@pytest.mark.parametrize("packed", [False, True])
def test_metadata_in_any_key_order_with_only_what_is_certain(collection, inat, tmp_path, packed):
    inat.document = dict(reversed(inat.document.items()))
    del inat.document["licenses"]
    inat.document["images"][0] = {
        "id": "1000",
        "file_name": inat.all_paths[0],
        "latitude": float("nan"),
    }
    inat.give_metadata(tmp_path / "parts", packed)
    assert collection.import_inat24(tmp_path / "parts").described == 12
    photos = {photo.inat_id: photo for photo in collection.photos()}
    assert (photos[1000].common_name, photos[1000].latitude) == ("Northern Cardinal", None)
    assert (photos[1001].uncertainty_m, photos[1003].taken_at) == (None, None)
    assert photos[1004].taxon == "Malus ×domestica"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-50], "cut off"),
        (lambda _: "[" * 100, "nested"),
        (lambda _: "{}", "no images"),
    ],
)
def test_bad_metadata_is_refused_whole(collection, inat, tmp_path, spoil, message):
    (folder := tmp_path / "parts").mkdir()
    (folder / "train.json").write_text(spoil(json.dumps(inat.document)))
    with pytest.raises(InputError, match=rf"train\.json.*{message}"):
        collection.import_inat24(folder)
    assert len(collection) == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda shard: shard[:, :32], "dimension 32"),
        (lambda shard: shard[:5], "5 rows, but its metadata"),
        (lambda shard: shard.astype(object), "object values"),
    ],
)
def test_a_bad_last_shard_is_refused_before_anything_is_written(
    collection, inat, tmp_path, spoil, message
):
    shard = inat.give_embeddings(tmp_path) / "img_emb/img_emb_1.npy"
    np.save(shard, spoil(np.load(shard)))
    with pytest.raises(InputError, match=rf"img_emb_1\.npy.*{message}"):
        collection.import_embeddings(tmp_path / "embs/tiny", model="tiny")
    assert len(collection) == 0


def test_another_model_of_the_same_width_is_noticed_by_its_name(collection, inat, tmp_path):
    source = inat.give_embeddings(tmp_path, "vit-l-14")
    with pytest.raises(InputError, match="named after the model vit-l-14"):
        collection.import_embeddings(source, model="tiny")


def test_another_model_under_the_right_name_is_noticed_by_its_photos(collection, inat, tmp_path):
    inat.give_embeddings(tmp_path / "parts", "tiny", made_by="other")
    inat.give_photos(tmp_path / "parts")
    with pytest.raises(InputError, match="not those that tiny makes"):
        collection.import_inat24(tmp_path / "parts")
    assert collection.status().searchable == {}


KILLED_IMPORT = """
import os, sys
from fieldsearch import Collection
from fieldsearch.exchange.inat24 import train_json
from fieldsearch.store.database import Database
train_json._BATCH_ROWS, run, seen = 5, Database.run, []
def die_at_the_second(db, sql, *values):
    seen.extend([sql] * sql.startswith(sys.argv[3]))
    return os._exit(9) if len(seen) == 2 else run(db, sql, *values)
Database.run = die_at_the_second
Collection(sys.argv[1]).import_inat24(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("moment", "held"), [("UPDATE progress", 0), ("INSERT INTO vector_batches", 6)]
)
def test_an_import_resumes_after_a_kill(collection, inat, tmp_path, moment, held):
    inat.give_metadata(parts := tmp_path / "parts")
    inat.give_embeddings(parts)
    assert (
        subprocess.run(
            [sys.executable, "-c", KILLED_IMPORT, collection.folder, parts, moment]
        ).returncode
        == 9
    )
    report = collection.import_inat24(parts)
    assert (report.already_held, report.vectors, len(collection)) == (held, 12 - held, 12)
    assert all(photo.inat_id for photo in collection.photos())
    assert score(collection, inat, tmp_path) == pytest.approx(100)


def test_chosen_taxa_are_streamed_through_dropped_connections(collection, inat, server, tmp_path):
    inat.give_metadata(tmp_path, packed=True)
    server.files["/meta"] = (tmp_path / "train.json.tar.gz").read_bytes()
    server.files["/photos"] = inat.archive(tmp_path / "train.tar.gz").read_bytes()
    server.drop_after = 700
    sources = {"metadata_from": f"{server.address}/meta", "photos_from": f"{server.address}/photos"}
    with pytest.raises(QueryError, match="no taxon"):
        collection.import_inat24(tmp_path / "kept", **sources, taxa=["Blue Whale"])
    assert "/photos" not in dict(server.requests)
    report = collection.import_inat24(tmp_path / "kept", **sources, taxa=["Blue Jay"])
    assert (report.photos_saved, report.photos_encoded) == (4, 4)
    assert dict(server.requests)["/photos"] > 700
    for path in inat.paths["blue"]:
        assert (tmp_path / "kept" / path).read_bytes() == (inat.folder / path).read_bytes()
    assert len(list((tmp_path / "kept").rglob("*.jpg"))) == 4


def test_a_local_archive_is_filtered_by_its_paths_and_a_cut_one_is_named(
    collection, inat, tmp_path
):
    archive = inat.archive(tmp_path / "parts/train.tar.gz")
    assert collection.import_inat24(archive.parent, taxa=["Aves"]).photos_saved == 8
    archive.write_bytes(archive.read_bytes()[:-900])
    with pytest.raises(InputError, match=r"train\.tar\.gz is cut off"):
        collection.import_inat24(archive.parent, taxa=["Plantae"])


def test_the_plan_objects_to_what_does_not_fit(inat, tmp_path, monkeypatch):
    inat.give_embeddings(tmp_path / "parts")
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 10**11))
    places, address = (tmp_path / "parts", tmp_path / "new"), "http://127.0.0.1/train.tar.gz"
    assert import_plan.plan_import(*places, photos_from=address, taxa=["Aves"]).obstacles == []
    [obstacle] = import_plan.plan_import(*places, photos_from=address).obstacles
    assert "441 GB" in obstacle
    assert "100 GB free" in obstacle


MEXICO = {"latitude": 19.5, "longitude": -99.1}
IN_UTC = "2020-03-09T03:40:12+00:00"
# What an image says, and the time and source that its photo gets.
TIMES = [
    ({"date": IN_UTC} | MEXICO, "2020-03-08T21:40:12-06:00", "utc and position"),
    ({"date": IN_UTC, "latitude": None}, "2020-03-09", "utc date"),
    ({"date": "2020-03-09T00:00:00+00:00"} | MEXICO, "2020-03-09", "import"),
    ({"date": "2020-03-08T21:40:12-06:00"} | MEXICO, "2020-03-08T21:40:12-06:00", "import"),
]


def import_times(collection, inat, folder):
    for image, (facts, _, _) in zip(inat.document["images"], TIMES, strict=False):
        image.update(facts)
    inat.give_metadata(folder)
    collection.import_inat24(folder)


def first_times(collection):
    photos = {photo.inat_id: photo for photo in collection.photos()}
    return [
        (photos[inat_id].taken_at, photos[inat_id].time_source) for inat_id in range(1000, 1004)
    ]


def test_utc_becomes_local_time_or_a_bare_date(collection, inat, tmp_path):
    import_times(collection, inat, tmp_path / "parts")
    assert first_times(collection) == [(time, source) for _, time, source in TIMES]


def test_utc_does_not_replace_a_cameras_hour(collection, inat, tmp_path):
    making.photo(inat.folder / inat.all_paths[0], taken="2020:03:08 21:45:00")
    collection.import_inat24(inat.folder)
    import_times(collection, inat, tmp_path / "parts")
    assert first_times(collection)[0] == ("2020-03-08T21:45:00", "camera")


def test_the_utc_that_format_5_stored_becomes_local_time(collection, inat, tmp_path, monkeypatch):
    import_times(collection, inat, tmp_path / "parts")
    db = collection.engine.store.db
    db.run("DELETE FROM settings WHERE key = 'inat24_local_times'")
    db.run_many(
        "UPDATE photos SET taken_at = ?, time_source = NULL, utc_time = NULL WHERE inat_id = ?",
        [(facts["date"], inat_id) for inat_id, (facts, _, _) in enumerate(TIMES, 1000)],
    )
    monkeypatch.setattr(inat24, "_PHOTOS_PER_TRANSACTION", 3)
    inat24.localise_old_times(db, Job())
    assert [time for time, _ in first_times(collection)] == [time for _, time, _ in TIMES]
    monkeypatch.setattr(inat24, "_localise_between", None)
    inat24.localise_old_times(db, Job())


@pytest.mark.parametrize(
    ("kind", "size", "count", "message"),
    [
        (tarfile.GNUTYPE_LONGNAME, 0, 5000, "over 16 chained long names"),
        (tarfile.XHDTYPE, 0, 5000, "over 16 chained long names"),
        (tarfile.GNUTYPE_LONGNAME, 2**32, 1, "over 1 MB long"),
    ],
)
def test_a_tar_of_endless_headers_is_refused(collection, tmp_path, kind, size, count, message):
    header = tarfile.TarInfo("././@LongLink")
    header.type = kind
    header.size = size
    (folder := tmp_path / "parts").mkdir()
    (folder / "train.tar").write_bytes(header.tobuf(tarfile.GNU_FORMAT) * count)
    with pytest.raises(InputError, match=rf"train\.tar.*{message}"):
        collection.import_inat24(folder)
