import hashlib
import json
import shutil

import pytest

from fieldsearch import Job, bench
from fieldsearch.base.errors import DownloadError, InputError
from fieldsearch.bench.datasets import fullrank_files, rerank_files, rerank_hub
from tests.support import making

CLEAN = ',query_id,query_text,category\n0,3,"a bird, singing",Song\n1,12,Müller ,ID\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig").replace(b"\n", b"\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n0,", "\n# a remark\n#REF!,").replace("Song", "Song.").encode(),
        CLEAN.encode("cp1252"),
        b"My queries\n\n" + CLEAN.encode() + b",,,\n\n",
        "Query ID;Query Text;CATEGORY\n3,0;a bird, singing;Song\n012;Müller;ID".encode(),
        "category\tquery\tquery_id\nSong\ta bird, singing\t3.0\nID\tMüller\t12".encode(),
    ],
)
def test_queries_as_people_save_them(tmp_path, saved):
    (path := tmp_path / "q.csv").write_bytes(saved)
    read = [
        (q.id, q.text, q.groups["category"]) for q in fullrank_files.read_queries(path).values()
    ]
    assert read == [("3", "a bird, singing", "Song"), ("12", "Müller", "ID")]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("id,words\n1,a", "no column named query_id, query_text"),
        ("query_id,query_text\n1,a\n1,b", "line 3: query_id 1 is used twice"),
        ("query_id,query_text\n1,a bird, singing", "line 2: the row has more cells"),
        ("query_id,query_text\n#REF!,a", "line 2: query_id is #REF!"),
        ("query_id,query_text\n1,", "line 2: query_text is empty"),
        ("query_id,query_text\n1.000,a", "could be 1 or 1000"),
        ("query_id,query_text,jargon\n1,a,perhaps", "jargon is “perhaps”"),
    ],
)
def test_an_ambiguous_table_is_refused_by_its_line(tmp_path, saved, message):
    (path := tmp_path / "q.csv").write_text(saved)
    with pytest.raises(InputError, match=rf"q\.csv.*{message}"):
        fullrank_files.read_queries(path)


def test_labels_that_join_no_query_and_queries_without_labels_are_mentioned(tmp_path):
    folder = making.fullrank_tables(tmp_path / "b", {"Wilson\u2019s": ["a.jpg"], "red": []})
    with open(folder / "inquire_annotations.csv", "a") as file:
        file.write("l2,0,b.jpg\n")
    benchmark = fullrank_files.read(folder, "test")
    assert [query.text for query in benchmark.queries] == ["Wilson's"]
    assert "(query_id 2)" in benchmark.notes[0]
    assert benchmark.notes[1].endswith("has: l2.")


def test_annotations_in_any_spelling_of_a_path(tmp_path):
    rows = [
        (1, "train\\a.JPG", 1),
        (1, "./train/b.jpg", "yes"),
        (1, "train/b", 1),
        (1, "train/c.jpg", 0),
    ]
    path = making.table(tmp_path / "a.csv", ("query_id", "image_path", "relevant"), rows)
    assert fullrank_files.read_annotations(path) == {"1": {"train/a", "train/b"}}


def test_the_official_queries_are_known_by_hash_and_by_content(data, tmp_path, monkeypatch):
    for split in ("val", "test"):
        name = f"inquire_queries_{split}.csv"
        assert (
            hashlib.sha256((data / "inquire" / name).read_bytes()).hexdigest()
            == fullrank_files.HASHES[name]
        )
        header, *rows = (data / "inquire" / name).read_text("utf-8").splitlines()
        (tmp_path / name).write_text(
            "\n".join([f"{header},jargon", *(f"{row},1" for row in rows)]), "utf-8"
        )
    labels = shutil.copy(data / "wild/inquire_annotations.csv", tmp_path)
    assert not fullrank_files.read(tmp_path, "all").official
    monkeypatch.setitem(fullrank_files.HASHES, fullrank_files.ANNOTATIONS, blob_id(labels))
    assert fullrank_files.read(tmp_path, "all").official


def blob_id(path):
    with open(path, "rb") as file:
        content = file.read()
    return hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()


@pytest.fixture
def official(server, inat, tmp_path, monkeypatch):
    """The server has three tables, and their hashes are taken for the official ones."""
    for path in making.fullrank_tables(tmp_path / "official", inat.paths).iterdir():
        server.files[f"/inquire/{path.name}"] = path.read_bytes()
        known = (
            blob_id(path)
            if "annotations" in path.name
            else hashlib.sha256(path.read_bytes()).hexdigest()
        )
        monkeypatch.setitem(fullrank_files.HASHES, path.name, known)
    monkeypatch.setattr(fullrank_files, "ADDRESS", f"{server.address}/inquire")
    return server


def test_the_official_tables_are_fetched_once_and_only_on_request(official, inat_collection):
    with pytest.raises(InputError, match="Allow the download"):
        bench.run(inat_collection, bench.Settings())
    assert not official.requests
    for settings in (bench.Settings(download=True), bench.Settings()):
        assert bench.run(inat_collection, settings).summary["ap"] == pytest.approx(100)
    assert len(official.requests) == 3


def test_a_table_with_another_hash_is_discarded(official):
    official.files["/inquire/inquire_annotations.csv"] += b"1,2,train/x.jpg\n"
    with pytest.raises(DownloadError, match=r"inquire_annotations\.csv is not INQUIRE's file"):
        fullrank_files.fetch(Job())
    assert not (fullrank_files.official_folder() / "inquire_annotations.csv").exists()


@pytest.mark.parametrize("form", ["parquet", "folder"])
def test_rerank_from_the_hub_fetches_one_split_in_either_form(
    collection, server, inat, tmp_path, form
):
    rows = [
        (7, "blue", inat.folder / path, path, path in inat.paths["blue"]) for path in inat.all_paths
    ]
    for split in ("test", "validation"):
        hub = making.rerank_set(tmp_path / "hub", form, rows, split)
    names = [path.relative_to(hub).as_posix() for path in hub.rglob("*.*")]
    listing = {
        "sha": "abc",
        "siblings": [{"rfilename": name} for name in [*names, "../val.parquet"]],
    }
    server.files[f"/api/datasets/{rerank_hub.REPOSITORY}"] = json.dumps(listing).encode()
    server.files |= {
        f"/datasets/{rerank_hub.REPOSITORY}/resolve/abc/{n}": (hub / n).read_bytes() for n in names
    }
    run = bench.run(collection, bench.Settings("rerank", split="val", download=True))
    assert run.summary["ap"] == pytest.approx(100)
    assert all("validation" in path for path, _ in server.requests[1:])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("../x.jpg", "a", 1, 1), "inside the table's own folder"),
        (("a.jpg", "a", 0, 1), "other label"),
        (("b.jpg", "b", 0, 1), "another text"),
    ],
)
def test_a_bad_rerank_row_is_named(tmp_path, row, message):
    making.table(
        tmp_path / "set/test/metadata.csv",
        ("file_name", "query", "relevant", "query_id"),
        [("a.jpg", "a", 1, 1), row],
    )
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        rerank_files.read(tmp_path / "set", "test")


def test_one_rerank_table_may_hold_both_splits(tmp_path):
    rows = [("test/a.jpg", "a", 1), ("validation/a.jpg", "b", 1)]
    making.table(tmp_path / "set/metadata.csv", ("file_name", "query", "relevant"), rows)
    texts = [
        [query.text for query in rerank_files.read(tmp_path / "set", split).queries]
        for split in ("test", "val", "all")
    ]
    assert texts == [["a"], ["b"], ["b", "a"]]
