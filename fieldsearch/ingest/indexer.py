"""Files to vectors: some threads decode ahead and others encode, while this one commits."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Ints, narrow
from fieldsearch.base.errors import Cancelled, InputError, ServerError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.devices import PRECISIONS
from fieldsearch.encoders.model import Model
from fieldsearch.ingest import identity, raw_pairs
from fieldsearch.ingest.encoder_pool import EncoderPool
from fieldsearch.ingest.file_reader import LocalReaders, Readers, Reading, read
from fieldsearch.ingest.report import IndexReport
from fieldsearch.ingest.scanner import sidecar_name
from fieldsearch.media.metadata import read_sidecar
from fieldsearch.store import datasets, files, photos
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.knowledge import Settler
from fieldsearch.store.vectors import Writer

COMMIT_SECONDS = 2.0
_COMMIT_FILES = 2000
_POLL_SECONDS = 0.2
_PAGE = 5000


class DriveGone(InputError):
    """The folder that was being indexed has vanished."""


class Indexer:
    def __init__(
        self,
        writer: Writer,
        model: Model,
        precision: str,
        report: IndexReport,
        job: Job,
        readers: Readers | None = None,
    ) -> None:
        self._readers: Readers = readers or LocalReaders(model.spec.image)
        self._writer, self._model, self._precision = writer, model, precision
        self._report, self._job = report, job
        self._store, self._db = writer.space.store, writer.space.store.db
        at_start = writer.space.snapshot()
        ids = np.arange(len(at_start.kept))
        wanting = writer.space.wanting(at_start, precision)(ids)
        self._had_vector = at_start.kept & ~(wanting & (at_start.rows_of(ids) >= 0))
        # The photos that this run has committed a vector for.
        self._encoded: set[int | None] = set()
        # What is read and not yet committed, in order: first the finished, then the rest.
        self._finished: list[Reading] = []
        self._held: deque[Reading] = deque()
        self._identities: set[object] = set()
        self._encoding: EncoderPool | None = None
        self._committed_at = time.monotonic()
        self._raws, self._partners = set[int](), dict[int, int]()
        self._stop = threading.Event()

    def process(self, file_ids: Ints) -> None:
        """A RAW file follows its JPEG, whose photo has to be committed by then."""
        jpegs = raw_pairs.candidates(self._db, file_ids.tolist())
        is_due = np.isin(list(jpegs), file_ids) | np.isin(list(jpegs.values()), file_ids)
        raws = np.sort(np.array(list(jpegs), np.int64)[is_due])
        self._raws, self._partners = set(jpegs), {n: raw for raw, n in jpegs.items()} | jpegs
        others = np.setdiff1d(file_ids, raws)
        self._job.begin("Indexing", len(others) + len(raws), "files")
        readers = self._readers
        pool = ThreadPoolExecutor(readers.threads, "fieldsearch-decode")
        try:
            for readings in (self._readings(others), self._readings(raws)):
                ahead: deque[Future[list[Reading]]] = deque()
                while True:
                    while len(ahead) < readers.ahead and (
                        batch := [*islice(readings, readers.batch)]
                    ):
                        ahead.append(pool.submit(self._read, batch))
                    if not (ahead or self._held):
                        break
                    self._step(ahead)
                self._commit()
        except (Cancelled, DriveGone, ServerError):
            self._commit()
            raise
        finally:
            self._stop.set()
            if self._encoding:
                self._encoding.close()
            pool.shutdown(cancel_futures=True)

    def _step(self, ahead: deque[Future[list[Reading]]]) -> None:
        encoding, done = self._encoding, bool(self._held) and self._held[0].pixels is None
        due = time.monotonic() - self._committed_at >= COMMIT_SECONDS
        starved = not ahead or len(self._held) >= _COMMIT_FILES
        if encoding and (due or starved):
            encoding.flush()
        if done:
            self._finished.append(self._held.popleft())
        elif encoding and (starved or not encoding.has_room):
            encoding.collect(_POLL_SECONDS)
        elif wait([ahead[0]], _POLL_SECONDS).done:
            for reading in ahead.popleft().result():
                self._take(reading)
        elif encoding:
            encoding.collect(0)
        if due or self._job.paused or len(self._finished) >= _COMMIT_FILES:
            self._commit()
        self._job.advance(done)

    def _readings(self, file_ids: Ints) -> Iterator[Reading]:
        for first in range(0, len(file_ids), _PAGE):
            for file_id, photo_id, sidecar, *place in self._db.rows(
                f"SELECT f.id, f.photo_id, f.sidecar, r.path, d.path, f.name "
                f"FROM files f {files.PLACES} WHERE f.id IN {LISTED} ORDER BY f.id",
                listed(file_ids[first : first + _PAGE].tolist()),
            ):
                path = files.full_path(*place)
                reading = Reading(file_id, Path(files.unpack(place[0])), path, photo_id)
                reading.partner_id, reading.is_raw = (
                    self._partners.get(file_id),
                    file_id in self._raws,
                )
                reading.sidecar_name = sidecar_name(sidecar)
                if datasets.species_in(path.parent.name):
                    reading.inat_key = datasets.path_key(path.as_posix())
                yield reading

    def _has_vector(self, photo_id: int | None) -> bool:
        kept, number = self._had_vector, photo_id or 0
        return number in self._encoded or (number < len(kept) and bool(kept[number]))

    def _read(self, batch: list[Reading]) -> list[Reading]:
        """Runs in a reading thread."""
        for reading in batch:
            if reading.sidecar_name:
                _read_sidecar(reading, reading.sidecar_name)
        self._readers.read(batch, self._recognise, self._stop)
        for reading in batch:
            if reading.problem and reading.problem.may_pass and not _holds_anything(reading.root):
                raise DriveGone(
                    f"{reading.root} vanished while it was being indexed. Plug its drive in again "
                    "and refresh. What was finished is kept."
                )
            if reading.picture:
                reading.paired_with = raw_pairs.partners_photo(self._store, reading)
        return batch

    def _recognise(self, reading: Reading) -> bool:
        assert reading.file_hash
        known = None if reading.inat_key else identity.by_hash(self._db, reading.file_hash)
        if known and self._has_vector(known[0]) and not self._has_left_its_jpeg(reading, known[0]):
            reading.metadata = known[1]
            return True
        if self._has_vector(reading.earlier_id) and not (known or reading.is_raw):
            reading.encoded_picture = photos.picture_digest(self._db, reading.earlier_id or 0)
        return False

    def _has_left_its_jpeg(self, reading: Reading, photo_id: int) -> bool:
        sql = "SELECT photo_id FROM files WHERE id = ?"
        return reading.is_raw and self._db.value(sql, reading.partner_id) != photo_id

    def _take(self, reading: Reading) -> None:
        self._held.append(reading)
        needed = reading.picture is not None and self._needs_vector(reading)
        if needed and reading.vector is None and reading.pixels is None:
            # A worker took it for a picture that had its vector.
            read(reading, self._model.spec.image, lambda _: False, self._stop)
        if reading.problem or not needed:
            reading.pixels = reading.vector = None
            return
        self._identities.add(reading.identity)
        if reading.vector is None:
            self._encoding = self._encoding or self._start_encoding()
            self._encoding.add(reading)

    def _needs_vector(self, reading: Reading) -> bool:
        if reading.identity in self._identities:
            return False
        photo_id = identity.recognise(self._db, reading)
        # An iNat24 photo is the same photo whatever its file holds, but its vector is not.
        picture = self._db.value("SELECT picture FROM photos WHERE id = ?", photo_id)
        edited = reading.inat_key and picture not in (None, reading.picture)
        return bool(edited) or not self._has_vector(photo_id)

    def _start_encoding(self) -> EncoderPool:
        encoder = self._model.start_indexer(self._precision, Job())
        self._report.device_note = self._job.device_note = encoder.device.note
        self._job.device = str(encoder.device)
        return EncoderPool(encoder, self._model.spec.key)

    def _commit(self) -> None:
        held, self._finished = self._finished, []
        self._identities -= {each.identity for each in held if each.vector is not None}
        self._committed_at = time.monotonic()
        if not held:
            return
        self._store.thumbnails.put(
            (r.picture, r.thumbnail) for r in held if r.picture and r.thumbnail
        )
        vectors = np.array([r.vector for r in held if r.vector is not None], np.float32)
        # Workers may differ, and a batch is recorded as its coarsest.
        used = (r.device for r in held if r.device and r.vector is not None)
        if device := max(used, key=lambda each: PRECISIONS.index(each.precision), default=None):
            self._report.device, self._report.precision = device.name, device.precision
        with self._writer.appending(
            narrow(vectors), device.precision if device else ""
        ) as photo_ids:
            recorded = [(n, r) for r in held if (n := identity.record(self._db, r)) is not None]
            photo_ids += [number for number, reading in recorded if reading.vector is not None]
            if self._db.value("SELECT 1 FROM imports"):
                Settler(self._db).settle(number for number, _ in recorded)
        self._encoded.update(photo_ids)
        self._report.encoded += len(photo_ids)
        self._report.recognised += sum(not r.problem for r in held) - len(photo_ids)


def _read_sidecar(reading: Reading, name: str) -> None:
    try:
        reading.sidecar = read_sidecar(reading.path.with_name(name))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        reading.sidecar_problem = f"The sidecar cannot be read ({cause}). Save it again."


def _holds_anything(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
