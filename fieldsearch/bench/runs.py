"""Benchmark runs, saved in the collection query by query, summed up and exported."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fieldsearch.base.disk import replacing
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.locations import StrPath
from fieldsearch.base.tables import write_table
from fieldsearch.bench import metrics
from fieldsearch.bench.datasets.benchmark import GROUPINGS
from fieldsearch.bench.metrics import Scores
from fieldsearch.bench.settings import Settings
from fieldsearch.bench.statistics import bootstrap_interval
from fieldsearch.collection import Collection
from fieldsearch.store.database import Database

# What each row of an exported table repeats about its run.
_RUN_COLUMNS = ("run", "task", "split", "model", "index", "uses_metadata", "official", "data")


@dataclass(frozen=True)
class RankedPhoto:
    """A photo in or missing from a query's results. `photo_id` is 0 outside the collection."""

    photo_id: int
    name: str | None
    relevant: bool
    rank: int | None = None
    score: float | None = None
    # The Rerank set's own copy, for a photo that the collection has only a vector of.
    file: str | None = None


@dataclass(frozen=True)
class QueryResult:
    id: str
    text: str
    groups: dict[str, str]
    scores: Scores
    relevant: int
    # The best 50, and the relevant photos that are not among them.
    top: list[RankedPhoto]
    missed: list[RankedPhoto]
    index_recall: float | None
    taxa: list[str]
    unscored: int = 0
    from_text: int = 0

    @property
    def hits(self) -> int:
        return sum(entry.relevant for entry in self.top)

    def to_json(self) -> dict[str, Any]:
        facts = {"query_id": self.id, "query_text": self.text, **self.scores.shown()}
        facts |= {"relevant": self.relevant, "hits_in_top_50": self.hits}
        facts |= {name: self.groups.get(name) for name in GROUPINGS}
        return facts | {"index_recall": self.index_recall, "taxa": "; ".join(self.taxa) or None}


@dataclass(frozen=True)
class Run:
    """`record` holds the settings, recipe, data and coverage. A listed run has no `results`."""

    id: int
    finished: bool
    record: dict[str, Any]
    results: list[QueryResult]

    @property
    def settings(self) -> Settings:
        return Settings(**self.record["settings"])

    @property
    def method(self) -> str:
        settings = self.settings
        index = "" if settings.index == "exact" else f", {settings.index} index"
        metadata = " + taxon filter (uses metadata)" if settings.taxon_filter else ""
        second = ""
        if rerank := settings.rerank:
            protocol = f"blend {rerank.weight:g}" if rerank.weight else "unblended, as in the paper"
            second = f" top {rerank.depth} → {rerank.server_model or rerank.using} ({protocol})"
        return f"{settings.model}{index}{metadata}{second}"

    @property
    def title(self) -> str:
        settings = self.settings
        data = Path(settings.data).name if settings.data else "INQUIRE"
        return f"{settings.task.capitalize()} · {data} · {settings.split} · {self.method}"

    @property
    def ap_name(self) -> str:
        """Rerank is scored over all of a query's candidates, whatever the website calls it."""
        return "AP@50" if self.settings.task == "fullrank" else "AP"

    @property
    def official(self) -> bool:
        """Whether the score may be ranked beside the published ones."""
        return bool(self.record.get("official"))

    @property
    def remarks(self) -> list[str]:
        """What a reader has to know beside the score."""
        lines = [self.record["standing"], *self.record["notes"]]
        if (recall := self.summary["index_recall"]) is not None:
            lines.append(f"The index recalled {recall:.3f} of the exact top 50.")
        if unscored := sum(result.unscored for result in self.results):
            fate = "came last" if self.settings.scores else "kept their first-stage place"
            lines.append(f"Photos that got no score, and so {fate}: {unscored:,}.")
        if plain := sum(result.from_text for result in self.results):
            lines.append(f"Photos scored only 1 or 0, for want of log-probabilities: {plain:,}.")
        precisions = self.record.get("vector_precisions", {})
        if set(precisions) - {self.settings.precision}:
            counts = ", ".join(f"{count:,} {name}" for name, count in precisions.items())
            lines.append(f"The image vectors were: {counts}.")
        return lines

    @cached_property
    def summary(self) -> dict[str, Any]:
        self.require_finished()
        recalls = [r.index_recall for r in self.results if r.index_recall is not None]
        return {
            **_totals(self.results),
            "ap_interval": bootstrap_interval([100 * r.scores.ap for r in self.results]),
            "index_recall": sum(recalls) / len(recalls) if recalls else None,
            "unscored": sum(result.unscored for result in self.results),
            "breakdowns": {
                grouping: groups for grouping in GROUPINGS if (groups := self._breakdown(grouping))
            },
        }

    def to_json(self) -> dict[str, Any]:
        record = {name: value for name, value in self.record.items() if name not in ("ap", "state")}
        settings = record.pop("settings")
        described = {
            "run": self.id,
            "method": self.method,
            "rerank": None,
            "scores": None,
            **settings,
            "uses_metadata": settings["taxon_filter"],
            **record,
        }
        # "precision" is the metric, so the setting has a longer name.
        described["numeric_precision"] = described.pop("precision")
        if not self.results:
            return described | {"finished": self.finished, "ap": self.record.get("ap")}
        return self.summary | described | {"per_query": [r.to_json() for r in self.results]}

    def require_finished(self) -> None:
        if not self.finished:
            raise QueryError(f"Run {self.id} is not finished. Start it again to resume it.")

    def _breakdown(self, grouping: str) -> dict[str, dict[str, float]]:
        if not any(grouping in result.groups for result in self.results):
            return {}
        spellings: dict[str, str] = {}
        groups: dict[str, list[QueryResult]] = {}
        for result in self.results:
            name = result.groups.get(grouping, "(none)")
            groups.setdefault(spellings.setdefault(name.casefold(), name), []).append(result)
        return {name: _totals(groups[name]) for name in sorted(groups, key=str.casefold)}


