"""Planning and running Fullrank and Rerank."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from fieldsearch import wording
from fieldsearch.bench import data, metrics, rankers, runs, sources, standing
from fieldsearch.bench import pool as pools
from fieldsearch.bench.data import Benchmark
from fieldsearch.bench.metrics import K
from fieldsearch.bench.outside import OutsideVectors
from fieldsearch.bench.pool import Pool
from fieldsearch.bench.rankers import Answer, ModelRanker
from fieldsearch.bench.runs import Entry, QueryResult, Run
from fieldsearch.bench.settings import RANDOM, Settings
from fieldsearch.collection import Collection
from fieldsearch.encoders.image import choose_precision
from fieldsearch.encoders.pack import find_spec
from fieldsearch.errors import InputError
from fieldsearch.index import exact
from fieldsearch.ingest.awake import awake
from fieldsearch.jobs import Job
from fieldsearch.store import datasets
from fieldsearch.store.vectors import SEGMENT_ROWS


@dataclass(frozen=True)
class Plan:
    """What a run will have to do. `seconds` comes from timing a little of each part."""

    queries: int
    photos: int
    to_encode: int
    seconds: float

    def describe(self) -> str:
        queries = wording.count(self.queries, "query", "queries")
        encoding = f" {self.to_encode:,} must be encoded first." if self.to_encode else ""
        photos = f" over {wording.count(self.photos, 'photo')}" if self.photos else ""
        return f"{queries}{photos}.{encoding} About {wording.duration(self.seconds)}."


def plan(collection: Collection, settings: Settings, *, job: Job | None = None) -> Plan:
    """Work out the time needed. Nothing in the collection changes."""
    job, settings = job or Job(), _completed(collection, settings)
    benchmark = sources.load(settings, job)
    queries = len(benchmark.queries)
    if settings.vectors:
        source = Path(settings.vectors)
        size = sum(p.stat().st_size for p in [source, *source.rglob("*.npy")] if p.is_file())
        return Plan(queries, 0, 0, size / 1e8)  # The pace of a hard disk.
    pool = _pool(collection, benchmark, settings, job)
    if settings.is_random:
        return Plan(queries, len(pool.photo_ids), 0, 0)
    job.begin("Timing the model")
    searcher, to_encode = (
        collection._searcher(settings.model),
        _to_encode(collection, settings, pool),
    )
    model, snapshot = searcher.model, searcher.space.snapshot()
    texts = iter(("a warm-up", benchmark.queries[0].text))
    seconds = queries * _second_try(lambda: model.text.encode(next(texts), truncate=True))
    if to_encode:
        side, size = model.spec.image.size, model.image.batch_size
        batch = [np.zeros((side, side, 3), np.uint8)] * size
        seconds += to_encode * _second_try(lambda: model.image.encode(batch)) / size
    if settings.task == "fullrank" and len(pool.photo_ids) > SEGMENT_ROWS:
        some = np.arange(snapshot.rows) < SEGMENT_ROWS
        probes = np.ones((rankers.BATCH, snapshot.dimension), np.float32)
        one = _second_try(lambda: exact.search_many(snapshot, probes, some, K, Job()))
        seconds += one * len(pool.photo_ids) / SEGMENT_ROWS * -(-queries // rankers.BATCH)
    return Plan(queries, len(pool.photo_ids), to_encode, seconds)


def run(collection: Collection, settings: Settings, *, job: Job | None = None) -> Run:
    """Run a benchmark and save it. An unfinished run with the same settings is resumed."""
    job, db, settings = job or Job(), collection._store.db, _completed(collection, settings)
    benchmark = sources.load(settings, job)
    record = _record(settings, benchmark)
    signature = data.fingerprint([(record["settings"], record["labels"], record["recipe"])])
    pool = _pool(collection, benchmark, settings, job)
    if not pool.places and not settings.vectors:
        raise _nothing_found(collection, benchmark, "")
    if settings.runs_a_model:
        collection._searcher(settings.model).model.text  # noqa: B018  # Fails if not installed.
    run_id, record = runs.begin_or_resume(db, signature, record)
    with awake():
        if settings.runs_a_model and _to_encode(collection, settings, pool):
            if benchmark.unpack:
                benchmark.unpack(job)
            for folder in benchmark.photo_folders:
                collection.add(folder, model=settings.model, precision=settings.precision, job=job)
            pool = _pool(collection, benchmark, settings, job)
        try:
            coverage = _answer(collection, settings, benchmark, pool, run_id, record, job)
        except InputError:
            db.run("DELETE FROM runs WHERE id = ?", run_id)  # Resuming it could not help.
            runs.drop_results(db, run_id)
            raise
    record["official"], record["standing"] = standing.judge(settings, benchmark.official, coverage)
    record["coverage"] = asdict(coverage)
    record["ap"] = 100 * metrics.mean([r.scores for r in runs.saved_results(db, run_id)]).ap
    runs.save_record(db, run_id, record, finished=True)
    return runs.load_run(collection, run_id)


def _completed(collection: Collection, settings: Settings) -> Settings:
    if settings.vectors:
        return settings.with_model(f"{settings.model or Path(settings.vectors).stem} (outside)")
    if settings.is_random:
        return settings.with_model(RANDOM)
    key = find_spec(settings.model or collection.model).key
    choose_precision(key, settings.precision)
    if settings.taxon_filter and not collection._selector.taxonomy(Job()).taxa:
        raise InputError(
            f"The photos in {collection.folder} carry no species, so there is no taxon to filter "
            "by. Import iNat24 first, or leave the filter out."
        )
    return settings.with_model(key)


def _record(settings: Settings, benchmark: Benchmark) -> dict[str, Any]:
    recipe = None
    if settings.runs_a_model:
        spec = find_spec(settings.model)
        recipe = {
            "weights": spec.weights_id,
            "image": asdict(spec.image),
            "text": asdict(spec.text),
        }
    return {
        "settings": settings.to_json(),
        "recipe": recipe,
        "labels": benchmark.fingerprint,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "version": version("fieldsearch"),
        "notes": benchmark.notes,
    }


def _pool(collection: Collection, benchmark: Benchmark, settings: Settings, job: Job) -> Pool:
    db = collection._store.db
    if settings.task == "fullrank":
        return pools.for_fullrank(db, collection._selector.columns.current(job), benchmark, job)
    key = settings.model if settings.runs_a_model else None
    rows = collection._searcher(key).space.snapshot().row_by_photo
    return pools.for_rerank(db, benchmark, rows, job)


def _to_encode(collection: Collection, settings: Settings, pool: Pool) -> int:
    snapshot = collection._searcher(settings.model).space.snapshot()
    return int(np.count_nonzero(snapshot.rows_of(pool.photo_ids[: pool.own]) < 0))


def _second_try(work: Callable[[], object]) -> float:
    work()
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _answer(
    collection: Collection,
    settings: Settings,
    benchmark: Benchmark,
    pool: Pool,
    run_id: int,
    record: dict[str, Any],
    job: Job,
) -> standing.Coverage:
    """Score and save the queries that the run lacks."""
    db, names, queries = collection._store.db, benchmark.names, benchmark.queries

    def save(batches: Iterator[list[Answer]]) -> None:
        for answers in batches:
            runs.save_results(db, run_id, [_judged(answer, pool) for answer in answers])
            job.check()

    if settings.vectors:
        other = Path(settings.query_vectors) if settings.query_vectors else None
        outside = OutsideVectors(Path(settings.vectors), other, benchmark, job)
        save(outside.answers(queries, pool))
        if not outside.found:
            raise InputError(
                f"{settings.vectors} has no vector for any labelled photo, such as {min(names)}. "
                "Give each vector the path that the labels use."
            )
        fullrank = settings.task == "fullrank"
        photos = outside.photos if fullrank else len(outside.found)
        unranked = max(0, pool.own - photos)
        return standing.Coverage(
            photos, outside.inat_photos, len(names), len(outside.found), unranked
        )

    ids, found = np.unique(pool.photo_ids[pool.photo_ids > 0]), len(pool.places)
    unranked = 0
    if settings.is_random:
        photos = len(ids) + len(pool.unindexed)
        save(rankers.at_random(queries, pool, settings.seed))
    else:
        searcher = collection._searcher(settings.model)
        ranker = ModelRanker(searcher, collection._selector, pool, settings, job)
        if not (found := sum(map(ranker.has_vector, names))):
            raise _nothing_found(collection, benchmark, f" with a vector of {settings.model}")
        # Saved queries hold only while the same rows are ranked.
        if (state := xxhash.xxh3_64_hexdigest(np.flatnonzero(ranker.allowed).data)) != record.get(
            "state"
        ):
            runs.drop_results(db, run_id)
        record |= {"state": state, "vector_precisions": searcher.space.precisions(ranker.allowed)}
        runs.save_record(db, run_id, record, finished=False)
        done = {result.id for result in runs.saved_results(db, run_id)}
        save(ranker.answers([query for query in queries if query.id not in done]))
        ranked = searcher.space.snapshot().rows_of(ids) >= 0
        ids, unranked = ids[ranked], int(np.count_nonzero(~ranked))
        photos = len(ids)
    columns, species = (
        collection._selector.columns.current(job),
        any(map(datasets.species_of, names)),
    )
    inat = int(np.count_nonzero(columns.in_dataset[ids] & (columns.taxon[ids] > 0))) * species
    return standing.Coverage(photos, inat, len(names), found, unranked)


def _nothing_found(collection: Collection, benchmark: Benchmark, how: str) -> InputError:
    return InputError(
        f"None of the labelled photos, such as {min(benchmark.names)}, is in {benchmark.folder} or "
        f"in the collection {collection.folder}{how}. Put the photos in that folder, or for "
        "INQUIRE itself import iNat24 first."
    )


def _judged(answer: Answer, pool: Pool) -> QueryResult:
    query = answer.query
    ranked = sorted(answer.ranked, key=lambda each: -each.score)
    if query.candidates:
        relevant: dict[object, str] = {name: name for name in sorted(query.relevant)}
        identities: list[object] = [each.name for each in ranked]
    else:
        # Copies of one picture are one photo, and count once.
        relevant = {pool.id_of(name) or name: name for name in sorted(query.relevant)}
        identities = [each.photo_id or each.name for each in ranked]
    unmet = dict(relevant)
    entries = [
        Entry(each.photo_id, each.name, unmet.pop(identity, None) is not None, rank, each.score)
        for rank, (each, identity) in enumerate(zip(ranked, identities, strict=True), 1)
    ]
    missed = [entry for entry in entries[K:] if entry.relevant]
    missed += [Entry(pool.id_of(name), name, True) for name in unmet.values()]
    marks, values = [entry.relevant for entry in entries], [each.score for each in ranked]
    scores = metrics.score(marks, values, len(relevant), len(query.candidates) or K)
    return QueryResult(
        *(query.id, query.text, query.groups, scores, len(relevant)),
        *(entries[:K], missed, answer.index_recall, list(answer.taxa)),
    )
