"""The commands that add photos to a collection and keep it current."""

from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch import wording
from fieldsearch.cli import options, output
from fieldsearch.cli.models import require_model
from fieldsearch.collection import Collection
from fieldsearch.ingest.pipeline import IndexReport
from fieldsearch.ingest.scanning import require_folder
from fieldsearch.locations import absolute


def add_folder(
    collection: Collection, folder: Path, model: str | None, precision: str, yes: bool
) -> IndexReport:
    require_model(model or collection.model, yes)
    with output.job() as job:
        return collection.add(folder, model=model, precision=precision, job=job)


def mention_graph(collection: Collection, model: str | None) -> None:
    if collection.needs_optimising(model=model):
        output.note("Searching works now. `fieldsearch optimise` builds the hnswlib graph as well.")


def _print(collection: Collection, report: IndexReport, model: str | None, as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(report) | {"photos": len(collection)})
    else:
        output.say(report.describe())
        output.say(f"{collection.folder} holds {wording.count(len(collection), 'photo')}.")
    if report.skipped:
        output.note("`fieldsearch status` lists the skipped files, with reasons.")
    mention_graph(collection, model)


@click.command()
@click.argument("folder", type=Path)
@options.collection
@options.model
@options.precision("auto")
@options.yes
@options.as_json
def index(folder: Path, model: str | None, precision: str, yes: bool, as_json: bool) -> None:
    """Add the photos in FOLDER and below it.

    Only what is new is encoded, so running it again resumes or updates.
    """
    require_folder(absolute(folder))
    collection = options.open_collection(create=True)
    _print(collection, add_folder(collection, folder, model, precision, yes), model, as_json)


@click.command()
@options.collection
@options.model
@options.precision("auto")
@options.yes
@options.as_json
def refresh(model: str | None, precision: str, yes: bool, as_json: bool) -> None:
    """Look for new and changed photos in every folder. Nothing is deleted."""
    collection = options.open_collection()
    require_model(model or collection.model, yes)
    with output.job() as job:
        report = collection.refresh(model=model, precision=precision, job=job)
    _print(collection, report, model, as_json)


@click.command()
@click.argument("folder", type=Path)
@options.collection
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@options.as_json
def forget(folder: Path, yes: bool, as_json: bool) -> None:
    """Take FOLDER's photos out of the collection. The files are not touched."""
    collection = options.open_collection()
    question = f"Take the photos of {absolute(folder)} out of {collection.folder}?"
    if not (yes or output.agrees(question, default=False)):
        raise click.ClickException("Nothing was forgotten. Confirm it, or add --yes.")
    count = collection.forget(folder)
    if as_json:
        output.print_json({"forgotten": count})
    else:
        output.say(f"Forgot {wording.count(count, 'photo')}. Index the folder to bring them back.")


@click.command()
@options.collection
@options.model
def optimise(model: str | None) -> None:
    """Check the search indexes, and build those that are missing, behind or damaged."""
    collection = options.open_collection()
    with output.job() as job:
        obstacle = collection.optimise(model=model, job=job)
    output.say(obstacle or "The search indexes are up to date.")
