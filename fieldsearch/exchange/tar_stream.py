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


class _Chunks(io.RawIOBase):
    def __init__(
        self, chunks: Generator[bytes, None, None], on_read: Callable[[int], None]
    ) -> None:
        self._chunks, self._on_read = chunks, on_read
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
            self._on_read(len(self._rest))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def close(self) -> None:
        self._chunks.close()
        super().close()


@contextmanager
def open_stream(source: str | Path, stage: str, job: Job) -> Iterator[io.BufferedReader]:
    """The bytes of a file or address, unpacked if they are gzip, with `job` following them."""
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
            if raw.peek(2).startswith(b"\x1f\x8b"):
                yield io.BufferedReader(
                    cast(io.RawIOBase, gzip.GzipFile(fileobj=raw)), _CHUNK_BYTES
                )
            else:
                yield cast(io.BufferedReader, raw)
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, tarfile.TarError) as error:
        raise InputError(
            f"{source} is cut off, damaged or not an archive ({error}). Download it again."
        ) from None


def is_tar(stream: io.BufferedReader) -> bool:
    return stream.peek(512)[257:262] == b"ustar"


def members(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """The ordinary files of an archive. Each can be read until the next is asked for."""
    with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 16, tarinfo=_Strict) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # Millions would fill memory.
            is_mac_fork = member.name.rpartition("/")[2].startswith("._")
            if member.isfile() and not is_mac_fork and (content := archive.extractfile(member)):
                yield member, content


class _Strict(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, which would lose the rest."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def _file_chunks(path: Path) -> Generator[bytes, None, None]:
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
