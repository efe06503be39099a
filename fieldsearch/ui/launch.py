"""Starting the window. Qt is imported only once it is known that there is a display."""

import gc
import os
import signal
import sys
from pathlib import Path

from fieldsearch.base import logs
from fieldsearch.base.errors import FieldsearchError

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
# Painting gives up the GIL at many Qt calls, and waits this long each time to get it back.
_GIL_SWITCH_SECONDS = 0.0002


def launch(collection: Path | None, folder: Path | None) -> int:
    """Open the main window, and wait until it is closed.

    Args:
        collection: The collection to open, or None for the latest.
        folder: A folder of photos to add to it.

    Returns:
        The program's exit status.

    Raises:
        FieldsearchError: There is no display, or Qt lacks a system library.
    """
    if sys.platform == "linux" and not any(os.environ.get(name) for name in _DISPLAY_VARIABLES):
        raise FieldsearchError(
            "There is no display to open the window on. `fieldsearch --help` lists the commands "
            "that work without one."
        )
    try:
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise FieldsearchError(
            f"The window needs a system library that is missing ({error}). The README lists what "
            "to install. The commands work without it."
        ) from None
    gc.disable()  # Importing makes many objects and no garbage. `prefer_the_window` ends this.
    from fieldsearch.ui.common import theme
    from fieldsearch.ui.common.error_dialog import ErrorReporter
    from fieldsearch.ui.window import MainWindow

    application = QApplication(sys.argv[:1])
    application.setApplicationName("fieldsearch")
    application.setDesktopFileName("fieldsearch")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Every job is safe to kill.
    if getattr(sys, "frozen", False):
        os.environ.pop("QT_PLUGIN_PATH", None)  # A file manager must not load this Qt's plugins.
    ErrorReporter(application)
    logs.record_crashes()
    theme.ensure_a_font()
    prefer_the_window()
    window = MainWindow(collection, folder)
    window.show()
    logs.write("The window is open.")
    return application.exec()


def prefer_the_window() -> None:
    """Keep Python's own housekeeping from making the window stutter."""
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    gc.freeze()  # The collector need not look through the imported modules again and again.
    gc.enable()
