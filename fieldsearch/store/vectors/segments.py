"""The files that hold one space's vectors."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Halves
from fieldsearch.base.disk import blamed_on, sync_folder
from fieldsearch.base.mapped_files import map_file

SEGMENT_ROWS = 32_768
FOLDER = "vectors"
HALF = np.dtype("<f2")


@dataclass(frozen=True)
class Span:
    """The part of a run of rows that lies in one file."""

    path: Path
    offset: int
    # Which rows of the run it holds.
    part: slice


class SegmentFiles:
    """Numbered files of `SEGMENT_ROWS` vectors each, which have their full size from the start."""

    def __init__(self, collection: Path, space_id: str, dimension: int) -> None:
        self.folder = collection / FOLDER / space_id
        self.dimension = dimension
        self.row_bytes = dimension * HALF.itemsize
        self._file_bytes = SEGMENT_ROWS * self.row_bytes
        self._maps: dict[int, Halves] = {}

    def path(self, number: int) -> Path:
        """Return the file of the segment with this number."""
        return self.folder / f"{number:05d}.f16"

    def is_short(self, path: Path) -> bool:
        """Tell whether a segment's file is missing or has been cut."""
        try:
            return path.stat().st_size < self._file_bytes
        except FileNotFoundError:
            return True

    def spans(self, first_row: int, count: int) -> Iterator[Span]:
        """Split a run of rows by file."""
        done = 0
        while done < count:
            number, within = divmod(first_row + done, SEGMENT_ROWS)
            rows = min(count - done, SEGMENT_ROWS - within)
            yield Span(self.path(number), within * self.row_bytes, slice(done, done + rows))
            done += rows

    def segment(self, number: int) -> Halves:
        """Return a whole segment, mapped. One that is short is read, and filled up with zeros."""
        path = self.path(number)
        if self.is_short(path):
            self._maps.pop(number, None)
            return self.read(number * SEGMENT_ROWS, SEGMENT_ROWS)
        if number not in self._maps:
            values = map_file(path, self._file_bytes).view(HALF)
            self._maps[number] = values.reshape(SEGMENT_ROWS, self.dimension)
        return self._maps[number]

    def read(self, first_row: int, count: int) -> Halves:
        """Read a run of rows. What the files lack is zero."""
        vectors = np.zeros((count, self.dimension), HALF)
        for span in self.spans(first_row, count):
            with suppress(FileNotFoundError), blamed_on(span.path), open(span.path, "rb") as file:
                file.seek(span.offset)
                file.readinto(vectors[span.part].view(np.uint8).data)
        return vectors

    def write(self, first_row: int, vectors: Halves) -> None:
        """Write a run of rows, and wait until they are on the disk."""
        for span in self.spans(first_row, len(vectors)):
            self.grow(span.path)
            with blamed_on(span.path), open(span.path, "r+b") as file:
                file.seek(span.offset)
                file.write(vectors[span.part].view(np.uint8).data)
                file.flush()
                os.fsync(file.fileno())

    def grow(self, path: Path) -> None:
        """Give a segment's file its full size, if it is short."""
        if self.is_short(path):
            if not self.folder.is_dir():
                with blamed_on(self.folder):
                    self.folder.mkdir(exist_ok=True)
                sync_folder(self.folder.parent)
            with blamed_on(path), open(path, "ab") as file:
                file.truncate(self._file_bytes)
            sync_folder(path.parent)
