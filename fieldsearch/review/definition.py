"""What a study asks, and how that is written down."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import date, time
from typing import Any

from fieldsearch.base.errors import QueryError
from fieldsearch.base.wording import printable
from fieldsearch.filters.criteria import MONTHS, Box, Filters

MAX_NAME, MAX_TEXT, MAX_LABELS = 200, 10_000, 9
# These name a photo, and serve only to look around it.
_PASSING = ("event_of", "similar_to")


@dataclass(frozen=True)
class Definition:
    """A query's example photos are subjects' ids, or paths."""

    name: str
    uuid: str
    created: str
    model: str
    question: str = ""
    labels: Sequence[str] = ()
    queries: Sequence[dict[str, Any]] = ()
    filters: dict[str, Any] = field(default_factory=dict)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()


def tidy_name(text: str, noun: str) -> str:
    if not 0 < len(name := printable(" ".join(text.split()))) <= MAX_NAME:
        raise QueryError(f"The {noun} needs a name, of at most {MAX_NAME} characters.")
    return name


def tidy_text(text: str, noun: str) -> str:
    if len(text) > MAX_TEXT:
        raise QueryError(f"The {noun} is over {MAX_TEXT:,} characters. Shorten it.")
    return printable(text.strip())


def tidy_labels(labels: str | Sequence[str]) -> tuple[str, ...]:
    """Commas and semicolons part them, since a table's cell holds several."""
    text = labels if isinstance(labels, str) else ",".join(labels)
    names = [tidy_name(n, "label") for n in text.replace(";", ",").split(",") if n.strip()]
    unique = tuple({folded(name): name for name in reversed(names)}.values())
    if len(unique) > MAX_LABELS:
        raise QueryError(f"A study has at most {MAX_LABELS} labels, one for each number key.")
    return tuple(sorted(unique, key=names.index))


def filters_to_json(filters: Filters) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [*map(plain, value)]
        return (
            vars(value) if isinstance(value, Box) else value if type(value) is int else str(value)
        )

    names = (each.name for each in fields(filters) if each.name not in _PASSING)
    return {name: plain(value) for name in names if (value := getattr(filters, name))}


def filters_from_json(saved: dict[str, Any]) -> Filters:
    given = dict(saved)
    given |= {n: date.fromisoformat(saved[n]) for n in ("date_from", "date_to") if n in saved}
    if "box" in saved:
        given["box"] = Box(**saved["box"])
    if "hours" in saved:
        given["hours"] = tuple(map(time.fromisoformat, saved["hours"]))
    return Filters(**given)


def describe_filters(filters: Filters, *, discreet: bool = False) -> str:
    """With `discreet`, no place is named."""
    parts = []
    for name, value in filters_to_json(filters).items():
        if discreet and name in ("box", "sites", "folders"):
            parts.append("a chosen area")
        elif name == "box":
            parts.append(", ".join(f"{edge} {degrees:g}°" for edge, degrees in value.items()))
        elif name == "hours":
            parts.append(f"{value[0][:5]} to {value[1][:5]}")
        elif name.startswith("date_"):
            parts.append(f"{name.removeprefix('date_')} {value}")
        else:
            values = [MONTHS[month - 1] for month in value] if name == "months" else value
            parts.append(f"{name}: {', '.join(values)}")
    return "; ".join(dict.fromkeys(parts))
