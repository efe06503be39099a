"""The import dialog's choices of encoding, sheet and meanings."""

import pytest
from PySide6.QtCore import QObject

from fieldsearch.ui.common.background import Background
from fieldsearch.ui.manage.import_dialog import ImportDialog
from tests.support import making
from tests.support.label_files import write, xlsx


@pytest.fixture
def open_dialog(qtbot, collection, tmp_path):
    for number in (1, 2):
        making.photo(tmp_path / f"traps/{number}.jpg", seed=number)
    collection.add(tmp_path / "traps")
    owner = QObject()
    background = Background(owner)

    def start(method, path, arguments):
        method(collection, path, **arguments)

    def open_on(path, *, sites=False):
        dialog = ImportDialog(None, collection.folder, background, sites, start)
        qtbot.addWidget(dialog)
        dialog.show()
        dialog.source.edit.setText(str(path))
        return dialog

    yield open_on
    background.stop()
    background.join()


def choose(box, key):
    assert box.findData(key) >= 0
    box.setCurrentIndex(box.findData(key))
    box.activated.emit(box.currentIndex())


def shown_rows(table):
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, at).data() for at in columns] for row in range(model.rowCount())]


def test_an_encoding_and_a_meaning_are_chosen(qtbot, open_dialog, collection, tmp_path):
    text = "file;species\n1.jpg;tetřev hlušec\n2.jpg;lesník\n"
    dialog = open_dialog(write(tmp_path / "t.csv", text, "cp1250"))
    qtbot.waitUntil(
        lambda: dialog.encoding.isVisible() and dialog.problem.isVisible(), timeout=60_000
    )
    assert "encoding" in dialog.problem.text()
    assert not dialog.go.isEnabled()
    assert dialog.encoding.itemText(1).startswith("tetřev hlušec lesník")
    choose(dialog.encoding, "windows-1250")
    qtbot.waitUntil(dialog.go.isEnabled, timeout=60_000)
    assert shown_rows(dialog.labels.table) == [
        ["tetřev hlušec", "1", "A species"],
        ["lesník", "1", "A species"],
    ]
    dialog.labels.table.selectRow(1)
    choose(dialog.labels.meaning, "person")
    assert shown_rows(dialog.labels.table)[1] == ["lesník", "1", "A person"]
    qtbot.waitUntil(dialog.go.isEnabled, timeout=60_000)
    assert dialog.labels.meaning.currentData() == "person"
    dialog.go.click()
    labels = collection.counts().labels
    assert labels["species"] == {"tetřev hlušec": 1}
    assert labels["subjects"] == {"animal": 1, "person": 1}


def test_a_sheet_of_sites_is_chosen(qtbot, open_dialog, collection, tmp_path):
    sheets = {name: [["folder", "site"], ["traps", name]] for name in ("Ford", "Hill")}
    dialog = open_dialog(xlsx(tmp_path / "t.xlsx", sheets), sites=True)
    qtbot.waitUntil(dialog.sheet.isVisible, timeout=60_000)
    choose(dialog.sheet, "Hill")
    qtbot.waitUntil(dialog.go.isEnabled, timeout=60_000)
    dialog.go.click()
    assert {photo.site for photo in collection.photos()} == {"Hill"}
