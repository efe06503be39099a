"""What a second look is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldsearch.base.download import is_address
from fieldsearch.base.errors import QueryError
from fieldsearch.search.rerank.servers import normalised

DEFAULT_ENCODER = "siglip-so400m-14-384"
USUAL_DEPTH = 50
MAX_DEPTH = 10_000
MAX_CRITERIA = 10
MAX_PARALLEL = 64
# The first stage's share of the blend. docs/refining.md says where each comes from.
ENCODER_BLEND = 0.2
YES_NO_BLEND = 0.25
PLACEHOLDER = "{query}"
USUAL_PROMPT = f"Does this image show {PLACEHOLDER}?"


@dataclass(frozen=True)
class Rerank:
    """How to refine results. The fields after `blend` are for a server alone.

    Attributes:
        using: A model's key, or the address of a server with a vision-language model.
        depth: How many of the best results get a second look.
        blend: The first stage's share of the final order, from 0 to 1, or None for the usual.
        server_model: Which of the server's models to ask, if it has several.
        criteria: Further Yes/No questions, each scored by itself.
        prompt: The question, with `{query}` where the query goes.
        parallel: How many requests are under way at once.
        timeout: The seconds to wait for one request.
        send_photos: Agrees that photos go to another computer.

    Raises:
        QueryError: A value is out of range, or does not suit the kind of reranker.
    """

    using: str = DEFAULT_ENCODER
    depth: int = USUAL_DEPTH
    blend: float | None = None
    server_model: str | None = None
    criteria: Sequence[str] = ()
    prompt: str = USUAL_PROMPT
    parallel: int = 4
    timeout: float = 120
    send_photos: bool = False

    def __post_init__(self) -> None:
        using = self.using.strip()
        object.__setattr__(self, "using", normalised(using) if is_address(using) else using.lower())
        given = [self.criteria] if isinstance(self.criteria, str) else self.criteria
        tidied = [" ".join(question.split()) for question in given if question.strip()]
        criteria = tuple(dict.fromkeys(tidied))
        object.__setattr__(self, "criteria", criteria)
        if not self.is_server and (not using or ":" in using):
            raise QueryError(
                f"“{using}” is neither a model nor an address. Give a model's key, or an address "
                "such as http://localhost:8080."
            )
        for name, value, low, high in (
            ("depth", self.depth, 1, MAX_DEPTH),
            ("blend", self.blend or 0, 0, 1),
            ("number of criteria", len(criteria), 0, MAX_CRITERIA),
            ("number of requests at once", self.parallel, 1, MAX_PARALLEL),
            ("time-out", self.timeout, 0.1, 3600),
        ):
            if not low <= value <= high:
                raise QueryError(f"The {name} is {value}. Choose from {low} to {high:,}.")
        if PLACEHOLDER not in self.prompt:
            raise QueryError(f"The prompt lacks {PLACEHOLDER}. Put that where the query should go.")
        if not self.is_server and (criteria or self.server_model or self.prompt != USUAL_PROMPT):
            raise QueryError(
                "Criteria, a prompt and a server's model are for a vision-language model. Give "
                "its server's address, or leave them out."
            )

    @property
    def is_server(self) -> bool:
        """Whether `using` is a server's address, and not a model's key."""
        return is_address(self.using)

    @property
    def weight(self) -> float:
        """The first stage's share, whether it was given or not."""
        usual = YES_NO_BLEND if self.is_server else ENCODER_BLEND
        return usual if self.blend is None else self.blend
