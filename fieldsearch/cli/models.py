"""`models`, and asking before a model is downloaded."""

import click

from fieldsearch import wording
from fieldsearch.cli import options, output
from fieldsearch.encoders.install import describe_download, install_model
from fieldsearch.encoders.pack import find_spec, is_installed, known_specs, open_pack


def require_model(key: str | None, yes: bool) -> None:
    """Install the model if it is missing and the user agrees. Otherwise say how to get it."""
    spec = find_spec(key)
    if not is_installed(spec.key) and (yes or output.agrees(f"{describe_download(spec)} Go on?")):
        with output.job() as job:
            install_model(spec.key, job=job)
    open_pack(spec.key)


@click.group()
def models() -> None:
    """List and install the models that turn photos and words into vectors."""


@models.command("list")
@options.collection
@options.as_json
def list_models(as_json: bool) -> None:
    """Show every model, and whether it is installed."""
    default = find_spec().key
    entries = [
        {"key": key, "installed": is_installed(key), "default": key == default}
        | {name: getattr(spec, name) for name in ("name", "summary", "licence", "dimension")}
        | {"download_bytes": spec.download_bytes}
        for key, spec in known_specs().items()
    ]
    if as_json:
        output.print_json(entries)
        return
    rows = [
        (
            key + (" (default)" if key == default else ""),
            "yes" if is_installed(key) else "no",
            *(wording.size(spec.download_bytes), spec.licence, spec.summary),
        )
        for key, spec in known_specs().items()
    ]
    output.print_table(("Model", "Installed", "Download", "Licence", ""), rows, {0, 1, 3, 4})


@models.command()
@click.argument("key", required=False)
@options.collection
@options.as_json
def install(key: str | None, as_json: bool) -> None:
    """Download a model (the default one without KEY), or check and repair an installed one."""
    spec = find_spec(key)
    if not is_installed(spec.key):
        output.note(describe_download(spec))
    with output.job() as job:
        folder = install_model(spec.key, job=job)
    if as_json:
        output.print_json({"key": spec.key, "installed": True, "folder": folder})
    else:
        output.say(f"{spec.name} is installed in {folder}")
