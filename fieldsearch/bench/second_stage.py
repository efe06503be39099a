"""A reranker's second look at each query's best photos."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from fieldsearch.bench.context import BenchmarkContext
from fieldsearch.bench.rankers import UNSCORED, Answer, ScoredPhoto
from fieldsearch.search.query import Query
from fieldsearch.search.rerank.blend import blend
from fieldsearch.search.rerank.reranker import Opinion, Opinions, Reranker, why_unavailable
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.store import photos as photo_store
from fieldsearch.store.photos import Photo


def rerank_all(
    context: BenchmarkContext, reranker: Reranker, rerank: Rerank, batches: Iterator[list[Answer]]
) -> Iterator[list[Answer]]:
    """Yield the first stage's answers reranked, one at a time so that each is saved as it ends."""
    job = context.job
    answers = [answer for batch in batches for answer in batch]
    heads = [_head(answer, rerank.depth) for answer in answers]
    total = sum(len(head) for head in heads)
    done = 0
    for answer, head in zip(answers, heads, strict=True):
        query = Query(answer.query.text, truncate=True)
        photos = _photos_with_files(context, head)
        opinions = reranker.known(query, photos)
        unscored = [
            photo for photo in photos if photo.id not in opinions and not why_unavailable(photo)
        ]
        done += len(head)
        if unscored:
            reranker.start(job)
            job.go_on("Reranking", total, done - len(unscored))
            with closing(reranker.score(query, unscored, job)) as arriving:
                for new_opinions in arriving:
                    opinions |= new_opinions
        yield [_blended(answer, head, opinions, rerank.weight)]


def _head(answer: Answer, depth: int) -> list[ScoredPhoto]:
    return [photo for photo in answer.best_first()[:depth] if photo.score > UNSCORED]


def _blended(answer: Answer, head: list[ScoredPhoto], opinions: Opinions, weight: float) -> Answer:
    second_scores = [opinions.get(photo.photo_id, Opinion()).score for photo in head]
    order, scores = blend([photo.score for photo in head], second_scores, weight)
    new_head = [
        replace(head[old_place], score=score)
        for old_place, score in zip(order, scores, strict=True)
    ]
    return replace(
        answer,
        photos=new_head + answer.best_first()[len(head) :],
        unscored=second_scores.count(None),
        from_text=sum(opinion.from_text for opinion in opinions.values()),
    )


def _photos_with_files(context: BenchmarkContext, head: list[ScoredPhoto]) -> list[Photo]:
    """Return each photo once, with the Rerank set's own copy if the collection has no file."""
    store = context.collection.engine.store
    by_id = photo_store.by_id(store, [scored.photo_id for scored in head])
    for scored in head:
        photo = by_id[scored.photo_id]
        own_copy = context.benchmark.files.get(scored.name or "")
        if own_copy and why_unavailable(photo):
            by_id[photo.id] = replace(photo, path=own_copy, has_file=True, offline=False)
    return list(by_id.values())
