"""The memory, the time and the longest write lock of importing a table of labels.

python -m benchmarks.label_import WORK [--photos 500000] [--baseline CHECKOUT]

With `--baseline`, another checkout of fieldsearch imports the same table in the same run. The
photos are rows of the database without files, as an import decodes none.
"""

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import datetime, timedelta
from pathlib import Path

import psutil

PHOTOS_PER_CAMERA = 2000
SPECIES = ("empty", "Vulpes vulpes", "Meles meles", "Capreolus capreolus", "human")
POLL_SECONDS = 0.02
CREATE = "import sys, fieldsearch; fieldsearch.Collection(sys.argv[1]).close()"
IMPORT = """
import sys, fieldsearch
report = fieldsearch.Collection(sys.argv[1]).import_labels(sys.argv[2])
assert report.photos == int(sys.argv[3]), report.describe()
"""


def folder_of(number: int) -> str:
    return f"cam{number // PHOTOS_PER_CAMERA:03}"


def name_of(number: int) -> str:
    return f"IMG_{number % PHOTOS_PER_CAMERA:04}.JPG"


def time_of(number: int) -> str:
    return (datetime(2023, 1, 1) + timedelta(seconds=61 * number)).isoformat()


def write_table(path: Path, photos: int) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write("file,site,date,species,keywords\n")
        for number in range(photos):
            folder = folder_of(number)
            species = SPECIES[number % len(SPECIES)]
            file.write(f"{folder}/{name_of(number)},{folder},{time_of(number)},{species},night\n")


def enter_photos(database: Path, root: Path, photos: int) -> None:
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("INSERT INTO roots (id, path, volume) VALUES (1, ?, '')", [os.fsencode(root)])
        db.executemany(
            "INSERT INTO folders (id, root_id, path) VALUES (?, 1, ?)",
            ((first, folder_of(first).encode()) for first in range(0, photos, PHOTOS_PER_CAMERA)),
        )
        db.executemany(
            "INSERT INTO photos (id, taken_at, camera_time, picture) "
            "VALUES (?1, ?2, ?2, randomblob(16))",
            ((number + 1, time_of(number)) for number in range(photos)),
        )
        db.executemany(
            "INSERT INTO files (folder_id, name, size, mtime_ns, photo_id, state) "
            "VALUES (?, ?, 1, 1, ?, 'indexed')",
            (
                (number - number % PHOTOS_PER_CAMERA, name_of(number).encode(), number + 1)
                for number in range(photos)
            ),
        )


def is_locked(db: sqlite3.Connection) -> bool:
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        return True
    db.rollback()
    return False


def measure(checkout: Path, collection: Path, table: Path, photos: int) -> dict[str, float]:
    """Import in a process of its own, while this one keeps asking for the write lock."""
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    python = [sys.executable, "-P", "-c"]
    shutil.rmtree(collection, ignore_errors=True)
    subprocess.run([*python, CREATE, collection], env=environment, check=True)
    enter_photos(collection / "collection.db", table.with_name("photos"), photos)

    started = last_free = time.perf_counter()
    longest_lock = peak_bytes = processor_seconds = 0.0
    importer = psutil.Popen([*python, IMPORT, collection, table, str(photos)], env=environment)
    with closing(sqlite3.connect(collection / "collection.db", timeout=0)) as db:
        while importer.poll() is None:
            if is_locked(db):
                longest_lock = max(longest_lock, time.perf_counter() - last_free)
            else:
                last_free = time.perf_counter()
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, importer.memory_info().rss)
                used = importer.cpu_times()
                processor_seconds = used.user + used.system
            time.sleep(POLL_SECONDS)
    if importer.returncode:
        raise SystemExit(f"The import with {checkout} failed.")
    return {
        "peak MB": round(peak_bytes / 1e6),
        "processor seconds": round(processor_seconds, 1),
        "seconds": round(time.perf_counter() - started, 1),
        "longest lock seconds": round(longest_lock, 2),
    }


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("work", type=Path, help="a scratch folder")
    arguments.add_argument("--photos", type=int, default=500_000)
    arguments.add_argument("--baseline", type=Path, help="a checkout to compare with")
    options = arguments.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    table = work / "labels.csv"
    write_table(table, options.photos)

    ours = measure(Path(__file__).resolve().parents[1], work / "ours", table, options.photos)
    results = {"ours": ours}
    if options.baseline:
        baseline = measure(options.baseline.resolve(), work / "baseline", table, options.photos)
        results["baseline"] = baseline
        results["ratio"] = {name: round(ours[name] / baseline[name], 2) for name in ours}
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
