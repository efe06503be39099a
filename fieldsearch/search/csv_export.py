"""Results as a table."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath
from fieldsearch.base.tables import write_table
from fieldsearch.search.results import Results

_COLUMNS = (
    *("rank", "score", "id", "path", "taken_at", "latitude", "longitude", "uncertainty_m"),
    *("width", "height", "camera", "keywords", "taxon", "common_name", "licence"),
    *(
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
    ),
)
_RERANKED = ("reranker", "rerank_score", "first_rank", "first_score", "rerank_problem")


def export_csv(results: Results, path: StrPath, k: int, *, job: Job | None = None) -> int:
    """Write the best `k` results, one row each, and return how many that was."""
    job, count = job or Job(), min(k, len(results))
    job.begin("Exporting", count)
    search = {"query": results.query, "model": results.model, "index": results.index}

    criteria = [*getattr(results[0], "criteria", ())] if count else []
    columns = (*_COLUMNS, *(_RERANKED if results.reranker else ()))
    search["reranker"] = results.reranker or ""

    def rows() -> Iterator[list[object]]:
        for hit in islice(results, count):
            facts: dict[str, Any] = hit.to_json() | search
            values = [*map(facts.get, columns), *map(facts.get("criteria", {}).get, criteria)]
            yield ["; ".join(value) if isinstance(value, list) else value for value in values]
            job.advance()

    write_table(Path(path), [*columns, *criteria], rows())
    return count
