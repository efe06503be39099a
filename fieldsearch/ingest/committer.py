"""Committing finished files, with their thumbnails and vectors, and counting them."""

from collections.abc import Sequence

import numpy as np

from fieldsearch.base.arrays import narrow
from fieldsearch.encoders import probe
from fieldsearch.encoders.devices import PRECISIONS, Device
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.ingest import recorder
from fieldsearch.ingest.imported_vectors import AwaitingPhotos
from fieldsearch.ingest.recorder import Recorded
from fieldsearch.ingest.report import IndexReport
from fieldsearch.ingest.stages import Embedding, FailedFile, FinishedFile
from fieldsearch.store.inventory import frames
from fieldsearch.store.store import Store
from fieldsearch.store.vectors import Writer, encodings
from fieldsearch.store.vectors.batches import NO_PHOTO
from fieldsearch.store.views import ViewWriter


class Committer:
    """One thread commits. Any thread may ask which photos have a vector."""

    def __init__(self, writer: Writer, model: Model, precision: str, report: IndexReport) -> None:
        self.views = ViewWriter(writer)
        self._space = writer.space
        self._report = report
        self._store = writer.space.store
        self._awaiting = AwaitingPhotos(writer.space, model)
        at_start = writer.space.snapshot()
        ids = np.arange(at_start.id_limit)
        is_too_coarse = at_start.has(ids) & writer.space.wanting(at_start, precision)(ids)
        # By photo id. A forgotten photo keeps its vector, for its return.
        self._had_vector = at_start.has_kept(ids) & ~is_too_coarse
        self._may_replace_scores = may_replace_scores(self._store, model.spec)
        self._encoded: set[int] = set()
        self._left_without_vector: list[int] = []

    def take_left_without_vector(self) -> list[int]:
        """Return, once, the files that were taken for an encoded photo and proved to be another."""
        file_ids = self._left_without_vector
        self._left_without_vector = []
        return file_ids

    def has_vector(self, photo_id: int | None) -> bool:
        """Say whether a photo has a vector of the precision that this run is for."""
        return photo_id is not None and (photo_id in self._encoded or self._had_one(photo_id))

    def commit(self, files: Sequence[FinishedFile | FailedFile]) -> None:
        """Store these files, all or none."""
        db = self._store.db
        finished = [file for file in files if isinstance(file, FinishedFile)]
        decoded = [file.read.content.picture for file in finished]
        self._store.thumbnails.put(
            (picture.digest, picture.thumbnail)
            for picture in decoded
            if picture and picture.thumbnail
        )
        awaiting_ids = [self._awaiting.shown_by(file) for file in finished]
        embeddings = [file.embedding for file in finished if file.embedding]
        vectors = narrow(np.array([embedding.vector for embedding in embeddings], np.float32))
        device = coarsest_device(embeddings)
        precision = device.precision if device else ""
        sets = [file.clip_views.views for file in finished if file.clip_views]

        outcomes = []
        with self.views.appending(vectors, sets, precision) as owners:
            for failed in files:
                if isinstance(failed, FailedFile):
                    recorder.record_failure(db, failed)
            for file, awaiting_id in zip(finished, awaiting_ids, strict=True):
                outcome = recorder.record(db, file.read, awaiting_id)
                outcomes.append(outcome)
                photo_id = outcome.photo_id if outcome else NO_PHOTO
                if file.embedding:
                    owners.of_vectors.append(photo_id)
                if file.clip_views:
                    owners.of_sets.append(photo_id)
            self._record_views(finished, outcomes)
            self._report.misfit_vectors += self._awaiting.retire_misfits(finished)
            recorded = [outcome for outcome in outcomes if outcome]
            recorder.settle(db, [outcome.photo_id for outcome in recorded])
            if corrected := [outcome.photo_id for outcome in recorded if outcome.corrected]:
                encodings.withdraw_results(db, corrected, except_space=self._space.id)

        self._encoded.update(owners.of_vectors)
        self._report.note_device(device)
        for file, outcome, awaiting_id in zip(finished, outcomes, awaiting_ids, strict=True):
            if outcome:
                self._count(file, outcome.photo_id, awaiting_id)

    def _record_views(self, files: list[FinishedFile], outcomes: list[Recorded | None]) -> None:
        """Keep what close-ups will be made from. Those of an earlier vector go with it."""
        db = self._store.db
        encoded_stills = []
        probe_maps = {}
        animal_scores = {}
        for file, outcome in zip(files, outcomes, strict=True):
            if outcome is None or file.embedding is None:
                continue
            if file.clip_views:
                animal_scores[outcome.photo_id] = file.clip_views.animal_score
                continue
            encoded_stills.append(outcome.photo_id)
            # Millions of iNat24's hand-held photos would fill the database with maps for nothing.
            if file.embedding.probe_map is not None and not file.read.task.inat_key:
                probe_maps[outcome.photo_id] = file.embedding.probe_map
        self.views.remove(encoded_stills)
        frames.keep_probe_maps(db, self._space.id, probe_maps)
        frames.set_animal_scores(db, animal_scores, replace=self._may_replace_scores)

    def _count(self, file: FinishedFile, photo_id: int, awaiting_id: int | None) -> None:
        task = file.read.task
        if file.clip_views:
            self._report.close_ups += file.clip_views.close_ups
        if not self.has_vector(photo_id):
            self._left_without_vector.append(task.file_id)
        elif photo_id == awaiting_id and self._had_one(photo_id):
            self._report.recognised += 1
            self._report.compared += 1
        elif file.embedding and not (file.clip_views and self._had_one(photo_id)):
            self._report.encoded += 1
            if file.clip_views:
                self._report.clips += 1
        elif file.clip_views:
            pass  # Only its views were made again, so it counts as unchanged.
        elif task.outdated:
            self._report.reread += 1
        else:
            self._report.recognised += 1

    def _had_one(self, photo_id: int) -> bool:
        return photo_id < len(self._had_vector) and bool(self._had_vector[photo_id])


def may_replace_scores(store: Store, spec: ModelSpec) -> bool:
    """Say whether a model's animal scores count. A second model without a probe only fills gaps."""
    return probe.load_probe(spec) is not None or store.model() in (None, spec.key)


def coarsest_device(embeddings: Sequence[Embedding]) -> Device | None:
    """Return the device that a batch is recorded under, as a cluster's workers may differ."""
    devices = [embedding.device for embedding in embeddings]
    return max(devices, key=lambda device: PRECISIONS.index(device.precision), default=None)
