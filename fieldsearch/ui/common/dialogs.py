"""The two shapes of small dialog that the features fill in: a form, and a table to read."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from fieldsearch.ui.common.table import Table
from fieldsearch.ui.common.widgets import Label, column

_Buttons = QDialogButtonBox.StandardButton


def ask_for(
    parent: QWidget,
    title: str,
    intro: str,
    fields: Mapping[str, QWidget],
    verb: str,
    on_accept: Callable[[], object],
) -> QFormLayout:
    """Open a form, without waiting for its answer.

    Args:
        parent: The widget that the dialog covers.
        title: The dialog's title.
        intro: A sentence or two above the fields.
        fields: Each row's widget, by its label.
        verb: The text of the button that accepts.
        on_accept: Called if the user accepts, while the fields can still be read.

    Returns:
        The form, so that rows can be hidden.
    """
    dialog = _new_dialog(parent, title)
    form = QFormLayout()
    for label, widget in fields.items():
        form.addRow(label, widget)
    buttons = QDialogButtonBox(_Buttons.Ok | _Buttons.Cancel)
    buttons.button(_Buttons.Ok).setText(verb)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.accepted.connect(on_accept)
    dialog.setLayout(column(Label(intro), form, buttons, margin=14, spacing=12))
    dialog.setMinimumWidth(520)
    dialog.open()
    return form


def show_table(parent: QWidget, title: str, intro: str, table: Table) -> None:
    """Show a table under a sentence, in a dialog that leaves the window usable."""
    dialog = _new_dialog(parent, title)
    buttons = QDialogButtonBox(_Buttons.Close)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(column(Label(intro), (table, 1), buttons, margin=14))
    dialog.resize(940, 520)
    dialog.show()


def _new_dialog(parent: QWidget, title: str) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog
