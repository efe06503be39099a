"""Getting a reranker's opinions of some results, and the results that follow from them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from fieldsearch.base import wording
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.search.rerank.blend import blend
from fieldsearch.search.rerank.by_encoder import EncoderReranker
from fieldsearch.search.rerank.reranker import Opinion, Opinions, Reranker
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.search.results import Hit, Results
from fieldsearch.search.searcher import Searcher
from fieldsearch.store.database import Database

_PROBLEMS_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class RefinedHit(Hit):
    """`score` is the blend, on the first stage's scale. `rerank_score` is the reranker's own."""

    first_rank: int
    first_score: float
    rerank_score: float | None
    # Why it, or a criterion, has no score. Both are None while the photo awaits its turn.
    rerank_problem: str | None
    criteria: dict[str, float | None] = field(hash=False)


def require_another(rerank: Rerank, first: str) -> None:
    if rerank.using == first:
        raise QueryError(
            f"These results come from {first} already, so it would change nothing. Refine with "
            "another model, or with a vision-language model on a server."
        )


def open_reranker(
    rerank: Rerank, db: Database, searcher_for: Callable[[str], Searcher], job: Job
) -> Reranker:
    if not rerank.is_server:
        return EncoderReranker(searcher_for(rerank.using))
    from fieldsearch.search.rerank.by_server import ServerReranker

    return ServerReranker(db, rerank, job)


def reordered(hits: Sequence[Hit], opinions: Opinions, weight: float) -> list[RefinedHit]:
    theirs = [opinions.get(hit.id, Opinion()) for hit in hits]
    order, scores = blend([hit.score for hit in hits], [each.score for each in theirs], weight)
    return [
        RefinedHit(
            **vars(replace(hits[at], rank=rank, score=round(score, 6))),
            first_rank=hits[at].rank,
            first_score=hits[at].score,
            rerank_score=theirs[at].score,
            rerank_problem=theirs[at].problem,
            criteria=theirs[at].criteria,
        )
        for rank, (at, score) in enumerate(zip(order, scores, strict=True), 1)
    ]


def refined(first: Results, head: Sequence[RefinedHit], opinions: Opinions, method: str) -> Results:
    """`method` names the reranker and the blend."""
    scored = sum(hit.rerank_score is not None for hit in head)
    share = "" if scored == len(head) else f"{scored:,} of "
    notes = [f"Refined {share}the best {len(head):,} with {method}."]
    problems = Counter(
        h.rerank_problem for h in head if h.rerank_problem and h.rerank_score is None
    )
    notes += [
        f"Left in place, {wording.count(count, 'photo')}: {problem}"
        for problem, count in problems.most_common(_PROBLEMS_NAMED)
    ]
    if any(each.from_text for each in opinions.values()):
        notes.append(
            "The server gave no log-probabilities, so Yes counts as 1 and No as 0, and the first "
            "stage breaks the ties."
        )
    return first.with_head(head, notes, method)


def method_of(name: str, weight: float) -> str:
    return f"{name}, {f'blended with {weight:.0%} of the first stage' if weight else 'unblended'}"
