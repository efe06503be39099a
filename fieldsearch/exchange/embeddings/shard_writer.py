"""Writing a space's vectors in the clip-retrieval layout, which `shard_reader` reads."""

from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.disk import building, require_space
from fieldsearch.base.jobs import Job
from fieldsearch.base.wording import printable
from fieldsearch.exchange.embeddings.shard_reader import BLOCK_ROWS, PICTURE_COLUMN
from fieldsearch.store.database import Database
from fieldsearch.store.inventory import named_photos, pictures
from fieldsearch.store.vectors import Snapshot, Space

SHARD_ROWS = 1_000_000
_BYTES_A_VALUE = 2
_METADATA_BYTES_A_ROW = 140


def write(space: Space, snapshot: Snapshot, folder: Path, relative: bool, job: Job) -> int:
    """Write one row for each photo to a new folder, and return their number.

    A photo whose file's name another photo has taken has no path, and so no row.

    Args:
        space: The model's vectors.
        snapshot: Those of them to write.
        folder: A new or empty folder.
        relative: Whether paths begin with the name of the added folder.
        job: For progress and cancelling.
    """
    db = space.store.db
    ids = snapshot.ids()
    ids = ids[~np.isin(ids, named_photos.photos_that_lost_their_name(db))]
    row_bytes = _BYTES_A_VALUE * space.dimension + _METADATA_BYTES_A_ROW
    require_space(folder, len(ids) * row_bytes, "Exporting the embeddings")
    shards = [ids[first : first + SHARD_ROWS] for first in range(0, len(ids), SHARD_ROWS)]
    digits = len(str(len(shards)))
    with building(folder) as scratch:
        job.begin("Exporting the embeddings", len(ids))
        (scratch / "img_emb").mkdir()
        (scratch / "metadata").mkdir()
        for number, shard in enumerate(shards):
            name = str(number).zfill(digits)
            _write_metadata(
                scratch / "metadata" / f"metadata_{name}.parquet", db, shard, relative, job
            )
            _write_vectors(scratch / "img_emb" / f"img_emb_{name}.npy", snapshot, shard, job)
    return len(ids)


def _write_vectors(path: Path, snapshot: Snapshot, ids: Array, job: Job) -> None:
    header = {"descr": "<f2", "fortran_order": False, "shape": (len(ids), snapshot.dimension)}
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, len(ids), BLOCK_ROWS):
            file.write(snapshot.vectors_of(ids[first : first + BLOCK_ROWS]).tobytes())
            job.check()


def _write_metadata(path: Path, db: Database, ids: Array, relative: bool, job: Job) -> None:
    import pyarrow.parquet

    schema = pyarrow.schema(
        [
            ("image_path", pyarrow.string()),
            ("photo_id", pyarrow.int64()),
            (PICTURE_COLUMN, pyarrow.string()),
        ]
    )
    with open(path, "wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as parquet:
        for first in range(0, len(ids), BLOCK_ROWS):
            records = _records(db, ids[first : first + BLOCK_ROWS].tolist(), relative)
            parquet.write_table(pyarrow.Table.from_pylist(records, schema))
            job.advance(len(records))


def _records(db: Database, ids: list[int], relative: bool) -> list[dict[str, Any]]:
    """A photo goes by its data set's own path if it has one, and otherwise by its file's."""
    shots = pictures.shots(db, ids)
    unnamed = [photo_id for photo_id in ids if shots[photo_id].dataset_path is None]
    file_paths = named_photos.paths_of(db, unnamed, relative=relative)
    records = []
    for photo_id in ids:
        shot = shots[photo_id]
        if photo_id in file_paths:
            path = printable(file_paths[photo_id].as_posix())
        else:
            path = shot.dataset_path or f"photo {photo_id}"
        digest = shot.picture or shot.expected_picture
        records.append(
            {
                "image_path": path,
                "photo_id": photo_id,
                PICTURE_COLUMN: digest.hex() if digest else None,
            }
        )
    return records
