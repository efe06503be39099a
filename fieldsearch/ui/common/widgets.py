"""Small parts that the pages share. Whatever text they are given stays plain text."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from fieldsearch.base.wording import printable

Action = tuple[str, Callable[[], object]]
# A widget or layout, either with a stretch factor, or None for empty stretch.
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
Layout = TypeVar("Layout", bound=QBoxLayout)


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", *, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(printable(text))

    def show_if_any(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


class Line(Label):
    """One line that is cut short rather than widen the window. Its tool tip has the whole."""

    def __init__(self, role: str = "") -> None:
        super().__init__(role=role, wrap=False)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def tip(text: str) -> str:
    """Tool tips guess whether they are given HTML, so they are always given it."""
    return text and "<qt>" + html.escape(printable(text)).replace("\n", "<br>") + "</qt>"


def caption(text: str, most: int = 60) -> str:
    """For buttons and menus, where an ampersand would vanish."""
    text = printable(" ".join(text.split()))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("&", "&&")


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(True)  # So that Enter presses it when it has the focus.
    made.clicked.connect(lambda: on_click())
    return made


def field(name: str, placeholder: str = "", role: str = "") -> QLineEdit:
    made = QLineEdit()
    made.setAccessibleName(name)
    made.setPlaceholderText(placeholder)
    made.setProperty("role", role)
    made.setAcceptDrops(False)  # A dropped photo or folder is for the window.
    return made


def row(*parts: Part, margin: int = 0, spacing: int = 8) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def holder(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _filled(layout: Layout, parts: tuple[Part, ...], margin: int, spacing: int) -> Layout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


def ask(parent: QWidget, question: str, detail: str, agree: Action, *, safe: bool = True) -> None:
    """Put a question without waiting for its answer. Enter agrees only if that is `safe`."""
    box = QMessageBox(QMessageBox.Icon.Question, "fieldsearch", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(printable(f"{question}\n\n{detail}"))
    yes = box.addButton(agree[0], QMessageBox.ButtonRole.AcceptRole)
    no = box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(yes if safe else no)
    box.finished.connect(lambda: agree[1]() if box.clickedButton() is yes else None)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def choose_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(start or Path.home()))
    return Path(chosen) if chosen else None


def choose_file_to_save(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    chosen, _ = QFileDialog.getSaveFileName(parent, title, str(Path.home() / name), kinds)
    return Path(chosen) if chosen else None


class PathField(QWidget):
    """A path to type or browse for. With `kinds` it is a file, and otherwise a folder."""

    def __init__(self, name: str, placeholder: str = "", kinds: str = "") -> None:
        super().__init__()
        self.edit, self._name, self._kinds = field(name, placeholder), name, kinds
        browse = button("Browse…", self._browse)
        browse.setAutoDefault(False)
        self.setLayout(row((self.edit, 1), browse, spacing=4))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocusProxy(self.edit)

    @property
    def path(self) -> Path | None:
        text = self.edit.text().strip().strip('"')
        return Path(text).expanduser() if text else None

    def _browse(self) -> None:
        if self._kinds:
            chosen = QFileDialog.getOpenFileName(self, self._name, "", self._kinds)[0]
        else:
            chosen = str(choose_folder(self, self._name, self.path) or "")
        if chosen:
            self.edit.setText(chosen)


class Banner(QFrame):
    """A message across the top of a window, which stays until it is dismissed."""

    def __init__(self) -> None:
        super().__init__()
        self.message, self._actions = Label(), row()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = button("Dismiss", self.hide, "link")
        self.setLayout(row((self.message, 1), self._actions, dismiss, margin=10))
        self.hide()

    def tell(self, text: str, action: Action | None = None, *, role: str = "note") -> None:
        self.message.setText(text)
        clear(self._actions)
        if action:
            act = button(action[0], self.hide)
            act.clicked.connect(lambda: action[1]())
            self._actions.addWidget(act)
        self.setProperty("role", role)
        self.style().polish(self)
        self.show()

    def warn(self, text: str) -> None:
        self.tell(text, role="error")


class EmptyState(QWidget):
    """What stands in the place of content that is not there, and what to do about it."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.message, self._actions = Label(role="heading"), Label(role="quiet"), row()
        for label in (self.title, self.message):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(None, self._actions, None)
        self.setLayout(column(None, self.title, self.message, buttons, None, margin=48))

    def tell(self, title: str, message: str = "", action: Action | None = None) -> None:
        self.title.setText(title)
        self.message.setText(message)
        clear(self._actions)
        if action:
            self._actions.addWidget(button(*action, "primary"))
