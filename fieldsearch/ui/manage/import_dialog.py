"""Importing labels or sites. What the file says, and what matches, is shown before it is done."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFormLayout,
    QGridLayout,
    QTabWidget,
    QWidget,
)

from fieldsearch.base.jobs import Job, Progress
from fieldsearch.base.wording import printable
from fieldsearch.collection import Collection
from fieldsearch.exchange.labels import label_import, table
from fieldsearch.exchange.labels.label_import import LabelReport
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.helper_jobs import on_collection
from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import Label, PathField, button, column, holder, row

# The collection's method, the file, and the method's other arguments.
Start = Callable[[Callable[..., LabelReport], Path, dict[str, Any]], object]
_ORDERS = {"Tell from the file": None, "Day first (31/01)": "dmy", "Month first (01/31)": "mdy"}
_INTRO = {
    False: "Camtrap DP (its datapackage.json), COCO Camera Traps, MegaDetector's results, or any "
    "CSV with a column of file names. Your photos are not changed.",
    True: "A CSV with a row for each folder, and any of: site, latitude, longitude, start, end, "
    "and a clock correction such as +1 h. Your photos are not changed.",
}


class ImportDialog(QDialog):
    def __init__(
        self, parent: QWidget, folder: Path, background: Background, sites: bool, start: Start
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import a table of sites" if sites else "Import labels")
        self._folder, self._sites = folder, sites
        self._method = Collection.import_sites if sites else Collection.import_labels
        self._previews = Latest(background, self._fail, self._show_progress)
        self._layouts = Latest(background, lambda _: None)  # The preview reports the same.
        self._chosen: dict[str, str] = {}
        self.source = PathField("File", kinds="Tables and JSON (*.csv *.tsv *.txt *.json);;All (*)")
        self.inside = PathField("Folder", "Empty for the whole collection")
        self.order, self.threshold = QComboBox(), QDoubleSpinBox(minimum=-0.05, maximum=1.0)
        self.order.addItems(list(_ORDERS))
        self.threshold.setSingleStep(0.05)
        self.threshold.setSpecialValueText("As the file advises")
        self.threshold.setValue(-0.05)
        self.mapping = {name: QComboBox() for name in table.FIELDS}
        self.outcome, self.problem = Label(), Label(role="problem")
        self.preview, self.unmatched = Table("Preview"), Table("Not matched", sortable=True)
        self.go = button("&Import", self.accept, "primary")
        # Each preview starts a process, so none is made for a path that is half typed.
        self._pause = QTimer(self, singleShot=True, interval=300)
        self._pause.timeout.connect(self._preview)
        self._lay_out()
        self.source.edit.textChanged.connect(self._file_changed)
        for changed in (
            self.inside.edit.textChanged,
            self.order.activated,
            self.threshold.valueChanged,
        ):
            changed.connect(self._look)
        self.accepted.connect(
            lambda: start(self._method, self.source.path or Path(), self._choices())
        )
        self.finished.connect(self._previews.cancel)
        self._file_changed()

    def _lay_out(self) -> None:
        self._form = form = QFormLayout()
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for number, (name, chooser) in enumerate(self.mapping.items()):
            line, place = divmod(number, 4)
            chooser.setAccessibleName(f"Column for {name}")
            chooser.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            chooser.activated.connect(partial(self._map, name))
            grid.addWidget(
                Label(name.capitalize(), "quiet", wrap=False),
                line,
                2 * place,
                Qt.AlignmentFlag.AlignRight,
            )
            grid.addWidget(chooser, line, 2 * place + 1)
            grid.setColumnStretch(2 * place + 1, 1)
        self._columns = holder(grid)
        for name, widget in {
            "&File": self.source,
            "&Only photos in": self.inside,
            "&Dates": self.order,
            "&Least confidence": self.threshold,
            "Columns": self._columns,
        }.items():
            form.addRow(name, widget)
        form.setRowVisible(self.inside, not self._sites)
        self._tabs = QTabWidget()
        self._tabs.addTab(self.preview, "Some rows")
        self._tabs.addTab(self.unmatched, "Not matched")
        ends = row(None, button("Cancel", self.reject), self.go)
        parts = (
            Label(_INTRO[self._sites]),
            form,
            self.problem,
            self.outcome,
            (self._tabs, 1),
            ends,
        )
        self.setLayout(column(*parts, margin=14, spacing=10))
        self.resize(960, 640)

    def _choices(self) -> dict[str, Any]:
        choices: dict[str, Any] = {"date_order": _ORDERS[self.order.currentText()]}
        threshold = self.threshold.value() if self.threshold.value() >= 0 else None
        labels = {"columns": dict(self._chosen), "inside": self.inside.path, "threshold": threshold}
        return choices if self._sites else choices | labels

    def _file_changed(self) -> None:
        self._chosen = {}
        for widget in (self._columns, self.threshold):
            self._form.setRowVisible(widget, False)
        self._look()

    def _map(self, name: str, _: int) -> None:
        heading = self.mapping[name].currentData()
        self._chosen = {n: each for n, each in self._chosen.items() if not each or each != heading}
        self._chosen[name] = heading
        self._look()

    def _look(self) -> None:
        self.go.setEnabled(False)
        self.problem.hide()
        self.outcome.setText("")
        self._previews.cancel()
        for each in (self.preview, self.unmatched):
            each.fill((), ())
        self._pause.start()

    def _preview(self) -> None:
        if not (path := self.source.path) or not self.isVisible():
            return
        chosen = dict(self._chosen)

        def layout(_: Job) -> table.Layout | None:
            return table.guess_layout(path, chosen) if label_import.is_table(path) else None

        work = on_collection(self._folder, self._method, path, preview=True, **self._choices())
        self._previews.request(work, self._show)
        if not self._sites:  # Apart from the preview, which a wrong column makes fail.
            self._layouts.request(layout, self._show_layout)

    def _show_layout(self, layout: table.Layout | None) -> None:
        self._form.setRowVisible(self._columns, layout is not None)
        for name, chooser in self.mapping.items() if layout else ():
            assert layout
            chooser.clear()
            for heading in ("", *filter(None, layout.header)):
                chooser.addItem(printable(heading) or "–", heading)
            chooser.setCurrentIndex(max(0, chooser.findData(layout.columns.get(name, ""))))

    def _show(self, report: LabelReport) -> None:
        self.outcome.setText(f"Read as {report.kind}: {report.describe()}")
        self._form.setRowVisible(self.threshold, report.kind == "MegaDetector")
        self._form.setRowVisible(self._columns, bool(report.header))
        self.preview.fill(*report.preview_table(), wide=())
        rows = [(each.name, each.reason) for each in report.unmatched]
        self.unmatched.fill(("Name", "Why"), rows, wide=(0, 1))
        self._tabs.setTabText(1, f"Not matched ({len(rows):,})")
        self.go.setEnabled(bool(report.matched or (self._sites and report.unmatched)))

    def _show_progress(self, progress: Progress) -> None:
        self.outcome.setText(" · ".join(filter(None, (progress.stage, progress.describe()))))

    def _fail(self, error: Exception) -> None:
        self.outcome.setText("")
        self.problem.show_if_any(message_for(error))
