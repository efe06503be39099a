"""Downloading the publisher's files from which a model's pack is made."""

from dataclasses import replace
from pathlib import Path

from fieldsearch.base import download, wording
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import DownloadError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.spec import ModelSpec, SourceFile, WeightsSource
from fieldsearch.packs.pack_folder import download_folder

# The disk space that installing needs, in multiples of the download, which lies beside the pack for
# a moment. Exporting also writes the traced towers and a copy of the weights.
_SPACE_TO_BUILD = 2.02
_SPACE_TO_EXPORT = 4.02


def fetch(spec: ModelSpec, files: tuple[SourceFile, ...], job: Job) -> ModelSpec:
    """Download these files, and return the spec with the revision and weights that came."""
    source = spec.source
    folder = download_folder(spec.key)
    on_disk = sum(download.bytes_held(folder / file.name) for file in files)
    require_space(folder.parent, space_to_install(spec) - on_disk, f"Installing {spec.name}")
    job.begin(f"Downloading {spec.name}", sum(file.size for file in files), "bytes", on_disk)
    is_pinned = bool(source.weights.sha256)
    try:
        if not is_pinned:
            source = replace(source, revision=_revision_to_keep_to(source, folder))
        for file in files:
            download.download(_address(source, file), folder / file.name, job, file.sha256)
    except DownloadError as error:
        raise DownloadError(f"{error}\n{packs.how_to_get(spec)}") from None
    if not is_pinned:
        size, digest = packs.checksums(folder, [source.weights.name], job)[source.weights.name]
        source = replace(source, weights=replace(source.weights, size=size, sha256=digest))
    return replace(spec, source=source)


def _address(source: WeightsSource, file: SourceFile) -> str:
    repository = file.repository or source.repository
    revision = file.revision or source.revision
    return f"{download.hub_address()}/{repository}/resolve/{revision}/{file.name}"


def _revision_to_keep_to(source: WeightsSource, folder: Path) -> str:
    """Return the commit that this download began with, whatever has been published since."""
    note = folder / "revision"
    if not (note.exists() and note.read_text()):
        commit = download.hub_commit(_address(source, source.weights))
        folder.mkdir(exist_ok=True)
        note.write_text(commit or source.revision)
    return note.read_text()


def space_to_install(spec: ModelSpec) -> int:
    """Return the free bytes that installing a model needs."""
    multiple = _SPACE_TO_EXPORT if spec.source.needs_export else _SPACE_TO_BUILD
    return round(multiple * spec.download_bytes)


def describe_download(spec: ModelSpec) -> str:
    """Return what a user should know before agreeing to install a model."""
    host = download.hub_address().partition("://")[2]
    return (
        f"The model {spec.name} ({spec.licence}) is a download of "
        f"{wording.size(spec.download_bytes)} from {host}, and needs "
        f"{wording.size(space_to_install(spec))} of free disk space to install. It is needed only "
        "once. No photo or query leaves this computer."
    )
