"""A pack as one file, to carry to a computer with no network. The file is a plain zip archive."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from fieldsearch.base.disk import replacing, require_space
from fieldsearch.base.errors import InputError, ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.catalogue import load_catalogue
from fieldsearch.encoders.pack import MANIFEST, Pack, damaged
from fieldsearch.packs.pack_folder import staging

SUFFIX = ".fieldsearch-model"
_CHUNK_BYTES = 1 << 23
_ZIP_FAILURES = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def save_model(key: str, destination: StrPath, *, job: Job | None = None) -> Path:
    """Write an installed model to one file, and return that file's path.

    Args:
        key: The model's key.
        destination: The file, or a folder to put it in.
        job: It follows the work, and can pause or cancel it.

    Raises:
        ModelError: The model is not installed, or is damaged.
        InputError: There is too little room, or another kind of file has that name.
    """
    job = job or Job()
    pack = packs.open_pack(packs.find_spec(key).pack)
    path = absolute(destination)
    if path.is_dir():
        path /= pack.spec.key + SUFFIX
    if path.is_file() and not _is_saved_model(path):
        raise InputError(f"{path} exists and is no model pack. Choose another name.")
    require_space(path.parent, pack.size, f"Saving {pack.spec.name}")
    job.begin(f"Saving {pack.spec.name}", pack.size, "bytes")
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(MANIFEST, (pack.folder / MANIFEST).read_bytes())
        for name in pack.files:
            with (
                open(pack.folder / name, "rb") as source,
                archive.open(name, "w", force_zip64=True) as target,
            ):
                _copy(pack, name, source, target, job)
    return path


def load_model(source: StrPath, *, job: Job | None = None) -> str:
    """Install a model from a file that `save_model` wrote, or a pack's folder. Return its key.

    Raises:
        InputError: The file is damaged or is no model pack, or there is too little room.
        ModelError: A part has changed, or another model is known by the same key.
    """
    job = job or Job()
    path = absolute(source)
    try:
        if path.is_dir():
            return _load(path, lambda name: open(path / name, "rb"), job)
        with zipfile.ZipFile(path) as archive:
            return _load(path, archive.open, job)
    except _ZIP_FAILURES:
        raise InputError(
            f"{path} is cut off or damaged, or is no model pack. Copy it again, or make one with: "
            "fieldsearch models save KEY FILE"
        ) from None


def _is_saved_model(path: Path) -> bool:
    with suppress(*_ZIP_FAILURES), zipfile.ZipFile(path) as archive:
        return {MANIFEST, packs.IMAGE_GRAPH} <= set(archive.namelist())
    return False


def _load(place: Path, open_part: Callable[[str], IO[bytes]], job: Job) -> str:
    def opened(name: str) -> IO[bytes]:
        try:
            return open_part(name)
        except (KeyError, FileNotFoundError):
            raise damaged(place, f"it has no {name}") from None

    with opened(MANIFEST) as file:
        pack = Pack.parse(place, file.read(packs.MAX_MANIFEST_BYTES))
    key = pack.spec.key
    namesake = load_catalogue().specs.get(key)
    with suppress(ModelError):
        namesake = packs.read_pack(key).spec
    if namesake and namesake.space_id != pack.spec.space_id:
        raise ModelError(
            f"{place} holds another model than the {key} that is known here. Export it again "
            "under a key of its own."
        )
    require_space(packs.pack_folder(key), pack.size, f"Loading {pack.spec.name}")
    job.begin(f"Loading {pack.spec.name}", pack.size, "bytes")
    with staging(key) as folder:
        for name in pack.files:
            with opened(name) as source, open(folder / name, "wb") as target:
                _copy(pack, name, source, target, job)
        replace(pack, folder=folder).write_manifest()
    return key


def _copy(pack: Pack, name: str, source: IO[bytes], target: IO[bytes], job: Job) -> None:
    """Copy one of a pack's files, and check it against the manifest's size and checksum."""
    left, expected = pack.files[name]
    digest = hashlib.sha256()
    while left > 0 and (chunk := source.read(min(left, _CHUNK_BYTES))):
        target.write(chunk)
        digest.update(chunk)
        left -= len(chunk)
        job.advance(len(chunk))
    if left or digest.hexdigest() != expected:
        raise damaged(pack.folder, f"{name} has changed")
