"""Putting a pack's folder in place or taking it away, so that it is whole or is not there."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fieldsearch.base.disk import blamed_on, exclusive, sync_file, sync_folder
from fieldsearch.base.errors import ModelError
from fieldsearch.encoders import pack as packs


@contextmanager
def staging(key: str) -> Iterator[Path]:
    """Yield an empty folder, which becomes the pack if the block finishes."""
    folder = packs.pack_folder(key)
    new = folder.with_name(f".{key}.new")
    with locked(folder):
        shutil.rmtree(new, ignore_errors=True)
        new.mkdir()
        try:
            with blamed_on(new):
                yield new
            for path in new.iterdir():
                sync_file(path)
            discard(folder)
            new.rename(folder)
        finally:
            shutil.rmtree(new, ignore_errors=True)
        sync_folder(folder.parent)
        packs.read_pack(key).note_verified()
        shutil.rmtree(download_folder(key), ignore_errors=True)


def download_folder(key: str) -> Path:
    """Return where a model's download is kept until its pack is made."""
    return packs.pack_folder(key).with_name(f".{key}.download")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a pack's lock, or raise `ModelError` if another job is installing it."""
    busy = ModelError(f"{folder.name} is being installed already. Wait for that to finish.")
    with exclusive(folder.with_name(f".{folder.name}.lock"), busy):
        yield


def discard(folder: Path) -> None:
    """Delete a pack. It is renamed first, so that no half of it is ever left under its name."""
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
