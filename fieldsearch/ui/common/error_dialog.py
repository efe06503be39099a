"""What the user sees of an unexpected error: a report to copy."""

import sys
import threading
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit

from fieldsearch.base import logs
from fieldsearch.ui.common.widgets import Label, button, column, row

_INTRO = (
    "Something went wrong inside fieldsearch. Your photos, and the verdicts that were shown as "
    "saved, are safe. If it goes on misbehaving, close it and open it again.\n\nTo report the "
    "fault, copy this. It may hold file names. Nothing is sent by itself."
)


class ErrorDialog(QDialog):
    def __init__(self, report: str) -> None:
        super().__init__(QApplication.activeWindow())
        self.setWindowTitle("An unexpected error")
        self.text = QPlainTextEdit(readOnly=True)
        self.text.setPlainText(report)
        self.text.setAccessibleName("Report")
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        copy = button(
            "Copy the report", lambda: QGuiApplication.clipboard().setText(self.text.toPlainText())
        )
        where = Label(f"It is also in {logs.path()}", "quiet")
        buttons = row((where, 1), copy, button("Close", self.accept))
        self.setLayout(column(Label(_INTRO), (self.text, 1), buttons, margin=14, spacing=12))
        self.resize(760, 460)


class ErrorReporter(QObject):
    """Takes over the errors that nothing caught, on any thread."""

    _arrived = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.dialog: ErrorDialog | None = None
        self._seen: set[str] = set()
        self._arrived.connect(self._show, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._take
        threading.excepthook = lambda raised: self._take(raised.exc_type, raised.exc_value, None)

    def _take(
        self, kind: type[BaseException], error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._arrived.emit(logs.report(error or kind()))

    def _show(self, report: str) -> None:
        if report in self._seen:  # One in painting would come back for ever.
            return
        self._seen.add(report)
        if self.dialog:
            self.dialog.text.appendPlainText(report)
            return
        self.dialog = ErrorDialog(report)
        self.dialog.destroyed.connect(lambda: setattr(self, "dialog", None))
        self.dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.dialog.show()
