"""`import labels` and `import sites`, and undoing them."""

from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch.cli import options, output
from fieldsearch.exchange.labels.cells import DATE_ORDERS
from fieldsearch.exchange.labels.label_import import LabelReport
from fieldsearch.exchange.labels.table import FIELDS

_UNMATCHED_SHOWN = 20
_date_order = click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS, case_sensitive=False),
    help="For dates such as 01/02/2024, which could be read either way.",
)
_preview = click.option("--preview", is_flag=True, help="Show how it is read, and change nothing.")


def _print(report: LabelReport, preview: bool, as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(report))
    else:
        if report.columns:
            output.say("Columns: " + ", ".join(f"{n}={h}" for n, h in report.columns.items()))
        if preview and report.preview:
            output.print_table(*(table := report.preview_table()), set(range(len(table[0]))))
        output.say(f"{'Preview' if preview else 'Read'} as {report.kind}: {report.describe()}")
        for each in report.unmatched[:_UNMATCHED_SHOWN]:
            output.say(f"  {each.name}: {each.reason}")
        if (more := len(report.unmatched) - _UNMATCHED_SHOWN) > 0:
            output.say(f"  and {more:,} more, which --json lists.")
    if not (preview or report.id):
        raise click.ClickException("Nothing was imported. Index the photos that it names first.")


@click.command()
@click.argument("source", metavar="FILE", type=Path)
@options.collection
@click.option("--column", multiple=True, metavar="FIELD=HEADING", help=f"Of: {', '.join(FIELDS)}.")
@click.option(
    "--in", "inside", type=Path, metavar="FOLDER", help="Match only this folder's photos."
)
@click.option("--threshold", type=click.FloatRange(0, 1), help="A detection's least confidence.")
@_date_order
@_preview
@options.as_json
def labels(
    source: Path,
    column: tuple[str, ...],
    inside: Path | None,
    threshold: float | None,
    date_order: str | None,
    preview: bool,
    as_json: bool,
) -> None:
    """Import Camtrap DP, COCO Camera Traps, MegaDetector's results, or a CSV with file names.

    \b
      fieldsearch import labels survey/datapackage.json
      fieldsearch import labels sightings.csv --column species="Art" --preview
    """
    if not all("=" in each for each in column):
        raise click.UsageError("Write each --column as FIELD=HEADING, such as file=Bild.")
    pairs = (each.split("=", 1) for each in column)
    with output.job() as job:
        report = options.open_collection().import_labels(
            source,
            columns={name.strip().lower(): heading for name, heading in pairs},
            inside=inside,
            threshold=threshold,
            date_order=date_order,
            preview=preview,
            job=job,
        )
    _print(report, preview, as_json)


@click.command()
@click.argument("table", metavar="FILE", type=Path)
@options.collection
@_date_order
@_preview
@options.as_json
def sites(table: Path, date_order: str | None, preview: bool, as_json: bool) -> None:
    """Import a CSV with folder, site, latitude, longitude, start, end and clock correction."""
    collection = options.open_collection()
    with output.job() as job:
        report = collection.import_sites(table, date_order=date_order, preview=preview, job=job)
    _print(report, preview, as_json)


@click.command("list")
@options.collection
@options.as_json
def list_imports(as_json: bool) -> None:
    """List the labels and sites that have been imported."""
    imports = options.open_collection().imports()
    if as_json:
        output.print_json([*map(asdict, imports)])
        return
    rows = [(i.id, i.imported_at[:10], i.kind, f"{i.photos:,}", i.path) for i in imports]
    output.print_table(("Id", "Date", "Kind", "Photos", "File"), rows, {1, 2, 4})


@click.command()
@click.argument("number", metavar="ID", type=int)
@options.collection
def undo(number: int) -> None:
    """Take back an import of labels or sites. The photos' own values return."""
    with output.job() as job:
        options.open_collection().undo_import(number, job=job)
    output.say(f"Import {number} is undone.")
