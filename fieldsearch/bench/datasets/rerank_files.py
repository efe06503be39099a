"""Reading INQUIRE-Rerank: Parquet shards that hold the photos, or a folder with a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.tables import Record, read_table
from fieldsearch.bench.datasets import benchmark
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery
from fieldsearch.store.datasets import path_key, species_of

SPLIT_NAMES = {"test": {"test"}, "val": {"val", "valid", "validation", "dev"}}
# The number of queries and of distinct photos in the published splits.
_OFFICIAL_SHAPES = {"test": (160, 15_585), "val": (40, 4000), "all": (200, 19_280)}
_OFFICIAL_CANDIDATES = 100
_REQUIRED = ("query", "relevant")
_OPTIONAL = ("query_id", "inat24_file_name", "split", *benchmark.GROUPINGS)
_ALIASES = {"query_text": "query", "label": "relevant", **benchmark.GROUPING_ALIASES}
_UNSAFE = re.compile(r'[\\:*?"<>|\x00-\x1f]|(^|/)\.')


@dataclass
class _Rows:
    """Each row with its photo's file, and for each shard the files that its rows unpack to."""

    records: list[tuple[Record, Path]] = field(default_factory=list)
    shards: dict[Path, list[Path | None]] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)


def names_split(path: str | PurePosixPath, split: str) -> bool:
    return not SPLIT_NAMES[split].isdisjoint(re.split(r"[^a-z]+", str(path).lower()))


def is_safe(name: str) -> bool:
    """Whether a path from a table or a server stays inside the folder that it is joined to."""
    return bool(name) and not name.startswith("/") and not _UNSAFE.search(name)


def read(folder: Path, split: str) -> Benchmark:
    rows = _Rows()
    for each in ("val", "test") if split == "all" else (split,):
        before = len(rows.records)
        for table in _tables(folder, each, ".csv"):
            _read_image_folder(table, each, rows)
        if len(rows.records) == before:
            _read_shards(_tables(folder, each, ".parquet"), each, rows)
        if len(rows.records) == before:
            raise InputError(
                f"{folder} has no Rerank rows for the {each} split. It needs Parquet files such as "
                "data/test-00000.parquet, or a folder such as test with photos and a metadata.csv."
            )
    files: dict[str, Path] = {}
    by_query: dict[str, list[tuple[Record, str]]] = {}
    for record, file in rows.records:
        name = record.optional("inat24_file_name") or record.optional("file_name") or file.name
        # Without iNat24's names, two splits may each have a file of this one.
        own = record.optional("inat24_file_name") or len(rows.folders) == 1
        name = path_key(name if own else file.as_posix())
        files.setdefault(name, file)
        number = record.identifier("query_id") if "query_id" in record.cells else None
        by_query.setdefault(number or benchmark.query_text(record, "query"), []).append(
            (record, name)
        )
    queries = [_query(number, records) for number, records in by_query.items()]
    official = (
        (len(queries), len(files)) == _OFFICIAL_SHAPES[split]
        and all(len(query.candidates) == _OFFICIAL_CANDIDATES for query in queries)
        and all(map(species_of, files))
    )
    labelled, notes = [query for query in queries if query.relevant], []
    if not labelled:
        raise InputError(f"No row in {folder} is marked relevant. Write 1 in that column.")
    if bare := len(queries) - len(labelled):
        notes.append(f"Left out for having no relevant candidate: {bare:,} of the queries.")
    unpack = partial(_unpack, rows.shards) if rows.shards else None
    folders = list(dict.fromkeys(rows.folders))
    return Benchmark(folder, labelled, official, folders, notes, files, unpack)


def read_metadata_table(table: Path) -> list[Record]:
    aliases = {**_ALIASES, "image": "file_name", "image_path": "file_name"}
    return read_table(table, ["file_name", *_REQUIRED], _OPTIONAL, aliases)


def file_name_in(record: Record) -> str:
    name = record.required("file_name").replace("\\", "/").removeprefix("./")
    if not is_safe(name):
        raise record.error(f"file_name is {name}", "Give a path inside the table's own folder.")
    return name


def _tables(folder: Path, split: str, suffix: str) -> list[Path]:
    """The files that name this split, or else those that name none and may hold it."""
    pattern = "[mM][eE][tT][aA][dD][aA][tT][aA].[cC][sS][vV]" if suffix == ".csv" else f"*{suffix}"
    found = {
        path: PurePosixPath(path.relative_to(folder).as_posix())
        for depth in range(3)
        for path in sorted(folder.glob("*/" * depth + pattern))
        if not path.name.startswith(".")
    }
    if named := [path for path, name in found.items() if names_split(name, split)]:
        return named
    other = "val" if split == "test" else "test"
    if folder.name.lower() in SPLIT_NAMES[other]:
        return []
    return [path for path, name in found.items() if not names_split(name, other)]


