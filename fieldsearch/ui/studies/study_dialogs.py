"""Starting and changing a study, and a note on a photo."""

from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from fieldsearch.base import wording
from fieldsearch.base.errors import QueryError
from fieldsearch.filters.criteria import Filters
from fieldsearch.review import Study, definition
from fieldsearch.search.query import Query
from fieldsearch.ui.common.background import message_for
from fieldsearch.ui.common.dialogs import ask_for
from fieldsearch.ui.common.widgets import Label, ask, column, field
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.workspace import Workspace

_Buttons = QDialogButtonBox.StandardButton


class StudyDialog(QDialog):
    """It stays open if the study cannot be saved, so that nothing typed is lost."""

    def __init__(self, work: Workspace, about: tuple[str, list[Query], Filters] | None) -> None:
        super().__init__(work)
        self.setWindowTitle("Study settings" if about else "Start a study")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._work, self._is_new, reviewer = work, about is None, work.reviewer
        results, self._filters = work.page.results, Filters()
        with suppress(QueryError):
            self._filters = work.page.filters.filters()
        asked = [results.asked] if results and results.query else []
        question, self._queries, own = about or ("", asked, self._filters)
        self.name, self.question = (
            field("Name"),
            field("Question", "Optional: what counts as a match?"),
        )
        self.labels = field("Labels", "Optional, for the number keys: seed, fruit, insect")
        self.reviewer, self.queries, self.problem = (
            field("Reviewer"),
            QListWidget(),
            Label(role="problem"),
        )
        self.name.setText(
            reviewer.name if about else work.page.bar.text.text()[: definition.MAX_NAME]
        )
        self.name.selectAll()
        self.question.setText(question)
        self.labels.setText(", ".join(reviewer.labels) if about else "")
        self.reviewer.setText(reviewer.reviewer)
        for query in self._queries:
            item = QListWidgetItem(wording.printable(query.describe()), self.queries)
            item.setCheckState(Qt.CheckState.Checked)
        self.queries.setFixedHeight(76)
        self.refilter = QCheckBox("Use the &filters that are in force now instead")
        form = QFormLayout()
        rows: dict[str, QWidget] = {"&Name": self.name, "&Question": self.question}
        rows |= {"&Labels": self.labels, "&Reviewer": self.reviewer}
        rows["Photos"] = Label(definition.describe_filters(own) or "Every photo of the collection")
        rows |= {"": self.refilter} if about and own != self._filters else {}
        rows |= {"Q&ueries": self.queries} if about and self._queries else {}
        for name, widget in rows.items():
            form.addRow(name, widget)
        buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
        buttons.button(_Buttons.Ok).setText("Save" if about else "Start")
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)
        intro = "A study keeps your verdicts on one question. In the results, press Y, N or U."
        self.setLayout(column(Label(intro), form, self.problem, buttons, margin=14, spacing=12))
        self.setMinimumWidth(560)

    def _save(self) -> None:
        work, name, study = self._work, self.name.text(), self._work.reviewer.study
        ticked = (
            self.queries.item(n).checkState() == Qt.CheckState.Checked
            for n in range(self.queries.count())
        )
        changes: dict[str, Any] = {"question": self.question.text(), "labels": [self.labels.text()]}
        changes["queries"] = [query for query in self._queries if next(ticked)]
        changes["filters"] = self._filters if self._is_new or self.refilter.isChecked() else None
        who = self.reviewer.text().strip()

        def write() -> str:
            definition.tidy_labels(changes["labels"])
            chosen = (
                Study(work.collection, name, create=True) if self._is_new or not study else study
            )
            if self._is_new and not chosen.is_new:
                raise QueryError(f"There is a study “{chosen.name}” already. Choose another name.")
            chosen.change(name=name, **changes)
            return chosen.name

        def done(saved: str) -> None:
            work.preferences.set("reviewer", who)
            work.reviewer.open(saved, resume=False)
            self.accept()
            work.page.grid.start_reviewing()

        work.background.in_order(
            write, done, lambda error: self.problem.setText(message_for(error))
        )


def start(work: Workspace) -> None:
    StudyDialog(work, None).open()


def change(work: Workspace) -> None:
    if study := work.reviewer.study:
        work.reviewer.in_order(
            lambda: (study.question, study.queries, study.filters),
            lambda about: StudyDialog(work, about).open(),
        )


def delete(work: Workspace) -> None:
    if study := work.reviewer.study:
        count = wording.count(len(work.page.grid.verdicts), "verdict")
        act = partial(work.reviewer.in_order, study.delete, lambda _: work.reviewer.open(""))
        ask(
            work, f"Delete “{work.reviewer.name}”?", f"It has {count}.", ("Delete", act), safe=False
        )


def note(work: Workspace) -> None:
    viewer = work.page.viewer
    photo = viewer.peeked or work.page.grid.current
    if photo and (said := work.page.grid.verdicts.get(photo.id)):
        (text := field("Note")).setText(said.note)
        intro = f"{descriptions.title(photo)}: {said.verdict}"
        parent = viewer if viewer.isVisible() else work
        ask_for(
            parent,
            "Note",
            intro,
            {"&Note": text},
            "Save",
            lambda: work.reviewer.note(photo, text.text()),
        )
    elif photo:
        banner = viewer.problem if viewer.isVisible() else work.banner
        banner.tell("A note goes with a verdict. Give the photo one first, if only Unsure.")
