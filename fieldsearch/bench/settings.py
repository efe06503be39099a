"""What a benchmark run is asked to do."""

from dataclasses import dataclass, replace
from typing import Any, Self

from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.index.finder import INDEXES
from fieldsearch.search.rerank.settings import Rerank

TASKS = ("fullrank", "rerank")
SPLITS = ("test", "val", "all")
RANDOM = "random"
_PATHS = ("data", "vectors", "query_vectors", "scores")
USUAL_DEPTH = 100
# How a reranker is run, which has no bearing on its scores.
_NOT_RECORDED = ("parallel", "timeout", "send_photos", "criteria")


@dataclass(frozen=True)
class Settings:
    """Without `data`, INQUIRE's own files are used, and with `download` fetched if need be.

    `model` is a key or "random". With `vectors` or `scores` it only names the model that made
    them. `rerank` adds a second stage.
    """

    task: str = "fullrank"
    data: StrPath | None = None
    split: str = "test"
    model: str | None = None
    precision: str = "fp32"
    index: str = "exact"
    taxon_filter: bool = False
    vectors: StrPath | None = None
    query_vectors: StrPath | None = None
    seed: int = 0
    download: bool = False
    rerank: Rerank | None = None
    scores: StrPath | None = None

    def __post_init__(self) -> None:
        for name, choices in (("task", TASKS), ("split", SPLITS), ("index", INDEXES)):
            if (value := getattr(self, name)) not in choices:
                raise QueryError(f"There is no {name} {value!r}. Choose: {', '.join(choices)}.")
        for name in _PATHS:
            object.__setattr__(self, name, getattr(self, name) and absolute(getattr(self, name)))
        if isinstance(self.rerank, dict):  # From a saved run.
            object.__setattr__(self, "rerank", Rerank(**self.rerank))
        if self.vectors and self.scores:
            raise QueryError("Give another model's vectors or its scores, and not both.")
        if self.rerank and not self.runs_a_model:
            raise QueryError("Reranking needs an installed model as its first stage. Choose one.")
        if self.query_vectors and not self.vectors:
            raise QueryError("Query vectors need the same model's image vectors. Give both.")
        if (self.taxon_filter or self.index != "exact") and not (
            self.task == "fullrank" and self.runs_a_model
        ):
            raise QueryError(
                "An index and the taxon filter apply only to Fullrank with an installed model. "
                "Leave them out."
            )

    @property
    def outside(self) -> StrPath | None:
        """The file of a model that is not run here."""
        return self.vectors or self.scores

    @property
    def is_random(self) -> bool:
        return not self.outside and (self.model or "").strip().lower() == RANDOM

    @property
    def runs_a_model(self) -> bool:
        return not (self.outside or self.is_random)

    def with_model(self, model: str) -> Self:
        return replace(self, model=model)

    def to_json(self) -> dict[str, Any]:
        paths = {name: str(path) for name in _PATHS if (path := getattr(self, name))}
        given = {n: v for n, v in vars(self).items() if n not in ("download", "rerank", "scores")}
        if self.rerank:
            rerank = vars(replace(self.rerank, blend=self.rerank.weight))
            given["rerank"] = {name: rerank[name] for name in rerank if name not in _NOT_RECORDED}
        return given | paths
