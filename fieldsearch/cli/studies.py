"""`judge` and `study`: verdicts, how far a review has come, and its exports."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fieldsearch import review
from fieldsearch.base import wording
from fieldsearch.cli import options, output
from fieldsearch.collection import Collection
from fieldsearch.filters.criteria import Filters
from fieldsearch.review import Study, definition, missed_matches, photo_lookup, second_reviewer
from fieldsearch.review.second_reviewer import Agreement
from fieldsearch.review.verdicts import UNSEEN, VERDICTS, YES, Changes

_name = click.argument("name", metavar="STUDY")
_reviewer = click.option("--reviewer", metavar="NAME", help="By default, your login name.")
_seed = click.option("--seed", type=click.IntRange(0), help="By default 1, then 2, and so on.")


def open_or_start(collection: Collection, name: str, reviewer: str | None = None) -> Study:
    others = review.studies(collection)
    opened = Study(collection, name, create=True, reviewer=reviewer)
    if opened.is_new:
        beside = f" The others: {'; '.join(others)}." * bool(others)
        output.note(f"Started the study “{opened.name}”.{beside}")
    return opened


def _open(name: str, reviewer: str | None = None) -> Study:
    return Study(options.open_collection(), name, reviewer=reviewer)


def _print_changes(changes: Changes, verb: str, as_json: bool) -> None:
    if as_json:
        said = {n: asdict(each) if each else {"verdict": UNSEEN} for n, each in changes.items()}
        output.print_json([{"id": number, **each} for number, each in said.items()])
    else:
        output.say(f"{verb} {wording.count(len(changes), 'verdict')}.")


@click.command()
@_name
@click.argument("verdict", type=click.Choice((*VERDICTS, UNSEEN), case_sensitive=False))
@click.argument("photos", metavar="PATH...", nargs=-1, required=True)
@options.collection
@click.option("--label", "labels", multiple=True, metavar="NAME", help="Such as seed or fruit.")
@click.option("--note", metavar="TEXT")
@click.option("--event", is_flag=True, help="Judge the rest of each photo's event too.")
@_reviewer
@options.as_json
def judge(
    name: str,
    verdict: str,
    photos: Sequence[str],
    labels: Sequence[str],
    note: str | None,
    event: bool,
    reviewer: str | None,
    as_json: bool,
) -> None:
    """Give photos a verdict in STUDY, which is started if need be.

    A photo is a path or an id, and - reads them from standard input, one a line. `unseen` takes a
    verdict back. If any photo is unknown, none is judged.
    """
    collection = options.open_collection()
    if list(photos) == ["-"]:
        photos = [line for line in sys.stdin.read().splitlines() if line.strip()]
    ids = photo_lookup.photo_ids(collection, map(options.photo, photos))
    changes = open_or_start(collection, name, reviewer).judge(
        ids, verdict, labels=labels or None, note=note, event=event
    )
    _print_changes(changes, "Saved", as_json)


@click.group()
def study() -> None:
    """Keep verdicts on a named question, check them, and export them."""


@study.command("list")
@options.collection
@options.as_json
def list_all(as_json: bool) -> None:
    """List the studies, with how many photos each has judged."""
    collection = options.open_collection()
    judged = {
        name: Study(collection, name).verdicts().values() for name in review.studies(collection)
    }
    rows = [(n, len(said), sum(e.verdict == YES for e in said)) for n, said in judged.items()]
    if as_json:
        output.print_json(
            [dict(zip(("name", "reviewed", "yes"), row, strict=True)) for row in rows]
        )
    else:
        output.print_table(("Study", "Reviewed", "Yes"), rows, {0})


@study.command("set")
@_name
@options.collection
@click.option("--question", metavar="TEXT", help="What a reviewer is asked.")
@click.option("--query", "queries", multiple=True, metavar="TEXT", help="These replace its own.")
@click.option("--labels", metavar="A,B,C", help="Up to nine, for the number keys.")
@click.option("--rename", metavar="NAME")
@options.model
@options.with_filters
@click.option("--no-filters", is_flag=True, help="Make it about every photo.")
def set_up(
    name: str,
    rename: str | None,
    queries: Sequence[str],
    filters: Filters,
    no_filters: bool,
    **given: Any,
) -> None:
    """Start STUDY, or change what it asks. Filters say which photos it is about."""
    opened = open_or_start(options.open_collection(), name)
    kept = filters if filters or no_filters else None
    opened.change(name=rename, queries=queries or None, filters=kept, **given)
    _print_study(opened)


def _print_study(opened: Study) -> None:
    for heading, text in (
        ("Study", opened.name),
        ("Question", opened.question),
        *(("Query", query.describe()) for query in opened.queries),
        ("Filters", definition.describe_filters(opened.filters)),
        ("Labels", ", ".join(opened.labels)),
        ("Model", opened.model),
    ):
        if text:
            output.say(f"{heading}: {text}")


@study.command()
@_name
@options.collection
@options.as_json
def show(name: str, as_json: bool) -> None:
    """Say how far the review has come, and what it may have missed."""
    opened = _open(name)
    with output.job() as job:
        tally, estimate = review.progress(opened, job=job), review.estimate(opened, job=job)
    agreements = review.agreement(opened)
    if as_json:
        about = {"name": opened.name, "question": opened.question, "model": opened.model}
        output.print_json(
            asdict(tally)
            | about
            | {"queries": [query.describe() for query in opened.queries]}
            | {"filters": definition.filters_to_json(opened.filters)}
            | {"estimate": estimate and asdict(estimate), "agreement": [*map(asdict, agreements)]}
        )
        return
    _print_study(opened)
    for part in filter(None, (tally, estimate, *agreements)):
        output.say(part.describe())
    if curve := tally.curve:
        steps = sorted({max(1, len(curve) * tenth // 10) for tenth in range(1, 11)})
        bars = ((n, curve[n - 1], "#" * (40 * curve[n - 1] // (curve[-1] or 1))) for n in steps)
        output.say()
        output.print_table(("Reviewed", "Matches", ""), bars, {2})


def _add_step(direction: str, summary: str, verb: str) -> None:
    @study.command(direction, help=summary)
    @_name
    @options.collection
    @_reviewer
    @options.as_json
    def step(name: str, reviewer: str | None, as_json: bool) -> None:
        _print_changes(getattr(_open(name, reviewer), direction)(), verb, as_json)


_add_step("undo", "Take back your last keypress or `judge`.", "Undid")
_add_step("redo", "Give again what you last undid.", "Redid")


@study.command()
@_name
@options.collection
@click.option(
    "--size",
    type=int,
    help=f"Draw a new one of so many. The first has {missed_matches.USUAL_SIZE}.",
)
@_seed
@options.as_json
def sample(name: str, size: int | None, seed: int | None, as_json: bool) -> None:
    """List the photos to judge for an estimate of what was missed, drawing them if need be."""
    opened = _open(name)
    photos = review.sample_photos(opened)
    if not photos or size is not None or seed is not None:
        with output.job() as job:
            size = missed_matches.USUAL_SIZE if size is None else size
            photos = review.draw_sample(opened, size, seed=seed, job=job)
    judged = opened.verdicts()
    photos = [photo for photo in photos if photo.id not in judged]
    if as_json:
        output.print_json_array(photo.to_json() for photo in photos)
    for photo in () if as_json else photos:
        output.say(photo.path)
    output.note(f"{len(photos):,} to judge. `fieldsearch study show` then gives the estimate.")


@study.command("hand-over")
@_name
@click.argument("folder", metavar="DIR", type=Path)
@options.collection
@click.option(
    "--size", type=click.IntRange(1), default=second_reviewer.USUAL_SIZE, show_default=True
)
@_seed
def hand_over(name: str, folder: Path, size: int, seed: int | None) -> None:
    """Write a shuffled sample of the judged photos, without verdicts, for a second reviewer."""
    with output.job() as job:
        count = review.hand_over(_open(name), folder, size, seed=seed, job=job)
    output.say(f"Send {folder} ({wording.count(count, 'photo')}). They open Review.html in it.")


@study.command("take-back")
@_name
@click.argument("table", metavar="FILE", type=Path)
@options.collection
@click.option("--reviewer", metavar="NAME", help="Theirs, if the table does not give it.")
@options.as_json
def take_back(name: str, table: Path, reviewer: str | None, as_json: bool) -> None:
    """Read a second reviewer's verdicts, and compare them with the study's."""
    opened = _open(name)
    _print_agreement(opened, review.take_back(opened, table, reviewer=reviewer), as_json)


@study.command()
@_name
@options.collection
@options.as_json
def agreement(name: str, as_json: bool) -> None:
    """Show Cohen's kappa, and the disagreements. Judging a photo again settles it."""
    _print_agreement(opened := _open(name), review.agreement(opened), as_json)


def _print_agreement(opened: Study, found: list[Agreement], as_json: bool) -> None:
    if as_json:
        output.print_json([*map(asdict, found)])
        return
    for each in found:
        output.say(each.describe())
        rows = [
            (
                d.first,
                d.second,
                d.settled_as or "-",
                opened.collection.photo(d.photo_id).path,
                d.note,
            )
            for d in each.disagreements
        ]
        if rows:
            output.print_table(("Yours", "Theirs", "Settled", "Photo", "Note"), rows, {*range(5)})
    if not found:
        output.say("No second reviewer's verdicts have been taken back.")


@study.command()
@_name
@options.collection
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def delete(name: str, yes: bool) -> None:
    """Remove STUDY from the collection."""
    opened = _open(name)
    what = f"“{opened.name}” and its {wording.count(len(opened.verdicts()), 'verdict')}"
    if not (yes or output.agrees(f"Delete {what}?", default=False)):
        raise click.ClickException("Nothing was deleted. Confirm it, or add --yes.")
    opened.delete()
    output.say(f"Deleted {what}.")
