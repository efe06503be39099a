"""`check`, `backup` and `optimise`: looking after a collection."""

from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch.cli import options, output


@click.command()
@options.collection
@options.model
def optimise(model: str | None) -> None:
    """Check the search indexes, and build those that are missing, behind or damaged."""
    collection = options.open_collection()
    with output.job() as job:
        obstacle = collection.optimise(model=model, job=job)
    output.say(obstacle or "The search indexes are up to date.")


@click.command()
@options.collection
@options.as_json
def check(as_json: bool) -> None:
    """Verify the collection, and repair what can be rebuilt. What cannot is a failure."""
    with output.job() as job:
        report = options.open_collection().check(job=job)
    output.print_json(asdict(report)) if as_json else output.say(report.describe())
    if report.problems:
        click.get_current_context().exit(1)


@click.command()
@click.argument("destination", metavar="DIR", type=Path)
@options.collection
@options.as_json
def backup(destination: Path, as_json: bool) -> None:
    """Copy the collection, without the photos, to a new folder. Indexing may go on meanwhile."""
    with output.job() as job:
        path = options.open_collection().backup(destination, job=job)
    text = f"Backed up to {path}. To use the backup, open it as a collection."
    output.print_json({"backup": path}) if as_json else output.say(text)
