"""`export records`, `export detections`, `export camtrap-dp`, `summary` and `independence`."""

import sys
from dataclasses import asdict, replace
from typing import Any

import click

from fieldsearch.cli import options, output
from fieldsearch.collection import Collection
from fieldsearch.filters.criteria import Filters
from fieldsearch.survey import outputs
from fieldsearch.survey.outputs import plots
from fieldsearch.survey.outputs.detections import FIRST_DAYS, USUAL_DAYS

_QUESTIONS = {
    "title": "The project's title",
    "contact": "Who is to be asked about the data",
    "sampling_design": "How the sites were chosen",
    "data_licence": "The tables' licence",
    "media_licence": "The pictures' licence",
}
_DESIGNS = click.Choice(list(outputs.SAMPLING_DESIGNS), case_sensitive=False)

_minutes = click.option(
    "--minutes", type=click.FloatRange(0), metavar="N", help="The independence interval."
)
_since = click.option(
    "--since",
    type=click.Choice(list(outputs.SINCE), case_sensitive=False),
    help="What the interval is measured from.",
)
_coarsen = click.option(
    "--coarsen", type=float, metavar="DEGREES", help="Hide exact places, as with 0.1."
)
_include_people = click.option("--include-people", is_flag=True, help="Keep people in it too.")


@click.command()
@click.argument("path", metavar="FILE")
@options.collection
@_minutes
@_since
@_coarsen
@_include_people
@options.with_filters
@options.as_json
def records(path: str, as_json: bool, **choices: Any) -> None:
    """Write the independent records as .csv or .xlsx, with camtrapR's columns.

    By default the interval is the collection's own, which `independence` shows and sets.
    """
    collection = options.open_collection()
    with output.job() as job:
        exported = outputs.export_records(collection, path, job=job, **choices)
    _print_export(exported, as_json)


@click.command()
@click.argument("path", metavar="FILE")
@options.collection
@click.option(
    "--days",
    type=click.IntRange(1),
    default=USUAL_DAYS,
    show_default=True,
    metavar="N",
    help="The length of an occasion.",
)
@click.option(
    "--first-day",
    type=click.Choice(FIRST_DAYS, case_sensitive=False),
    default=FIRST_DAYS[0],
    help="Begin all sites on the survey's first day (the default), or each on its own.",
)
@click.option(
    "--unidentified-as-absent", is_flag=True, help="Give 0 though events are unidentified."
)
@_coarsen
@_include_people
@options.with_filters
@options.as_json
def detections(path: str, filters: Filters, as_json: bool, **choices: Any) -> None:
    """Write the detection history of --species for unmarked, and its effort beside it.

    Sites are rows and occasions are columns, with 1, 0 or NA. For fox.csv, the trap-nights of
    the same cells go to fox-effort.csv.
    """
    if len(filters.species) != 1:
        raise click.UsageError("Name one species, as in --species “red fox”.")
    collection = options.open_collection()
    with output.job() as job:
        exported = outputs.export_detections(
            collection, path, filters.species[0], filters=filters, job=job, **choices
        )
    _print_export(exported, as_json)


