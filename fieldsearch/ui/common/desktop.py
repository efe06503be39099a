"""Showing a file in the system's file manager. No shell ever sees its name."""

import shutil
import subprocess
import sys
from pathlib import Path

from fieldsearch.base.errors import InputError


def reveal(path: Path) -> bool:
    """Open a file's folder with the file selected. This may wait, so use a background thread.

    Returns:
        False if no file manager did so.

    Raises:
        InputError: The file is not there.
    """
    if not path.exists():
        raise InputError(f"{path} is not there now. Check that its drive is plugged in.")
    command = _reveal_command(path)
    program = command[0]
    if not shutil.which(program):
        return False
    finished = subprocess.run(command, capture_output=True)
    # Explorer reports failure even when it succeeds.
    return finished.returncode == 0 or program == "explorer"


def _reveal_command(path: Path) -> list[str]:
    if sys.platform == "win32":
        return ["explorer", "/select,", str(path)]
    if sys.platform == "darwin":
        return ["open", "-R", str(path)]
    return [
        "dbus-send",
        "--session",
        "--print-reply",
        "--reply-timeout=3000",
        "--dest=org.freedesktop.FileManager1",
        "/org/freedesktop/FileManager1",
        "org.freedesktop.FileManager1.ShowItems",
        f"array:string:{path.as_uri()}",
        "string:",
    ]
