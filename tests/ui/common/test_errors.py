import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication

from fieldsearch.base import logs
from fieldsearch.ui.common.error_dialog import ErrorReporter


def test_an_unexpected_error_on_any_thread_gives_a_report_to_copy(user, monkeypatch):
    window = user.start()
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    reporter = ErrorReporter(window)
    for _ in range(3):
        QTimer.singleShot(0, lambda: {}["<b>slot</b>"])
    threading.Thread(target=lambda: 1 / 0).start()
    user.wait(lambda: reporter.dialog and reporter.dialog.text.toPlainText().count("Traceback") > 1)
    user.click("Copy the report")
    copied = QGuiApplication.clipboard().text()
    assert copied.count("KeyError: '<b>slot</b>'") == copied.count("ZeroDivisionError") == 1
    assert "ZeroDivisionError" in logs.path().read_text("utf-8")
    user.click("Close")
    assert window.isVisible()


WITHOUT_FONTS = """
import sys
from pathlib import Path
from PySide6.QtGui import QRawFont
from PySide6.QtWidgets import QApplication
from fieldsearch.ui.common import theme
application, theme.bundled = QApplication([]), lambda _: Path(sys.argv[1])
for _ in range(2):
    print(QRawFont.fromFont(application.font()).familyName())
    theme.ensure_a_font()
"""


def test_a_system_without_fonts_gets_the_installers(tmp_path):
    if not (font := Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")).exists():
        pytest.skip("it needs Debian's DejaVu")
    shutil.copy(font, tmp_path)
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    settings = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    told = subprocess.check_output([sys.executable, "-c", WITHOUT_FONTS, tmp_path], env=settings)
    assert told.splitlines() == [b"", b"DejaVu Sans"]
