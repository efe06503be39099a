"""`stations`: sites with their folders, positions, periods and clock corrections."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import click

from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import absolute
from fieldsearch.cli import options, output
from fieldsearch.survey import Period, Station, StationPeriod, Survey
from fieldsearch.survey.clock_check import describe_correction, parse_correction

Command = Callable[..., None]

reviewer = click.option("--reviewer", metavar="NAME", help="By default, your login name.")
_name = click.argument("name")


def _station_options(command: Command) -> Command:
    """Add the flags that `_Edits` takes."""
    for option in (
        reviewer,
        click.option("--correction", metavar="TIME", help="To add to the clock: +1h, -365d."),
        click.option("--out-of-order", "outages", multiple=True, metavar="START..END"),
        click.option("--period", "periods", multiple=True, metavar="START..END"),
        click.option("--position", metavar="LAT,LON", help="In decimal degrees."),
        click.option("--folder", "folders", multiple=True, type=Path, metavar="DIR"),
        options.collection,
    ):
        command = option(command)
    return command


@dataclass(frozen=True)
class _Edits:
    """What the flags add to a station, or set in it."""

    folders: Sequence[Path]
    position: str | None
    periods: Sequence[str]
    outages: Sequence[str]
    correction: str | None

    def applied_to(self, station: Station) -> Station:
        """Return the station with these changes."""
        for folder in self.folders:
            if not absolute(folder).is_dir():
                output.note(f"There is no folder {folder} now. Check the spelling.")
        periods = [StationPeriod(span.start, span.end) for span in map(_span, self.periods)]
        station = replace(
            station,
            folders=(*station.folders, *self.folders),
            periods=(*station.periods, *periods),
            outages=(*station.outages, *map(_span, self.outages)),
        )
        if self.position is not None:
            latitude, longitude = _position(self.position)
            station = replace(station, latitude=latitude, longitude=longitude)
        if self.correction is not None:
            station = replace(station, correction_seconds=parse_correction(self.correction))
        return station


@click.group()
def stations() -> None:
    """Keep the sites: their folders, positions, periods and clock corrections."""


@stations.command("list")
@options.collection
@options.as_json
def list_stations(as_json: bool) -> None:
    """List your own stations and the imported sites."""
    listed = Survey(options.open_collection()).stations.all()
    if as_json:
        output.print_json([station.to_json() for station in listed])
        return
    for station in listed:
        _print_station(station)


@stations.command()
@_name
@_station_options
def add(name: str, reviewer: str | None, **edits: Any) -> None:
    """Add a station. The photos in its folders get its name, position and corrected time.

    \b
      fieldsearch stations add Ford --folder cam1 --position 52.1,21.0 \\
          --period 2024-05-01..2024-06-30 --out-of-order 2024-05-20..2024-05-24
    """
    survey = Survey(options.open_collection(), reviewer)
    if earlier := survey.stations.find(name):
        raise QueryError(f"There is a site “{earlier.name}” already. Use `stations edit`.")
    _save(survey, _Edits(**edits).applied_to(Station(name)))


@stations.command()
@_name
@click.option("--name", "new_name", metavar="NAME", help="A new name.")
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(("folders", "position", "periods", "out-of-order")),
    help="Take these away first. Otherwise folders, periods and spells are added.",
)
@_station_options
def edit(
    name: str, new_name: str | None, clear: Sequence[str], reviewer: str | None, **edits: Any
) -> None:
    """Change a station. An imported site becomes a station of your own."""
    survey = Survey(options.open_collection(), reviewer)
    station = survey.stations.get(name)
    if new_name is not None:
        station = replace(station, name=new_name)
    if "folders" in clear:
        periods = tuple(replace(period, folder=None) for period in station.periods)
        station = replace(station, folders=(), periods=periods)
    if "position" in clear:
        periods = tuple(replace(period, position=None) for period in station.periods)
        station = replace(station, latitude=None, longitude=None, periods=periods)
    if "periods" in clear:
        station = replace(station, periods=())
    if "out-of-order" in clear:
        periods = tuple(replace(period, outages=()) for period in station.periods)
        station = replace(station, outages=(), periods=periods)
    _save(survey, _Edits(**edits).applied_to(station))


@stations.command()
@_name
@options.collection
@reviewer
def remove(name: str, reviewer: str | None) -> None:
    """Remove a station. Whatever was imported about its site holds again."""
    with output.job() as job:
        Survey(options.open_collection(), reviewer).stations.remove(name, job=job)
    output.say(f"Removed {name}.")


@stations.command()
@click.argument("name", required=False)
@options.collection
@click.option("--mend", is_flag=True, help="Give station NAME the correction that is offered.")
@reviewer
@options.as_json
def check(name: str | None, mend: bool, reviewer: str | None, as_json: bool) -> None:
    """Find photos outside their station's periods, and the clock correction that mends them."""
    if mend and not name:
        raise click.UsageError("--mend needs a station's name.")
    survey = Survey(options.open_collection(), reviewer)
    chosen = [survey.stations.get(name)] if name else survey.stations.all()
    findings = [(station, survey.stations.outside_periods(station)) for station in chosen]
    findings = [(station, outside) for station, outside in findings if outside.photo_ids]
    if as_json:
        output.print_json([{"station": one.name, **asdict(outside)} for one, outside in findings])
    elif not findings:
        output.say("No photo falls outside its station's periods.")
    for station, outside in findings:
        if not as_json:
            output.say(f"{station.name}: {outside.describe()}")
        if mend and outside.correction_seconds is not None:
            corrected = replace(station, correction_seconds=outside.correction_seconds)
            with output.job() as job:
                survey.stations.save(corrected, job=job)
            output.note(f"Corrected the clock of {station.name}.")


