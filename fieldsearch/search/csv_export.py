"""Results as a table, and the column by which any exported table says that it is partial."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.disk import require_exportable
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.base.tables import write_table
from fieldsearch.search.results import Results

_COLUMNS = (
    "rank",
    "score",
    "id",
    "path",
    "taken_at",
    "latitude",
    "longitude",
    "uncertainty_m",
    "width",
    "height",
    "camera",
    "keywords",
    "taxon",
    "common_name",
    "licence",
    "rights_holder",
    "inat_id",
    "offline",
    "site",
    "species",
    "subjects",
    "group_size",
    "query",
    "model",
    "index",
)
_RERANKED_COLUMNS = ("reranker", "rerank_score", "first_rank", "first_score", "rerank_problem")
# These follow all others, so that the earlier columns keep their places.
_LATER_COLUMNS = ("time_source", "kind", "duration_s", "animal_score", "at_s")
_BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")


def export_csv(results: Results, path: StrPath, k: int, *, job: Job | None = None) -> int:
    """Write the best results to a CSV, one row each.

    Args:
        results: From `Collection.search` or `Collection.refine`.
        path: A new file, or an earlier export.
        k: How many results to write.
        job: For progress and cancelling.

    Returns:
        The number of rows. Their `coverage` says if some photos were not indexed yet.

    Raises:
        InputError: Writing to `path` would replace something that is not an export.
    """
    target = require_exportable(path, columns=_COLUMNS, imported=results.imported_files())
    job = job or Job()
    count = max(0, min(k, len(results)))
    job.begin("Exporting", count)
    columns = (*_COLUMNS, *_RERANKED_COLUMNS) if results.reranker else _COLUMNS
    criteria = list(results[0].to_json().get("criteria") or ()) if count else []
    search = {
        "query": results.query,
        "model": results.model,
        "index": results.index,
        "reranker": results.reranker,
    }

    def rows() -> Iterator[list[object]]:
        for hit in islice(results, count):
            facts: dict[str, Any] = hit.to_json() | search
            scores = facts.get("criteria") or {}
            row = [_cell(facts.get(column)) for column in columns]
            row += [scores.get(criterion) for criterion in criteria]
            box = hit.box or (None, None, None, None)
            yield [*row, *(facts.get(column) for column in _LATER_COLUMNS), *box]
            job.advance()

    header = [*columns, *criteria, *_LATER_COLUMNS, *_BOX_COLUMNS]
    write_with_coverage(target, header, rows(), results.coverage.waiting)
    return count


def describe_coverage(not_indexed: int) -> str:
    """Return "complete", or a phrase that begins with "partial" and counts the photos lacking."""
    if not not_indexed:
        return "complete"
    return f"partial: {wording.count(not_indexed, 'photo')} not indexed yet"


def write_with_coverage(
    path: StrPath, header: Sequence[str], rows: Iterable[Sequence[object]], not_indexed: int
) -> None:
    """Write a table with a last column, `coverage`, that says whether indexing had finished.

    A comment line would say it once, but would break R's `read.csv`. A partial table with no rows
    says it in one more heading.
    """
    coverage = describe_coverage(not_indexed)
    header = [*header, "coverage"]
    remaining = iter(rows)
    first_rows = list(islice(remaining, 1))
    if not_indexed and not first_rows:
        header.append(coverage)
    write_table(absolute(path), header, ((*row, coverage) for row in chain(first_rows, remaining)))


def _cell(value: object) -> object:
    return "; ".join(value) if isinstance(value, list) else value
