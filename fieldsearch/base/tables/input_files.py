"""Files to read from, whether they lie on a disk or inside a zip. Nothing is unpacked to disk."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError

ZIP_START = b"PK\x03\x04"
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# Workbooks are zips too. Each kind has one of these members.
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ENCRYPTED_FLAG = 0x1
# With other methods, zipfile unpacks a block whole, however large it turns out.
_USUAL_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)


@dataclass(frozen=True)
class InputFile:
    """A file, or one member of a zip.

    Attributes:
        path: The file on disk.
        size: The number of bytes that reading it gives.
        member: The name within the zip at `path`, if it is in one.
    """

    path: Path
    size: int
    member: str | None = None

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        """Return the file at a path, or raise InputError if there is none."""
        if not os.path.isfile(path):  # Unlike the path's own test, it takes an over-long name.
            raise InputError(f"There is no file {path}. Check the spelling.")
        return cls(path, path.stat().st_size)

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """The file's name, without its folders."""
        return PurePosixPath(self.member).name if self.member else self.path.name

    @property
    def suffix(self) -> str:
        """The ending of the name, in lower case."""
        return PurePosixPath(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file for its bytes. A member never gives more than `size` of them."""
        if self.member is None:
            with open(self.path, "rb") as stream:
                yield stream
            return
        with zip_errors_explained(self.path), zipfile.ZipFile(self.path) as archive:
            entry = archive.getinfo(self.member)
            if entry.flag_bits & _ENCRYPTED_FLAG or entry.compress_type not in _USUAL_METHODS:
                raise InputError(
                    f"{self.path} has a password, or is packed in an unusual way. Unpack it, and "
                    "choose the file."
                )
            with archive.open(self.member) as stream:
                yield stream

    def beside(self, name: str) -> "InputFile | None":
        """Return the file at a path from this one's folder, or None if there is none."""
        if self.member is None:
            path = self.path.parent / name
            return InputFile.at(path) if os.path.isfile(path) else None
        member = str(PurePosixPath(self.member).parent / name)
        with zip_errors_explained(self.path), zipfile.ZipFile(self.path) as archive:
            if member not in archive.namelist():
                return None
            return InputFile(self.path, archive.getinfo(member).file_size, member)

    def start(self, size: int) -> bytes:
        """Return the file's first `size` bytes."""
        with self.open() as stream:
            return stream.read(size)

    def require_at_most(self, limit: int) -> None:
        """Raise InputError if the file has more than `limit` bytes."""
        if self.size > limit:
            raise InputError(f"{self} is over {wording.size(limit)}. Is it the right file?")


@contextmanager
def zip_errors_explained(name: object) -> Iterator[None]:
    """Turn the errors of a damaged zip into an InputError that names it."""
    try:
        yield
    except _ZIP_ERRORS as error:
        raise InputError(
            f"{name} is cut off or damaged ({error}). Download or save it again."
        ) from None


def members_of(file: InputFile) -> list[InputFile] | None:
    """List the files in a zip, by name. Return None for a workbook or any other file.

    Raises:
        InputError: The zip is damaged.
    """
    if file.member or file.start(len(ZIP_START)) != ZIP_START:
        return None
    with zip_errors_explained(file), zipfile.ZipFile(file.path) as archive:
        entries = archive.infolist()
    if any(entry.filename in _WORKBOOK_PARTS for entry in entries):
        return None
    members = [
        InputFile(file.path, entry.file_size, entry.filename)
        for entry in entries
        if not entry.is_dir()
    ]
    visible = [member for member in members if not _is_hidden(member)]
    return sorted(visible, key=str)


def _is_hidden(file: InputFile) -> bool:
    """Say whether it is a note of the file system's or the lock of an open workbook."""
    return file.name.startswith((".", "~$"))
