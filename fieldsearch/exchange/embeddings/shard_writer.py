"""Writing a space's vectors in the clip-retrieval layout, which `shards` reads."""

from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.disk import building, require_space
from fieldsearch.base.jobs import Job
from fieldsearch.base.wording import printable
from fieldsearch.exchange.embeddings.shard_reader import BLOCK_ROWS
from fieldsearch.store import files
from fieldsearch.store.database import LISTED, Database, listed
from fieldsearch.store.vectors import Snapshot, Space

SHARD_ROWS = 1_000_000


def write(space: Space, snapshot: Snapshot, folder: Path, relative: bool, job: Job) -> int:
    """One row a photo. One whose file's name another photo has taken has no path, and no row."""
    import pyarrow.parquet

    db = space.store.db
    nameless = db.column(  # The first condition lets SQLite use its partial index.
        "SELECT photo_id FROM files WHERE state != 'indexed' AND state = 'replaced' AND NOT EXISTS "
        "(SELECT 1 FROM files o WHERE o.photo_id = files.photo_id AND o.state != 'replaced')"
    )
    rows = np.flatnonzero(snapshot.live & ~np.isin(snapshot.photo_ids, nameless))
    require_space(folder, len(rows) * (2 * space.dimension + 100), "Exporting the embeddings")
    starts = range(0, len(rows), SHARD_ROWS)
    schema = pyarrow.schema([("image_path", pyarrow.string()), ("photo_id", pyarrow.int64())])
    with building(folder) as scratch:
        job.begin("Exporting the embeddings", len(rows))
        for part in ("img_emb", "metadata"):
            (scratch / part).mkdir()
        for number, start in enumerate(starts):
            shard, name = rows[start : start + SHARD_ROWS], f"{number:0{len(str(len(starts)))}}"
            header = {
                "descr": "<f2",
                "fortran_order": False,
                "shape": (len(shard), space.dimension),
            }
            with (
                open(scratch / "img_emb" / f"img_emb_{name}.npy", "wb") as vectors,
                open(scratch / "metadata" / f"metadata_{name}.parquet", "wb") as file,
                pyarrow.parquet.ParquetWriter(file, schema) as metadata,
            ):
                np.lib.format.write_array_header_1_0(vectors, header)
                for first in range(0, len(shard), BLOCK_ROWS):
                    ids = snapshot.photo_ids[block := shard[first : first + BLOCK_ROWS]]
                    vectors.write(snapshot.take(block).tobytes())
                    metadata.write_table(
                        pyarrow.table([_paths(db, ids, relative), ids.tolist()], schema=schema)
                    )
                    job.advance(len(block))
    return len(rows)


def _paths(db: Database, photo_ids: Array, relative: bool) -> list[str]:
    """A data set's own path, if it has one. A relative one begins with the added folder."""
    ids = photo_ids.tolist()
    paths = db.mapping(f"SELECT id, dataset_path FROM photos WHERE id IN {LISTED}", listed(ids))
    for number, root, *rest in db.rows(
        f"SELECT f.photo_id, r.path, d.path, f.name FROM files f {files.PLACES} "
        f"WHERE f.photo_id IN {LISTED} AND f.state != 'replaced' "
        "ORDER BY f.state = 'indexed', f.id DESC",
        listed(number for number, path in paths.items() if path is None),
    ):
        path = files.full_path(root, *rest)
        above = Path(files.unpack(root)).parent
        paths[number] = printable((path.relative_to(above) if relative else path).as_posix())
    return [paths[number] or f"photo {number}" for number in ids]
