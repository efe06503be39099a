import csv
import shutil

from PySide6.QtCore import Qt

from tests.support import making
from tests.ui.gestures import colours, drop


def test_find_similar_and_a_dropped_photo(user, window, tmp_path):
    chosen = user.search("green")[2]
    user.page.grid.go_to(2)
    user.click("Find similar")
    user.settle()
    assert user.shown()[0].id == chosen.id
    user.click("Like ")
    drop(window, making.photo(tmp_path / "mine.png", "blue"))
    user.settle()
    assert colours(user.shown()[:4]) == ["blue"] * 4


def test_a_bad_query_is_explained_where_the_results_would_be(user, window, tmp_path):
    assert user.search("red " * 40) == []
    assert "too long" in user.page.pane.empty.message.text()
    (tmp_path / "<b>notes.txt").write_text("words")
    user.page.bar.text.clear()
    drop(window, tmp_path / "<b>notes.txt")
    user.settle()
    assert "<b>notes.txt: It is not a photo" in user.page.pane.empty.message.text()
    assert user.page.pane.empty.message.textFormat() == Qt.TextFormat.PlainText


def test_only_the_newest_of_quick_searches_is_shown(user, window):
    for text in ("red", "green", "blue"):
        user.page.bar.text.setText(text)
        user.page.bar.submit()
    user.settle()
    assert user.page.results.query == "blue"


def test_new_photos_never_move_what_the_user_has_selected(user, window, folder):
    user.search("red")
    user.page.grid.go_to(1)
    making.photo(folder / "red9.jpg")
    window.commands["refresh"].trigger()
    user.wait(lambda: window.work.status.photos == 13)
    assert (user.page.grid.photos.rowCount(), user.page.grid.currentIndex().row()) == (12, 1)
    user.click("Show newly indexed")
    user.wait_for_photos(13)


def test_export(user, window, tmp_path):
    hits = user.search("red")
    user.will_choose(tmp_path / "out.csv")
    window.commands["export"].trigger()
    user.click("Export")
    user.wait(lambda: "Saved 12 results" in window.banner.message.text())
    with open(tmp_path / "out.csv", encoding="utf-8-sig") as file:
        assert [int(row["id"]) for row in csv.DictReader(file)] == [hit.id for hit in hits]


def test_an_export_replaces_neither_a_photo_nor_an_imported_table(user, collection, folder):
    photo = folder / "red0.jpg"
    bare_photo = folder.parent / "DSC0001"
    shutil.copy(photo, bare_photo)
    sites = making.table(folder.parent / "sites.csv", ["folder", "site"], [[folder.name, "Ford"]])
    collection.add(folder)
    collection.import_sites(sites)
    window = user.start(collection.folder)
    user.wait_for_photos(12)
    user.search("red")
    for path in (photo, bare_photo, sites):
        before = path.read_bytes()
        user.will_choose(path)
        window.commands["export"].trigger()
        user.click("Export")
        user.wait(lambda path=path: path.name in window.banner.message.text())
        assert window.banner.property("role") == "error"
        assert path.read_bytes() == before
