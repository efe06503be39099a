"""Choosing how a study is exported."""

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox, QWidget

from fieldsearch.reports.hidden_places import COARSEST_GRID_DEGREES, FINEST_GRID_DEGREES
from fieldsearch.review.exports import KINDS
from fieldsearch.ui.common.choosers import chooser
from fieldsearch.ui.common.dialogs import ask_for
from fieldsearch.ui.common.helper_jobs import export_study, on_collection
from fieldsearch.ui.common.job_bar import Task
from fieldsearch.ui.common.widgets import TABLE_KINDS, choose_file_to_save, field
from fieldsearch.ui.studies.reviewer import Reviewer
from fieldsearch.ui.workspace import Workspace

_USUAL_GRID_DEGREES = 0.1
_ALL_UNSEEN = -1
_MOST_UNSEEN = 100_000_000
_LONGEST_SUGGESTED_NAME = 60


def export(work: Workspace, reviewer: Reviewer) -> None:
    """Ask what to export of the open study and where, and then export it in a helper process."""
    _ExportForm(work, reviewer)


class _ExportForm:
    """The dialog's fields. It shows only those that the chosen kind of export uses."""

    def __init__(self, work: Workspace, reviewer: Reviewer) -> None:
        self._work = work
        self._reviewer = reviewer
        self._kind = chooser({key: kind.title for key, kind in KINDS.items()})
        self._unseen = QSpinBox(
            minimum=_ALL_UNSEEN, maximum=_MOST_UNSEEN, value=_ALL_UNSEEN, singleStep=100
        )
        self._unseen.setSpecialValueText("All")
        self._species = field("Scientific name", "Such as Lutra lutra. Empty for each photo's own")
        self._people = QCheckBox("Include pictures of &people")
        self._people.setToolTip(
            "Otherwise they are left out, with the other frames of their event."
        )
        self._hide = QCheckBox("&Hide exact places, for a sensitive species")
        self._grid = QDoubleSpinBox(
            decimals=3,
            minimum=FINEST_GRID_DEGREES,
            maximum=COARSEST_GRID_DEGREES,
            value=_USUAL_GRID_DEGREES,
            singleStep=_USUAL_GRID_DEGREES,
            suffix="°",
        )
        self._grid.setToolTip("0.1° is about 11 km. Sites, files and cameras lose their names too.")
        fields: dict[str, QWidget] = {
            "&Export": self._kind,
            "Best &unseen photos": self._unseen,
            "&Scientific name": self._species,
            "": self._hide,
            "&Grid": self._grid,
        }
        intro = "Every export tells the photos that were rejected from those never seen."
        # Qt keeps a lambda alive with the dialog, and the lambda keeps this object.
        self._form = ask_for(
            work, "Export the study", intro, fields, "Export…", lambda: self._save()
        )
        self._form.addRow("", self._people)
        QWidget.setTabOrder(self._grid, self._people)
        self._kind.currentIndexChanged.connect(self._show_fields)
        self._hide.toggled.connect(self._show_fields)
        self._show_fields()

    def _show_fields(self) -> None:
        key = self._kind.currentData()
        self._form.setRowVisible(self._unseen, key == "table")
        self._form.setRowVisible(self._species, key == "darwin-core")
        self._form.setRowVisible(self._people, KINDS[key].has_pictures)
        self._grid.setEnabled(self._hide.isChecked())
        self._form.invalidate()
        self._kind.window().adjustSize()

    def _save(self) -> None:
        work = self._work
        key = self._kind.currentData()
        suffix = KINDS[key].suffix
        name = f"{_file_stem(self._reviewer.name)} {key}{suffix}"
        if suffix:
            kinds = TABLE_KINDS if suffix == ".csv" else f"*{suffix}"
            path = choose_file_to_save(work, "Export the study", name, kinds)
        else:
            path = choose_file_to_save(work, "Name the new folder", name, "")
        if path is None:
            return
        job = on_collection(
            work.collection.folder,
            export_study,
            self._reviewer.name,
            key,
            path,
            coarsen=self._grid.value() if self._hide.isChecked() else None,
            unseen=None if self._unseen.value() == _ALL_UNSEEN else self._unseen.value(),
            scientific_name=self._species.text(),
            include_people=self._people.isChecked(),
        )
        task = Task("Exporting", job, lambda exported: work.banner.tell(exported.describe()))
        # It starts once every verdict given so far is saved.
        self._reviewer.in_order(lambda: task, work.errands.add)


def _file_stem(study_name: str) -> str:
    safe = "".join(letter if letter.isalnum() else " " for letter in study_name)
    return safe[:_LONGEST_SUGGESTED_NAME].strip()
