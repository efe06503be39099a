"""Telling scientific names from everyday ones, with no checklist and no network.

A name is judged by its form, by the collection's own taxa, and by `resources/taxon_names.toml`.
"""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache

from fieldsearch.base.locations import bundled
from fieldsearch.store.datasets import RANKS
from fieldsearch.store.taxonomy import Taxon, Taxonomy

_ANIMALS = "Animalia"
_LONGEST_NAME = 200
_NAME = re.compile(
    r"(?P<first>[a-z]{2,})"
    r"(?: \([a-z]+\))?"  # A subgenus.
    r"(?: (?P<no_species>spp?\.?)"
    r"| (?P<hybrid>× ?|x )?(?P<epithet>[a-z]{2,}(?:-[a-z]+)?|[a-z]-[a-z]+)"
    r"(?: (?:(?P<marker>subsp|ssp|var|f)\.? )?(?P<lower_epithet>[a-z]{2,}))?)?",
    re.IGNORECASE,
)
# Such as "(Linnaeus, 1758)" or "(Torr.) J.T. Howell", after a name that is spelt correctly.
_WITH_AUTHORS = re.compile(
    r"(?P<name>[A-Z][a-z]+(?: (?:subsp\.|ssp\.|var\.|f\.|×?[a-z-]{2,})){0,3})"
    r" (?P<authors>\(?[A-ZÀ-Þ](?:[^\W\d]|[ .,&'()-]|\b(?:1[789]|20)\d\d\b)*)"
)
_YEAR_OR_INITIAL = re.compile(r"\d{4}|\.")
_ENDING_OF_A_GENUS = re.compile(r"(?:[aeiou]|[aeiouypn]s|um|x|[eoy]n|[aeou]r|[ae]l)$")
# Few English words end so. It is asked of names that have nothing else to vouch for them.
_PLAINLY_LATIN = re.compile(
    r"(?:[^o]us|[^i]is|ia|ae|um|ii|[lt]es|ys|ops|odon|ll?a|ata|[aei]na|ica|[eoy]ra|[ae]ns|ceps)$"
)
_RANK_BY_ENDING = {"idae": "family", "aceae": "family", "inae": "subfamily", "iformes": "order"}
_ANIMAL_ENDINGS = ("idae", "iformes")
_RANK_BY_MARKER = {"var": "variety", "f": "form"}
_IRREGULAR_PLURALS = {"mice": "mouse", "geese": "goose", "wolves": "wolf", "calves": "calf"}


@dataclass(frozen=True)
class ScientificName:
    """A taxon's name, with as much as is known about it.

    Attributes:
        name: The name without its authors.
        rank: Such as species or family, if it is known.
        lineage: The taxa that hold it, itself included, by rank.
        authors: Who named it and when, if that was given.
        common_name: An everyday name, if one is known.
    """

    name: str
    rank: str | None = None
    lineage: dict[str, str] = field(default_factory=dict)
    authors: str = ""
    common_name: str | None = None

    def holds(self, other: "ScientificName") -> bool:
        """Return whether `other` is this taxon, or is known to lie within it."""
        return f"{other.name} ".startswith(f"{self.name} ") or self.name in other.lineage.values()


@dataclass(frozen=True)
class _Vocabulary:
    everyday_words: frozenset[str]
    rank_by_name: dict[str, str]
    class_by_word: dict[str, str]
    class_by_genus: dict[str, str]
    genera_by_word: dict[str, list[str]]
    species_by_common_name: dict[str, str]


def given_name(text: str, taxonomy: Taxonomy) -> ScientificName | None:
    """Read what a user gave as a scientific name. Returns None if it cannot be one."""
    return _known_taxon(text, taxonomy, by_common_name=False) or _parse(text, declared=True)


def name_of_label(label: str, taxonomy: Taxonomy) -> ScientificName | None:
    """Return the taxon that a photo's label names, or None if that is not certain.

    The label may be a scientific name, or an everyday name that means only one taxon.
    """
    found = _known_taxon(label, taxonomy, by_common_name=True) or _parse(label, declared=False)
    if found:
        return found
    vocabulary = _vocabulary()
    common_name = " ".join(everyday_words(label))
    name = vocabulary.species_by_common_name.get(common_name)
    name = name or vocabulary.class_by_word.get(common_name)
    if name is None:
        return None
    rank = _rank_of_one_word(name) or "species"
    return ScientificName(name, rank, _lineage(name.split()[0], rank), common_name=label)


def may_be_called(taxon: ScientificName, label: str) -> bool | None:
    """Return whether the last word of an everyday name, such as "deer", is used for this taxon.

    The answer is None if the word is not known.
    """
    words = everyday_words(label)
    genera = _vocabulary().genera_by_word.get(words[-1]) if words else None
    if genera is None:
        return None
    class_name = _vocabulary().class_by_genus[genera[0]]
    return taxon.lineage.get("genus") in genera or taxon.name in (class_name, _ANIMALS)


def everyday_words(text: str) -> list[str]:
    """Return the words of a text in lower case, with the known ones in the singular."""
    return [_singular(word) for word in re.findall(r"[^\W_]+", text.casefold())]


def from_taxon(taxon: Taxon) -> ScientificName:
    """Return the name of one of the collection's own taxa."""
    names = (*taxon.lineage, taxon.name)
    lineage = dict(zip(RANKS, names, strict=False))
    if taxon.rank != (*RANKS, "species")[len(taxon.lineage)]:
        lineage = {}  # It lacks a rank, so the names cannot be matched with theirs.
    return ScientificName(taxon.name, taxon.rank, lineage, common_name=taxon.common_name)


