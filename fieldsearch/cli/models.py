"""`models` and `doctor`, and asking before a model is downloaded."""

from dataclasses import asdict
from pathlib import Path

import click

from fieldsearch.base import wording
from fieldsearch.cli import options, output
from fieldsearch.encoders.pack import find_spec, installed_folder, is_installed, open_pack
from fieldsearch.packs import convert
from fieldsearch.packs.archive import load_model, save_model
from fieldsearch.packs.doctor import diagnose
from fieldsearch.packs.install import describe_download, install_model, remove_model
from fieldsearch.packs.model_list import list_models


def require_model(key: str | None, yes: bool) -> None:
    """Install the model if it is missing and the user agrees. Otherwise say how to get it."""
    spec = find_spec(key)
    wanted = not (is_installed(spec.key) or spec.source.needs_export)
    if wanted and (yes or output.agrees(f"{describe_download(spec)} Go on?")):
        with output.job() as job:
            install_model(spec.key, job=job)
    open_pack(spec.key)


@click.group()
def models() -> None:
    """Manage the models that turn photos and words into vectors."""


@models.command("list")
@options.collection
@click.option("--estimate", is_flag=True, help="Add each one's indexing time for the collection.")
@options.as_json
def list_all(estimate: bool, as_json: bool) -> None:
    """Show every model, whether it is installed, and its published score."""
    status = options.open_collection().status() if estimate else None
    with output.job() as job:
        default, listings = find_spec().key, list_models(timed=estimate, job=job)
    left = {each.key: status.unindexed(each.key) if status else None for each in listings}
    if as_json:
        extra = ({"default": key == default, "photos_to_index": n} for key, n in left.items())
        output.print_json([each.to_json() | next(extra) for each in listings])
        return
    rows = [
        (
            *(each.key + " (default)" * (each.key == default), each.state),
            wording.size(each.spec.download_bytes) if each.spec else "",
            (each.spec and each.spec.published_ap) or "-",
            *[each.time_for(left[each.key] or 0)] * estimate,
            each.spec.licence if each.spec else "",
        )
        for each in listings
    ]
    header = ("Model", "State", "Download", "AP@50", *["Indexing"] * estimate, "Licence")
    output.print_table(header, rows, {0, 1, len(header) - 1})
    output.note("AP@50 is INQUIRE Fullrank, as its website publishes it. Higher is better.")
    for problem in dict.fromkeys(each.problem for each in listings if each.problem):
        output.note(problem)


def _installed(key: str, as_json: bool) -> None:
    if as_json:
        output.print_json({"key": key, "installed": True, "folder": installed_folder(key)})
    else:
        output.say(f"{find_spec(key).name} is installed in {installed_folder(key)}")


@models.command()
@click.argument("key", required=False)
@options.collection
@options.as_json
def install(key: str | None, as_json: bool) -> None:
    """Download a model (the default one without KEY), or check and repair an installed one."""
    spec = find_spec(key)
    if not (is_installed(spec.key) or spec.source.needs_export):
        output.note(describe_download(spec))
    with output.job() as job:
        install_model(spec.key, job=job)
    _installed(spec.key, as_json)


@models.command()
@click.argument("key")
@options.collection
def remove(key: str) -> None:
    """Delete a model from this computer. Collections keep its vectors."""
    remove_model(key)
    output.say(f"Removed {key}.")


@models.command()
@click.argument("key")
@options.collection
def use(key: str) -> None:
    """Make KEY the model that the collection is searched and indexed with."""
    collection, spec = options.open_collection(), find_spec(key)
    collection.model = spec.key
    output.say(f"{collection.folder} is searched with {collection.model}.")
    if left := collection.status().unindexed(spec.key):
        photos = wording.count(left, "photo")
        output.note(
            f"{spec.key} has not seen {photos}. Run: fieldsearch refresh --model {spec.key}"
        )


@models.command()
@click.argument("key")
@click.argument("file", type=Path)
@options.collection
def save(key: str, file: Path) -> None:
    """Write a model to FILE, to carry to a computer with no network."""
    with output.job() as job:
        path = save_model(key, file, job=job)
    output.say(f"Saved {path}. On the other computer, run: fieldsearch models load FILE")


@models.command()
@click.argument("file", type=Path)
@options.collection
@options.as_json
def load(file: Path, as_json: bool) -> None:
    """Install a model from a FILE that `models save` wrote, or from a pack's folder."""
    with output.job() as job:
        key = load_model(file, job=job)
    _installed(key, as_json)


@models.command()
@click.argument("source", required=False)
@options.collection
@click.option("--key", help="What to call the model. By default, the source's name.")
@click.option("--weights", type=Path, metavar="FILE", help="For a key or an architecture.")
@click.option("--graphs", type=Path, metavar="DIR", help="Only write weightless graphs into DIR.")
@options.as_json
def export(
    source: str | None, key: str | None, weights: Path | None, graphs: Path | None, as_json: bool
) -> None:
    """Install any CLIP or SigLIP checkpoint. This needs the `export` extra.

    SOURCE is a catalogue key, a hub id, a folder, or an architecture of open_clip.

    \b
      fieldsearch models export bioclip
      fieldsearch models export laion/CLIP-ViT-B-32-laion2B-s34B-b79K --key laion-b-32
      fieldsearch models export wildclip-t1 --weights wildclip_vitb16_t1.pth
    """
    with output.job() as job:
        if graphs:
            folders = convert.write_graphs(graphs, [source] if source else [], job=job)
            document, text = {"graphs": folders}, "\n".join(f"Wrote {each}" for each in folders)
        elif source:
            made = convert.export_model(source, key=key, weights=weights, job=job)
            document, text = asdict(made), made.describe()
        else:
            raise click.UsageError("Name the checkpoint to export.")
    output.print_json(document) if as_json else output.say(text)


@click.command()
@options.collection
@options.model
@options.as_json
def doctor(model: str | None, as_json: bool) -> None:
    """Check a model's files, and test and time it on each of this computer's devices."""
    with output.job() as job:
        if options.collection_folder() and not model:
            model = options.open_collection().model
        found = diagnose(model, job=job)
    output.print_json(asdict(found)) if as_json else output.say(found.describe())
    if found.problem and found.installed:
        click.get_current_context().exit(1)
