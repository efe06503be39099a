"""`check`, `backup`, `restore` and `optimise`: looking after a collection."""

from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch.cli import options, output
from fieldsearch.maintenance.integrity import CheckReport
from fieldsearch.maintenance.restore import NOTHING_TO_RESTORE
from fieldsearch.maintenance.restore import restore as restore_collection
from fieldsearch.maintenance.restore_plan import plan_restore
from fieldsearch.store.database import DamagedDatabase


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
    try:
        with output.job() as job:
            report = options.open_collection().check(job=job)
    except DamagedDatabase as error:
        report = CheckReport(problems=[str(error)])
    if as_json:
        output.print_json(asdict(report))
    else:
        output.say(report.describe())
    if report.problems:
        click.get_current_context().exit(1)


@click.command()
@click.argument("destination", metavar="DIR")
@options.collection
@options.as_json
def backup(destination: str, as_json: bool) -> None:
    """Copy the collection, without the photos, to a new folder. Indexing may go on meanwhile."""
    with output.job() as job:
        path = options.open_collection().backup(destination, job=job)
    if as_json:
        output.print_json({"backup": path})
    else:
        output.say(f"Backed up to {path}. To use the backup, open it as a collection.")


@click.command()
@click.option(
    "--from",
    "source",
    type=Path,
    metavar="BACKUP",
    help="A backup's folder, or one copy of either file. By default, the collection's own copies.",
)
@click.option("--afresh", is_flag=True, help="Start a file again, empty, if it has no good copy.")
@click.option("--preview", is_flag=True, help="Say what would be done, and change nothing.")
@options.collection
@options.as_json
def restore(source: Path | None, afresh: bool, preview: bool, as_json: bool) -> None:
    """Replace a lost or damaged studies.db or collection.db by its newest good copy.

    The file that is replaced is kept, below backups/set-aside in the collection.
    """
    folder = options.collection_folder()
    with output.job() as job:
        if preview:
            plan = plan_restore(folder, source=source, job=job)
            document = {"would_restore": [asdict(replacement) for replacement in plan]}
            text = "\n".join(replacement.describe() for replacement in plan) or NOTHING_TO_RESTORE
        else:
            report = restore_collection(folder, source=source, afresh=afresh, job=job)
            document = asdict(report)
            text = report.describe()
    if as_json:
        output.print_json(document)
    else:
        output.say(text)