def _known_taxon(text: str, taxonomy: Taxonomy, *, by_common_name: bool) -> ScientificName | None:
    taxa = taxonomy.matches(text)
    if len(taxa) != 1:
        return None
    [taxon] = taxa
    is_scientific = everyday_words(taxon.name) == everyday_words(text)
    return from_taxon(taxon) if is_scientific or by_common_name else None


def _parse(text: str, *, declared: bool) -> ScientificName | None:
    """Read a name by its form. One that is not `declared` to be scientific needs more signs."""
    text, authors = _split_authors(" ".join(text[:_LONGEST_NAME].replace("_", " ").split()))
    parts = _NAME.fullmatch(text)
    if not parts or not _looks_scientific(parts, declared=declared):
        return None
    first = parts["first"].capitalize()
    words = [first]
    if not parts["epithet"]:
        rank = _rank_of_one_word(first) or ("genus" if parts["no_species"] else None)
        return ScientificName(first, rank, _lineage(first, rank), authors)
    epithet = parts["epithet"].lower()
    words.append(f"×{epithet}" if parts["hybrid"] else epithet)
    rank = "species"
    if parts["lower_epithet"]:
        marker = (parts["marker"] or "").lower()
        rank = _RANK_BY_MARKER.get(marker, "subspecies")
        if marker:
            words.append(f"{marker}.")
        words.append(parts["lower_epithet"].lower())
    return ScientificName(" ".join(words), rank, _lineage(first, rank), authors)


def _split_authors(text: str) -> tuple[str, str]:
    parts = _WITH_AUTHORS.fullmatch(text)
    if parts and _YEAR_OR_INITIAL.search(parts["authors"]):
        return parts["name"], parts["authors"]
    return text, ""


def _looks_scientific(parts: re.Match[str], *, declared: bool) -> bool:
    first = parts["first"].lower()
    epithets = [word.lower() for word in parts.group("epithet", "lower_epithet") if word]
    if any(_is_everyday_after(first, epithet) for epithet in epithets):
        return False
    if _rank_of_one_word(first.capitalize()):
        return True
    if _is_everyday(first) or not _ENDING_OF_A_GENUS.search(first):
        return False
    is_plainly_latin = bool(_PLAINLY_LATIN.search(first))
    if not epithets:
        is_vouched_for = bool(parts["no_species"]) or (declared and first.endswith(("a", "x")))
        return is_plainly_latin or is_vouched_for
    if is_plainly_latin or first in epithets or _PLAINLY_LATIN.search(epithets[0]):
        return True
    is_capitalised = parts["first"].istitle() and parts["epithet"].islower()
    if first.endswith("e"):  # So do many English words.
        return (declared or is_capitalised) and epithets[0].endswith(("a", "i"))
    return (declared or is_capitalised) and bool(_ENDING_OF_A_GENUS.search(epithets[0]))


def _is_everyday_after(genus: str, epithet: str) -> bool:
    """Tell "Puma cub" and "Sambar deer" from the species "Bison bison" and "Equus zebra"."""
    genera = _vocabulary().genera_by_word.get(_singular(epithet), ())
    return _is_everyday(epithet) and epithet != genus and genus.capitalize() not in genera


def _is_everyday(word: str) -> bool:
    return _singular(word) in _vocabulary().everyday_words


def _singular(word: str) -> str:
    known = _vocabulary().everyday_words
    forms = (
        word,
        _IRREGULAR_PLURALS.get(word, word),
        word.removesuffix("s"),
        word.removesuffix("es"),
        re.sub("ies$", "y", word),
    )
    return next((form for form in forms if form in known), word)


def _rank_of_one_word(name: str) -> str | None:
    vocabulary = _vocabulary()
    if name in vocabulary.class_by_genus:
        return "genus"
    for ending, rank in _RANK_BY_ENDING.items():
        if name.endswith(ending):
            return rank
    return vocabulary.rank_by_name.get(name)


def _lineage(first_word: str, rank: str | None) -> dict[str, str]:
    """Return what the first word of a name tells of the taxa that hold it."""
    vocabulary = _vocabulary()
    lineage = {}
    if first_word in vocabulary.class_by_genus:
        class_name = vocabulary.class_by_genus[first_word]
        lineage = {"kingdom": _ANIMALS, "phylum": "Chordata", "class": class_name}
    elif first_word in vocabulary.rank_by_name or first_word.endswith(_ANIMAL_ENDINGS):
        lineage = {"kingdom": _ANIMALS}
    if rank in RANKS:
        lineage[rank] = first_word
    elif rank in ("species", "subspecies", *_RANK_BY_MARKER.values()):
        lineage["genus"] = first_word
    return lineage


@cache
def _vocabulary() -> _Vocabulary:
    lists = tomllib.loads((bundled("resources") / "taxon_names.toml").read_text("utf-8"))
    class_by_genus = {}
    genera_by_word = {}
    for class_name, words in lists["genera"].items():
        genera_by_word.update(words)
        for genera in words.values():
            class_by_genus.update(dict.fromkeys(genera, class_name))
    species_by_common_name = {}
    for class_name, species in lists["species"].items():
        species_by_common_name.update(species)
        for name in species.values():
            class_by_genus[name.split()[0]] = class_name
    rank_by_name = {}
    for rank, names in lists["animal_ranks"].items():
        rank_by_name.update(dict.fromkeys(names, rank))
    everyday = {*lists["everyday_words"], *genera_by_word}
    everyday.update(name for name in species_by_common_name if " " not in name)
    for common_name, name in species_by_common_name.items():
        genera_by_word.setdefault(common_name.split()[-1], [name.split()[0]])
    return _Vocabulary(
        everyday_words=frozenset(everyday),
        rank_by_name=rank_by_name,
        class_by_word=lists["class_names"],
        class_by_genus=class_by_genus,
        genera_by_word=genera_by_word,
        species_by_common_name=species_by_common_name,
    )