def _totals(results: list[QueryResult]) -> dict[str, float]:
    return {**metrics.mean([r.scores for r in results]).shown(), "queries": len(results)}


def saved_runs(collection: Collection) -> list[Run]:
    """Newest first, without their results."""
    rows = collection.engine.store.db.rows("SELECT id, finished, record FROM runs ORDER BY id DESC")
    return [Run(number, bool(done), json.loads(record), []) for number, done, record in rows]


def load_run(collection: Collection, run_id: int) -> Run:
    for run in saved_runs(collection):
        if run.id == run_id:
            run.require_finished()
            return Run(run.id, True, run.record, saved_results(collection.engine.store.db, run_id))
    raise QueryError(f"There is no run {run_id} in {collection.folder}. List the runs to see ids.")


def export_run(run: Run, path: StrPath) -> None:
    """As JSON if the name ends in .json, and otherwise as CSV with a row a query."""
    run.require_finished()
    if not run.results:
        raise InputError(f"Run {run.id} was listed without its results. Load it first.")
    path, document = Path(path), run.to_json()
    if path.suffix.lower() == ".json":
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(document, indent=1) + "\n", "utf-8")
        return
    about = {name: document[name] for name in (*_RUN_COLUMNS, "numeric_precision", "method")}
    rows = [query | about for query in document["per_query"]]
    write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def begin_or_resume(db: Database, signature: str, record: dict[str, Any]) -> tuple[int, Any]:
    """The id and record of the unfinished run with this signature, which may be a new one."""
    with db.transaction():
        sql = "SELECT id, record FROM runs WHERE signature = ? AND NOT finished"
        rows = db.rows(sql, signature) or db.rows(
            "INSERT INTO runs VALUES (NULL, ?, ?, 0) RETURNING id, record",
            *(signature, json.dumps(record)),
        )
    return rows[0][0], json.loads(rows[0][1])


def save_record(db: Database, run_id: int, record: dict[str, Any], *, finished: bool) -> None:
    sql = "UPDATE runs SET record = ?, finished = ? WHERE id = ?"
    db.run(sql, json.dumps(record), finished, run_id)


def save_results(db: Database, run_id: int, results: list[QueryResult]) -> None:
    rows = [(run_id, result.id, json.dumps(asdict(result))) for result in results]
    db.run_many("INSERT OR REPLACE INTO run_queries VALUES (?, ?, ?)", rows)


def drop_results(db: Database, run_id: int) -> None:
    db.run("DELETE FROM run_queries WHERE run_id = ?", run_id)


def delete(db: Database, run_id: int) -> None:
    with db.transaction():
        drop_results(db, run_id)
        db.run("DELETE FROM runs WHERE id = ?", run_id)


def saved_results(db: Database, run_id: int) -> list[QueryResult]:
    results = []
    for text in db.column("SELECT record FROM run_queries WHERE run_id = ? ORDER BY rowid", run_id):
        saved = json.loads(text)
        lists = {
            name: [RankedPhoto(**entry) for entry in saved[name]] for name in ("top", "missed")
        }
        results.append(QueryResult(**saved | lists | {"scores": Scores(**saved["scores"])}))
    return results
