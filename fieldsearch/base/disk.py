"""Writing files so that a crash, a full disk or a slip in a name loses nothing."""

import errno
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fieldsearch.base import own_files, wording
from fieldsearch.base.errors import FieldsearchError, InputError
from fieldsearch.base.locations import StrPath, absolute

# How the names of network file systems begin.
_NETWORK_SYSTEMS = (
    "9p",
    "afp",
    "beegfs",
    "ceph",
    "cifs",
    "davfs",
    "fuse.gvfs",
    "fuse.rclone",
    "fuse.sshfs",
    "gpfs",
    "lustre",
    "nfs",
    "smb",
    "webdav",
)


def sync_file(path: Path) -> None:
    """Wait until a file's content is on the disk."""
    with open(path, "r+b") as file:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry durable, on the systems that allow it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block finishes.

    It replaces whatever is there. For a path that the user named, use `exporting`.
    """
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
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def exporting(
    path: StrPath, *, columns: Sequence[str] = (), imported: Iterable[StrPath] = ()
) -> Iterator[Path]:
    """Yield a scratch path, which becomes the exported file only if the block finishes.

    The arguments and errors are those of `require_exportable`.
    """
    imported = list(imported)
    target = require_exportable(path, columns=columns, imported=imported)
    with replacing(target) as scratch:
        yield scratch
        # A long export gives another file time to arrive.
        require_exportable(target, columns=columns, imported=imported)


def require_exportable(
    path: StrPath, *, columns: Sequence[str] = (), imported: Iterable[StrPath] = ()
) -> Path:
    """Refuse a name for an exported file unless it is free, or holds an earlier export.

    Args:
        path: The name as the user gave it.
        columns: The header of the export, if it is a table. Any other export must hold
            `own_files.EXPORT_MARK` near its start, or it can never be exported over.
        imported: Files that were imported. They are kept even if they began as exports.

    Returns:
        The absolute path to write to.

    Raises:
        InputError: The name is empty, a folder, a part of a collection, or another's file.
    """
    target = usable_path(path)
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"{target} is a folder. Add a name for the file.")
    if not os.path.lexists(target):
        if not os.path.isdir(target.parent):
            raise InputError(
                f"There is no folder {target.parent} to put {target.name} in. Check the "
                "spelling, and that its drive is plugged in."
            )
        return target
    if any(_is_same_file(target, source) for source in imported):
        raise InputError(f"{target} was imported, and would be lost. Choose another name.")
    if not _is_expendable(target, columns):
        what = "a table" if columns else "a file"
        raise InputError(
            f"{target} exists and is not {what} that fieldsearch exported, so it would be lost. "
            "Choose another name."
        )
    return target


def usable_path(path: StrPath) -> Path:
    """Make a name absolute. Raises `InputError` if it is empty, or one that a collection needs."""
    name = os.fspath(path)
    if not name.strip() or "\0" in name:
        raise InputError(f"{name!r} is not a name to save under. Give one.")
    target = absolute(name)
    if collection := own_files.collection_owning(target):
        raise InputError(
            f"{target} is among the collection's own files in {collection}. Choose another place."
        )
    return target


def _is_same_file(path: Path, other: StrPath) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False


def _is_expendable(path: Path, columns: Sequence[str]) -> bool:
    if not path.is_file():
        return False
    return path.stat().st_size == 0 or own_files.is_export(path, columns)


@contextmanager
def building(folder: StrPath) -> Iterator[Path]:
    """Yield a scratch folder, which becomes `folder` only if the block finishes.

    Of several jobs that build the same folder, at most one succeeds, and its files are whole.

    Raises:
        InputError: The folder holds something already, or another job is building it.
    """
    target = usable_path(folder)
    taken = InputError(f"{target} exists and is not empty. Choose a new folder.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise taken
    with _scratch_folder(target) as scratch:
        with blamed_on(target):
            yield scratch
            _sync_tree(scratch)
        try:
            with suppress(FileNotFoundError):
                target.rmdir()
            scratch.rename(target)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
                raise taken from None
            error.filename = str(target)
            raise
        sync_folder(target.parent)


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    """Yield a new folder beside `target`, after clearing away those that dead jobs left."""
    busy = InputError(f"Another job is writing {target}. Wait for it, or choose another folder.")
    prefix = f".{zlib.crc32(os.fsencode(target.name)):08x}"
    for leftover in target.parent.glob(f"{prefix}-*.part"):
        with _owning(leftover, busy):
            pass
    scratch = target.with_name(f"{prefix}-{secrets.token_hex(6)}.part")
    with _owning(scratch, busy):
        scratch.mkdir()
        yield scratch


@contextmanager
def _owning(scratch: Path, busy: FieldsearchError) -> Iterator[None]:
    """Hold the lock of a scratch folder, and then remove the folder and its lock."""
    lock = scratch.with_suffix(".lock")
    is_mine = False
    try:
        with exclusive(lock, busy):
            is_mine = True
            yield
    finally:
        if is_mine:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()


def _sync_tree(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            sync_file(path)
        else:
            sync_folder(path)
    sync_folder(folder)


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Put `path` into an `OSError` that names no file, as that of a failed write does not."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextmanager
def exclusive(path: Path, when_taken: FieldsearchError, *, wait: float = 0) -> Iterator[None]:
    """Hold a lock that dies with its process, or raise `when_taken` after `wait` seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise when_taken from None
    try:
        yield
    finally:
        lock.release()


def nearest_existing(folder: Path) -> Path:
    """Return the folder if it exists, or else the closest folder above it that does."""
    for place in (folder, *folder.parents):
        if place.exists():
            return place
    return folder


def free_space(folder: Path) -> int:
    """Return the bytes that are free on the drive where this folder is, or would be."""
    return shutil.disk_usage(nearest_existing(folder)).free


def require_space(folder: Path, needed: int, purpose: str) -> None:
    """Raise `InputError` unless `needed` bytes are free. `purpose` begins its message."""
    free = free_space(folder)
    if free < needed:
        raise InputError(
            f"{purpose} needs {wording.size(needed)} in {folder}, and {wording.size(free)} is "
            "free. Free some space there and try again."
        )


def is_writable(path: Path) -> bool:
    """Tell whether this user may write to a file or folder."""
    return os.access(path, os.W_OK)


def is_on_network(folder: Path) -> bool:
    """Tell whether a folder is on a network share."""
    import psutil

    if str(folder).startswith("\\\\"):
        return True
    partitions = psutil.disk_partitions(all=True)
    above = [mount for mount in partitions if folder.is_relative_to(mount.mountpoint)]
    if not above:
        return False
    closest = max(above, key=lambda mount: len(mount.mountpoint))
    return bool(closest.fstype.lower().startswith(_NETWORK_SYSTEMS) or "remote" in closest.opts)
