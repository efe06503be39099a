"""One query's scores, as INQUIRE's evaluator computes them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

# Fullrank scores this many results.
K = 50


@dataclass(frozen=True)
class Scores:
    """Fractions, from 0 to 1."""

    ap: float
    ndcg: float
    mrr: float
    precision: float
    recall: float

    def shown(self) -> dict[str, float]:
        """As the paper prints them: all but MRR times 100."""
        return {name: value * (1 if name == "mrr" else 100) for name, value in vars(self).items()}


def score(relevant: Sequence[bool], scores: Sequence[float], total: int, k: int) -> Scores:
    """Judge up to `k` results of a query that has `total` relevant photos.

    Equal scores form one step, as in scikit-learn, so that their order changes neither AP nor
    nDCG. MRR takes them in the order given.
    """
    order = np.argsort(-np.array(scores, float), kind="stable")
    hits, ordered = np.array(relevant, float)[order], np.array(scores, float)[order]
    if not hits.any():
        return Scores(0.0, 0.0, 0.0, 0.0, 0.0)
    starts = np.flatnonzero(np.append(True, np.diff(ordered) != 0))
    ends = np.append(starts[1:], len(hits))
    hits_by_step = np.add.reduceat(hits, starts)
    discounts, possible = 1 / np.log2(np.arange(k) + 2), min(total, k)
    gain = hits_by_step / (ends - starts) @ np.add.reduceat(discounts[: len(hits)], starts)
    return Scores(
        ap=float(hits_by_step @ (np.cumsum(hits_by_step) / ends)) / possible,
        ndcg=float(gain / discounts[:possible].sum()),
        mrr=1 / (1 + int(hits.argmax())),
        precision=float(hits.sum()) / k,
        recall=float(hits.sum()) / total,
    )


def mean(scores: Sequence[Scores]) -> Scores:
    return Scores(*np.mean([astuple(each) for each in scores], axis=0).tolist())
