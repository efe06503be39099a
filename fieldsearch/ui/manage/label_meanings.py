"""The import dialog's list of a file's labels, where the user can change what each means."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fieldsearch.exchange.labels.meanings import LabelCount, Meaning
from fieldsearch.ui.common.choosers import chooser, select
from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import Label, column, row

_MEANING_NAMES = {
    Meaning.SPECIES.value: "A species",
    Meaning.ANIMAL.value: "An animal, species unknown",
    Meaning.BLANK.value: "Blank",
    Meaning.PERSON.value: "A person",
    Meaning.VEHICLE.value: "A vehicle",
    Meaning.IGNORE.value: "Nothing (left out)",
}
_MEANING_COLUMN = 2


class LabelMeanings(QWidget):
    """A table of labels with their counts and meanings, and a chooser for the selected one.

    Attributes:
        chosen: The meanings that the user gave, by label.
    """

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen: dict[str, str] = {}
        self._labels: list[LabelCount] = []
        self._selected: int | None = None
        self.table = Table("Labels")
        self.meaning = chooser(_MEANING_NAMES)
        self.meaning.setAccessibleName("Meaning of the selected label")
        prompt = Label("Take the &selected label for", wrap=False)
        prompt.setBuddy(self.meaning)
        self.setLayout(column((self.table, 1), row(prompt, self.meaning, None), margin=6))
        self.table.chosen.connect(self._select)
        self.meaning.activated.connect(self._change)
        self.show_labels([])

    def show_labels(self, labels: Sequence[LabelCount]) -> None:
        """List these labels, keeping the selection and the place in the list."""
        selected_label = None if self._selected is None else self._labels[self._selected].label
        scrolled = self.table.verticalScrollBar().value()
        self._labels = list(labels)
        self._selected = None
        self.meaning.setEnabled(bool(labels))
        rows = [(entry.label, entry.count, _MEANING_NAMES[entry.meaning]) for entry in labels]
        self.table.fill(("Label", "Count", "Taken for"), rows, wide=(_MEANING_COLUMN,))
        names = [entry.label for entry in labels]
        if names:
            self.table.selectRow(names.index(selected_label) if selected_label in names else 0)
        self.table.verticalScrollBar().setValue(scrolled)

    def _select(self, place: int) -> None:
        self._selected = place
        select(self.meaning, self._labels[place].meaning)

    def _change(self) -> None:
        if self._selected is None:
            return
        entry = replace(self._labels[self._selected], meaning=self.meaning.currentData())
        self.chosen[entry.label] = entry.meaning
        self._labels[self._selected] = entry
        self.show_labels(self._labels)
        self.changed.emit()
