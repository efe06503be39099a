"""What an entry of the species list has to be, alone and among the others."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from fieldsearch.base.errors import QueryError
from fieldsearch.base.wording import printable
from fieldsearch.exchange.labels.meanings import Meaning, usual_meaning
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.survey.species import Species, SpeciesKind

MAX_NAME_CHARACTERS = 200
MAX_PHRASE_CHARACTERS = 300
# The window has its own uses for these.
_RESERVED_KEYS = ("/", "*", "&")
_KIND_BY_MEANING = {
    Meaning.BLANK: SpeciesKind.BLANK,
    Meaning.PERSON: SpeciesKind.PERSON,
    Meaning.VEHICLE: SpeciesKind.VEHICLE,
    Meaning.ANIMAL: SpeciesKind.UNIDENTIFIED,
    Meaning.IGNORE: SpeciesKind.UNIDENTIFIED,
}


def built_in_kind(name: str) -> SpeciesKind | None:
    """Return what a word such as "empty" or "human" stands for, or None if it is an animal."""
    if not any(character.isalnum() for character in name):
        return None
    return _KIND_BY_MEANING.get(usual_meaning(name))


def tidied(species: Species) -> Species:
    """Return an entry with each text on one line, and its key in lower case.

    Raises:
        QueryError: It has no name, a text is too long, or its key is not one character.
    """
    tidy = replace(
        species,
        common_name=_one_line(species.common_name, "name", MAX_NAME_CHARACTERS),
        scientific_name=_one_line(species.scientific_name, "name", MAX_NAME_CHARACTERS),
        key=species.key.strip().lower(),
        phrase=_one_line(species.phrase, "search phrase", MAX_PHRASE_CHARACTERS),
    )
    if not any(character.isalnum() for character in tidy.name):
        raise QueryError("A species needs a name. Give a common name, a scientific name or both.")
    if len(tidy.key) > 1 or not tidy.key.isprintable() or tidy.key in _RESERVED_KEYS:
        raise QueryError(f"The key of {tidy.name} is “{tidy.key}”. Choose one letter or digit.")
    return tidy


def with_former_names(species: Species, earlier: Species) -> Species:
    """Let a renamed species still be found by its old names, which imports may use."""
    present = {name_key(species.common_name), name_key(species.scientific_name)}
    former = [name for name in earlier.names if name_key(name) not in present]
    return replace(species, other_names=tuple(former))


def require_no_clash(species: Species, listed: Iterable[Species]) -> None:
    """Raise `QueryError` if another listed species has its name or its key.

    Two may share a scientific name, as a wolf and a dog can.
    """
    for other in listed:
        if other.id == species.id:
            continue
        if name_key(other.name) == name_key(species.name):
            raise QueryError(
                f"{other.name} is in the species list already. Edit it, or merge the two."
            )
        if species.key and other.key == species.key:
            raise QueryError(
                f"The key {species.key} is that of {other.name}. Choose another for {species.name}."
            )


def _one_line(text: str, noun: str, most_characters: int) -> str:
    if len(text) > most_characters:
        raise QueryError(f"A species' {noun} is over {most_characters} characters. Shorten it.")
    return unicodedata.normalize("NFC", printable(" ".join(text.split())))
