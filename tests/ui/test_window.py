import csv
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QTableView

from fieldsearch.base.arrays import unit
from fieldsearch.ui.common import desktop
from fieldsearch.ui.photos import pictures
from tests.support import making

Key, Modifier = Qt.Key, Qt.KeyboardModifier


@pytest.fixture
def window(user, collection, folder):
    collection.add(folder)
    started = user.start(collection.folder)
    user.wait_for_photos(12)
    return started


def colours(photos):
    return [photo.path.stem.rstrip("0123456789") for photo in photos]


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    event = QDropEvent(QPoint(), actions, data, Qt.MouseButton.LeftButton, Modifier.ShiftModifier)
    window.dropEvent(event)
    assert event.dropAction() == Qt.DropAction.CopyAction


def choose(window, submenu, text):
    menu = window.commands[submenu].menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if text in action.text().replace("&", "")).trigger()


def test_the_first_run_asks_then_installs_indexes_and_searches(user, server, no_model, folder):
    window = user.start()
    assert window.welcome.isVisible() and "is a download of" in window.welcome.download.text()
    drop(window, folder)
    user.wait(lambda: user.buttons("Download"))
    assert not server.requests
    user.click("Download")
    user.wait_for_photos(12)
    assert colours(user.search("green")[:4]) == ["green"] * 4
    user.wait(lambda: window.status_bar.model_and_device.text().startswith("Model tiny · "))


def test_without_a_network_the_window_says_how_to_get_the_model(user, no_model, folder):
    window = user.start(folder=folder)
    user.click("Download")
    user.wait(window.banner.isVisible)
    assert "install it on another computer" in window.banner.message.text()


def test_searching_while_indexing_is_paused_then_stopping_and_resuming(user, tmp_path):
    making.photos(tmp_path / "many", each=700)
    window = user.start(folder=tmp_path / "many")
    jobs = window.work.jobs

    def pause_once(progress):
        if progress.stage == "Indexing" and progress.done:
            jobs.progressed.disconnect(pause_once)
            jobs.pause_button.click()

    jobs.progressed.connect(pause_once)
    user.wait(lambda: "paused" in jobs.stage.text() and window.work.status.photos)
    assert colours(user.search("blue")[:1]) == ["blue"]
    assert "of 2,100 photos" in user.page.summary.text()
    user.click("Stop")
    user.wait(lambda: not jobs.task)
    user.click("Resume")
    user.wait_for_photos(2100)
    assert user.page.summary.text().startswith("Searched 2,100 photos.")


def test_tiles_are_painted_with_their_photos(user, window):
    grid = user.page.grid
    first = user.search("blue")[0]
    user.wait(lambda: grid.thumbnails.get(first))
    picture = grid.viewport().grab().toImage()
    colour = picture.pixelColor(
        grid.visualRect(grid.photos.index(0)).center() * picture.devicePixelRatio()
    )
    assert colour.blue() > 150 > colour.red()


def test_keyboard_from_the_search_box_to_the_viewer_and_back(user, window):
    hits, grid, viewer = user.search("red"), user.page.grid, user.page.viewer
    user.press(window, Key.Key_G, Modifier.ControlModifier)
    user.press(grid, Key.Key_Right)
    assert grid.hasFocus() and str(hits[1].path) in user.page.details.facts.toPlainText()
    with user.qtbot.waitActive(viewer):
        user.press(grid, Key.Key_Space)
    user.wait(lambda: viewer.canvas.pixmap.width() == 64)
    user.press(viewer, Key.Key_1)
    assert viewer.canvas.zoom == pytest.approx(1)
    user.press(viewer, Key.Key_Plus)
    assert viewer.canvas.zoom == pytest.approx(1.4)
    user.press(viewer, Key.Key_Right)
    assert viewer.caption.text() == f"3 of 12 · {hits[2].path.name}"
    user.press(viewer, Key.Key_Escape)
    assert not viewer.isVisible() and grid.current == hits[2]


def test_ranges_are_selected_in_reading_order(user, window):
    grid, photos = user.page.grid, user.shown()
    places = [grid.visualRect(grid.photos.index(row)).center() for row in (2, 5)]
    for first, second in (places, places[::-1]):
        user.qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=first)
        user.qtbot.mouseClick(
            grid.viewport(), Qt.MouseButton.LeftButton, Modifier.ShiftModifier, second
        )
        assert grid.selected(100) == photos[2:6]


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
    assert user.search("red " * 40) == [] and "too long" in user.page.pane.empty.message.text()
    (tmp_path / "<b>notes.txt").write_text("words")
    user.page.bar.text.clear()
    drop(window, tmp_path / "<b>notes.txt")
    user.settle()
    assert "<b>notes.txt: It is not a photo" in user.page.pane.empty.message.text()
    assert user.page.pane.empty.message.textFormat() == Qt.TextFormat.PlainText


