"""Buttons that leave Enter, or the focus, where it is."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from fieldsearch.ui.common.widgets import button


def side_button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    """Make a dialog's button that never takes Enter from its main action."""
    control = button(text, on_click, role)
    control.setAutoDefault(False)
    return control


def bar_button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    """Make a button that leaves the focus with the photos, so that the keys go on working."""
    control = side_button(text, on_click, role)
    control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return control
