"""`study export` and `overview`: writing out what a study found."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from fieldsearch import review
from fieldsearch.base import wording
from fieldsearch.cli import options, output
from fieldsearch.filters.criteria import MONTHS, Filters
from fieldsearch.review import Study
from fieldsearch.review.exports import KINDS
from fieldsearch.review.verdicts import YES


@click.command(epilog="\b\n" + "\n".join(f"{key:12} {kind.title}" for key, kind in KINDS.items()))
@click.argument("name", metavar="STUDY")
@click.argument("kind", metavar="KIND", type=click.Choice(list(KINDS), case_sensitive=False))
@click.argument("path", type=Path)
@options.collection
@click.option("--coarsen", type=float, metavar="DEGREES", help="Hide exact places, as with 0.1.")
@click.option(
    "--unseen", type=click.IntRange(0), metavar="N", help="Only the best N of the unseen."
)
@click.option("--scientific-name", metavar="NAME", help="What the matches show, for Darwin Core.")
@options.as_json
def export(name: str, kind: str, path: Path, as_json: bool, **given: Any) -> None:
    """Write STUDY to a file or a new folder."""
    with output.job() as job:
        done = review.export(Study(options.open_collection(), name), kind, path, **given, job=job)
    output.print_json(asdict(done)) if as_json else output.say(done.describe())


@click.command()
@click.argument("text", nargs=-1)
@options.collection
@click.option("--study", "name", metavar="NAME", help="Its confirmed matches.")
@click.option(
    "-k", type=click.IntRange(1), default=200, show_default=True, help="How many results."
)
@options.with_filters
@click.option("--map", "picture", type=Path, metavar="FILE", help="Draw them on a map, as PNG.")
@options.as_json
def overview(
    text: Sequence[str],
    name: str | None,
    k: int,
    filters: Filters,
    picture: Path | None,
    as_json: bool,
) -> None:
    """Show when and where photos were taken, against the whole collection.

    They are the best results for TEXT, a study's matches, or those that pass the filters.
    """
    if name and text:
        raise click.UsageError("Give TEXT or --study, and not both.")
    collection = options.open_collection()
    with output.job() as job:
        if text:
            ids = collection.search(" ".join(text), filters=filters, depth=k, job=job).scored_ids(
                k
            )[0]
        elif name:
            ids = Study(collection, name).browse(filters or None, show=YES, job=job).ids
        else:
            ids = collection.browse(filters, job=job).ids
        found = review.overview(collection, ids, job=job)
    if picture:
        found.save_map(picture)
    if as_json:
        output.print_json(found.to_json())
        return
    chosen, whole = found.chosen, found.collection
    output.say(f"{chosen.photos:,} of {wording.count(whole.photos, 'photo')}.")
    for heading, names, parts in (
        ("Month", MONTHS, (chosen.months, whole.months)),
        ("Hour", [f"{hour:02}:00" for hour in range(24)], (chosen.hours, whole.hours)),
    ):
        bars = ["#" * (30 * count // (max(parts[0]) or 1)) for count in parts[0]]
        output.say()
        output.print_table(
            (heading, "These", "All", ""), zip(names, *parts, bars, strict=True), {0, 3}
        )
