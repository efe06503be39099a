"""The bar under the results: which study is open, its verdict keys, and how far it has come."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QFrame, QPushButton, QWidget

from fieldsearch.base import wording
from fieldsearch.review import tally
from fieldsearch.review.definition import MAX_LABELS
from fieldsearch.review.study_search import ALL, EVENT_ONLY
from fieldsearch.review.verdicts import NO, UNSEEN, UNSURE, VERDICTS, YES
from fieldsearch.ui.common.background import Latest, ignore
from fieldsearch.ui.common.choosers import chooser, select
from fieldsearch.ui.common.widgets import Label, Line, button, caption, column, holder, joined, row
from fieldsearch.ui.studies.reviewer import Reviewer

_SHOWS = {
    ALL: "Show all",
    UNSEEN: "Hide the judged",
    YES: "Only matches",
    UNSURE: "Only unsure",
    NO: "Only rejected",
    EVENT_ONLY: "Only skipped frames",
}
_LONGEST_LABEL_SHOWN = 14
_NO_STUDY = "Mark matches with one key, and export them."


class VerdictKeys(QWidget):
    """Buttons for the verdicts and labels, lit for those that the photo in view has on disk."""

    def __init__(self, reviewer: Reviewer, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self._reviewer = reviewer
        self._verdict_keys = {
            verdict: _control(f"{verdict.capitalize()} ({verdict[0].upper()})", commands[verdict])
            for verdict in VERDICTS
        }
        self._label_keys = [
            _control("", commands[f"label{number}"], "chip") for number in range(1, MAX_LABELS + 1)
        ]
        note = _control("Note…", commands["note"])
        self.setLayout(row(*self._verdict_keys.values(), note, *self._label_keys, None, spacing=4))
        self.setMinimumWidth(300)
        reviewer.changed.connect(self._update)
        reviewer.page.grid.current_changed.connect(self._update)
        reviewer.page.viewer.shown.connect(self._update)
        self._update()

    def _update(self) -> None:
        reviewer = self._reviewer
        photo = reviewer.photo_in_view
        verdict = reviewer.page.grid.verdicts.get(photo.id) if photo else None
        if verdict and not verdict.seen:
            verdict = None
        if self.parent():
            self.setVisible(reviewer.study is not None)
        for name, key in self._verdict_keys.items():
            _light(key, verdict is not None and verdict.verdict == name)
        for position, key in enumerate(self._label_keys):
            key.setVisible(position < len(reviewer.labels))
        for position, label in enumerate(reviewer.labels):
            key = self._label_keys[position]
            key.setText(f"{position + 1} {caption(label, _LONGEST_LABEL_SHOWN)}")
            _light(key, verdict is not None and label in verdict.labels)


class StudyBar(QFrame):
    """The choice of a study, and then its keys, its counts and its tools."""

    def __init__(self, reviewer: Reviewer, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._reviewer = reviewer
        self._page = reviewer.page
        # The verdicts of events that no seen frame counts for. Only the library can tell these.
        self._stand_ins: Counter[str] = Counter()
        self._counting = Latest(reviewer.background, ignore)

        self.studies = QComboBox()
        self.studies.setAccessibleName("Study")
        self.studies.setFixedWidth(200)
        self.studies.activated.connect(lambda: reviewer.open(self.studies.currentData()))
        self.shows = chooser(_SHOWS)
        self.shows.setAccessibleName("Which photos to show")
        self.shows.setItemData(
            self.shows.findData(EVENT_ONLY),
            "Frames that have their event's verdict, and that nobody has looked at",
            Qt.ItemDataRole.ToolTipRole,
        )
        self.shows.activated.connect(lambda: reviewer.set_show(self.shows.currentData()))
        self.count = Line("quiet")
        self._start = _control("Start a study…", commands["new_study"])
        tools = row(
            self.shows,
            _control("Re-rank", commands["learn"]),
            _control("Progress…", commands["progress"]),
            _control("Export…", commands["export_study"]),
            spacing=4,
        )
        self._tools = holder(tools)
        self._keys = VerdictKeys(reviewer, commands)

        heading = Label("Study", wrap=False)
        self._top_row = row(heading, self.studies, self._start, (self.count, 1), self._tools)
        self._rows = column(self._top_row, spacing=4)
        self._rows.setContentsMargins(12, 5, 12, 5)
        self.setLayout(self._rows)
        reviewer.changed.connect(self._update)
        reviewer.changed.connect(self._count_stand_ins)
        self._page.answered.connect(self._update)
        self._update()

    def _update(self) -> None:
        is_open = self._reviewer.study is not None
        self._list_studies()
        select(self.shows, self._page.lens.show)
        self._place_keys()
        self._start.setVisible(not is_open)
        self._tools.setVisible(is_open)
        self._keys.setVisible(is_open)
        self._show_counts()

    def _list_studies(self) -> None:
        names = ["", *self._reviewer.names]
        if [self.studies.itemData(place) for place in range(self.studies.count())] != names:
            with QSignalBlocker(self.studies):
                self.studies.clear()
                for name in names:
                    self.studies.addItem(wording.printable(name) or "None", name)
        select(self.studies, self._reviewer.name)
        self.studies.setVisible(bool(self._reviewer.names))

    def _place_keys(self) -> None:
        """Put the keys in the top row or, since labels need the room, in a row of their own."""
        if self._reviewer.labels and self._rows.indexOf(self._keys) < 0:
            self._top_row.removeWidget(self._keys)
            self._rows.addWidget(self._keys)
        elif not self._reviewer.labels and self._top_row.indexOf(self._keys) < 0:
            self._rows.removeWidget(self._keys)
            self._top_row.insertWidget(self._top_row.indexOf(self.count), self._keys)

    def _show_counts(self) -> None:
        if self._reviewer.study is None:
            self.count.setText(_NO_STUDY)
            return
        verdicts = self._page.grid.verdicts
        counts = Counter(verdict.verdict for verdict in verdicts.values() if verdict.seen)
        counts += self._stand_ins
        figures = [f"{counts[name]:,} {name}" for name in VERDICTS]
        skipped = len(verdicts) - counts.total()
        if skipped > 0:
            figures.append(f"{wording.count(skipped, 'frame')} skipped")
        self.count.setText(joined(*figures))

    def _count_stand_ins(self) -> None:
        study = self._reviewer.study
        if study and not all(verdict.seen for verdict in self._page.grid.verdicts.values()):
            self._counting.request(partial(tally.count_stand_ins, study), self._take_stand_ins)
        elif self._stand_ins or self._counting.busy:
            self._counting.cancel()
            self._take_stand_ins(Counter())

    def _take_stand_ins(self, stand_ins: Counter[str]) -> None:
        self._stand_ins = stand_ins
        self._show_counts()


def _control(text: str, action: QAction, role: str = "") -> QPushButton:
    """Make a command's button. It leaves the focus in the grid, so that the keys go on working."""
    control = button(text, action.trigger, role)
    control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    control.setAutoDefault(False)
    name = action.text().replace("&", "")
    keys = action.shortcut().toString()
    control.setToolTip(f"{name} ({keys})" if keys else name)
    action.enabledChanged.connect(control.setEnabled)
    control.setEnabled(action.isEnabled())
    return control


def _light(key: QPushButton, is_lit: bool) -> None:
    if key.property("lit") != is_lit:
        key.setProperty("lit", is_lit)
        key.style().polish(key)
