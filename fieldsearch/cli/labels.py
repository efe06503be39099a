"""`import labels` and `import sites`, and listing and undoing them."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch.base import wording
from fieldsearch.cli import options, output
from fieldsearch.exchange.labels.cells import DATE_ORDERS
from fieldsearch.exchange.labels.formats.table_layout import FIELDS
from fieldsearch.exchange.labels.label_report import LabelReport
from fieldsearch.exchange.labels.meanings import Meaning

_UNMATCHED_SHOWN = 20
_date_order = click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS, case_sensitive=False),
    help="For dates such as 01/02/2024, which could be read either way.",
)
_encoding = click.option(
    "--encoding", metavar="NAME", help="A text table's encoding, such as windows-1250."
)
_sheet = click.option("--sheet", metavar="NAME", help="A workbook's sheet, or a table in a zip.")
_inside = click.option(
    "--in", "inside", type=Path, metavar="FOLDER", help="Match only this folder's photos."
)
_preview = click.option("--preview", is_flag=True, help="Show how it is read, and change nothing.")


@click.command()
@click.argument("source", metavar="FILE", type=Path)
@options.collection
@click.option("--column", multiple=True, metavar="FIELD=HEADING", help=f"Of: {', '.join(FIELDS)}.")
@click.option(
    "--meaning", multiple=True, metavar="LABEL=MEANING", help=f"Of: {', '.join(Meaning)}."
)
@_inside
@click.option("--threshold", type=click.FloatRange(0, 1), help="A detection's least confidence.")
@_date_order
@_encoding
@_sheet
@_preview
@options.as_json
def labels(
    source: Path,
    column: tuple[str, ...],
    meaning: tuple[str, ...],
    inside: Path | None,
    threshold: float | None,
    date_order: str | None,
    encoding: str | None,
    sheet: str | None,
    preview: bool,
    as_json: bool,
) -> None:
    """Import a table with file names, Camtrap DP, or another program's results.

    \b
      fieldsearch import labels survey/datapackage.json
      fieldsearch import labels sightings.csv --column species="Art" --preview
      fieldsearch import labels sightings.xlsx --meaning ranger=person
    """
    columns = _chosen_columns(column)
    meanings = _chosen_meanings(meaning)
    with output.job() as job:
        report = options.open_collection().import_labels(
            source,
            columns=columns,
            inside=inside,
            threshold=threshold,
            date_order=date_order,
            encoding=encoding,
            sheet=sheet,
            meanings=meanings,
            preview=preview,
            job=job,
        )
    _finish(report, preview=preview, as_json=as_json)


@click.command()
@click.argument("table", metavar="FILE", type=Path)
@options.collection
@_inside
@_date_order
@_encoding
@_sheet
@_preview
@options.as_json
def sites(
    table: Path,
    inside: Path | None,
    date_order: str | None,
    encoding: str | None,
    sheet: str | None,
    preview: bool,
    as_json: bool,
) -> None:
    """Import a table of folders or stations, with positions, dates and clock corrections.

    \b
      fieldsearch import sites sites.csv --preview
      fieldsearch import sites stations.xlsx --in photos/otters
    """
    collection = options.open_collection()
    with output.job() as job:
        report = collection.import_sites(
            table,
            inside=inside,
            date_order=date_order,
            encoding=encoding,
            sheet=sheet,
            preview=preview,
            job=job,
        )
    _finish(report, preview=preview, as_json=as_json)


@click.command("list")
@options.collection
@options.as_json
def list_imports(as_json: bool) -> None:
    """List the labels and sites that have been imported."""
    imports = options.open_collection().imports()
    if as_json:
        output.print_json([asdict(entry) for entry in imports])
        return
    header = ("Id", "Date", "Kind", "Photos", "Replaces", "File")
    rows = []
    for entry in imports:
        date, _, _ = entry.imported_at.partition("T")
        photos = f"{entry.photos:,}"
        rows.append((entry.id, date, entry.kind, photos, entry.replaces or "", entry.path))
    output.print_table(header, rows, {header.index(name) for name in ("Date", "Kind", "File")})


@click.command()
@click.argument("number", metavar="ID", type=int)
@options.collection
def undo(number: int) -> None:
    """Take back an import of labels or sites. What the photos had before it returns."""
    with output.job() as job:
        options.open_collection().undo_import(number, job=job)
    output.say(f"Import {number} is undone.")


def _chosen_columns(written: Sequence[str]) -> dict[str, str]:
    columns = {}
    for pair in written:
        field, equals_sign, heading = pair.partition("=")
        if not equals_sign:
            raise click.UsageError("Write each --column as FIELD=HEADING, such as file=Bild.")
        columns[field.strip().lower()] = heading
    return columns


def _chosen_meanings(written: Sequence[str]) -> dict[str, str]:
    meanings = {}
    for pair in written:
        label, equals_sign, meaning = pair.rpartition("=")
        if not equals_sign:
            raise click.UsageError("Write each --meaning as LABEL=MEANING, such as ranger=person.")
        meanings[label] = meaning
    return meanings


def _finish(report: LabelReport, *, preview: bool, as_json: bool) -> None:
    """Print the report, and fail if a real import stored nothing."""
    if as_json:
        output.print_json(asdict(report))
    else:
        _print_report(report, preview=preview)
    if preview or report.id:
        return
    if report.unmatched:
        raise click.ClickException(
            f"Nothing was imported, as no name matched. {report.unmatched[0].reason}"
        )
    raise click.ClickException("Nothing was imported, as the file has no rows.")


def _print_report(report: LabelReport, *, preview: bool) -> None:
    if report.columns:
        pairs = (f"{field}={heading}" for field, heading in report.columns.items())
        output.say(f"Columns: {', '.join(pairs)}")
    if preview and report.preview:
        header, rows = report.preview_table()
        output.print_table(header, rows, set(range(len(header))))
    _print_meanings(report, preview=preview)
    output.say(f"{'Preview' if preview else 'Read'} as {report.kind}: {report.describe()}")
    for unmatched in report.unmatched[:_UNMATCHED_SHOWN]:
        output.say(f"  {unmatched.name}: {unmatched.reason}")
    not_shown = len(report.unmatched) - _UNMATCHED_SHOWN
    if not_shown > 0:
        output.say(f"  and {wording.count(not_shown, 'more name')}, which --json lists.")


def _print_meanings(report: LabelReport, *, preview: bool) -> None:
    """Print how every label was understood, or after a real import those that are no species."""
    others = [found for found in report.labels if found.meaning != Meaning.SPECIES]
    if preview and report.labels:
        output.say("")
        header = ("Label", "Taken for", "Count")
        rows = [(found.label, found.meaning, f"{found.count:,}") for found in report.labels]
        output.print_table(header, rows, {header.index("Label"), header.index("Taken for")})
        output.say("Change one with --meaning LABEL=MEANING.\n")
    elif others:
        pairs = (f"{found.label}={found.meaning}" for found in others)
        output.say(f"Labels that are no species: {', '.join(pairs)}")
