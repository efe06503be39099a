"""One label from the several ways in which programs spell out a taxon."""

import re
from collections.abc import Sequence

from fieldsearch.exchange.labels.meanings import Meaning, usual_meaning

# SpeciesNet's classes: an id, five ranks from the class down, and a common name.
_SPECIESNET_CLASS = re.compile(r"[0-9a-f-]{36}(;[^;]*){6}")
_RANK_FIRST = re.compile(r"^(?:species|genus|family|order|class) (?=[A-Z][a-z]{2})")
_NO_EPITHET = re.compile(r"spp?\.?|species", re.IGNORECASE)


def taxon_label(species: str, ranks: Sequence[str], common: str) -> str:
    """Choose a label: the species, or else the lowest rank that is known, or else the common name.

    Args:
        species: The whole scientific name, or "".
        ranks: The genus and the ranks above it, lowest first. Any may be "".
        common: The common name. It is preferred for people, where it says more.
    """
    if common and usual_meaning(common) is Meaning.PERSON:
        return common
    for name in (species, *ranks):
        if name and usual_meaning(name) is not Meaning.IGNORE:
            return name
    return common or species


def binomial(genus: str, species: str) -> str:
    """Put the genus before an epithet. A whole name, or a word such as "empty", stays as it is."""
    if not genus or not species or usual_meaning(genus) is Meaning.IGNORE:
        return species
    if _NO_EPITHET.fullmatch(species) or usual_meaning(species) is Meaning.IGNORE:
        return ""
    first_word, *more_words = re.split(r"[ _]+", species)
    names_genus = first_word.casefold() in (genus.casefold(), f"{genus[0].casefold()}.")
    is_whole = bool(more_words) and (names_genus or not species.islower())
    # "meles meles" under Meles could be a subspecies, but is far more often the whole name.
    return species if is_whole else f"{genus.capitalize()} {species.lower()}"


def is_speciesnet_class(text: str) -> bool:
    """Say whether a text is one of SpeciesNet's classes."""
    return bool(_SPECIESNET_CLASS.fullmatch(text))


def from_speciesnet(text: str) -> str:
    """Return the label for one of SpeciesNet's classes. Any other text stays as it is."""
    parts = [part.strip() for part in text.split(";")]
    match parts:
        case [_, taxon_class, order, family, genus, epithet, common]:
            ranks = [rank.capitalize() for rank in (genus, family, order, taxon_class)]
            is_species = genus and epithet and usual_meaning(epithet) is not Meaning.IGNORE
            species = f"{genus.capitalize()} {epithet}" if is_species else ""
            return taxon_label(species, ranks, common)
        case _:
            return text


def without_rank(label: str) -> str:
    """Return "Bovidae" for "family Bovidae", as some of AddaxAI's models write it."""
    return _RANK_FIRST.sub("", label)
