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

MAX_BYTES, KEPT = 1_000_000, 3
_SECRETS = ("FIELDSEARCH_API_KEY", "OPENAI_API_KEY", "HF_TOKEN")


def path() -> Path:
    return home() / "logs" / "fieldsearch.log"


def write(text: str, level: int = logging.INFO) -> None:
    """The file is open only for a moment, since Windows cannot rotate one that is held."""
    with suppress(OSError):
        path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            path(), maxBytes=MAX_BYTES, backupCount=KEPT, encoding="utf-8"
        )
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        handler.handle(logging.LogRecord("fieldsearch", level, "", 0, printable(text), (), None))
        handler.close()


def report(error: BaseException) -> str:
    """Log it, and return the text for a user to pass on."""
    about = f"fieldsearch {version('fieldsearch')}, Python {platform.python_version()}"
    text = f"{about}, {platform.platform()}\n{''.join(traceback.format_exception(error))}"
    for secret in filter(None, map(os.environ.get, _SECRETS)):
        text = text.replace(secret, "…")
    write(text, logging.ERROR)
    return printable(text)


def record_crashes() -> None:
    """A crash in native code leaves no chance to report, so its stack is written at once."""
    with suppress(OSError):
        (crashes := path().with_name("crashes.log")).parent.mkdir(parents=True, exist_ok=True)
        is_full = crashes.exists() and crashes.stat().st_size > MAX_BYTES
        faulthandler.enable(open(crashes, "wb" if is_full else "ab"))  # noqa: SIM115
