"""Ways in which a collection's files come to harm, and reading what is left."""

import shutil
import subprocess
import sys

from fieldsearch import Collection
from fieldsearch.review import Study

JUDGED = {"red0.jpg": "yes", "red1.jpg": "unsure", "blue0.jpg": "no"}


def verdicts_by_name(folder, study="s"):
    with Collection(folder, create=False) as collection:
        verdicts = Study(collection, study).verdicts()
        return {collection.photo(n).path.name: said.verdict for n, said in verdicts.items()}


def spoil(path, how):
    data = path.read_bytes()
    if how == "deleted":
        path.unlink()
        return
    spoilt = {
        "emptied": b"",
        "cut": data[: len(data) // 2],
        "zeroed": bytes(len(data)),
        "rotten": data[:-8192] + b"\x07" * 8192,
    }
    path.write_bytes(spoilt[how])


def crash_after(path, *statements):
    """Run SQL in a process that then dies, and so leaves its log behind."""
    script = (
        "import os, sqlite3, sys\n"
        "db = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        "for statement in sys.argv[2:]: db.execute(statement)\n"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-S", "-c", script, path, *statements], check=True)


def as_after_a_crash(folder, destination):
    """Copy a collection that this process has open, logs and all."""
    return shutil.copytree(folder, destination, ignore=shutil.ignore_patterns("*-shm", "*.part*"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
