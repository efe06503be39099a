"""The log, and the report of an unexpected error. Neither leaves the computer."""

import faulthandler
import logging
import os
import platform
import traceback
from contextlib import suppress
from importlib.metadata import version
from logging.handlers import RotatingFileHandler
from pathlib import Path

from fieldsearch.base.locations import home
from fieldsearch.base.wording import printable

MAX_BYTES = 1_000_000
# How many full logs are kept beside the current one.
KEPT = 3
# Environment variables whose values must never reach the log.
_SECRETS = ("FIELDSEARCH_API_KEY", "OPENAI_API_KEY", "HF_TOKEN")


def path() -> Path:
    """Return the log file's path."""
    return home() / "logs" / "fieldsearch.log"


def write(text: str, level: int = logging.INFO) -> None:
    """Add an entry to the log. A failure to write it is ignored."""
    # The file is open only for a moment, since Windows cannot rotate one that is held.
    with suppress(OSError):
        path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            path(), maxBytes=MAX_BYTES, backupCount=KEPT, encoding="utf-8"
        )
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        entry = {"levelno": level, "levelname": logging.getLevelName(level), "msg": printable(text)}
        handler.handle(logging.makeLogRecord(entry))
        handler.close()


def report(error: BaseException) -> str:
    """Log an unexpected error, and return its report, without secrets, for a user to pass on."""
    about = f"fieldsearch {version('fieldsearch')}, Python {platform.python_version()}"
    text = f"{about}, {platform.platform()}\n{''.join(traceback.format_exception(error))}"
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        text = text.replace(secret, "…")
    write(text, logging.ERROR)
    return printable(text)


def record_crashes() -> None:
    """Have a crash in native code write its stack to `crashes.log`, as it cannot be reported."""
    with suppress(OSError):
        crashes = path().with_name("crashes.log")
        crashes.parent.mkdir(parents=True, exist_ok=True)
        is_full = crashes.exists() and crashes.stat().st_size > MAX_BYTES
        faulthandler.enable(open(crashes, "wb" if is_full else "ab"))  # noqa: SIM115
