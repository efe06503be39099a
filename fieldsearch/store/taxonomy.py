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
from fieldsearch.store.datasets import RANKS, DatasetSpecies

_LONGEST_NAME_WORDS = 6
_MOST_SUGGESTIONS = 3
_MOST_NAMES_BY_LAST_WORD = 5
_LEAST_LIKENESS = 0.8
# Comparing a longer name with every taxon would be slow.
_LONGEST_NAME_COMPARED = 100
# The first ending that fits is replaced.
_SINGULAR_ENDINGS = {
    "geese": "goose",
    "mice": "mouse",
    "lves": "lf",
    "ies": "y",
    "xes": "x",
    "shes": "sh",
    "ches": "ch",
    "sses": "ss",
    "tises": "ti",
    "puses": "pu",
    "ss": "ss",
    "s": "",
}
_Words = tuple[str, ...]


@dataclass(eq=False)
class Taxon:
    """A species or a higher taxon, with all the collection's species that belong to it."""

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
        """The common and the scientific name, as lists show them."""
        name = self.unique_name
        return f"{self.common_name} · {name}" if self.common_name else name


class Taxonomy:
    """The tree of some species, which finds a taxon by any of its names.

    Args:
        species: Each species, by its id in the collection.
    """

    def __init__(self, species: Mapping[int, DatasetSpecies]) -> None:
        self.kingdoms: list[Taxon] = []
        self._scientific: dict[_Words, list[Taxon]] = {}
        self._common: dict[_Words, list[Taxon]] = {}
        self._by_path: dict[tuple[str, ...], Taxon] = {}
        for species_id, one_species in species.items():
            self._add_species(species_id, one_species)
        self.taxa = list(self._by_path.values())
        for namesakes in list(self._scientific.values()):
            if len(namesakes) > 1:
                self._tell_apart(namesakes)

    def matches(self, name: str) -> list[Taxon]:
        """Return the taxa with this scientific name, or else with this common one."""
        words = _words(name)
        return self._scientific.get(words) or self._common.get(_singular(words), [])

    def find(self, name: str) -> Taxon:
        """Return the one taxon with a name.

        Raises:
            QueryError: If there is none or several, with the names that may have been meant.
        """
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
        hint = "Check the spelling, or try its scientific name."
        if similar := self._similar_names(name):
            hint = f"Did you mean {' or '.join(similar)}?"
        raise QueryError(f"This collection has no taxon “{name}”. {hint}")

    def named_in(self, text: str) -> list[Taxon]:
        """Return the taxa that a query names. "Bear" is not offered for "a woolly bear"."""
        words = _words(text)
        found = []
        start = 0
        while start < len(words):
            # The longest name that begins here wins. Without one, `end` stops a word further on.
            for end in range(min(len(words), start + _LONGEST_NAME_WORDS), start, -1):
                if taxa := self.matches(" ".join(words[start:end])):
                    found += [taxon for taxon in taxa if taxon.name != "Animalia"]
                    break
            start = end
        return list(dict.fromkeys(found))

    def _similar_names(self, name: str) -> list[str]:
        """Return names that are spelt nearly so, or else that end in it."""
        spellings = {}
        for taxon in self.taxa:
            for known in filter(None, (taxon.name, taxon.common_name)):
                spellings[known.casefold()] = known
        wanted = name[:_LONGEST_NAME_COMPARED].casefold()
        similar = difflib.get_close_matches(wanted, spellings, _MOST_SUGGESTIONS, _LEAST_LIKENESS)
        if not similar:
            ending_so = [known for known in spellings if known.endswith(f" {wanted}")]
            similar = ending_so[:_MOST_NAMES_BY_LAST_WORD]
        return [spellings[known] for known in similar]

    def _add_species(self, species_id: int, species: DatasetSpecies) -> None:
        names = dict(zip(RANKS, species.lineage, strict=True))
        names["species"] = species.name
        siblings = self.kingdoms
        path: tuple[str, ...] = ()
        for rank, name in names.items():
            if not name:
                continue
            path += (name,)
            taxon = self._by_path.get(path)
            if taxon is None:
                offered = [species.common_name] if rank == "species" else _groups().get(name, [])
                common_names = [common for common in offered if common and common != name]
                taxon = self._add(rank, path, common_names)
                siblings.append(taxon)
            taxon.species_ids.append(species_id)
            siblings = taxon.children

    def _add(self, rank: str, path: tuple[str, ...], common_names: list[str]) -> Taxon:
        taxon = Taxon(
            rank=rank,
            name=path[-1],
            common_name=common_names[0] if common_names else None,
            lineage=path[:-1],
            unique_name=path[-1],
        )
        self._by_path[path] = taxon
        self._scientific.setdefault(_words(taxon.name), []).append(taxon)
        for words in {_singular(_words(name)) for name in common_names}:
            self._common.setdefault(words, []).append(taxon)
        return taxon

    def _tell_apart(self, namesakes: list[Taxon]) -> None:
        """Name each after the highest level at which all differ, or else after its lineage."""
        places = [(*taxon.lineage, taxon.rank) for taxon in namesakes]
        labels = tuple(" ".join(place) for place in places)
        for level in zip(*places, strict=False):
            if len(set(level)) == len(namesakes):
                labels = level
                break
        for taxon, label in zip(namesakes, labels, strict=True):
            taxon.unique_name = f"{taxon.name} ({label})"
            self._scientific[_words(taxon.unique_name)] = [taxon]


@cache
def _groups() -> dict[str, list[str]]:
    return tomllib.loads((bundled("resources") / "groups.toml").read_text("utf-8"))


def _words(text: str) -> _Words:
    """Split a name into words, without case, accents, possessives or the sign of a hybrid."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.findall(r"[^\W_]+", text.casefold().replace("'", ""))
    return tuple(word for word in words if word != "x")


def _singular(words: _Words) -> _Words:
    """Return a spelling that a name and its plural share. It need not be a word."""
    return tuple(map(_stem, words))


def _stem(word: str) -> str:
    for plural, singular in _SINGULAR_ENDINGS.items():
        if word.endswith(plural):
            word = word.removesuffix(plural) + singular
            break
    # "Magpies" has become "magpy", so "magpie" must too.
    return word.removesuffix("ie") + "y" if word.endswith("ie") else word
