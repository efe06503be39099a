"""A reranker's second look at each query's best photos."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from fieldsearch.bench.context import BenchmarkContext
from fieldsearch.bench.rankers import UNSCORED, Answer, Ranked
from fieldsearch.search.query import Query
from fieldsearch.search.rerank.blend import blend
from fieldsearch.search.rerank.reranker import Reranker, why_unavailable
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.store import photos as stored
from fieldsearch.store.photos import Photo


def rerank_all(
    trial: BenchmarkContext, reranker: Reranker, rerank: Rerank, batches: Iterator[list[Answer]]
) -> Iterator[list[Answer]]:
    """One query at a time, so that each is saved as it ends."""
    job, answers = trial.job, [answer for batch in batches for answer in batch]
    heads = [
        [each for each in _best_first(answer)[: rerank.depth] if each.score > UNSCORED]
        for answer in answers
    ]
    done, total = 0, sum(map(len, heads))
    for answer, head in zip(answers, heads, strict=True):
        query, photos = Query(answer.query.text, truncate=True), _photos(trial, head)
        opinions = reranker.known(query, photos)
        wanted = {p.id: p for p in photos if p.id not in opinions and not why_unavailable(p)}
        done += len(head)
        if wanted:
            reranker.start(job)
            job.go_on("Reranking", total, done - len(wanted))
            with closing(reranker.score(query, [*wanted.values()], job)) as arriving:
                for some in arriving:
                    opinions |= some
        theirs = [opinions[e.photo_id].score if e.photo_id in opinions else None for e in head]
        order, scores = blend([each.score for each in head], theirs, rerank.weight)
        ranked = [replace(head[at], score=score) for at, score in zip(order, scores, strict=True)]
        yield [
            replace(
                answer,
                ranked=ranked + _best_first(answer)[len(head) :],
                unscored=theirs.count(None),
                from_text=sum(each.from_text for each in opinions.values()),
            )
        ]


def _best_first(answer: Answer) -> list[Ranked]:
    return sorted(answer.ranked, key=lambda each: -each.score)


def _photos(trial: BenchmarkContext, head: list[Ranked]) -> list[Photo]:
    """The Rerank set has its own copy of a photo that the collection may have only a vector of."""
    known = stored.by_id(trial.searcher.space.store, [each.photo_id for each in head])
    for each in head:
        if why_unavailable(photo := known[each.photo_id]) and each.name in trial.benchmark.files:
            copy = trial.benchmark.files[each.name or ""]
            known[photo.id] = replace(photo, path=copy, has_file=True, offline=False)
    return list(known.values())
