"""Scoring a model that we cannot run, from a table of query, image and score."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import Record, read_table
from fieldsearch.bench.datasets import benchmark as data
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery, Names
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.rankers import Answer, Ranked
from fieldsearch.store.datasets import path_key

_ALIASES = {
    **dict.fromkeys(("query", "text"), "query_text"),
    **dict.fromkeys(
        ("image_path", "file_name", "inat24_file_name", "path", "file", "photo"), "image"
    ),
    **dict.fromkeys(("similarity", "probability", "prediction", "pred"), "score"),
}
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(%?)")


class OutsideScores:
    """A higher score is a better match. `notes` tell of rows that could not be used."""

    def __init__(self, path: Path, benchmark: Benchmark) -> None:
        self._scores: dict[str, dict[str, float]] = {query.id: {} for query in benchmark.queries}
        by_text: dict[str, list[str]] = {}
        for query in benchmark.queries:
            by_text.setdefault(_folded(query.text), []).append(query.id)
        names, strays, any_of = Names(benchmark.names), [], ("query_id", "query_text")
        for record in read_table(path, ["image", "score"], any_of, _ALIASES, any_of=any_of):
            column = "query_id" if "query_id" in record.cells else "query_text"
            if column not in record.cells:
                raise InputError(f"{path} has no column named query or query_id. Add one.")
            text, key = data.query_text(record, column), path_key(record.required("image"))
            ids = by_text.get(_folded(text)) or [record.identifier(column)]
            if ids[0] not in self._scores:
                strays.append(text)
                continue
            score = _score(record)
            for number in ids:
                if self._scores[number].setdefault(names.match(key) or key, score) != score:
                    raise record.error("this query and image have another score too", "Keep one.")
        self.photos = {name for scores in self._scores.values() for name in scores}
        self.found = self.photos & benchmark.names
        if not self.found:
            raise InputError(
                f"{path} scores none of the labelled photos, such as {min(benchmark.names)}, for "
                "a query of this split. Use the queries' own ids or texts, and the labels' paths."
            )
        self.notes = []
        if strays:
            self.notes.append(
                f"Rows for queries that this split lacks were left out: {len(strays):,}, such as "
                f"“{strays[0]}”."
            )
        if bare := [number for number, scores in self._scores.items() if not scores]:
            self.notes.append(
                f"Queries with no row in the table: {len(bare):,}, such as query_id {bare[0]}."
            )

    def answers(self, queries: Sequence[BenchQuery], pool: Pool) -> Iterator[list[Answer]]:
        """A candidate without a score comes last."""
        answers = []
        for query in queries:
            given = self._scores[query.id]
            lowest = min(given.values(), default=0)
            ranked = [
                Ranked(pool.id_of(name), name, given.get(name, lowest - abs(lowest) - 1))
                for name in query.candidates or sorted(given)
            ]
            unscored = sum(name not in given for name in query.candidates) or int(not given)
            answers.append(Answer(query, ranked, unscored=unscored))
        yield answers


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def _score(record: Record) -> float:
    written = unicodedata.normalize("NFKC", record.required("score")).lower().replace("−", "-")
    found = _NUMBER.fullmatch(written)
    if not found or not math.isfinite(value := float(found[1].replace(",", "."))):
        raise record.error(f"score is “{written[:40]}”", "Write a plain number, such as 0.73.")
    return value / 100 if found[2] else value
