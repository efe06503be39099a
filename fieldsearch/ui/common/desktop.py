"""Showing a file in the system's file manager. No shell ever sees its name."""

import shutil
import subprocess
import sys
from pathlib import Path

from fieldsearch.base.errors import InputError


def reveal(path: Path) -> bool:
    """Select the file in its folder. False if no file manager does that. This may wait."""
    if not path.exists():
        raise InputError(f"{path} is not there now. Check that its drive is plugged in.")
    if sys.platform == "win32":
        command = ["explorer", "/select,", str(path)]
    elif sys.platform == "darwin":
        command = ["open", "-R", str(path)]
    else:
        command = [
            *("dbus-send", "--session", "--print-reply", "--reply-timeout=3000"),
            *("--dest=org.freedesktop.FileManager1", "/org/freedesktop/FileManager1"),
            *("org.freedesktop.FileManager1.ShowItems", f"array:string:{path.as_uri()}", "string:"),
        ]
    if not shutil.which(command[0]):
        return False
    # Explorer reports failure even when it succeeds.
    return not subprocess.run(command, capture_output=True).returncode or command[0] == "explorer"
