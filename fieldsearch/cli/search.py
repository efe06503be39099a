"""The commands that read a collection."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import click

from fieldsearch.base import wording
from fieldsearch.base.errors import FieldsearchError, QueryError
from fieldsearch.base.locations import absolute
from fieldsearch.cli import options, output, studies
from fieldsearch.cli import rerank as refining
from fieldsearch.cli.folders import add_folder
from fieldsearch.cli.models import require_model
from fieldsearch.collection import Collection
from fieldsearch.encoders.pack import find_spec
from fieldsearch.filters.criteria import MONTHS, Filters
from fieldsearch.index.finder import INDEXES
from fieldsearch.ingest.scanner import require_folder
from fieldsearch.review import Study
from fieldsearch.review.study import ALL, SHOWS
from fieldsearch.review.verdicts import UNSEEN
from fieldsearch.search.csv_export import export_csv
from fieldsearch.search.query import Example, Query
from fieldsearch.search.rerank.refined_results import RefinedHit, require_another
from fieldsearch.search.rerank.settings import USUAL_DEPTH, Rerank
from fieldsearch.search.results import Hit, Results
from fieldsearch.store.taxonomy import Taxon

_SKIPPED_SHOWN, _PAGE = 50, 1000


@click.command()
@click.argument("text", nargs=-1)
@options.collection
@click.option("--in", "inside", type=Path, metavar="FOLDER", help="Index it, and rank it alone.")
@click.option("-k", type=click.IntRange(1), default=20, show_default=True, help="How many results.")
@click.option("--like", multiple=True, metavar="PHOTO", help="An example photo: a file or an id.")
@click.option("--without", multiple=True, metavar="TEXT", help="A description to subtract.")
@click.option("--index", type=click.Choice(INDEXES, False), default="auto", show_default=True)
@options.with_filters
@options.collapse
@options.model
@refining.with_rerank(USUAL_DEPTH)
@refining.criteria
@click.option(
    "--study", "study_name", metavar="NAME", help="Rank its unseen photos, by its verdicts."
)
@click.option(
    "--show", type=click.Choice(SHOWS, False), help="Which of them. By default the unseen."
)
@click.option("--csv", type=Path, metavar="FILE", help="Also write the results as a table.")
@options.yes
@options.as_json
def search(
    text: tuple[str, ...],
    inside: Path | None,
    k: int,
    like: tuple[str, ...],
    without: tuple[str, ...],
    index: str,
    filters: Filters,
    collapse: str | None,
    model: str | None,
    rerank: Rerank | None,
    study_name: str | None,
    show: str | None,
    csv: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Find photos by TEXT, by example photos, or by both.

    \b
      fieldsearch search "a male lion" --in ~/Pictures/survey
      fieldsearch search "a bird at a nest" --without "a nest box" --month apr-jun
      fieldsearch search --like otter.jpg -k 200 --csv otters.csv
      fieldsearch search "a heron with a fish" --rerank siglip-so400m-14-384 --depth 30
    """
    words = " ".join(text)
    examples: list[Example] = [*map(options.photo, like)]
    if show and not study_name:
        raise click.UsageError("--show needs --study.")
    try:
        own = study_name and not (words.strip() or examples or without)
        query = Query() if own else Query.of(words, examples, without)
    except QueryError as error:
        raise click.UsageError(str(error)) from None
    if inside:
        require_folder(inside := absolute(inside))
        if not all(Path(folder).is_relative_to(inside) for folder in filters.folders):
            raise click.UsageError(f"With --in, each --folder has to lie inside {inside}.")
        filters = replace(filters, folders=filters.folders or [inside])
    collection = options.open_collection(create=bool(inside))
    study = studies.open_or_start(collection, study_name) if study_name else None
    model = model or (study.model if study else None)
    require_model(model or collection.model, yes)
    if rerank:
        require_another(rerank, find_spec(model or collection.model).key)
        refining.make_ready(rerank, yes)
    if inside:
        collection.engine.searcher(model).check(query)  # Before hours of indexing, not after.
        report = add_folder(collection, inside, model, "auto", yes)
        if report.encoded or report.skipped or not report.unchanged:
            output.note(report.describe())
    with output.job() as job:
        find = partial(study.search, show=show or UNSEEN) if study else collection.search
        results = find(
            words,
            like=examples,
            without=without,
            filters=filters or None,
            model=model,
            index=index,
            depth=max(k, 50),
            collapse=collapse,
            job=job,
        )
        if study:
            _record_search(study, results, filters)
        if rerank:
            results = collection.refine(results, rerank, job=job)
        if csv:
            export_csv(results, csv, k, job=job)
    said = {n: each.verdict for n, each in study.verdicts().items()} if study else {}
    if as_json:
        hits = results.to_json(k)
        output.print_json_array(
            h | {"verdict": said.get(h["id"], UNSEEN)} if study else h for h in hits
        )
    elif len(results):
        second = ("Was", "Reranker", *rerank.criteria) if rerank else ()
        rows = (_row(hit, len(second), said.get(hit.id)) for hit in results[:k])
        output.print_table(("Rank", "Score", *second, "Id", "Photo"), rows, {3 + len(second)})
    _explain(collection, results, words, filters, (show or UNSEEN) if study else ALL)
    if not results.coverage.waiting:
        with suppress(FieldsearchError, OSError), output.job() as job:  # It may be read-only.
            if collection.needs_optimising(model=model, large_graph=False):
                collection.optimise(model=model, large_graph=False, job=job)


