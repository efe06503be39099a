"""How a Yes/No question is put to each kind of server, and how its reply is read."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

_ANSWER_FORM = 'Answer with "Yes" or "No" alone.'
# Each server takes one of these and ignores or refuses the other.
_THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}, "reasoning_effort": "none"}
_USUAL = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": 20}
_FEW_LOGPROBS = 5


@dataclass(frozen=True)
class Reply:
    """`score` is P(Yes) / (P(Yes) + P(No)), or None if the model said neither."""

    score: float | None
    text: str
    # Whether there were no log-probabilities, so that the score is 1 or 0.
    from_text: bool


@dataclass(frozen=True)
class Dialect:
    options: dict[str, Any] = field(default_factory=_USUAL.copy)
    # LM Studio gives log-probabilities only on the newer endpoint.
    responses: bool = False

    @property
    def path(self) -> str:
        return "responses" if self.responses else "chat/completions"

    def request(self, model: str, question: str, image: str) -> dict[str, Any]:
        text, named = f"{question}\n{_ANSWER_FORM}", {"model": model} if model else {}
        content: list[dict[str, Any]]
        if self.responses:
            content = [
                {"type": "input_image", "image_url": image},
                {"type": "input_text", "text": text},
            ]
            return named | {
                "input": [{"role": "user", "content": content}],
                "include": ["message.output_text.logprobs"],
                "top_logprobs": _USUAL["top_logprobs"],
                "max_output_tokens": 16,  # The least that OpenAI allows.
                "temperature": 0,
                "store": False,
            }
        content = [
            {"type": "image_url", "image_url": {"url": image}},
            {"type": "text", "text": text},
        ]
        return named | {"messages": [{"role": "user", "content": content}], **self.options}

    def mended(self, complaint: str) -> "Dialect | None":
        """Without the option that a server has refused, if it named one."""
        options, complaint = dict(self.options), complaint.lower()
        if "max_completion_tokens" in complaint and "max_tokens" in options:
            options["max_completion_tokens"] = options.pop("max_tokens")
        elif re.search(r"log.?prob", complaint) and "logprobs" in options:
            if options["top_logprobs"] > _FEW_LOGPROBS:
                options["top_logprobs"] = _FEW_LOGPROBS
            else:
                del options["logprobs"], options["top_logprobs"]
        elif named := [
            n for n in ("temperature", *_THINKING_OFF) if n in complaint and n in options
        ]:
            del options[named[0]]
        else:
            return None
        return replace(self, options=options)

    def without_thinking(self) -> "Dialect":
        return replace(self, options=self.options | _THINKING_OFF)

    def read(self, document: Any) -> Reply:
        """Raises `ValueError` for a reply of another shape."""
        try:
            if self.responses:
                messages = [item for item in document["output"] if item.get("type") != "reasoning"]
                part = messages[0]["content"][0]
                text, tokens = part.get("text"), part.get("logprobs")
            else:
                choice = document["choices"][0]
                text = (choice.get("message") or {}).get("content")
                tokens = (choice.get("logprobs") or {}).get("content")
            if isinstance(text, list):
                text = "".join(part.get("text", "") for part in text)
            return _reply(str(text or ""), [*_alternatives(tokens[0])] if tokens else [])
        except (AttributeError, LookupError, OverflowError, TypeError) as error:
            raise ValueError from error


def _alternatives(first: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for each in first.get("top_logprobs") or first.get("top_probs") or ():
        if each.get("logprob") is not None:
            yield each["token"], math.exp(min(float(each["logprob"]), 0))
        elif each.get("prob") is not None:
            yield each["token"], float(each["prob"])


def _reply(text: str, alternatives: list[tuple[str, float]]) -> Reply:
    if not all(0 <= chance <= 1 for _, chance in alternatives):
        raise ValueError
    yes, no = (sum(p for token, p in alternatives if _word(token) == w) for w in ("yes", "no"))
    # While a model begins to think, Yes and No are still listed, far down and meaningless.
    is_thinking = bool(alternatives) and max(alternatives, key=lambda a: a[1])[0].startswith("<")
    if yes + no > 0 and not is_thinking:
        return Reply(yes / (yes + no), text, False)
    return Reply({"yes": 1.0, "no": 0.0}.get(_word(text)), text, True)


def _word(text: str) -> str:
    """The first word, less the marks with which tokenizers write a space."""
    found = re.match(r"[\W_]*([^\W_]+)", text.replace("Ġ", " "))
    return found[1].casefold() if found else ""
