"""A run's settings, joined to its benchmark and to the photos of a collection."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.bench import pool as pools
from fieldsearch.bench.datasets import sources
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.settings import RANDOM, Settings
from fieldsearch.collection import Collection
from fieldsearch.encoders.devices import require_precision
from fieldsearch.encoders.pack import find_spec, open_pack
from fieldsearch.search.rerank.refined_results import require_another


class BenchmarkContext:
    """Making one raises whatever would stop the run, and changes nothing in the collection."""

    def __init__(self, collection: Collection, settings: Settings, job: Job) -> None:
        self.collection, self.job = collection, job
        self.db, self.selector = collection.engine.store.db, collection.engine.selector
        self.settings = settings = self._completed(settings)
        self.searcher = collection.engine.searcher(
            settings.model if settings.runs_a_model else None
        )
        self.benchmark = sources.load(settings, job)
        self.pool = self._find_pool()
        if not self.pool.places and not settings.outside:
            raise self.nothing_found()
        if settings.runs_a_model:
            open_pack(self.searcher.model.spec.key)

    @property
    def to_encode(self) -> int:
        """How many of the benchmark's own photos the model has not seen, or not as precisely."""
        space, ids = self.searcher.space, self.pool.photo_ids[: self.pool.own]
        wanting = space.wanting(space.snapshot(), self.settings.precision)
        return int(np.count_nonzero(wanting(ids))) if self.settings.runs_a_model else 0

    def make_photos_ready(self) -> None:
        model, precision = self.settings.model, self.settings.precision
        if self.benchmark.unpack:
            self.benchmark.unpack(self.job)
        if self.to_encode:
            for folder in self.benchmark.photo_folders:
                self.collection.add(folder, model=model, precision=precision, job=self.job)
            self.pool = self._find_pool()

    def nothing_found(self, how: str = "") -> InputError:
        return InputError(
            f"None of the labelled photos, such as {min(self.benchmark.names)}, is in "
            f"{self.benchmark.folder} or in the collection {self.collection.folder}{how}. Put the "
            "photos in that folder, or for INQUIRE itself import iNat24 first."
        )

    def _completed(self, settings: Settings) -> Settings:
        if settings.outside:
            return settings.with_model(f"{settings.model or Path(settings.outside).stem} (outside)")
        if settings.is_random:
            return settings.with_model(RANDOM)
        spec = find_spec(settings.model or self.collection.model)
        require_precision(spec, settings.precision)
        if settings.taxon_filter and not self.selector.taxonomy(self.job).taxa:
            raise InputError(
                f"The photos in {self.collection.folder} carry no species, so there is no taxon "
                "to filter by. Import iNat24 first, or leave the filter out."
            )
        if rerank := settings.rerank:
            require_another(rerank, spec.key)
            if rerank.is_server:
                with self.collection.engine.reranker(rerank, self.job) as reranker:
                    named = replace(rerank, server_model=reranker.model or None)
                settings = replace(settings, rerank=named)
            else:
                open_pack(find_spec(rerank.using).key)
        return settings.with_model(spec.key)

    def _find_pool(self) -> Pool:
        if self.settings.task == "rerank":
            return pools.for_rerank(
                self.db, self.benchmark, self.searcher.space.snapshot(), self.job
            )
        columns = self.selector.columns.current(self.job)
        return pools.for_fullrank(self.db, columns, self.benchmark, self.job)
