"""Writing files so that a crash or a full disk loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fieldsearch.base import wording
from fieldsearch.base.errors import FieldsearchError, InputError

_NETWORK_SYSTEMS = (
    *("nfs", "cifs", "smb", "afp", "webdav", "davfs", "9p"),
    *("lustre", "gpfs", "beegfs", "ceph", "fuse.sshfs", "fuse.rclone", "fuse.gvfs"),
)


def sync_file(path: Path) -> None:
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry durable, on the systems that allow it."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError:
        return
    try:
        os.fsync(descriptor)
    except OSError:
        pass
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield scratch
        sync_file(scratch)
        scratch.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        if error.filename is None or os.fspath(error.filename) == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `folder` only if the block finishes."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not empty. Choose a new folder.")
    scratch = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        with blamed_on(folder):
            yield scratch
        for path in scratch.rglob("*"):
            sync_file(path) if path.is_file() else sync_folder(path)
        with suppress(FileNotFoundError):
            folder.rmdir()
        scratch.rename(folder)
        sync_folder(folder.parent)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def require_replaceable(path: Path, suffixes: tuple[str, ...]) -> None:
    """A slip in naming an export must not cost a photo."""
    if path.exists() and path.suffix.lower() not in suffixes:
        ending = f"one that ends in {suffixes[0]}" if suffixes else "a new one"
        raise InputError(f"{path} exists, and would be lost. For a name, choose {ending}.")


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """A failed write does not say which file it was for, so say it."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextmanager
def exclusive(path: Path, when_taken: FieldsearchError) -> Iterator[None]:
    """Hold a lock that dies with its process, or raise `when_taken` at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise when_taken from None
    try:
        yield
    finally:
        lock.release()


def nearest_existing(folder: Path) -> Path:
    return next((place for place in (folder, *folder.parents) if place.exists()), folder)


def free_space(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def require_space(folder: Path, needed: int, purpose: str) -> None:
    free = free_space(folder)
    if free < needed:
        raise InputError(
            f"{purpose} needs {wording.size(needed)} in {folder}, and {wording.size(free)} is "
            "free. Free some space there and try again."
        )


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


def is_on_network(folder: Path) -> bool:
    import psutil

    if str(folder).startswith("\\\\"):
        return True
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    if not mounts:
        return False
    mount = max(mounts, key=lambda m: len(m.mountpoint))
    return bool(mount.fstype.lower().startswith(_NETWORK_SYSTEMS) or "remote" in mount.opts)
