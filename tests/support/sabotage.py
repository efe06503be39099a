"""A decoder that crashes or hangs on certain names. Helper processes import it from here."""

import os
import signal
import time

from fieldsearch.ingest import file_reader


def examine(path, *arguments):
    if "crash" in path.name:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    if "hang" in path.name:
        time.sleep(1000)
    return file_reader.examine(path, *arguments)
