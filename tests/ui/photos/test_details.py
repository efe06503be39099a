from dataclasses import replace
from types import SimpleNamespace

from fieldsearch.review import Verdict
from fieldsearch.ui.common import desktop
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.photos.descriptions import Marks
from tests.support import making


def test_a_file_name_is_never_taken_for_markup(user, collection, tmp_path):
    collection.add(making.photo(tmp_path / "p/<h1>a&amp;b.jpg").parent)
    user.start(collection.folder)
    user.wait_for_photos(1)
    user.page.grid.go_to(0)
    assert "<h1>a&amp;b.jpg" in user.page.details.facts.toPlainText()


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


def test_the_details_say_which_source_gave_the_time(user, collection, tmp_path):
    making.photo(tmp_path / "p/tagged.jpg", taken="2023:06:01 21:30:00")
    making.photo(tmp_path / "p/undated.jpg", "blue")
    collection.add(tmp_path / "p")
    dates = making.table(tmp_path / "dates.csv", ["file", "date"], [["undated.jpg", "2023-06-02"]])
    collection.import_labels(dates)
    user.start(collection.folder)
    user.wait_for_photos(2)
    rows = {photo.path.name: row for row, photo in enumerate(user.shown())}

    user.page.grid.go_to(rows["tagged.jpg"])
    assert "2023-06-01 21:30:00\nFrom the camera's clock" in user.page.details.facts.toPlainText()

    user.page.grid.go_to(rows["undated.jpg"])
    assert "2023-06-02\nFrom an imported table" in user.page.details.facts.toPlainText()
    user.page.viewer.view()
    assert user.page.viewer.caption.text().endswith("undated.jpg · 2023-06-02")


def test_a_frame_that_nobody_looked_at_says_so(collection, folder):
    collection.add(folder)
    [photo] = collection.browse()[:1]
    seen = Verdict("no", via="event")
    unseen = replace(seen, seen=False)
    assert descriptions.facts(photo, Marks(seen))["Verdict"] == "no"
    assert (
        descriptions.facts(photo, Marks(unseen))["Verdict"] == "no, with its event (not looked at)"
    )
    assert descriptions.spoken(photo, Marks(unseen)).endswith("(not looked at)")
