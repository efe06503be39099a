from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from tests.ui.gestures import choose, colours, drop

Key = Qt.Key


def test_the_first_run_asks_then_installs_indexes_and_searches(user, server, no_model, folder):
    window = user.start()
    assert window.welcome.isVisible()
    assert "is a download of" in window.welcome.download.text()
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
