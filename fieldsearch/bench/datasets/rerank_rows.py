"""The rows of INQUIRE-Rerank, which are the same whether they come in Parquet or in a table."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fieldsearch.base.tables import Record
from fieldsearch.bench.datasets import benchmark

SPLIT_NAMES = {"test": {"test"}, "val": {"val", "valid", "validation", "dev"}}
REQUIRED_COLUMNS = ("query", "relevant")
OPTIONAL_COLUMNS = ("query_id", "inat24_file_name", "split", *benchmark.GROUPINGS)
ALIASES = {"query_text": "query", "label": "relevant", **benchmark.GROUPING_ALIASES}
# Characters that Windows forbids, and any name that starts with a dot, such as "..".
_UNSAFE = re.compile(r'[\\:*?"<>|\x00-\x1f]|(^|/)\.')


class CandidateRow(NamedTuple):
    """A query's candidate, and the file that holds its photo or will hold it once unpacked."""

    record: Record
    file: Path


def names_split(path: str | PurePosixPath, split: str) -> bool:
    """Return whether any word of a path is a name for this split."""
    return not SPLIT_NAMES[split].isdisjoint(re.split(r"[^a-z]+", str(path).lower()))


def is_safe(name: str) -> bool:
    """Return whether a path from a table or a server stays inside the folder it is joined to."""
    return bool(name) and not name.startswith("/") and not _UNSAFE.search(name)


def is_of_split(record: Record, split: str) -> bool:
    """Return whether a row is of this split, unless a column or its top folder names the other."""
    top_folder = record.text("file_name").replace("\\", "/").split("/")[0]
    label = record.optional("split") or top_folder
    return label.lower() not in SPLIT_NAMES[benchmark.other_split(split)]