def _record_search(study: Study, results: Results, filters: Filters) -> None:
    """The first search says which photos the study is about."""
    if study.collection.engine.store.db.writable:
        if filters and not (study.queries or study.filters):
            study.change(filters=filters)
        study.remember(results)


def _row(hit: Hit, more_columns: int, verdict: str | None) -> tuple[object, ...]:
    group = f"best of {hit.group_size:,}" * (hit.group_size > 1)
    names = (hit.common_name or hit.taxon, *hit.species)
    marks, second = [verdict, *names, group, "offline" * hit.offline], [""] * more_columns
    if isinstance(hit, RefinedHit):
        scores = (hit.rerank_score, *hit.criteria.values())
        second = [str(hit.first_rank), *("-" if each is None else f"{each:.3f}" for each in scores)]
        marks.append("not reranked" * (hit.rerank_score is None))
    remarks = "; ".join(filter(None, marks))
    photo = f"{hit.path}{f'  ({remarks})' if remarks else ''}"
    return hit.rank, f"{hit.score:.4f}", *second, hit.id, photo


def _explain(
    collection: Collection, results: Results, text: str, filters: Filters, show: str
) -> None:
    output.note(f"{results.coverage.describe()} Model: {results.model}. Index: {results.index}.")
    for note in results.notes:
        output.note(note)
    if not len(results) and not results.coverage.waiting:
        unseen = f" and is marked {show}" * (show != ALL)
        empty = "The collection is empty. Add photos with: fieldsearch index FOLDER"
        output.note(f"No photo passes the filters{unseen}." if len(collection) else empty)
    for taxon in () if filters.taxa else collection.taxa_named_in(text):
        output.note(f'The query names {taxon.label}. To keep to it: --taxon "{taxon.unique_name}"')


@click.command("list")
@options.collection
@options.with_filters
@options.collapse
@options.as_json
def list_files(filters: Filters, collapse: str | None, as_json: bool) -> None:
    """List the collection's files, with size, date and position."""
    photos = (collection := options.open_collection()).photos(filters)
    if collapse:
        with output.job() as job:
            found = collection.browse(filters, collapse=collapse, job=job)
        photos = (each for at in range(0, len(found), _PAGE) for each in found[at : at + _PAGE])
    if as_json:
        output.print_json_array(photo.to_json() for photo in photos)
        return
    for photo in photos:
        size = f"{photo.width}x{photo.height}" if photo.width else "-"
        place = "-" if photo.latitude is None else f"{photo.latitude},{photo.longitude}"
        output.say(f"{photo.id}\t{photo.path}\t{size}\t{photo.taken_at or '-'}\t{place}")


@click.command()
@options.collection
@click.option("--all", "every", is_flag=True, help="List every skipped file, however many.")
@options.as_json
def status(every: bool, as_json: bool) -> None:
    """Say what the collection holds, and which files were skipped and why."""
    collection = options.open_collection()
    found, accounts = collection.status(), collection.accounts()
    if as_json:
        output.print_json(asdict(found) | {"collection": collection.folder, "files": accounts})
        return
    output.say(f"Collection: {collection.folder}")
    output.say(f"Photos: {found.photos:,} ({found.offline:,} offline)")
    for key, count in (found.searchable or {found.model: 0}).items():
        output.say(f"Searchable with {key}: {count:,}")
    if found.waiting:
        output.say(f"Waiting: {wording.count(found.waiting, 'file')}. Run: fieldsearch refresh")
    for folder in found.folders:
        output.say(f"Folder: {folder}{' (offline)' * (folder in found.offline_folders)}")
    if found.offline_folders:
        output.say("If an offline folder has moved, run: fieldsearch relink OLD NEW")
    output.say("Files: " + (", ".join(f"{n:,} {name}" for name, n in accounts.items() if n) or "0"))
    output.say(f"Skipped: {len(found.skipped):,}")
    for skipped in found.skipped[: None if every else _SKIPPED_SHOWN]:
        output.say(f"  {skipped.path}: {skipped.reason}")
    if not every and len(found.skipped) > _SKIPPED_SHOWN:
        output.say(f"  and {len(found.skipped) - _SKIPPED_SHOWN:,} more, which --all lists.")


@click.command()
@options.collection
@options.with_filters
@options.as_json
def counts(filters: Filters, as_json: bool) -> None:
    """Count the photos that pass the filters, by each thing that can be filtered on.

    Each breakdown applies every filter but those of its own kind. Taxa are shown one level below
    each --taxon.
    """
    with output.job() as job:
        found = options.open_collection().counts(filters, job=job)
    taxa: list[Taxon] = found.taxonomy.kingdoms
    if filters.taxa:
        chosen = map(found.taxonomy.find, filters.taxa)
        taxa = [each for taxon in chosen for each in (taxon, *taxon.children)]
    breakdowns = {
        "taxa": {taxon.unique_name: found.of_taxon(taxon) for taxon in taxa},
        "years": {str(year): count for year, count in found.years.items()},
        "months": {MONTHS[month - 1]: count for month, count in found.months.items()},
        "licences": found.licences,
        "folders": {str(root): found.folders.get(str(root), 0) for root in found.roots},
        "hours": {f"{hour:02}:00": count for hour, count in found.hours.items()},
        **found.labels,
    }
    if as_json:
        output.print_json(
            {"passing": found.passing, "with_position": found.with_position} | breakdowns
        )
        return
    output.say(f"Passing: {wording.count(found.passing, 'photo')}")
    for name, numbers in breakdowns.items():
        if rows := [(label, f"{count:,}") for label, count in numbers.items() if count]:
            output.say()
            output.print_table((name.capitalize(), "Photos"), rows, {0})
