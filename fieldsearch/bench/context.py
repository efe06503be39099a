"""A run's settings, joined to its benchmark and to the photos of a collection."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets import sources
from fieldsearch.bench.pool import Pool, pool_for_fullrank, pool_for_rerank
from fieldsearch.bench.settings import RANDOM, Settings
from fieldsearch.collection import Collection
from fieldsearch.encoders.devices import require_precision
from fieldsearch.encoders.pack import find_spec, open_pack
from fieldsearch.ingest import drives, pipeline
from fieldsearch.review import studies
from fieldsearch.search.prerequisites import require_other_model
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.store import benchmarks, files


class BenchmarkContext:
    """All that a run works with.

    Making one raises whatever would stop the run, and changes nothing in the collection.

    Attributes:
        settings: The settings, with the model and the server's model filled in.
        benchmark: The queries and labels.
        pool: The photos to rank.
        searcher: The model's searcher, or the collection's if no model of ours runs.
    """

    def __init__(self, collection: Collection, settings: Settings, job: Job) -> None:
        self.collection = collection
        self.job = job
        self.db = collection.engine.store.db
        self.selector = collection.engine.selector
        self.settings = self._completed(settings)
        self.searcher = collection.engine.searcher(
            self.settings.model if settings.runs_a_model else None
        )
        self.benchmark = sources.load(self.settings, job)
        self.pool = self._find_pool()
        if not self.pool.places and not settings.outside:
            raise self.nothing_found()
        if settings.runs_a_model:
            open_pack(self.searcher.model.spec.key)

    @property
    def to_encode(self) -> int:
        """How many of the benchmark's own photos the model has not seen, or not as precisely."""
        if not self.settings.runs_a_model:
            return 0
        space = self.searcher.space
        lacks_vector = space.wanting(space.snapshot(), self.settings.precision)
        return int(np.count_nonzero(lacks_vector(self.pool.photo_ids[: self.pool.own])))

    def make_photos_ready(self) -> None:
        """Unpack the benchmark's photos, and index those that the model has not seen."""
        if self.benchmark.unpack:
            self.benchmark.unpack(self.job)
        if not self.to_encode:
            return
        folders = self.benchmark.photo_folders
        self._keep_out_of_studies(folders)
        searcher = self.searcher
        pipeline.index_folders(
            searcher.space,
            searcher.model,
            folders,
            self.settings.precision,
            self.job,
            whole_frames_only=True,
        )
        self.collection.engine.update_indexes(searcher, self.job, large_graph=False)
        self.pool = self._find_pool()

    def nothing_found(self, qualifier: str = "") -> InputError:
        """Return the error for labels that fit no photo. `qualifier` follows the word photos."""
        return InputError(
            f"None of the labelled photos, such as {min(self.benchmark.names)}, is in "
            f"{self.benchmark.folder} or in the collection {self.collection.folder}{qualifier}. "
            "Put the photos in that folder, or for INQUIRE itself import iNat24 first."
        )

    def _keep_out_of_studies(self, folders: list[Path]) -> None:
        """Mark the folders that are new to a collection that the user has work of their own in."""
        self.db.require_writable()
        own_roots = files.roots(self.db)
        if not (len(self.collection) or own_roots or studies(self.collection)):
            return
        for folder in folders:
            is_known = any(
                folder.is_relative_to(root.path) or root.path.is_relative_to(folder)
                for root in own_roots
            )
            if not is_known:
                root = drives.root_for(self.collection.engine.store, folder)
                benchmarks.mark_root(self.db, root.id)

    def _completed(self, settings: Settings) -> Settings:
        if settings.outside:
            name = settings.model or Path(settings.outside).stem
            return replace(settings, model=f"{name} (outside)")
        if settings.is_random:
            return replace(settings, model=RANDOM)
        spec = find_spec(settings.model or self.collection.model)
        require_precision(spec, settings.precision)
        if settings.taxon_filter and not self.selector.taxonomy(self.job).taxa:
            raise InputError(
                f"The photos in {self.collection.folder} carry no species, so there is no taxon "
                "to filter by. Import iNat24 first, or leave the filter out."
            )
        rerank = settings.rerank and self._completed_rerank(settings.rerank, spec.key)
        return replace(settings, model=spec.key, rerank=rerank)

    def _completed_rerank(self, rerank: Rerank, first_model: str) -> Rerank:
        require_other_model(rerank, first_model)
        if not rerank.is_server:
            open_pack(find_spec(rerank.using).key)
            return rerank
        with self.collection.engine.reranker(rerank, self.job) as reranker:
            return replace(rerank, server_model=reranker.model or None)

    def _find_pool(self) -> Pool:
        if self.settings.task == "rerank":
            snapshot = self.searcher.space.snapshot()
            return pool_for_rerank(self.db, self.benchmark, snapshot, self.job)
        columns = self.selector.columns.current(self.job)
        return pool_for_fullrank(self.db, columns, self.benchmark, self.job)
