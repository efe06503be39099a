"""Files to vectors: some threads decode ahead and others encode, while this one commits."""

import hashlib
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldsearch import wording
from fieldsearch.arrays import Ints, narrow
from fieldsearch.encoders.devices import require_precision
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.runtime import physical_cores
from fieldsearch.errors import Cancelled
from fieldsearch.ingest import identity, scanning
from fieldsearch.ingest.awake import awake
from fieldsearch.ingest.encoding import Encoding
from fieldsearch.ingest.identity import Reading
from fieldsearch.jobs import Job
from fieldsearch.photos import decode
from fieldsearch.store import datasets, files
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.vectors import Space, Writer

COMMIT_SECONDS = 2.0
_COMMIT_FILES = 2000
_POLL_SECONDS = 0.2
_MAX_DECODERS = 8
_PAGE = 5000


@dataclass
class IndexReport:
    """What one run did. `recognised` counts copies, renames and photos that had vectors."""

    encoded: int = 0
    recognised: int = 0
    unchanged: int = 0
    skipped: int = 0
    device: str | None = None
    precision: str | None = None
    device_note: str | None = None

    def describe(self) -> str:
        parts = [
            f"Indexed {wording.count(self.encoded, 'new photo')}",
            self.recognised and f"{self.recognised:,} recognised without encoding",
            self.unchanged and f"{self.unchanged:,} unchanged",
            self.skipped and f"{wording.count(self.skipped, 'file')} skipped",
        ]
        if not (self.encoded or self.recognised or self.unchanged):
            parts[0] = "No photos were found"
        return ", ".join(part for part in parts if isinstance(part, str)) + "."


def index_folders(
    space: Space,
    model: Model,
    folders: list[Path],
    precision: str,
    job: Job,
    *,
    encode: bool = True,
) -> IndexReport:
    """Bring these folders up to date. Without `encode`, only attach files to iNat24's photos."""
    db, report = space.store.db, IndexReport()
    require_precision(model.spec, precision)
    with space.writer() as writer:
        for folder in folders:
            root = files.root_for(db, folder)
            folder_ids = scanning.scan(db, root, folder, job)
            _attach_by_path(space, folder_ids, report, job)
            if encode and len(work := _work(space, folder_ids, precision)):
                with awake():
                    _Run(writer, model, precision, report, job).process(work)
            files.drop_old_names(db, root)
            states = db.mapping(
                f"SELECT state, count(*) FROM files WHERE folder_id IN {LISTED} GROUP BY 1",
                listed(folder_ids),
            )
            report.skipped += states.get("skipped", 0)
            report.unchanged += states.get("indexed", 0)
    report.unchanged -= report.encoded + report.recognised
    return report


def _attach_by_path(space: Space, folder_ids: list[int], report: IndexReport, job: Job) -> None:
    """A file at an iNat24 path is that photo, so it is not read if the photo has its vector."""
    db, paths, snapshot = space.store.db, files.folder_paths(space.store.db), space.snapshot()
    named = {number: Path(paths[number]).name for number in folder_ids}
    named = {number: name for number, name in named.items() if datasets.species_in(name)}
    if not named or not snapshot.count:
        return
    job.begin("Attaching photos", len(named), "folders")
    links: list[tuple[int, int]] = []
    for place, (number, folder) in enumerate(named.items(), 1):
        sql = "SELECT id, name FROM files WHERE folder_id = ? AND photo_id IS NULL AND size > 0"
        rows = db.rows(f"{sql} AND state = 'pending'", number)
        keys = {datasets.path_key(f"{folder}/{files.unpack(name)}"): file for file, name in rows}
        ids = datasets.ids_of(db, list(keys))
        held = snapshot.rows_of(list(ids.values())) >= 0
        links += [(ids[key], keys[key]) for key, has in zip(ids, held, strict=True) if has]
        if len(links) >= 10 * _PAGE or place == len(named):
            db.run_many("UPDATE files SET photo_id = ?, state = 'indexed' WHERE id = ?", links)
            report.recognised += len(links)
            links.clear()
        job.advance()


