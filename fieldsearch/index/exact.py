"""Exact scores: the answer for small sets, and the judge of the other finders."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numkong
import numpy as np

from fieldsearch.base.arrays import Array, Floats, Ints, Mask, narrow, widen
from fieldsearch.base.jobs import Job
from fieldsearch.encoders.runtime import physical_cores
from fieldsearch.store.vectors import SEGMENT_ROWS, Snapshot

T = TypeVar("T")
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Ranking:
    """Rows and their exact scores, best first, and the finder that proposed them."""

    rows: Ints
    scores: Floats
    finder: str = "exact"


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(physical_cores(), "fieldsearch-score")


def in_parallel(function: Callable[[T], None], parts: Sequence[T]) -> None:
    if len(parts) == 1:
        function(parts[0])
    else:
        list(_threads().map(function, parts))


def dot(matrix: Array, vector: Array, out: Floats) -> None:
    """Float16 or int8 dot products without a widened copy, and without the GIL."""
    out[:] = np.asarray(numkong.dot(matrix, vector, out_dtype="float32"))


def score_rows(snapshot: Snapshot, query: Floats, rows: Array) -> Floats:
    scores, halves = np.empty(len(rows), np.float32), narrow(query)

    def score(first: int) -> None:
        part = slice(first, first + _BLOCK_ROWS)
        dot(snapshot.take(rows[part]), halves, scores[part])

    in_parallel(score, range(0, len(rows), _BLOCK_ROWS))
    return scores


def best_of(rows: Array, scores: Floats, k: int, finder: str = "exact") -> Ranking:
    """The k best. Equal scores go by row, so that every finder gives one order."""
    scores = np.nan_to_num(scores.astype(np.float32, copy=False), nan=-1, posinf=-1, neginf=-1)
    if k < len(rows):
        kept = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
        rows, scores = rows[kept], scores[kept]
    # One sort of integers that hold both score and row is many times faster than an argsort.
    keys = np.sort(_flipped((0 - scores).view(np.int32)).astype(np.int64) << 32 | rows)[:k]
    return Ranking(
        keys & 0xFFFFFFFF, 0 - _flipped((keys >> 32).astype(np.int32)).view("f4"), finder
    )


def _flipped(bits: Array) -> Array:
    """Makes the bits of floats sort as the floats do, and undoes that."""
    return np.asarray(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def search(snapshot: Snapshot, query: Floats, allowed: Mask, k: int) -> Ranking:
    rows = np.flatnonzero(allowed)
    if len(rows) < snapshot.rows // 3:
        return best_of(rows, score_rows(snapshot, query, rows), k)
    scores, halves = np.empty(snapshot.rows, np.float32), narrow(query)

    def score(number: int) -> None:
        first = number * SEGMENT_ROWS
        dot(snapshot.segments[number], halves, scores[first : first + SEGMENT_ROWS])

    in_parallel(score, range(len(snapshot.segments)))
    return best_of(rows, scores[rows], k)


def search_many(
    snapshot: Snapshot, queries: Floats, allowed: Mask, k: int, job: Job
) -> list[Ranking]:
    """Many queries in one pass over the vectors, in float32. Advances `job` by rows."""
    best = [Ranking(np.empty(0, np.int64), np.empty(0, np.float32))] * len(queries)
    for number, segment in enumerate(snapshot.segments):
        first = number * SEGMENT_ROWS
        within = np.flatnonzero(allowed[first : first + len(segment)])
        vectors = segment if len(within) == len(segment) else segment[within]
        for which, scores in enumerate(queries @ widen(vectors).T):
            held = best[which]
            new = np.flatnonzero(scores > (held.scores[-1] if len(held.rows) == k else -np.inf))
            if len(new):
                rows = np.concatenate([held.rows, first + within[new]])
                best[which] = best_of(rows, np.concatenate([held.scores, scores[new]]), k)
        job.advance(len(within))
    return best


def recall(found: Array, truth: Array) -> float:
    return float(np.isin(truth, found).mean()) if len(truth) else 1.0