def is_of_split(record: Record, split: str) -> bool:
    """One table may hold both splits, told apart by a column or by each file's top folder."""
    label = record.optional("split") or record.text("file_name").replace("\\", "/").split("/")[0]
    return label.lower() not in SPLIT_NAMES["val" if split == "test" else "test"]


def _read_image_folder(table: Path, split: str, rows: _Rows) -> None:
    records = [record for record in read_metadata_table(table) if is_of_split(record, split)]
    rows.records += [(record, table.parent / file_name_in(record)) for record in records]
    tops = {file_name_in(record).split("/")[0] for record in records}
    alone = len(tops) == 1 and (table.parent / min(tops)).is_dir()
    rows.folders.append(table.parent / min(tops) if alone else table.parent)


def _read_shards(shards: Sequence[Path], split: str, rows: _Rows) -> None:
    stamp = benchmark.fingerprint((str(s), s.stat().st_size, s.stat().st_mtime_ns) for s in shards)
    folder = benchmark.downloads_folder() / "unpacked" / f"rerank-{split}-{stamp}"
    rows.folders.append(folder)
    for number, shard in enumerate(shards):
        columns = _columns(shard)
        del columns["image"]
        files = rows.shards.setdefault(shard, [])
        for line, row in enumerate(_shard_rows(shard, list(columns.values()))):
            cells = {name: _cell(row[column]) for name, column in columns.items()}
            record = Record(str(shard), line + 1, cells)
            files += [None] * (line + 1 - len(files))
            if is_of_split(record, split):
                # Under iNat24's own path, a photo joins the collection's vector for it.
                name = path_key(record.text("inat24_file_name"))
                name = name if is_safe(name) else f"{split}-{number}-{line}"
                files[line] = file = folder / f"{name}.jpg"
                rows.records.append((record, file))


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip()


def _open(shard: Path) -> Any:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.ParquetFile(shard, buffer_size=1 << 20)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InputError(f"{shard} is damaged or is not Parquet. Download it again.") from None


def _columns(shard: Path) -> dict[str, str]:
    """The shard's own spelling of each column that we read."""
    with _open(shard) as file:
        spelled = {name.strip().lower(): name for name in file.schema_arrow.names}
    columns = {name: spelled[alias] for alias, name in _ALIASES.items() if alias in spelled}
    columns |= {n: spelled[n] for n in ("image", *_REQUIRED, *_OPTIONAL) if n in spelled}
    if lacking := [name for name in ("image", *_REQUIRED) if name not in columns]:
        raise InputError(
            f"{shard} has no column {', '.join(lacking)}. Rerank needs image, query and relevant."
        )
    return columns


def _shard_rows(shard: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    import pyarrow

    try:
        with _open(shard) as file:
            for batch in file.iter_batches(100, columns=columns):
                yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError):
        raise InputError(f"{shard} is damaged. Download it again.") from None


def _query(number: str, rows: list[tuple[Record, str]]) -> BenchQuery:
    first, labels = rows[0][0], dict[str, bool]()
    text = benchmark.query_text(first, "query")
    for record, name in rows:
        if benchmark.query_text(record, "query") != text:
            raise record.error(f"query_id {number} has another text above", "Give each its own id.")
        if labels.setdefault(name, record.flag("relevant")) != record.flag("relevant"):
            raise record.error("this photo has the other label above", "Remove one of the rows.")
    relevant = frozenset(name for name, label in labels.items() if label)
    return BenchQuery(number, text, benchmark.groups_of(first), relevant, tuple(labels))


def _unpack(shards: dict[Path, list[Path | None]], job: Job) -> None:
    """Write each photo as a file, once, so that it can be indexed and shown like any other."""
    waiting = {s: files for s, files in shards.items() if any(f and not f.exists() for f in files)}
    needed = sum(shard.stat().st_size for shard in waiting)
    require_space(benchmark.downloads_folder(), needed, "Unpacking the Rerank photos")
    if waiting:
        job.begin("Unpacking the Rerank photos", sum(map(len, waiting.values())))
    for shard, files in waiting.items():
        column = _columns(shard)["image"]
        for line, (row, file) in enumerate(zip(_shard_rows(shard, [column]), files, strict=True)):
            if file and not file.exists():
                content = _content(row[column], shard, line)
                file.parent.mkdir(parents=True, exist_ok=True)
                (scratch := file.with_name("._partial")).write_bytes(content)
                scratch.replace(file)
            job.advance()


def _content(image: Any, shard: Path, line: int) -> bytes:
    """The column holds bytes, a path beside the shard, or a struct of the two."""
    content, name = (image.get("bytes"), image.get("path")) if type(image) is dict else (image,) * 2
    if isinstance(content, bytes):
        return content
    if isinstance(name, str) and is_safe(name):
        for folder in shard.parents[:2]:
            if (folder / name).is_file():
                return (folder / name).read_bytes()
    raise InputError(f"{shard}, row {line + 1}, holds no photo. Download the data set again.")
