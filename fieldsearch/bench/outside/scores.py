"""Scoring a model that we cannot run, from a table of query, image and score."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import Record, read_table
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery, NameMatcher, query_text
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.rankers import Answer, ScoredPhoto
from fieldsearch.store.datasets import path_key

# Other headings that a table may use, each with the column that it stands for.
_ALIASES = {
    "query": "query_text",
    "text": "query_text",
    "image_path": "image",
    "file_name": "image",
    "inat24_file_name": "image",
    "path": "image",
    "file": "image",
    "photo": "image",
    "similarity": "score",
    "probability": "score",
    "prediction": "score",
    "pred": "score",
}
_QUERY_COLUMNS = ("query_id", "query_text")
# A score as a spreadsheet may write it: 0.73, 0,73, 7.3e-1 or 73 %.
_NUMBER = re.compile(r"(?P<number>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(?P<percent>%?)")


class OutsideScores:
    """A table of scores, of which the higher is the better match.

    Attributes:
        photos: The names of all photos that it scores.
        found: Those of them that the benchmark's labels name.
        notes: Sentences for the user about rows that fit no query, and queries with no row.

    Raises:
        InputError: The table cannot be read, or scores none of the labelled photos.
    """

    def __init__(self, path: Path, benchmark: Benchmark) -> None:
        # By query's id, and then by photo's name.
        self._scores: dict[str, dict[str, float]] = {query.id: {} for query in benchmark.queries}
        other_queries = self._read(path, benchmark)
        self.photos = {name for scores in self._scores.values() for name in scores}
        self.found = self.photos & benchmark.names
        if not self.found:
            raise InputError(
                f"{path} scores none of the labelled photos, such as {min(benchmark.names)}, for "
                "a query of this split. Use the queries' own ids or texts, and the labels' paths."
            )
        self.notes = []
        if other_queries:
            self.notes.append(
                f"Rows for queries that this split lacks were left out: {len(other_queries):,}, "
                f"such as “{other_queries[0]}”."
            )
        without_rows = [query_id for query_id, scores in self._scores.items() if not scores]
        if without_rows:
            self.notes.append(
                f"Queries with no row in the table: {len(without_rows):,}, such as query_id "
                f"{without_rows[0]}."
            )

    def answers(self, queries: Sequence[BenchQuery], pool: Pool) -> Iterator[list[Answer]]:
        """Yield all the queries' answers as one batch. A candidate without a score comes last."""
        answers = []
        for query in queries:
            scores = self._scores[query.id]
            lowest = min(scores.values(), default=0)
            # Taking away 1 alone would be lost in rounding if the scores are huge.
            below_all = lowest - abs(lowest) - 1
            photos = [
                ScoredPhoto(pool.id_of(name), name, scores.get(name, below_all))
                for name in query.candidates or sorted(scores)
            ]
            if query.candidates:
                unscored = sum(name not in scores for name in query.candidates)
            else:
                # Fullrank has no candidates to count, so a query with no rows counts as one.
                unscored = 0 if scores else 1
            answers.append(Answer(query, photos, unscored=unscored))
        yield answers

    def _read(self, path: Path, benchmark: Benchmark) -> list[str]:
        """Take in the scores, and return the query of each row that fits none of ours."""
        ids_by_text: dict[str, list[str]] = {}
        for query in benchmark.queries:
            ids_by_text.setdefault(_folded(query.text), []).append(query.id)
        matcher = NameMatcher(benchmark.names)
        other_queries = []
        records = read_table(
            path, ["image", "score"], _QUERY_COLUMNS, _ALIASES, any_of=_QUERY_COLUMNS
        )
        for record in records:
            column = "query_id" if "query_id" in record.cells else "query_text"
            if column not in record.cells:
                raise InputError(f"{path} has no column named query or query_id. Add one.")
            text = query_text(record, column)
            key = path_key(record.required("image"))
            query_ids = ids_by_text.get(_folded(text)) or [record.identifier(column)]
            if query_ids[0] not in self._scores:
                other_queries.append(text)
                continue
            name = matcher.match(key) or key
            score = _parse_score(record)
            for query_id in query_ids:
                first_score = self._scores[query_id].setdefault(name, score)
                if first_score != score:
                    raise record.error("this query and image have another score too", "Keep one.")
        return other_queries


def _folded(text: str) -> str:
    """Return a query's text in a form that ignores case and a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def _parse_score(record: Record) -> float:
    """Read a row's score as a finite number, or raise an error that names the row."""
    written = unicodedata.normalize("NFKC", record.required("score")).lower().replace("−", "-")
    match = _NUMBER.fullmatch(written)
    if match:
        value = float(match["number"].replace(",", "."))
        if math.isfinite(value):
            return value / 100 if match["percent"] else value
    raise record.error(f"score is “{written[:40]}”", "Write a plain number, such as 0.73.")
