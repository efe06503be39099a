"""What a second look is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from fieldsearch.base.download import is_address
from fieldsearch.base.errors import QueryError
from fieldsearch.search.rerank.servers import normalised

DEFAULT_ENCODER = "siglip-so400m-14-384"
USUAL_DEPTH, MAX_DEPTH, MAX_CRITERIA, MAX_PARALLEL = 50, 10_000, 10, 64
# The first stage's share of the blend. docs/refining.md says where each comes from.
ENCODER_BLEND, YES_NO_BLEND = 0.2, 0.25
PLACEHOLDER = "{query}"
USUAL_PROMPT = f"Does this image show {PLACEHOLDER}?"


@dataclass(frozen=True)
class Rerank:
    """`using` is a model's key or a server's address. The fields after `blend` are for a server.

    `blend` is the first stage's share of the final order, from 0 to 1. `send_photos` agrees that
    photos go to another computer.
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
        criteria = tuple(dict.fromkeys(filter(None, (" ".join(each.split()) for each in given))))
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
        return is_address(self.using)

    @property
    def weight(self) -> float:
        """The first stage's share, whether it was given or not."""
        usual = YES_NO_BLEND if self.is_server else ENCODER_BLEND
        return usual if self.blend is None else self.blend
