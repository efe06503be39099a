"""The bar under the results: which study is open, its verdict keys, and how far it has come."""

from collections import Counter
from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QPushButton, QWidget

from fieldsearch.base.wording import printable
from fieldsearch.review.definition import MAX_LABELS
from fieldsearch.review.study import ALL
from fieldsearch.review.verdicts import NO, UNSEEN, UNSURE, VERDICTS, YES
from fieldsearch.ui.common.widgets import Label, Line, button, caption, column, holder, row
from fieldsearch.ui.search.search_page import SearchPage
from fieldsearch.ui.studies.reviewer import Reviewer

_SHOWS = {
    ALL: "Show all",
    UNSEEN: "Hide the judged",
    YES: "Only matches",
    UNSURE: "Only unsure",
    NO: "Only rejected",
}


def _control(text: str, action: QAction, role: str = "") -> QPushButton:
    """It leaves the focus in the grid, so that the keys go on working."""
    made = button(text, action.trigger, role)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setAutoDefault(False)
    keys = action.shortcut().toString()
    made.setToolTip(action.text().replace("&", "") + f" ({keys})" * bool(keys))
    action.enabledChanged.connect(made.setEnabled)
    made.setEnabled(action.isEnabled())
    return made


class VerdictKeys(QWidget):
    """Lit for the verdict and labels that the photo in view has on disk."""

    def __init__(
        self, reviewer: Reviewer, page: SearchPage, commands: Mapping[str, QAction]
    ) -> None:
        super().__init__()
        self._reviewer, self._page = reviewer, page
        self._verdicts = {
            v: _control(f"{v.capitalize()} ({v[0].upper()})", commands[v]) for v in VERDICTS
        }
        self._labels = [
            _control("", commands[f"label{n}"], "chip") for n in range(1, MAX_LABELS + 1)
        ]
        note = _control("Note…", commands["note"])
        self.setLayout(row(*self._verdicts.values(), note, *self._labels, None, spacing=4))
        self.setMinimumWidth(300)
        for signal in (reviewer.changed, page.grid.current_changed, page.viewer.shown):
            signal.connect(self._update)
        self._update()

    def _update(self) -> None:
        photo, labels = self._page.viewer.peeked or self._page.grid.current, self._reviewer.labels
        said = self._page.grid.verdicts.get(photo.id) if photo else None
        if self.parent():
            self.setVisible(self._reviewer.study is not None)
        lit = {key: bool(said and said.verdict == name) for name, key in self._verdicts.items()}
        for number, key in enumerate(self._labels):
            key.setVisible(number < len(labels))
            if number < len(labels):
                key.setText(f"{number + 1} {caption(labels[number], 14)}")
                lit[key] = bool(said and labels[number] in said.labels)
        for key, on in lit.items():
            if key.property("lit") != on:
                key.setProperty("lit", on)
                key.style().polish(key)


class StudyBar(QFrame):
    def __init__(
        self, reviewer: Reviewer, page: SearchPage, commands: Mapping[str, QAction]
    ) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._reviewer, self._page = reviewer, page
        self.studies, self.shows, self.count = QComboBox(), QComboBox(), Line("quiet")
        self.studies.setAccessibleName("Study")
        self.studies.setFixedWidth(200)
        self.studies.activated.connect(lambda: reviewer.open(self.studies.currentData()))
        self.shows.setAccessibleName("Which photos to show")
        for key, text in _SHOWS.items():
            self.shows.addItem(text, key)
        self.shows.activated.connect(lambda: reviewer.set_show(self.shows.currentData()))
        self._start = _control("Start a study…", commands["new_study"])
        named = {"learn": "Re-rank", "progress": "Progress…", "export_study": "Export…"}
        self._tools = holder(
            row(self.shows, *(_control(t, commands[n]) for n, t in named.items()), spacing=4)
        )
        self._keys = VerdictKeys(reviewer, page, commands)
        self._top = row(
            Label("Study", wrap=False), self.studies, self._start, (self.count, 1), self._tools
        )
        self._rows = column(self._top, spacing=4)
        self._rows.setContentsMargins(12, 5, 12, 5)
        self.setLayout(self._rows)
        reviewer.changed.connect(self._update)
        page.answered.connect(self._update)
        self._update()

    def _update(self) -> None:
        reviewer, is_open = self._reviewer, self._reviewer.study is not None
        if [self.studies.itemData(n) for n in range(self.studies.count())] != ["", *reviewer.names]:
            with QSignalBlocker(self.studies):
                self.studies.clear()
                for name in ("", *reviewer.names):
                    self.studies.addItem(printable(name) or "None", name)
        self.studies.setCurrentIndex(self.studies.findData(reviewer.name))
        self.studies.setVisible(bool(reviewer.names))
        self.shows.setCurrentIndex(self.shows.findData(self._page.lens.show))
        # Labels need a row of their own.
        wanted, other = (self._rows, self._top) if reviewer.labels else (self._top, self._rows)
        if wanted.indexOf(self._keys) < 0:
            other.removeWidget(self._keys)
            wanted.insertWidget(1 if reviewer.labels else 3, self._keys)
        self._start.setVisible(not is_open)
        for part in (self._tools, self._keys):
            part.setVisible(is_open)
        said = Counter(each.verdict for each in self._page.grid.verdicts.values())
        figures = " · ".join(f"{said[name]:,} {name}" for name in VERDICTS)
        self.count.setText(figures if is_open else "Mark matches with one key, and export them.")
