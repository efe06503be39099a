"""The check of this computer, as text to read or copy."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from fieldsearch.base.wording import printable
from fieldsearch.packs.doctor import Diagnosis, diagnose
from fieldsearch.ui.common.background import Background
from fieldsearch.ui.common.helper_jobs import apart
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.widgets import button, column, row


class DoctorDialog(QDialog):
    """Help › Check this computer. Closing the dialog stops the check."""

    def __init__(self, parent: QWidget, background: Background) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check this computer")
        self.resize(780, 460)
        self.report = QPlainTextEdit(readOnly=True)
        self.report.setAccessibleName("Report")
        self.report.setPlaceholderText("Testing and timing the model on each device…")
        self.report.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.jobs = JobBar(background)
        self.jobs.failed.connect(self.report.setPlainText)
        self.finished.connect(self.jobs.stop)
        buttons = row(None, button("&Copy", self._copy), button("Close", self.reject))
        body = column((self.report, 1), buttons, margin=14)
        self.setLayout(column((body, 1), self.jobs, spacing=0))

    def present(self, model: str | None) -> None:
        """Show the dialog, and unless it is open already, check with this model or the default."""
        if not self.isVisible():
            self.report.clear()
            self.jobs.add(Task("Checking", apart(diagnose, model), self._show))
        self.show()
        self.raise_()

    def _show(self, diagnosis: Diagnosis) -> None:
        self.report.setPlainText(printable(diagnosis.describe()))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.report.toPlainText())
