"""A refresh of unchanged files, beside a bare walk that stats each of them.

python -m benchmarks.refresh WORK [--files 100000] [--folders 200]

A refresh opens no unchanged file, so the files are stubs, entered as indexed with random vectors.
"""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.meters import parser, seconds
from fieldsearch import Collection, Job
from fieldsearch.base.arrays import narrow, unit
from fieldsearch.ingest import drives, scanner
from fieldsearch.search.engine import SearchEngine


def make(collection: Collection, root: Path, files: int, folders: int) -> None:
    """Write stub files, and enter them in the collection as indexed."""
    for number in range(files):
        folder = root / f"site{number % folders // 10}" / f"card{number % folders}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"IMG_{number:06}.JPG").write_bytes(b"stub")
    store = collection.engine.store
    db = store.db
    space = collection.engine.searcher().space
    scanner.scan(db, drives.root_for(store, root), root, Job())
    vectors = narrow(unit(np.random.default_rng(0).normal(size=(files, space.dimension))))
    with space.writer() as writer, writer.appending(vectors, "fp32") as photo_ids:
        db.run("INSERT INTO photos (id) SELECT id FROM files")
        db.run("UPDATE files SET photo_id = id, state = 'indexed'")
        photo_ids += db.column("SELECT id FROM photos")


def bare_walk(root: Path) -> None:
    """Stat every file, which is the least that a refresh could do."""
    for folder, _, names in os.walk(root):
        for name in names:
            os.stat(os.path.join(folder, name))


def main() -> None:
    """Print the median times and their ratio as JSON."""
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a scratch folder")
    arguments.add_argument("--files", type=int, default=100_000)
    arguments.add_argument("--folders", type=int, default=200)
    options = arguments.parse_args()
    root = options.work.resolve() / "photos"
    # The search indexes have nothing to do in such a refresh, once they have been built.
    SearchEngine.update_indexes = lambda self, _, job, **__: self.selector.columns.current(job)

    def refresh() -> None:
        with Collection(options.work / "collection") as collection:
            assert collection.refresh().unchanged == options.files

    if not root.exists():
        with Collection(options.work / "collection") as collection:
            make(collection, root, options.files, options.folders)
    pairs = [(seconds(partial(bare_walk, root)), seconds(refresh)) for _ in range(8)]
    walk, ours = np.median(pairs[1:], axis=0)
    print(json.dumps({"walk seconds": walk, "refresh seconds": ours, "ratio": ours / walk}))


if __name__ == "__main__":
    main()
