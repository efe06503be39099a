"""Installing and removing models. A pack appears whole, or not at all."""

import shutil
from contextlib import suppress
from pathlib import Path

from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.tokenizer import write_tokenizer
from fieldsearch.packs.builder import fill_pack
from fieldsearch.packs.checkpoint_download import fetch
from fieldsearch.packs.convert import export_model
from fieldsearch.packs.pack_folder import discard, download_folder, locked, staging


def install_model(key: str | None = None, *, job: Job | None = None) -> Path:
    """Download and install a model, or repair its pack, and return the pack's folder.

    An interrupted download resumes, and a sound pack is left as it is.

    Args:
        key: The model's key, or None for the default model.
        job: It follows the work, and can pause or cancel it.

    Raises:
        ModelError: The model is unknown, or needs the `export` extra.
        DownloadError: The download failed. What arrived is kept.
        InputError: There is too little room.
    """
    job = job or Job()
    catalogue = load_catalogue()
    key = packs.find_spec(key).pack
    if packs.is_installed(key):
        with suppress(packs.DamagedPack):
            packs.open_pack(key, job, reread=packs.WHOLE)
            return packs.installed_folder(key)
    spec = packs.find_spec(key)
    if spec != catalogue.specs.get(key):
        raise ModelError(
            f"{packs.pack_folder(key)} is damaged, and not in the catalogue. "
            "Export it again, or load its pack from another computer."
        )
    if spec.source.needs_export:
        return export_model(key, job=job).folder
    with staging(key) as folder:
        source = spec.source
        spec = fetch(spec, (source.tokenizer, source.weights), job)
        write_tokenizer(download_folder(key) / source.tokenizer.name, folder)
        weights = download_folder(key) / source.weights.name
        fill_pack(spec, catalogue.graph_folders[key], weights, folder, job)
    return packs.pack_folder(key)


def remove_model(key: str) -> None:
    """Delete a model's pack and any part of its download. Collections keep their vectors.

    Raises:
        ModelError: It is not installed, is in use, or came with the installer.
    """
    key = key.strip().lower()
    folder = packs.pack_folder(key if packs.is_installed(key) else packs.find_spec(key).key)
    if packs.installed_folder(folder.name) != folder:
        raise ModelError(
            f"The model {key} came with the installer, and is removed with it. Another installer "
            "comes without a model."
        )
    if not (folder.exists() or download_folder(folder.name).exists()):
        raise ModelError(f"The model {key} is not installed, so there is nothing to remove.")
    with locked(folder):
        discard(folder)
        shutil.rmtree(download_folder(folder.name), ignore_errors=True)