def _work(space: Space, folder_ids: list[int], precision: str) -> Ints:
    """The files that are new or changed, or whose photo has no vector of this precision."""
    wanting, wanted = space.wanting(space.snapshot(), precision), [np.empty(0, np.int64)]
    for rows in space.store.db.stream(
        "SELECT id, iif(state = 'pending', 0, photo_id) FROM files "
        f"WHERE folder_id IN {LISTED} AND state IN ('pending', 'indexed')",
        listed(folder_ids),
    ):
        file_ids, photo_ids = np.array(rows, np.int64).T
        wanted.append(file_ids[wanting(photo_ids)])
    return np.sort(np.concatenate(wanted))


class _Run:
    def __init__(
        self, writer: Writer, model: Model, precision: str, report: IndexReport, job: Job
    ) -> None:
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
        self._encoding: Encoding | None = None
        self._committed_at = time.monotonic()

    def process(self, file_ids: Ints) -> None:
        self._job.begin("Indexing", len(file_ids), "files")
        decoders = min(_MAX_DECODERS, max(2, physical_cores()))
        ahead: deque[Future[Reading]] = deque()
        readings = self._readings(file_ids)
        pool = ThreadPoolExecutor(decoders, "fieldsearch-decode")
        try:
            while True:
                while len(ahead) < 4 * decoders and (reading := next(readings, None)):
                    ahead.append(pool.submit(self._read, reading))
                if not (ahead or self._held):
                    break
                self._step(ahead)
        except Cancelled:
            self._commit()
            raise
        finally:
            if self._encoding:
                self._encoding.close()
            pool.shutdown(cancel_futures=True)
        self._commit()

    def _step(self, ahead: deque[Future[Reading]]) -> None:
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
            self._take(ahead.popleft().result())
        elif encoding:
            encoding.collect(0)
        if due or self._job.paused or len(self._finished) >= _COMMIT_FILES:
            self._commit()
        self._job.advance(done)

    def _readings(self, file_ids: Ints) -> Iterator[Reading]:
        for first in range(0, len(file_ids), _PAGE):
            for file_id, photo_id, *place in self._db.rows(
                f"SELECT f.id, f.photo_id, r.path, d.path, f.name FROM files f {files.PLACES} "
                f"WHERE f.id IN {LISTED} ORDER BY f.id",
                listed(file_ids[first : first + _PAGE].tolist()),
            ):
                path = files.full_path(*place)
                reading = Reading(file_id, Path(files.unpack(place[0])), path, photo_id)
                if datasets.species_in(path.parent.name):
                    reading.inat_key = datasets.path_key(path.as_posix())
                yield reading

    def _has_vector(self, photo_id: int | None) -> bool:
        kept, number = self._had_vector, photo_id or 0
        return number in self._encoded or (number < len(kept) and bool(kept[number]))

    def _read(self, reading: Reading) -> Reading:
        """Runs in a decoding thread."""
        recipe = self._model.spec.image
        try:
            data = decode.read_bytes(reading.path)
            reading.file_hash = hashlib.sha256(data).digest()[:16]
            if not reading.inat_key and self._has_vector(identity.recognise(self._db, reading)):
                return reading
            decoded = decode.decode(data, reading.path, at_least=2 * recipe.size)
        except decode.UnreadablePhoto as problem:
            reading.problem = problem.with_traceback(None)
            return reading
        reading.picture, reading.size = decoded.digest, decoded.size
        reading.metadata = decoded.metadata
        reading.thumbnail = decode.thumbnail(decoded.picture)
        reading.pixels = prepare(decoded.picture, recipe)
        return reading

    def _take(self, reading: Reading) -> None:
        self._held.append(reading)
        if reading.pixels is None or not self._needs_vector(reading):
            reading.pixels = None
            return
        self._identities.add(reading.identity)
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

    def _start_encoding(self) -> Encoding:
        encoder = self._model.start_indexer(self._precision, Job())
        report, device = self._report, encoder.device
        report.device, report.precision = device.name, device.precision
        report.device_note = self._job.device_note = device.note
        self._job.device = str(device)
        return Encoding(encoder, self._model.spec.key)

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
        with self._writer.appending(narrow(vectors), self._report.precision or "") as photo_ids:
            for reading in held:
                photo_id = identity.record(self._db, reading)
                if photo_id is not None and reading.vector is not None:
                    photo_ids.append(photo_id)
        self._encoded.update(photo_ids)
        self._report.encoded += len(photo_ids)
        self._report.recognised += sum(not r.problem for r in held) - len(photo_ids)