@stations.command()
@options.collection
@reviewer
def undo(reviewer: str | None) -> None:
    """Take back your last change of a station."""
    with output.job() as job:
        is_done = Survey(options.open_collection(), reviewer).stations.undo(job=job)
    output.say("Undone." if is_done else "There is nothing to undo.")


@stations.command()
@options.collection
@reviewer
def redo(reviewer: str | None) -> None:
    """Make again the change of a station that you last undid."""
    with output.job() as job:
        is_done = Survey(options.open_collection(), reviewer).stations.redo(job=job)
    output.say("Redone." if is_done else "There is nothing to redo.")


@stations.command()
@options.collection
@options.as_json
def history(as_json: bool) -> None:
    """List every change of a station, the oldest first."""
    changes = Survey(options.open_collection()).stations.history()
    if as_json:
        output.print_json([asdict(change) for change in changes])
        return
    for change in changes:
        what = "removed" if change.removed else "saved"
        output.say(f"{change.time}: {change.reviewer} {what}{'' if change.stands else ' (undone)'}")
        _print_station(change.station)


def _save(survey: Survey, station: Station) -> None:
    with output.job() as job:
        saved = survey.stations.save(station, job=job)
    _print_station(saved)
    outside = survey.stations.outside_periods(saved)
    if outside.photo_ids:
        output.note(outside.describe())


def _print_station(station: Station) -> None:
    output.say(station.name if station.id else f"{station.name} (imported)")
    for folder in station.folders:
        output.say(f"  Folder: {folder}")
    if station.latitude is not None:
        output.say(f"  Position: {station.latitude}, {station.longitude}")
    if station.correction_seconds:
        output.say(f"  Clock correction: {describe_correction(station.correction_seconds)}")
    for period in station.periods:
        output.say(f"  Period: {_describe_period(period)}")
    for outage in station.outages:
        output.say(f"  Out of order: {_describe_span(outage)}")


def _describe_period(period: StationPeriod) -> str:
    parts = [_describe_span(period)]
    if period.folder:
        parts.append(f"in {period.folder}")
    if period.position:
        parts.append(f"at {period.position[0]}, {period.position[1]}")
    if period.correction_seconds is not None:
        parts.append(f"clock correction {describe_correction(period.correction_seconds)}")
    parts += [f"out of order {_describe_span(outage)}" for outage in period.outages]
    return ", ".join(parts)


def _describe_span(span: Period | StationPeriod) -> str:
    return f"{span.start or ''}..{span.end or ''}"


def _span(text: str) -> Period:
    start, dots, end = text.partition("..")
    if not dots:
        raise click.UsageError(f"“{text}” is no period. Write it as 2024-05-01..2024-06-30.")
    return Period(start or None, end or None)


def _position(text: str) -> tuple[float, float]:
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise click.UsageError(f"“{text}” is no position. Write it as 52.1,-1.25.") from None
    return latitude, longitude