def test_a_file_name_is_never_taken_for_markup(user, collection, tmp_path):
    collection.add(making.photo(tmp_path / "p/<h1>a&amp;b.jpg").parent)
    user.start(collection.folder)
    user.wait_for_photos(1)
    user.page.grid.go_to(0)
    assert "<h1>a&amp;b.jpg" in user.page.details.facts.toPlainText()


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


def test_skipped_files_are_listed_with_reasons(user, folder):
    (folder / "empty.jpg").touch()
    window = user.start(folder=folder)
    user.click("1 skipped")
    user.wait(lambda: window.findChild(QTableView))
    model = window.findChild(QTableView).model()
    assert [model.index(0, column).data()[:17] for column in (0, 1)] == [
        "empty.jpg",
        "The file is empty",
    ]


def test_forgetting_and_a_second_model(user, window, folder):
    choose(window, "model", "Model other")
    user.wait(
        lambda: window.work.status.searchable.get("other") == 12 and not window.work.jobs.task
    )
    user.search("red")
    assert user.page.results.model == "other"
    window.commands["forget"].trigger()
    user.click("Forget")
    user.wait(window.welcome.isVisible)
    assert len(list(folder.iterdir())) == 12


def test_layout_theme_history_and_collection_are_remembered(user, window, collection):
    user.search("a red thing")
    user.page.pane.slider.setValue(300)
    window.commands["details"].trigger()
    choose(window, "theme", "Dark")
    assert QApplication.palette().window().color().lightness() < 60
    window.close()
    again = user.start()
    user.wait_for_photos(12)
    assert again.work.collection.folder == collection.folder
    assert (user.page.pane.slider.value(), user.page.details.isVisible()) == (300, False)
    user.press(user.page.bar.text, Key.Key_Down)
    assert user.page.bar.completer.popup().model().index(0, 0).data() == "a red thing"
    user.page.bar.completer.popup().hide()
    choose(again, "theme", "Light")
    assert QApplication.palette().window().color().lightness() > 200


def test_new_open_and_recent_collections(user, window, collection, folder, tmp_path):
    user.will_choose(tmp_path / "second")
    window.commands["new"].trigger()
    user.wait(lambda: window.windowTitle().startswith("second"))
    user.will_choose(folder)
    window.commands["open"].trigger()
    user.wait(lambda: "There is no collection in" in window.banner.message.text())
    choose(window, "recent", collection.folder.name)
    user.wait_for_photos(12)


def test_a_long_list_loads_only_what_is_in_view(user, collection, tmp_path, monkeypatch):
    vectors = unit(np.random.default_rng(0).normal(size=(9000, 64)))
    making.embeddings(tmp_path / "tiny", [f"p/{n}" for n in range(9000)], vectors)
    collection.import_embeddings(tmp_path / "tiny", model="tiny")
    loaded = []
    monkeypatch.setattr(pictures, "small", lambda _, photo, box: loaded.append(photo.id))
    user.start(collection.folder)
    user.wait_for_photos(9000)
    user.search("red")
    grid = user.page.grid
    user.press(grid, Key.Key_End)
    user.wait(lambda: grid.current and grid.thumbnails.get(grid.current))
    assert grid.current.rank == 9000 and 8999 in grid.visible_rows()
    assert len(loaded) < 200


def test_a_missing_index_is_built_in_the_background(user, collection, folder):
    collection.add(folder)
    shutil.rmtree(collection.folder / "cache")
    assert collection.needs_optimising()
    window = user.start(collection.folder)
    assert len(user.search("red")) == 12
    user.wait(lambda: not collection.needs_optimising() and not window.work.jobs.task)
    choose(window, "index", "hnswlib")
    user.settle()
    assert user.page.summary.text().endswith("hnsw index")


def test_the_file_manager_is_given_the_photo_as_one_argument(user, window, folder, monkeypatch):
    commands = []
    monkeypatch.setattr(desktop.shutil, "which", lambda name: name)
    monkeypatch.setattr(
        desktop.subprocess,
        "run",
        lambda c, **_: commands.append(c) or SimpleNamespace(returncode=0),
    )
    user.page.grid.go_to(0)
    user.click("Show in the file manager")
    user.wait(lambda: commands)
    assert {str(folder / "blue0.jpg"), f"array:string:{(folder / 'blue0.jpg').as_uri()}"} & set(
        commands[0]
    )
    (folder / "blue0.jpg").unlink()
    user.click("Show in the file manager")
    user.wait(lambda: "blue0.jpg is not there now" in window.banner.message.text())
