"""The query: words, words to subtract, and example photos."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QFileDialog, QWidget

from fieldsearch.search.query import Query
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import button, caption, clear, column, field, holder, row, tip

_HISTORY, _HISTORY_LENGTH = "history", 200
_CHIPS_SHOWN = 4


class SearchBar(QWidget):
    submitted = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        # Each example photo, by id or path, with its name.
        self.examples: dict[int | Path, str] = {}
        self.text = field(
            "Search", "Describe a photo: a hermit crab using plastic as its shell", "large"
        )
        self.without = field("Without", "Without…", "large")
        self.without.setToolTip("Descriptions to subtract. Put a semicolon between two of them.")
        self._history = QStringListModel(preferences.recent(_HISTORY), self)
        self.completer = QCompleter(self._history, self)
        self.completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.text.setCompleter(self.completer)
        self.text.setToolTip("Press Down for earlier searches.")
        self.text.installEventFilter(self)
        self.completer.activated.connect(self.submit)
        for edit in (self.text, self.without):
            edit.setClearButtonEnabled(True)
            edit.returnPressed.connect(self.submit)
        self.text.textEdited.connect(lambda text: None if text else self.submit())
        self._chips = row()
        self._chip_row = holder(self._chips)
        self._chip_row.hide()
        by_photo = button("By photo…", self.choose_examples)
        by_photo.setToolTip("Search by example. You can also drop photos on the window.")
        by_photo.setMinimumHeight(36)
        search = button("Search", self.submit, "primary")
        top = row((self.text, 4), (self.without, 1), by_photo, search)
        self.setLayout(column(top, self._chip_row))
        self.setFocusProxy(self.text)

    def submit(self) -> None:
        if text := self.text.text().strip():
            self._preferences.add_recent(_HISTORY, text, _HISTORY_LENGTH)
            self._history.setStringList(self._preferences.recent(_HISTORY))
        self.submitted.emit()

    def clear_history(self) -> None:
        self._preferences.set(_HISTORY, [])
        self._history.setStringList([])

    def choose_examples(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Choose example photos")
        if names:
            self.add_files([Path(name) for name in names])

    def add_files(self, paths: list[Path]) -> None:
        self.set_examples(self.examples | {path: path.name for path in paths})

    def start_over(self, examples: dict[int | Path, str] | None = None) -> None:
        self.text.clear()
        self.without.clear()
        self.set_examples(examples or {})

    def put(self, query: Query) -> None:
        self.text.setText(query.text)
        self.without.setText("; ".join(query.without))
        self.set_examples({e: f"photo {e}" if isinstance(e, int) else e.name for e in query.like})

    def set_examples(self, examples: dict[int | Path, str]) -> None:
        self.examples = examples
        clear(self._chips)
        groups = [[key] for key in examples] if len(examples) <= _CHIPS_SHOWN else [list(examples)]
        for keys in groups:
            name = examples[keys[0]] if len(keys) == 1 else f"{len(keys)} photos"
            rest = {key: value for key, value in examples.items() if key not in keys}
            chip = button(
                f"Like {caption(name, 24)}  ×", partial(self.set_examples, rest), "chosen"
            )
            chip.setToolTip(tip(f"Stop using {name} as an example"))
            self._chips.addWidget(chip)
        self._chips.addStretch(1)
        self._chip_row.setVisible(bool(examples))
        self.submit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if pressed and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Down:
            self.completer.setCompletionPrefix("")
            self.completer.complete()
            return True
        return False
