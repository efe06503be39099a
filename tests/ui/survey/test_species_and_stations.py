from PySide6.QtCore import Qt

from fieldsearch.ui.survey.species.species_form import SpeciesForm
from fieldsearch.ui.survey.species.species_import import SpeciesImportDialog
from fieldsearch.ui.survey.species.species_window import SpeciesWindow
from fieldsearch.ui.survey.stations.stations_window import StationsWindow
from tests.ui.survey.conftest import cells


def test_species_are_added_imported_found_edited_and_removed(surveyor, tmp_path, monkeypatch):
    user = surveyor.user
    surveyor.command("species_list")
    window = surveyor.dialog(SpeciesWindow)
    surveyor.type("<b>lynx\n")
    form = surveyor.dialog(SpeciesForm)
    form.key.setText("d")
    surveyor.type("\n")
    assert "is that of red deer" in form.problem.text()
    form.key.setText("l")
    surveyor.type("\n")
    assert ["<b>lynx", "", "L", ""] in cells(window.table)

    table = tmp_path / "birds.csv"
    rows = "".join(f"bird {number},Avis n{number}\n" for number in range(300))
    table.write_text(f"common_name,scientific_name\n{rows}")
    monkeypatch.setattr(
        "PySide6.QtWidgets.QFileDialog.getOpenFileName", lambda *_: (str(table), "")
    )
    user.click("Import a table")
    surveyor.dialog(SpeciesImportDialog)
    surveyor.type("\n")
    assert "Added 300 species" in window.banner.message.text()

    user.activate(window)
    window.find_box.setFocus()
    surveyor.type("avis n299\n")
    surveyor.dialog(SpeciesForm).phrase.setText("a wren")
    surveyor.type("\n")
    assert cells(window.table) == [["bird 299", "Avis n299", "", "a wren"]]
    user.click("Remove…")
    user.click("Remove", exact=True)
    surveyor.settle()
    assert cells(window.table) == []
    assert len(surveyor.survey.species.all()) == 4 + 3 + 1 + 299


def test_a_station_shows_its_photos_out_of_period_and_is_mended(surveyor, collection):
    user = surveyor.user
    surveyor.command("stations")
    window = surveyor.dialog(StationsWindow)
    user.will_choose(surveyor.cards)
    user.click("One for each subfolder")
    user.wait(lambda: [row[0] for row in cells(window.table)] == ["ford", "ridge"])
    [period] = window.form.periods.rows
    user.qtbot.keyClicks(period.start, "2025-04-30")
    user.qtbot.keyClicks(period.end, "2025-05-10")
    user.qtbot.keyClicks(window.form.latitude, "north")
    user.press(period.end, Qt.Key.Key_Return)
    assert "“north” is no latitude" in window.banner.message.text()
    window.form.latitude.clear()
    user.qtbot.keyClicks(window.form.latitude, "59,9")
    user.qtbot.keyClicks(window.form.longitude, "10.7")

    window.table.selectRow(1)
    assert window.form.name.text() == "ford"
    user.click("Show those photos")
    user.wait(lambda: len(user.shown()) == 5)
    user.click("Back to the station")
    user.click("Use the correction +365 d")
    user.press(period.end, Qt.Key.Key_Return)
    user.wait(lambda: cells(window.table)[0] == ["ford", "1", "0"])
    ford = [photo for photo in collection.photos() if photo.site == "ford"]
    assert {(photo.taken_at[:7], photo.latitude) for photo in ford} == {("2025-05", 59.9)}

    user.click("Undo")
    user.wait(lambda: cells(window.table)[0] == ["ford", "0", ""])
    assert window.form.correction.text() == ""
