"""Running Fullrank and Rerank: each query is ranked, judged and saved."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from fieldsearch.base.arrays import Ints
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.keep_awake import awake
from fieldsearch.bench import comparability, metrics, rankers, runs
from fieldsearch.bench.comparability import BenchmarkCoverage
from fieldsearch.bench.context import BenchmarkContext
from fieldsearch.bench.datasets import benchmark
from fieldsearch.bench.metrics import K
from fieldsearch.bench.outside_scores import OutsideScores
from fieldsearch.bench.outside_vectors import OutsideVectors
from fieldsearch.bench.rankers import Answer, ModelRanker
from fieldsearch.bench.runs import QueryResult, RankedPhoto, Run
from fieldsearch.bench.second_stage import rerank_all
from fieldsearch.bench.settings import Settings
from fieldsearch.collection import Collection
from fieldsearch.store import datasets


def run(collection: Collection, settings: Settings, *, job: Job | None = None) -> Run:
    """Run a benchmark and save it. An unfinished run with the same settings is resumed."""
    trial = BenchmarkContext(collection, settings, job or Job())
    db, record = trial.db, _record(trial)
    signature = benchmark.fingerprint([(record["settings"], record["labels"], record["recipe"])])
    run_id, record = runs.begin_or_resume(db, signature, record)
    with awake():
        trial.make_photos_ready()
        try:
            if settings.vectors:
                coverage = _from_outside(trial, run_id, Path(settings.vectors))
            elif settings.scores:
                coverage = _from_scores(trial, run_id, Path(settings.scores), record)
            elif settings.is_random:
                coverage = _at_random(trial, run_id)
            else:
                coverage = _with_model(trial, run_id, record)
        except InputError:
            runs.delete(db, run_id)  # Resuming it could not help.
            raise
    results = runs.saved_results(db, run_id)
    unscored = sum(result.unscored for result in results)
    verdict = comparability.judge(settings, trial.benchmark.official, coverage, unscored)
    record["official"], record["standing"], record["coverage"] = *verdict, asdict(coverage)
    record["ap"] = 100 * metrics.mean([r.scores for r in results]).ap
    runs.save_record(db, run_id, record, finished=True)
    return runs.load_run(collection, run_id)


def _record(trial: BenchmarkContext) -> dict[str, Any]:
    spec = trial.searcher.model.spec
    recipe = {"weights": spec.weights_id, "image": asdict(spec.image), "text": asdict(spec.text)}
    return {
        "settings": trial.settings.to_json(),
        "recipe": recipe if trial.settings.runs_a_model else None,
        "labels": trial.benchmark.fingerprint,
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "version": version("fieldsearch"),
        "notes": trial.benchmark.notes,
    }


def _with_model(trial: BenchmarkContext, run_id: int, record: dict[str, Any]) -> BenchmarkCoverage:
    db, space, names = trial.db, trial.searcher.space, trial.benchmark.names
    ranker = ModelRanker(trial.searcher, trial.selector, trial.pool, trial.settings, trial.job)
    if not (found := sum(map(ranker.has_vector, names))):
        raise trial.nothing_found(f" with a vector of {trial.settings.model}")
    # Saved queries hold only while the same rows are ranked.
    state = xxhash.xxh3_64_hexdigest(np.flatnonzero(ranker.allowed).data)
    if state != record.get("state"):
        runs.drop_results(db, run_id)
    record |= {"state": state, "vector_precisions": space.precisions(ranker.allowed)}
    runs.save_record(db, run_id, record, finished=False)
    done = {result.id for result in runs.saved_results(db, run_id)}
    answers = ranker.answers([q for q in trial.benchmark.queries if q.id not in done])
    if rerank := trial.settings.rerank:
        with trial.collection.engine.reranker(rerank, trial.job) as reranker:
            _save(trial, run_id, rerank_all(trial, reranker, rerank, answers))
    else:
        _save(trial, run_id, answers)
    ranked, wanted = ranker.photo_ids, trial.pool.distinct_ids()
    return BenchmarkCoverage(
        len(ranked), _from_inat24(trial, ranked), len(names), found, len(wanted) - len(ranked)
    )


def _at_random(trial: BenchmarkContext, run_id: int) -> BenchmarkCoverage:
    pool, ids = trial.pool, trial.pool.distinct_ids()
    _save(trial, run_id, rankers.at_random(trial.benchmark.queries, pool, trial.settings.seed))
    photos, labelled = len(ids) + len(pool.unindexed), len(trial.benchmark.names)
    return BenchmarkCoverage(photos, _from_inat24(trial, ids), labelled, len(pool.places), 0)


def _from_outside(trial: BenchmarkContext, run_id: int, vectors: Path) -> BenchmarkCoverage:
    names, for_queries = trial.benchmark.names, trial.settings.query_vectors
    other_file = Path(for_queries) if for_queries else None
    outside = OutsideVectors(vectors, other_file, trial.benchmark, trial.job)
    _save(trial, run_id, outside.answers(trial.benchmark.queries, trial.pool))
    if not outside.found:
        raise InputError(
            f"{vectors} has no vector for any labelled photo, such as {min(names)}. "
            "Give each vector the path that the labels use."
        )
    photos = outside.photos if trial.settings.task == "fullrank" else len(outside.found)
    unranked = max(0, trial.pool.own - photos)
    return BenchmarkCoverage(photos, outside.inat_photos, len(names), len(outside.found), unranked)


def _from_scores(
    trial: BenchmarkContext, run_id: int, table: Path, record: dict[str, Any]
) -> BenchmarkCoverage:
    outside, labelled = OutsideScores(table, trial.benchmark), len(trial.benchmark.names)
    _save(trial, run_id, outside.answers(trial.benchmark.queries, trial.pool))
    record["notes"] = [*trial.benchmark.notes, *outside.notes]
    # Fullrank's table holds each query's best, so it is no gap that relevant photos are absent.
    found = labelled if trial.settings.task == "fullrank" else len(outside.found)
    return BenchmarkCoverage(len(outside.photos), 0, labelled, found, 0)


def _from_inat24(trial: BenchmarkContext, photo_ids: Ints) -> int:
    if not any(map(datasets.species_of, trial.benchmark.names)):
        return 0
    columns = trial.selector.columns.current(trial.job)
    return int(np.count_nonzero(columns.in_dataset[photo_ids] & (columns.taxon[photo_ids] > 0)))


def _save(trial: BenchmarkContext, run_id: int, batches: Iterator[list[Answer]]) -> None:
    for answers in batches:
        runs.save_results(trial.db, run_id, [_judged(answer, trial) for answer in answers])
        trial.job.check()


def _judged(answer: Answer, trial: BenchmarkContext) -> QueryResult:
    query, pool, files = answer.query, trial.pool, trial.benchmark.files
    ranked = sorted(answer.ranked, key=lambda each: -each.score)[: len(query.candidates) or K]
    if query.candidates:
        unmet: dict[object, str] = {name: name for name in sorted(query.relevant)}
        identities: list[object] = [each.name for each in ranked]
    else:
        # Copies of one picture are one photo, and count once.
        unmet = {pool.id_of(name) or name: name for name in sorted(query.relevant)}
        identities = [each.photo_id or each.name for each in ranked]
    total, entries = len(unmet), []
    for rank, (each, identity) in enumerate(zip(ranked, identities, strict=True), 1):
        is_hit, file = unmet.pop(identity, None) is not None, files.get(each.name or "")
        entries.append(
            RankedPhoto(
                each.photo_id, each.name, is_hit, rank, each.score, str(file) if file else None
            )
        )
    missed = [entry for entry in entries[K:] if entry.relevant]
    missed += [RankedPhoto(pool.id_of(name), name, True) for name in unmet.values()]
    marks, values = [entry.relevant for entry in entries], [each.score for each in ranked]
    scores = metrics.score(marks, values, total, len(query.candidates) or K)
    return QueryResult(
        *(query.id, query.text, query.groups, scores, total),
        *(entries[:K], missed, answer.index_recall, list(answer.taxa)),
        unscored=answer.unscored,
        from_text=answer.from_text,
    )
