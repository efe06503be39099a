"""The tree of a collection's taxa, and finding them by scientific or common name."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import bundled
from fieldsearch.store.datasets import RANKS, Species

_LONGEST_NAME_WORDS = 6
_PLURALS = (
    *(("geese", "goose"), ("mice", "mouse"), ("lves", "lf"), ("ies", "y"), ("xes", "x")),
    *(("shes", "sh"), ("ches", "ch"), ("sses", "ss"), ("tises", "ti"), ("puses", "pu")),
    *(("ss", "ss"), ("s", "")),
)
_Words = tuple[str, ...]


@dataclass(eq=False)
class Taxon:
    rank: str
    name: str
    common_name: str | None
    # The names above it, from the kingdom down.
    lineage: tuple[str, ...]
    # The name, with its kingdom or rank in brackets if another taxon has it too.
    unique_name: str = ""
    species_ids: list[int] = field(default_factory=list, repr=False)
    children: list["Taxon"] = field(default_factory=list, repr=False)

    @property
    def label(self) -> str:
        name = self.unique_name
        return f"{self.common_name} · {name}" if self.common_name else name


class Taxonomy:
    def __init__(self, species: Mapping[int, Species]) -> None:
        self.kingdoms: list[Taxon] = []
        self._scientific: dict[_Words, list[Taxon]] = {}
        self._common: dict[_Words, list[Taxon]] = {}
        nodes: dict[tuple[str, ...], Taxon] = {}
        for number, each in species.items():
            siblings, path = self.kingdoms, tuple[str, ...]()
            for rank, name in (*zip(RANKS, each.lineage, strict=True), ("species", each.name)):
                if not name:
                    continue
                path = (*path, name)
                if path not in nodes:
                    common = [each.common_name] if rank == "species" else _groups().get(name, [])
                    nodes[path] = self._add(rank, path, [c for c in common if c and c != name])
                    siblings.append(nodes[path])
                nodes[path].species_ids.append(number)
                siblings = nodes[path].children
        self.taxa = list(nodes.values())
        for namesakes in list(self._scientific.values()):
            if len(namesakes) > 1:
                self._tell_apart(namesakes)

    def matches(self, name: str) -> list[Taxon]:
        words = _words(name)
        return self._scientific.get(words) or self._common.get(_singular(words), [])

    def find(self, name: str) -> Taxon:
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            choices = "; ".join(f"“{taxon.unique_name}”" for taxon in found)
            raise QueryError(f"“{name}” names more than one taxon. Choose one of: {choices}.")
        if not self.taxa:
            raise QueryError(
                f"This collection has no taxon “{name}”, nor any other: its photos carry no "
                "species. Put the name in the query instead."
            )
        names = {n.casefold(): n for t in self.taxa for n in (t.name, t.common_name) if n}
        close = difflib.get_close_matches(name[:100].casefold(), names, 3, 0.8)
        close = close or [n for n in names if n.endswith(f" {name.casefold()}")][:5]
        hint = f"Did you mean {' or '.join(names[n] for n in close)}?"
        raise QueryError(
            f"This collection has no taxon “{name}”. "
            f"{hint if close else 'Check the spelling, or try its scientific name.'}"
        )

    def named_in(self, text: str) -> list[Taxon]:
        """The taxa that a query names. "Bear" is not offered for "a woolly bear"."""
        words, found, start = _words(text), [], 0
        while start < len(words):
            for end in range(min(len(words), start + _LONGEST_NAME_WORDS), start, -1):
                if taxa := self.matches(" ".join(words[start:end])):
                    found += [taxon for taxon in taxa if taxon.name != "Animalia"]
                    break
            start = end
        return list(dict.fromkeys(found))

    def _add(self, rank: str, path: tuple[str, ...], common: list[str]) -> Taxon:
        taxon = Taxon(rank, path[-1], common[0] if common else None, path[:-1], path[-1])
        self._scientific.setdefault(_words(taxon.name), []).append(taxon)
        for words in {_singular(_words(name)) for name in common}:
            self._common.setdefault(words, []).append(taxon)
        return taxon

    def _tell_apart(self, namesakes: list[Taxon]) -> None:
        places = [(*taxon.lineage, taxon.rank) for taxon in namesakes]
        levels = (names for names in zip(*places, strict=False) if len(set(names)) == len(places))
        labels = next(levels, tuple(" ".join(place) for place in places))
        for taxon, label in zip(namesakes, labels, strict=True):
            taxon.unique_name = f"{taxon.name} ({label})"
            self._scientific[_words(taxon.unique_name)] = [taxon]


@cache
def _groups() -> dict[str, list[str]]:
    return tomllib.loads((bundled("resources") / "groups.toml").read_text("utf-8"))


def _words(text: str) -> _Words:
    """Without case, accents, hyphens, possessives or the sign of a hybrid."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(w for w in re.findall(r"[^\W_]+", text.casefold().replace("'", "")) if w != "x")


def _singular(words: _Words) -> _Words:
    """A spelling that a name and its plural share. It need not be a word."""
    return tuple(map(_stem, words))


def _stem(word: str) -> str:
    for plural, singular in _PLURALS:
        if word.endswith(plural):
            word = word.removesuffix(plural) + singular
            break
    return word[:-2] + "y" if word.endswith("ie") else word
