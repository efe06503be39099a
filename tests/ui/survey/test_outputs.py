import csv
import json

import pytest
from PIL import Image
from PySide6.QtWidgets import QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QWidget

from fieldsearch.survey import Station, StationPeriod, outputs
from fieldsearch.ui.common.choosers import select
from fieldsearch.ui.survey.outputs.export_dialog import SurveyExportDialog
from fieldsearch.ui.survey.outputs.summary_window import SummaryWindow
from tests.ui.survey.conftest import cells


@pytest.fixture
def nearly_done(surveyor):
    """Two sites of ten nights each, with one event of the ridge left."""
    survey = surveyor.survey
    period = StationPeriod("2024-05-01T00:00:00", "2024-05-11T00:00:00")
    for site in ("ford", "ridge"):
        folders = (surveyor.cards / site,)
        survey.stations.save(Station(site, folders, 59.9123, 10.7456, periods=(period,)))
    for name in ("ford/10", "ford/20", "ford/30", "ridge/40"):
        survey.identify("red deer", surveyor.cards / f"{name}.jpg", event=True)
    return surveyor


def export(surveyor, dialog, path):
    surveyor.user.will_choose(path)
    surveyor.user.wait(dialog.main_button.isEnabled)
    surveyor.type("\n")
    surveyor.user.wait(lambda: not dialog.isVisible() or dialog.problem.isVisible())
    return dialog.problem.text() if dialog.isVisible() else ""


def test_the_summary_follows_the_independence_and_saves_its_plots(nearly_done, tmp_path):
    user = nearly_done.user
    nearly_done.command("survey_summary")
    window = nearly_done.dialog(SummaryWindow)
    user.wait(lambda: window.plots)
    ford, ridge = cells(window.rates)
    assert ford == ["red deer", "ford", "3", "10.0", "30.00", ""]
    assert ridge[-1].startswith("At least")
    assert "unidentified" in window.headline.text()

    window.independence.minutes.setValue(2 * 24 * 60)
    user.wait(lambda: cells(window.rates)[0][2] == "1")
    assert outputs.saved_independence(nearly_done.survey.collection).minutes == 2 * 24 * 60

    user.will_choose(tmp_path / "plot")
    for _ in ("a new file", "over the earlier one"):
        window.banner.hide()
        user.click("Save this plot")
        user.wait(window.banner.isVisible)
        assert window.banner.message.text().startswith("Saved")
    with Image.open(tmp_path / "plot.png") as picture:
        assert len(picture.getcolors(100_000)) > 2

    user.click("Save the report")
    assert not export(nearly_done, nearly_done.dialog(SurveyExportDialog), tmp_path / "report")
    assert "red deer" in (tmp_path / "report.html").read_text("utf-8")


def test_the_tables_and_the_package_are_exported(nearly_done, tmp_path):
    def open_dialog(kind):
        nearly_done.command("export_survey")
        dialog = nearly_done.dialog(SurveyExportDialog)
        select(dialog.kind, kind)
        return dialog

    dialog = open_dialog("records")
    dialog.hide_places.setChecked(True)
    assert not export(nearly_done, dialog, tmp_path / "records.csv")
    records = (tmp_path / "records.csv").read_text("utf-8-sig")
    assert len(list(csv.DictReader(records.splitlines()))) == 4
    assert "ridge" not in records

    dialog = open_dialog("detections")
    select(dialog.format, ".xlsx")
    nearly_done.user.wait(dialog.species.count)
    assert not export(nearly_done, dialog, tmp_path / "deer")
    assert (tmp_path / "deer.xlsx").read_bytes().startswith(b"PK")

    dialog = open_dialog("camtrap-dp")
    assert "title" in export(nearly_done, dialog, tmp_path / "package")
    dialog.project.title.setText("Deer of the ford")
    dialog.project.contact.setText("The field station")
    dialog.project.design.setCurrentIndex(1)
    assert not export(nearly_done, dialog, tmp_path / "package")
    package = json.loads((tmp_path / "package/datapackage.json").read_text("utf-8"))
    assert package["project"]["title"] == "Deer of the ford"


def test_every_field_has_an_accessible_name(surveyor):
    feature = surveyor.feature
    for name in ("species_list", "events_left", "stations", "survey_summary", "export_survey"):
        surveyor.command(name)
    parts = [
        feature.bar,
        feature.species_window,
        feature.events_window,
        feature.stations_window,
        feature.summary_window,
        surveyor.dialog(SurveyExportDialog),
    ]
    kinds = (QLineEdit, QComboBox, QAbstractSpinBox, QAbstractItemView)
    fields = [one for part in parts for one in part.findChildren(QWidget) if isinstance(one, kinds)]

    def is_named(widget):
        return widget is not None and (widget.accessibleName() or is_part_of_a_field(widget))

    def is_part_of_a_field(widget):
        return any(other is not widget and is_inside(widget, other) for other in fields)

    def is_inside(widget, other):
        return widget is not None and (widget is other or is_inside(widget.parent(), other))

    assert len(fields) > 30
    assert [field for field in fields if not is_named(field)] == []
