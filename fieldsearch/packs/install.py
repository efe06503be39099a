"""Installing and removing models. A pack appears whole, or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fieldsearch.base import download, wording
from fieldsearch.base.disk import blamed_on, exclusive, require_space, sync_file, sync_folder
from fieldsearch.base.errors import DownloadError, ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.spec import ModelSpec, SourceFile
from fieldsearch.encoders.tokenizer import write_tokenizer
from fieldsearch.packs.builder import fill_pack


def install_model(key: str | None = None, *, job: Job | None = None) -> Path:
    """Install a model, or repair its pack, and return the pack's folder.

    An interrupted download resumes, and a sound pack is left as it is.
    """
    job, catalogue = job or Job(), load_catalogue()
    key = packs.find_spec(key).pack
    if packs.is_installed(key):
        with suppress(packs.DamagedPack):
            packs.open_pack(key, job, reread=packs.WHOLE)
            return packs.installed_folder(key)
    if (spec := packs.find_spec(key)) != catalogue.specs.get(key):
        raise ModelError(
            f"{packs.pack_folder(key)} is damaged, and not in the catalogue. "
            "Export it again, or load its pack from another computer."
        )
    if spec.source.needs_export:
        from fieldsearch.packs.convert import export_model

        return export_model(key, job=job).folder
    with staging(key) as folder:
        source = spec.source
        spec = fetch(spec, (source.tokenizer, source.weights), job)
        write_tokenizer(download_folder(key) / source.tokenizer.name, folder)
        weights = download_folder(key) / source.weights.name
        fill_pack(spec, catalogue.graph_folders[key], weights, folder, job)
    return packs.pack_folder(key)


def remove_model(key: str) -> None:
    """Delete a model's pack and any part of its download. Collections keep their vectors."""
    key = key.strip().lower()
    folder = packs.pack_folder(key if packs.is_installed(key) else packs.find_spec(key).key)
    if packs.installed_folder(folder.name) != folder:
        raise ModelError(
            f"The model {key} came with the installer, and is removed with it. Another installer "
            "comes without a model."
        )
    if not (folder.exists() or download_folder(folder.name).exists()):
        raise ModelError(f"The model {key} is not installed, so there is nothing to remove.")
    with _locked(folder):
        _discard(folder)
        shutil.rmtree(download_folder(folder.name), ignore_errors=True)


@contextmanager
def staging(key: str) -> Iterator[Path]:
    """Yield an empty folder, which becomes the pack if the block finishes."""
    folder = packs.pack_folder(key)
    new = folder.with_name(f".{key}.new")
    with _locked(folder):
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        try:
            with blamed_on(new):
                yield new
            for path in new.iterdir():
                sync_file(path)
            _discard(folder)
            new.rename(folder)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        sync_folder(folder.parent)
        packs.read_pack(key).note_verified()
        shutil.rmtree(download_folder(key), ignore_errors=True)


def download_folder(key: str) -> Path:
    return packs.pack_folder(key).with_name(f".{key}.download")


def fetch(spec: ModelSpec, files: tuple[SourceFile, ...], job: Job) -> ModelSpec:
    """Download these files, and return the spec with the revision and weights that came."""
    source, folder = spec.source, download_folder(spec.key)
    held = sum(download.bytes_held(folder / file.name) for file in files)
    require_space(folder.parent, space_to_install(spec) - held, f"Installing {spec.name}")
    job.begin(f"Downloading {spec.name}", sum(file.size for file in files), "bytes", held)

    def address(file: SourceFile, revision: str) -> str:
        place = f"{file.repository or source.repository}/resolve/{file.revision or revision}"
        return f"{download.hub_address()}/{place}/{file.name}"

    try:
        if not source.weights.sha256:
            # A resumed download must go on in the same file, whatever is published meanwhile.
            if not (noted := folder / "revision").exists() or not noted.read_text():
                commit = download.hub_commit(address(source.weights, source.revision))
                folder.mkdir(exist_ok=True)
                noted.write_text(commit or source.revision)
            source = replace(source, revision=noted.read_text())
        for file in files:
            download.download(address(file, source.revision), folder / file.name, job, file.sha256)
    except DownloadError as error:
        raise DownloadError(f"{error}\n{packs.how_to_get(spec)}") from None
    if not source.weights.sha256:
        [(size, digest)] = packs.checksums(folder, [source.weights.name], job).values()
        source = replace(source, weights=replace(source.weights, size=size, sha256=digest))
    return replace(spec, source=source)


def space_to_install(spec: ModelSpec) -> int:
    """The download and the pack made from it lie side by side for a moment."""
    return round((4.02 if spec.source.needs_export else 2.02) * spec.download_bytes)


def describe_download(spec: ModelSpec) -> str:
    """What a user should know before agreeing to install a model."""
    host = download.hub_address().partition("://")[2]
    return (
        f"The model {spec.name} ({spec.licence}) is a download of "
        f"{wording.size(spec.download_bytes)} from {host}, and needs "
        f"{wording.size(space_to_install(spec))} of free disk space to install. It is needed only "
        "once. No photo or query leaves this computer."
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    busy = ModelError(f"{folder.name} is being installed already. Wait for that to finish.")
    with exclusive(folder.with_name(f".{folder.name}.lock"), busy):
        yield


def _discard(folder: Path) -> None:
    """By a rename first, so that no half of a pack is ever left under its name."""
    old = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    try:
        with suppress(FileNotFoundError):
            folder.rename(old)
    except PermissionError:
        raise ModelError(
            f"{folder} is in use or read-only. Close any fieldsearch that searches with it, and "
            "try again."
        ) from None
    shutil.rmtree(old, ignore_errors=True)
