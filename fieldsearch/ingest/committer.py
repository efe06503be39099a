"""Committing finished files, with their thumbnails and vectors, and counting them."""

from collections.abc import Sequence

import numpy as np

from fieldsearch.base.arrays import narrow
from fieldsearch.encoders.devices import PRECISIONS, Device
from fieldsearch.encoders.model import Model
from fieldsearch.ingest import recorder
from fieldsearch.ingest.imported_vectors import AwaitingPhotos
from fieldsearch.ingest.report import IndexReport
from fieldsearch.ingest.stages import Embedding, FailedFile, FinishedFile
from fieldsearch.store.inventory import encodings
from fieldsearch.store.vectors import Writer
from fieldsearch.store.vectors.batches import NO_PHOTO


class Committer:
    """One thread commits. Any thread may ask which photos have a vector."""

    def __init__(self, writer: Writer, model: Model, precision: str, report: IndexReport) -> None:
        self._writer = writer
        self._report = report
        self._store = writer.space.store
        self._awaiting = AwaitingPhotos(writer.space, model)
        at_start = writer.space.snapshot()
        ids = np.arange(at_start.id_limit)
        is_too_coarse = at_start.has(ids) & writer.space.wanting(at_start, precision)(ids)
        # By photo id. A forgotten photo keeps its vector, for its return.
        self._had_vector = at_start.has_kept(ids) & ~is_too_coarse
        self._encoded: set[int] = set()
        # Files that were taken for a photo that had a vector, and proved to be another.
        self.left_without_vector: list[int] = []

    def has_vector(self, photo_id: int | None) -> bool:
        """Say whether a photo has a vector of the precision that this run is for."""
        return photo_id is not None and (photo_id in self._encoded or self._had_one(photo_id))

    def commit(self, files: Sequence[FinishedFile | FailedFile]) -> None:
        """Store these files, all or none."""
        db = self._store.db
        finished = [file for file in files if isinstance(file, FinishedFile)]
        decoded = [file.read.content.picture for file in finished]
        self._store.thumbnails.put(
            (picture.digest, picture.thumbnail) for picture in decoded if picture
        )
        awaiting_ids = [self._awaiting.shown_by(file) for file in finished]
        embeddings = [file.embedding for file in finished if file.embedding]
        vectors = narrow(np.array([embedding.vector for embedding in embeddings], np.float32))
        device = _coarsest_device(embeddings)

        outcomes = []
        with self._writer.appending(vectors, device.precision if device else "") as vector_owners:
            for failed in files:
                if isinstance(failed, FailedFile):
                    recorder.record_failure(db, failed)
            for file, awaiting_id in zip(finished, awaiting_ids, strict=True):
                outcome = recorder.record(db, file.read, awaiting_id)
                outcomes.append(outcome)
                if file.embedding:
                    vector_owners.append(outcome.photo_id if outcome else NO_PHOTO)
            recorded = [outcome for outcome in outcomes if outcome]
            recorder.settle(db, [outcome.photo_id for outcome in recorded])
            if corrected := [outcome.photo_id for outcome in recorded if outcome.corrected]:
                encodings.withdraw_results(db, corrected, except_space=self._writer.space.id)

        self._encoded.update(vector_owners)
        if device:
            self._report.device = device.name
            self._report.precision = device.precision
        for file, outcome, awaiting_id in zip(finished, outcomes, awaiting_ids, strict=True):
            if outcome:
                self._count(file, outcome.photo_id, awaiting_id)

    def _count(self, file: FinishedFile, photo_id: int, awaiting_id: int | None) -> None:
        task = file.read.task
        if not self.has_vector(photo_id):
            self.left_without_vector.append(task.file_id)
        elif photo_id == awaiting_id and self._had_one(photo_id):
            self._report.recognised += 1
            self._report.compared += 1
        elif file.embedding:
            self._report.encoded += 1
        elif task.outdated:
            self._report.reread += 1
        else:
            self._report.recognised += 1

    def _had_one(self, photo_id: int) -> bool:
        return photo_id < len(self._had_vector) and bool(self._had_vector[photo_id])


def _coarsest_device(embeddings: Sequence[Embedding]) -> Device | None:
    """A cluster's workers may differ, and a batch is recorded as its coarsest."""
    devices = [embedding.device for embedding in embeddings]
    return max(devices, key=lambda device: PRECISIONS.index(device.precision), default=None)
