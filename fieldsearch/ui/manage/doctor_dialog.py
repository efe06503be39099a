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
    def __init__(self, parent: QWidget, background: Background) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check this computer")
        self.report, self.jobs = QPlainTextEdit(readOnly=True), JobBar(background)
        self.report.setAccessibleName("Report")
        self.report.setPlaceholderText("Testing and timing the model on each device…")
        self.report.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        copy = button(
            "&Copy", lambda: QGuiApplication.clipboard().setText(self.report.toPlainText())
        )
        body = column((self.report, 1), row(None, copy, button("Close", self.reject)), margin=14)
        self.setLayout(column((body, 1), self.jobs, spacing=0))
        self.resize(780, 460)
        self.jobs.failed.connect(self.report.setPlainText)
        self.finished.connect(self.jobs.stop)

    def present(self, model: str | None) -> None:
        def show(found: Diagnosis) -> None:
            self.report.setPlainText(printable(found.describe()))

        if not self.isVisible():
            self.report.clear()
            self.jobs.add(Task("Checking", apart(diagnose, model), show))
        self.show()
        self.raise_()
