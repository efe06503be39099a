"""Reading tar archives as streams, compressed or not, whatever their names say."""

import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from fieldsearch.base.download import Remote, is_address
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job

_CHUNK_BYTES = 1 << 20
_TAR_BUFFER_BYTES = 1 << 16
_GZIP_SIGNATURE = b"\x1f\x8b"
_TAR_SIGNATURE = slice(257, 262)
# These headers only describe the next one, and tarfile holds each whole while it reads that.
_EXTENSION_TYPES = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)
# A real file has at most one of each kind.
_MAX_HEADERS_PER_FILE = 16
_MAX_EXTENSION_BYTES = 1_000_000


class _Chunks(io.RawIOBase):
    """A file that is read from a generator of bytes, and that reports each chunk's size."""

    def __init__(
        self, chunks: Generator[bytes, None, None], on_read: Callable[[int], None]
    ) -> None:
        self._chunks = chunks
        self._on_read = on_read
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        """Say that it can be read."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Fill a buffer from the current chunk, and return the number of bytes."""
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
            self._on_read(len(self._rest))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size

    def close(self) -> None:
        """Stop the generator, which closes its file or connection."""
        self._chunks.close()
        super().close()


@contextmanager
def open_stream(source: str | Path, stage: str, job: Job) -> Iterator[io.BufferedReader]:
    """Open the bytes of a file or address, unpacked if they are gzip.

    Args:
        source: A path, or an address.
        stage: What the job says that it is doing.
        job: Follows the bytes as they are read, and may cancel the reading.

    Raises:
        InputError: If the stream, or a tar that `members` reads from it, is damaged or cut off.
    """
    remote = Remote(source, job) if isinstance(source, str) and is_address(source) else None
    begun = False

    def on_read(size: int) -> None:
        nonlocal begun
        if not begun:
            job.begin(stage, remote.size if remote else Path(source).stat().st_size, "bytes")
            begun = True
        job.advance(size)

    chunks = remote.chunks() if remote else _file_chunks(Path(source))
    try:
        with io.BufferedReader(_Chunks(chunks, on_read), _CHUNK_BYTES) as raw:
            if raw.peek(len(_GZIP_SIGNATURE)).startswith(_GZIP_SIGNATURE):
                unpacked = cast(io.RawIOBase, gzip.GzipFile(fileobj=raw))
                yield io.BufferedReader(unpacked, _CHUNK_BYTES)
            else:
                yield cast(io.BufferedReader, raw)
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, tarfile.TarError) as error:
        raise InputError(
            f"{source} is cut off, damaged or not an archive ({error}). Download it again."
        ) from None


def is_tar(stream: io.BufferedReader) -> bool:
    """Say whether a stream is a tar, without consuming any of it."""
    return stream.peek(tarfile.BLOCKSIZE)[_TAR_SIGNATURE] == b"ustar"


def members(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Yield the ordinary files of an archive. Each can be read until the next is asked for.

    Raises:
        tarfile.TarError: If a header is damaged, or past the limits. `open_stream` explains it.
    """
    with _StrictTar.open(fileobj=stream, mode="r|*", bufsize=_TAR_BUFFER_BYTES) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # Millions would fill memory.
            is_mac_fork = member.name.rpartition("/")[2].startswith("._")
            if not member.isfile() or is_mac_fork:
                continue
            content = archive.extractfile(member)
            if content:
                yield member, content


class _StrictHeader(tarfile.TarInfo):
    """A header that is refused if it is damaged, huge, or one of an endless chain."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        """Read the next header. tarfile would take a damaged one for the end, and lose the rest."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None

    def _proc_member(self, archive: "_StrictTar") -> Any:
        """Check each header before tarfile acts on it. This is its hook for subclasses."""
        archive.headers_of_file += 1
        if archive.headers_of_file > _MAX_HEADERS_PER_FILE:
            raise tarfile.ReadError(
                f"one file in it has over {_MAX_HEADERS_PER_FILE} chained long names or headers"
            )
        if self.size < 0 or (self.type in _EXTENSION_TYPES and self.size > _MAX_EXTENSION_BYTES):
            raise tarfile.ReadError("a name or header in it is over 1 MB long")
        return super()._proc_member(archive)  # type: ignore[misc]


class _StrictTar(tarfile.TarFile):
    """An archive that counts the headers of the file that it is reading."""

    tarinfo = _StrictHeader
    headers_of_file = 0

    def next(self) -> tarfile.TarInfo | None:
        """Return the next file's header, or None at the end."""
        self.headers_of_file = 0
        return super().next()


def _file_chunks(path: Path) -> Generator[bytes, None, None]:
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