@click.command("camtrap-dp")
@click.argument("path", metavar="DIR")
@options.collection
@click.option("--title", metavar="TEXT", help="The project's title.")
@click.option("--contact", metavar="NAME", help="Who is to be asked about the data.")
@click.option("--sampling-design", type=_DESIGNS, help="How the sites were chosen.")
@click.option(
    "--time-zone",
    "--timezone",
    metavar="ZONE",
    help="The clocks' zone, as in Europe/Oslo or +01:00. By default, that of each position.",
)
@click.option("--email", metavar="ADDRESS", help="The contact's.")
@click.option("--organization", metavar="NAME", help="The contact's.")
@click.option("--description", metavar="TEXT", help="What the project is about.")
@click.option(
    "--capture-method",
    type=click.Choice(list(outputs.CAPTURE_METHODS), case_sensitive=False),
    help="At first, activityDetection.",
)
@click.option(
    "--individual-animals/--no-individual-animals",
    default=None,
    help="Whether individuals can be recognised. At first, not.",
)
@click.option("--data-licence", metavar="CODE", help="The tables', such as CC-BY-4.0.")
@click.option("--media-licence", metavar="CODE", help="The pictures'.")
@click.option("--with-media", is_flag=True, help="Copy the photos and clips into the package.")
@_coarsen
@_include_people
@options.with_filters
@options.as_json
def camtrap_dp(
    *,
    path: str,
    with_media: bool,
    coarsen: float | None,
    include_people: bool,
    filters: Filters,
    as_json: bool,
    **facts: Any,
) -> None:
    """Write the survey to a new folder as a Camtrap DP package.

    It needs a title, a contact and a sampling design. At a terminal it asks for them, and the
    collection remembers every fact for the next time.
    """
    collection = options.open_collection()
    given = {name: value for name, value in facts.items() if value is not None}
    project = replace(outputs.saved_project(collection), **given)
    if project.missing() and _is_at_a_terminal():
        project = _ask_for_facts(collection, project)
    with output.job() as job:
        exported = outputs.export_camtrap_dp(
            collection,
            path,
            project,
            filters=filters,
            coarsen=coarsen,
            with_media=with_media,
            include_people=include_people,
            job=job,
        )
    _print_export(exported, as_json)


@click.command()
@options.collection
@_minutes
@_since
@click.option(
    "--save",
    "paths",
    multiple=True,
    metavar="FILE",
    help="Save the report (.html), or the rates by species and site (.csv or .xlsx).",
)
@click.option("--plots", "plots_folder", metavar="DIR", help="Save the plots to a new folder.")
@_coarsen
@_include_people
@options.with_filters
@options.as_json
def summary(
    paths: tuple[str, ...], plots_folder: str | None, as_json: bool, **choices: Any
) -> None:
    """Show each species' records per 100 trap-nights and naive occupancy."""
    collection = options.open_collection()
    with output.job() as job:
        found = outputs.summarise(collection, job=job, **choices)
    saved = [outputs.save_summary(found, path) for path in paths]
    if plots_folder is not None:
        saved.append(outputs.save_plots(found, plots_folder))
    if as_json:
        output.print_json(found.to_json())
    else:
        _print_summary(found)
    for exported in saved:
        output.note(replace(exported, notes=[]).describe())


@click.command()
@options.collection
@_minutes
@_since
@options.as_json
def independence(minutes: float | None, since: str | None, as_json: bool) -> None:
    """Show or set how long must pass before a species gives a new record at a site."""
    collection = options.open_collection()
    rule = outputs.saved_independence(collection, minutes, since)
    if minutes is not None or since is not None:
        outputs.save_independence(collection, rule)
    if as_json:
        output.print_json(asdict(rule))
    else:
        output.say(f"A new record needs {rule.describe()}.")


COMMANDS = (summary, independence)
EXPORTS = (records, detections, camtrap_dp)


def _is_at_a_terminal() -> bool:
    return sys.stdin.isatty()


def _ask_for_facts(collection: Collection, project: outputs.Project) -> outputs.Project:
    answers: dict[str, Any] = {}
    for name in project.missing():
        choices = _DESIGNS if name == "sampling_design" else None
        answers[name] = click.prompt(_QUESTIONS[name], type=choices, err=True)
    if not project.time_zone:
        zones = ", ".join(outputs.zones_of_sites(collection)) or "that of each position"
        question = f"The clocks' time zone, as in Europe/Oslo or +01:00 [{zones}]"
        answers["time_zone"] = click.prompt(question, default="", show_default=False, err=True)
    return replace(project, **answers)


def _print_export(exported: outputs.SurveyExport, as_json: bool) -> None:
    if as_json:
        output.print_json(asdict(exported))
    else:
        output.say(exported.describe())


def _print_summary(found: outputs.Summary) -> None:
    output.say(found.headline())
    if found.species:
        rows = [
            (
                species.name,
                f"{species.records:,}",
                plots.describe_rate(species.per_100_nights, is_minimum=species.is_minimum),
                plots.describe_occupancy(species),
            )
            for species in found.species
        ]
        output.say()
        header = ("Species", "Records", "Per 100 trap-nights", "Naive occupancy")
        output.print_table(header, rows, left={0})
    for note in found.notes:
        output.note(note)
