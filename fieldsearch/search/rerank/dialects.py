"""How a Yes/No question is put to each kind of server, and how its reply is read."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

_ANSWER_FORM = 'Answer with "Yes" or "No" alone.'
_USUAL_OPTIONS = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20}
# Each server takes one of these and ignores or refuses the other.
_THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
# What is asked of a server that refuses the usual number of log-probabilities.
_FEW_LOGPROBS = 5
_SCORE_OF_WORD = {"yes": 1.0, "no": 0.0}


@dataclass(frozen=True)
class Question:
    """A Yes/No question to one of a server's models."""

    # Empty for a server that lists none.
    model: str
    text: str
    # As a data URI.
    image: str


@dataclass(frozen=True)
class Reply:
    """A model's answer to a Yes/No question."""

    # P(Yes) / (P(Yes) + P(No)), or None if the model said neither.
    score: float | None
    text: str
    # Whether there were no log-probabilities, so that the score is 1 or 0.
    from_text: bool


class _Candidate(NamedTuple):
    """A token with which the model might have begun its answer."""

    token: str
    probability: float


@dataclass(frozen=True)
class Dialect:
    """The endpoint and options that one server accepts."""

    options: dict[str, Any] = field(default_factory=_USUAL_OPTIONS.copy)
    # Whether to use the newer endpoint, the only one on which LM Studio gives log-probabilities.
    responses: bool = False

    @property
    def path(self) -> str:
        """The endpoint, below the server's address."""
        return "responses" if self.responses else "chat/completions"

    def request(self, question: Question) -> dict[str, Any]:
        """Return the JSON body that asks this question."""
        text = f"{question.text}\n{_ANSWER_FORM}"
        body: dict[str, Any] = {"model": question.model} if question.model else {}
        content: list[dict[str, Any]]
        if self.responses:
            content = [
                {"type": "input_image", "image_url": question.image},
                {"type": "input_text", "text": text},
            ]
            return body | {
                "input": [{"role": "user", "content": content}],
                "include": ["message.output_text.logprobs"],
                "top_logprobs": _USUAL_OPTIONS["top_logprobs"],
                "max_output_tokens": 16,  # The least that OpenAI allows.
                "temperature": 0,
                "store": False,
            }
        content = [
            {"type": "image_url", "image_url": {"url": question.image}},
            {"type": "text", "text": text},
        ]
        return body | {"messages": [{"role": "user", "content": content}]} | self.options

    def mended(self, complaint: str) -> "Dialect | None":
        """Return the dialect without the option that a complaint names, or None if none is."""
        options = dict(self.options)
        complaint = complaint.lower()
        dispensable = [name for name in ("temperature", *_THINKING_OFF) if name in options]
        refused = [name for name in dispensable if name in complaint]
        if "max_completion_tokens" in complaint and "max_tokens" in options:
            options["max_completion_tokens"] = options.pop("max_tokens")
        elif re.search(r"log.?prob", complaint) and "logprobs" in options:
            if options["top_logprobs"] > _FEW_LOGPROBS:
                options["top_logprobs"] = _FEW_LOGPROBS
            else:
                del options["logprobs"], options["top_logprobs"]
        elif refused:
            del options[refused[0]]
        else:
            return None
        return replace(self, options=options)

    def without_thinking(self) -> "Dialect":
        """Return the dialect with the options that make a model answer without reasoning first."""
        return replace(self, options=self.options | _THINKING_OFF)

    def read(self, document: Any) -> Reply:
        """Read a server's JSON, or raise `ValueError` if it is of another shape."""
        try:
            if self.responses:
                messages = [item for item in document["output"] if item.get("type") != "reasoning"]
                part = messages[0]["content"][0]
                text = part.get("text")
                tokens = part.get("logprobs")
            else:
                choice = document["choices"][0]
                text = (choice.get("message") or {}).get("content")
                tokens = (choice.get("logprobs") or {}).get("content")
            if isinstance(text, list):
                text = "".join(part.get("text", "") for part in text)
            candidates = _candidates(tokens[0]) if tokens else []
            return _reply(str(text or ""), candidates)
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            raise ValueError from error


def _candidates(first_token: dict[str, Any]) -> list[_Candidate]:
    candidates = []
    for entry in first_token.get("top_logprobs") or first_token.get("top_probs") or ():
        if entry.get("logprob") is not None:
            probability = math.exp(min(float(entry["logprob"]), 0))
        elif entry.get("prob") is not None:
            probability = float(entry["prob"])
        else:
            continue
        if not 0 <= probability <= 1:
            raise ValueError
        candidates.append(_Candidate(entry["token"], probability))
    return candidates


def _reply(text: str, candidates: list[_Candidate]) -> Reply:
    yes = _probability_of("yes", candidates)
    no = _probability_of("no", candidates)
    if yes + no > 0 and not _begins_to_think(candidates):
        return Reply(yes / (yes + no), text, from_text=False)
    return Reply(_SCORE_OF_WORD.get(_first_word(text)), text, from_text=True)


def _probability_of(word: str, candidates: list[_Candidate]) -> float:
    return sum(probability for token, probability in candidates if _first_word(token) == word)


def _begins_to_think(candidates: list[_Candidate]) -> bool:
    """Return whether a tag such as <think> comes first. Yes and No then mean nothing."""
    likeliest = max(candidates, key=lambda candidate: candidate.probability)
    return likeliest.token.startswith("<")


def _first_word(text: str) -> str:
    """Return the first word in lower case, less the marks with which tokenizers write a space."""
    match = re.match(r"[\W_]*([^\W_]+)", text.replace("Ġ", " "))
    return match[1].casefold() if match else ""
