import numpy as np
import pytest
from PySide6.QtCore import Qt

from fieldsearch.base.arrays import unit
from fieldsearch.ui.photos import pictures
from tests.support import making

Key = Qt.Key
Modifier = Qt.KeyboardModifier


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
    assert grid.hasFocus()
    assert str(hits[1].path) in user.page.details.facts.toPlainText()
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
    assert not viewer.isVisible()
    assert grid.current == hits[2]


def test_ranges_are_selected_in_reading_order(user, window):
    grid, photos = user.page.grid, user.shown()
    places = [grid.visualRect(grid.photos.index(row)).center() for row in (2, 5)]
    for first, second in (places, places[::-1]):
        user.qtbot.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=first)
        user.qtbot.mouseClick(
            grid.viewport(), Qt.MouseButton.LeftButton, Modifier.ShiftModifier, second
        )
        assert grid.selected(100) == photos[2:6]


def test_a_long_list_loads_only_what_is_in_view(user, collection, tmp_path, monkeypatch):
    vectors = unit(np.random.default_rng(0).normal(size=(9000, 64)))
    making.embeddings(tmp_path / "tiny", [f"p/{n}" for n in range(9000)], vectors)
    collection.import_embeddings(tmp_path / "tiny", model="tiny")
    loaded = []
    monkeypatch.setattr(pictures, "small", lambda _, photo, room, part: loaded.append(photo.id))
    user.start(collection.folder)
    user.wait_for_photos(9000)
    user.search("red")
    grid = user.page.grid
    user.press(grid, Key.Key_End)
    user.wait(lambda: grid.current and grid.thumbnails.get(grid.current))
    assert grid.current.rank == 9000
    assert 8999 in grid.visible_rows()
    assert len(loaded) < 200
