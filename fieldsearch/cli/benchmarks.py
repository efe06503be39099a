"""`bench`: run INQUIRE's tasks, and look at saved runs."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from fieldsearch import bench as library
from fieldsearch.base.errors import QueryError
from fieldsearch.bench import comparability, query_photos
from fieldsearch.bench.datasets import sources
from fieldsearch.bench.runs import Run
from fieldsearch.bench.settings import SPLITS, USUAL_DEPTH, Settings
from fieldsearch.cli import options, output, rerank
from fieldsearch.cli.models import require_model
from fieldsearch.cli.prerequisites import make_ready
from fieldsearch.index.finder import INDEXES

_METRICS = {"ndcg": "nDCG", "mrr": "MRR", "precision": "Precision", "recall": "Recall"}
_export = click.option(
    "--export", type=Path, multiple=True, metavar="FILE", help="Save as .json, or .csv by query."
)


@click.group()
def bench() -> None:
    """Score a model on INQUIRE, or on any folder in its format."""


def _add_task(name: str, summary: str) -> None:
    @bench.command(name, help=f"{summary}\n\nWithout DATA, INQUIRE's own files are used.")
    @click.argument("data", type=Path, required=False)
    @options.collection
    @click.option("--split", type=click.Choice(SPLITS, False), default="test", show_default=True)
    @click.option("--model", metavar="KEY", help="A key or random. By default the collection's.")
    @options.precision("fp32")
    @click.option("--index", type=click.Choice(INDEXES, False), default="exact", show_default=True)
    @click.option("--taxon-filter", is_flag=True, help="Keep to the taxa that each query names.")
    @click.option("--vectors", type=Path, help="Another model's image vectors: .npz, or shards.")
    @click.option("--query-vectors", type=Path, help="Its query vectors, if in another .npz.")
    @click.option("--scores", type=Path, help="Another model's CSV of query, image and score.")
    @rerank.with_rerank(USUAL_DEPTH)
    @click.option("--seed", type=click.IntRange(0), default=0, help="For the Random baseline.")
    @click.option("--estimate", is_flag=True, help="Only say how long it would take.")
    @_export
    @options.yes
    @options.as_json
    def task(estimate: bool, export: list[Path], yes: bool, as_json: bool, **given: Any) -> None:
        try:
            settings = Settings(name, **given)
        except QueryError as error:
            raise click.UsageError(str(error)) from None
        if needed := sources.download_needed(settings):
            if not (yes or output.agrees(f"Download {needed}?")):
                raise click.ClickException(f"This needs {needed}. Add --yes, or name a folder.")
            settings = replace(settings, download=True)
        collection = options.open_collection(create=True)
        if settings.runs_a_model:
            require_model(settings.model or collection.model, yes)
        if settings.rerank:
            make_ready(None, settings.rerank, yes=yes)
        with output.job() as job:
            plan = library.plan(collection, settings, job=job)
        if estimate:
            output.print_json(asdict(plan)) if as_json else output.say(plan.describe())
            return
        output.note(plan.describe())
        with output.job() as job:
            run = library.run(collection, settings, job=job)
        _print(run, export, as_json)


_add_task("fullrank", "Rank every photo for each query, and score the top 50.")
_add_task("rerank", "Order each query's fixed candidates, and score them all.")


def _figures(totals: dict[str, Any]) -> list[str]:
    return [f"{totals[name]:.{2 if name == 'mrr' else 1}f}" for name in ("ap", *_METRICS)]


def _print(run: Run, exports: list[Path], as_json: bool) -> None:
    if as_json:
        output.print_json(run.to_json())
    else:
        summary = run.summary
        low, high = summary["ap_interval"]
        output.say(f"{run.ap_name} {summary['ap']:.1f} (95% interval {low:.1f} to {high:.1f})")
        output.say(f"Run {run.id}: {run.title}")
        for line in run.remarks:
            output.say(line)
        rows: list[list[object]] = [["All", summary["queries"], *_figures(summary)]]
        for grouping, groups in summary["breakdowns"].items():
            rows.append([f"By {grouping.replace('_', ' ')}", *[""] * 6])
            rows += [[f"  {name}", t["queries"], *_figures(t)] for name, t in groups.items()]
        output.say()
        output.print_table(("", "Queries", run.ap_name, *_METRICS.values()), rows, {0})
        if run.official:
            _print_published(run.settings.task, run)
    for path in exports:
        library.export_run(run, path)


def _print_published(task: str, run: Run | None) -> None:
    for source, title in comparability.SOURCES.items():
        output.say()
        rows = [
            (row.method, f"{row.ap:.1f}") for row in comparability.leaderboard(task, source, run)
        ]
        output.print_table((title, "AP"), rows, {0})


@bench.command()
@click.argument("task", type=click.Choice(("fullrank", "rerank")), default="fullrank")
@options.collection
def published(task: str) -> None:
    """Show the published scores, the paper's apart from the website's."""
    output.say(f"INQUIRE-{task.capitalize()}, test split")
    _print_published(task, None)


@bench.command()
@options.collection
@options.as_json
def runs(as_json: bool) -> None:
    """List the saved runs. To resume an unfinished one, give its command again."""
    saved = library.saved_runs(options.open_collection())
    if as_json:
        output.print_json([run.to_json() for run in saved])
        return
    rows = [
        (
            *(run.id, run.record["started"][:16].replace("T", " ")),
            *(f"{run.record['ap']:.1f}" if run.finished else "unfinished", run.title),
        )
        for run in saved
    ]
    output.print_table(("Run", "Started", "AP", ""), rows, {1, 3})


@bench.command()
@click.argument("run_id", metavar="RUN", type=int)
@options.collection
@click.option("--query", metavar="ID", help="Show this query's top 50, and what it missed.")
@_export
@options.as_json
def show(run_id: int, query: str | None, export: list[Path], as_json: bool) -> None:
    """Show or export a saved run."""
    collection = options.open_collection()
    run = library.load_run(collection, run_id)
    if query is None:
        _print(run, export, as_json)
        return
    result = next((each for each in run.results if each.id == query), None)
    if result is None:
        raise QueryError(f"Run {run.id} has no query {query}. Its ids begin {run.results[0].id}.")
    top, missed = (
        query_photos.photos_of(collection, run, each) for each in (result.top, result.missed)
    )
    if as_json:
        photos = {"top": [p.to_json() for p in top], "missed": [p.to_json() for p in missed]}
        output.print_json(result.to_json() | photos)
        return
    output.say(f"“{result.text}”: {run.ap_name} {100 * result.scores.ap:.1f}")
    rows = [(photo.rank, "hit" if photo.relevant else "", photo.path) for photo in top]
    rows += [(photo.rank, "missed", photo.path) for photo in missed]
    output.print_table(("Rank", "", "Photo"), ((r or "-", *rest) for r, *rest in rows), {1, 2})


@bench.command()
@click.argument("first", type=int)
@click.argument("second", type=int)
@options.collection
@options.as_json
def compare(first: int, second: int, as_json: bool) -> None:
    """Compare two runs of one benchmark, query by query."""
    collection = options.open_collection()
    comparison = library.compare(*(library.load_run(collection, run) for run in (first, second)))
    output.print_json(asdict(comparison)) if as_json else output.say(comparison.describe())
