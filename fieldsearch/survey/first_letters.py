"""Finding species by the first letters of their names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from fieldsearch.store.survey.species import Species


def matching(listed: Iterable[Species], letters: str) -> list[Species]:
    """Return the species that some letters may mean, whatever their case and accents.

    A whole name comes first, then the start of the name that is shown, the starts of its words
    ("r d" or "deer" for red deer), those of another name, and last its initials ("rd").
    """
    typed = _words(letters)
    fits = [(_fit(typed, species), species) for species in listed]
    found = [(fit, species) for fit, species in fits if fit is not None]
    return [species for _, species in sorted(found, key=lambda pair: pair[0])]


@lru_cache(maxsize=100_000)
def _words(name: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", name.casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(re.sub(r"[-_/()]", " ", re.sub("['\u2019]", "", bare)).split())


def _fit(typed: tuple[str, ...], species: Species) -> int | None:
    """Rank how well some words fit a species, from 0 for the best, or None if they do not."""
    shown, *others = map(_words, species.names)
    ways = (
        typed == shown or typed in others,
        " ".join(shown).startswith(" ".join(typed)),
        _begin_words(typed, shown),
        any(_begin_words(typed, name) for name in others),
        typed == ("".join(word[0] for word in shown),),
    )
    return ways.index(True) if any(ways) else None


def _begin_words(typed: Sequence[str], name: Sequence[str]) -> bool:
    """Say whether each typed word begins a word of the name, in the same order."""
    remaining = iter(name)
    return all(any(word.startswith(part) for word in remaining) for part in typed)
