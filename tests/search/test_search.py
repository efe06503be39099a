import csv

import pytest

from fieldsearch import export_csv
from fieldsearch.base.errors import InputError, QueryError
from tests.support import making


@pytest.fixture
def collection(collection, folder):
    collection.add(folder)
    return collection


def colours(hits):
    return [hit.path.stem.rstrip("0123456789") for hit in hits]


def test_text_in_any_case(collection):
    hits = collection.search("A RED bird")[:]
    assert colours(hits[:4]) == ["red"] * 4
    assert [hit.rank for hit in hits] == list(range(1, 13))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_an_example_by_id_or_by_a_file_from_outside(collection, tmp_path):
    example = next(photo for photo in collection.photos() if photo.path.name == "green2.jpg")
    assert collection.search(like=example.id)[0].id == example.id
    assert (
        colours(collection.search(like=making.photo(tmp_path / "x.png", "blue"))[:4])
        == ["blue"] * 4
    )
    assert colours(collection.search(like=making.photo(tmp_path / "x.png", "red"))[:1]) == ["red"]
    assert len(collection) == 12


def test_several_examples_and_words_combine(collection, folder):
    both = collection.search(like=[folder / "red0.jpg", folder / "blue0.jpg"])
    mixed = collection.search("red", like=folder / "blue0.jpg")
    assert colours(both[-4:]) == colours(mixed[-4:]) == ["green"] * 4


@pytest.mark.parametrize(("unwanted", "middle"), [("green", "blue"), ("blue", "green")])
def test_a_subtracted_term_sinks_its_photos(collection, unwanted, middle):
    assert (
        colours(collection.search("red", without=unwanted))
        == ["red"] * 4 + [middle] * 4 + [unwanted] * 4
    )


@pytest.mark.parametrize("text", ["", "  \n"])
def test_an_empty_query_is_refused(collection, text):
    with pytest.raises(QueryError, match="empty"):
        collection.search(text)


def test_an_example_that_is_no_photo_is_named(collection, tmp_path):
    (tmp_path / "notes.txt").write_text("words")
    with pytest.raises(InputError, match=r"notes\.txt: It is not a photo"):
        collection.search(like=tmp_path / "notes.txt")
    with pytest.raises(QueryError, match="no photo 99"):
        collection.search(like=99)


def test_export_keeps_the_order_and_text_stays_text(collection, tmp_path):
    results = collection.search('=cmd() "red"')
    assert export_csv(results, tmp_path / "out.csv", 5) == 5
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["path"] for row in rows] == [str(hit.path) for hit in results[:5]]
    assert rows[0]["query"] == '\'=cmd() "red"'


def test_export_never_overwrites_a_photo(collection, folder):
    before = (folder / "red0.jpg").read_bytes()
    with pytest.raises(InputError, match="not a table"):
        export_csv(collection.search("red"), folder / "red0.jpg", 5)
    assert (folder / "red0.jpg").read_bytes() == before
